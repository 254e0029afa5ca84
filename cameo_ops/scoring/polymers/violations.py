"""The stereochemistry checks of a matched model, and the list of what they cost it."""

import numpy as np

from cameo_ops.domain.violations import KINDS, MOST_LISTED, Violation
from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.matching.alignment import Alignment
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.polymers.stereochemistry import StereoChecks, bonded_to_next, run_checks
from cameo_ops.structure.arrays import ABSENT, Indices, Mask
from cameo_ops.structure.polymers import Polymers


@memoised
def model_checks(pair: Comparison) -> StereoChecks:
    """Run the checks on the model. Under `auto` the reference says which bonds are due, so no numbers hide a break."""
    if pair.options.alignment is not Alignment.AUTO:
        return run_checks(pair.model, _as_asked(pair.model, pair.options.alignment))
    columns, model_columns = pair.reference_groups.column, pair.model_groups.column
    is_broken = _is_unbonded(pair.model) & (np.diff(model_columns) == 1) & (model_columns[:-1] >= 0)
    if is_broken.any() and not pair.assembly.entities:  # the columns then close up over unresolved loops
        is_due = (np.diff(columns) == 1) & bonded_to_next(pair.reference)
        is_due[list(reference_breaks(pair))] = True
        is_broken &= np.isin(model_columns[:-1], columns[:-1][is_due])
    return run_checks(pair.model, tuple(np.flatnonzero(is_broken).tolist()))


@memoised
def reference_breaks(pair: Comparison) -> tuple[int, ...]:
    """The reference's residues that lack a bond to the next, though their numbers are consecutive.

    Programs number on across an unresolved loop. So where the reference declares no sequence, `auto` believes its
    numbers only if the model's are consecutive there too.
    """
    breaks = _as_asked(pair.reference, pair.options.alignment)
    if not breaks or pair.options.alignment is not Alignment.AUTO or pair.assembly.entities:
        return breaks
    model_columns = pair.model_groups.column
    is_consecutive = (np.diff(model_columns) == 1) & (np.diff(pair.model.residue_number) == 1)
    consecutive = set(model_columns[:-1][is_consecutive].tolist()) - {ABSENT}
    columns = pair.reference_groups.column
    return tuple(at for at in breaks if columns[at] in consecutive and columns[at + 1] == columns[at] + 1)


def _as_asked(polymers: Polymers, alignment: Alignment) -> tuple[int, ...]:
    """The breaks that OpenStructure finds: between consecutive numbers, unless it pairs residues by sequence."""
    if alignment is Alignment.SEQUENCE:
        return ()
    is_broken = _is_unbonded(polymers) & (np.diff(polymers.residue_number) == 1)
    return tuple(np.flatnonzero(is_broken).tolist())


def _is_unbonded(polymers: Polymers) -> Mask:
    return (np.diff(polymers.residue_chain) == 0) & ~bonded_to_next(polymers)


def costly_violations(pair: Comparison) -> tuple[tuple[Violation, ...], dict[str, int]]:
    """The model's violations in residues that stand for one of the reference, worst first, and their counts by kind."""
    model, listed, counts = pair.model, [], {}
    is_paired = np.zeros(model.n_residues, bool)
    is_paired[pair.residue_partner[pair.residue_partner >= 0]] = True
    for kind, (atoms, measured, expected) in zip(KINDS, model_checks(pair).faults, strict=True):
        rows = np.flatnonzero(is_paired[model.atom_residue[atoms]].any(axis=1))
        counts[kind] = len(rows)
        if not rows.size:
            continue
        rows = rows[np.argsort(-np.abs(measured[rows] - expected[rows]), kind="stable")[:MOST_LISTED]]
        names = zip(*(_atom_keys(model, column) for column in atoms[rows].T), strict=True)
        values = zip(names, measured[rows].round(3).tolist(), expected[rows].round(3).tolist(), strict=True)
        listed += [Violation(kind, *fault) for fault in values]
    return tuple(listed), counts


def _atom_keys(polymers: Polymers, atoms: Indices) -> list[str]:
    residues, names = polymers.residue_keys(polymers.atom_residue[atoms]), polymers.atom_name[atoms].view("S8").tolist()
    return [f"{residue}.{name.decode()}" for residue, name in zip(residues, names, strict=True)]
