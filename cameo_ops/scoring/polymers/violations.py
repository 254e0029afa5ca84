"""The stereochemistry checks of a matched model, and the list of what they cost it."""

import numpy as np

from cameo_ops.domain.violations import KINDS, MOST_LISTED, Violation
from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.matching.alignment import Alignment
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.polymers.stereochemistry import StereoChecks, bonded_to_next, run_checks
from cameo_ops.structure.arrays import Indices
from cameo_ops.structure.polymers import Polymers

_DOUBTFUL = 3  # residues on either side of a gap, which an alignment may have put on the wrong side of it


@memoised
def model_checks(pair: Comparison) -> StereoChecks:
    """Run the checks on the model. Where `auto` has aligned it, the reference says which residues should be bonded."""
    is_aligned_unasked = pair.options.alignment is Alignment.AUTO and not pair.by_number
    return run_checks(pair.model, pair.by_number, _chain_breaks(pair) if is_aligned_unasked else ())


def _chain_breaks(pair: Comparison) -> tuple[int, ...]:
    """The model's residues that lack the bond to the next which the reference has, so that no numbering hides one."""
    columns, model_columns = pair.reference_groups.column, pair.model_groups.column
    is_bond = (np.diff(columns) == 1) & (columns[:-1] >= 0) & bonded_to_next(pair.reference)
    in_one_chain = np.diff(pair.model.residue_chain) == 0
    is_gap = in_one_chain & (np.diff(model_columns) != 1)
    is_broken = in_one_chain & np.isin(model_columns[:-1], columns[:-1][is_bond]) & ~bonded_to_next(pair.model)
    return tuple(
        at for at in np.flatnonzero(is_broken).tolist() if not is_gap[max(at - _DOUBTFUL, 0) : at + _DOUBTFUL + 1].any()
    )


def costly_violations(pair: Comparison) -> tuple[tuple[Violation, ...], dict[str, int]]:
    """The model's violations in residues that stand for one of the reference, worst first, and their counts by kind."""
    model, listed, counts = pair.model, [], {}
    is_paired = np.zeros(model.n_residues, bool)
    is_paired[pair.residue_partner[pair.residue_partner >= 0]] = True
    for kind, (atoms, measured, expected) in zip(KINDS, model_checks(pair).faults, strict=True):
        rows = np.flatnonzero(is_paired[model.atom_residue[atoms]].any(axis=1))
        counts[kind] = len(rows)
        rows = rows[np.argsort(-np.abs(measured[rows] - expected[rows]), kind="stable")[:MOST_LISTED]]
        names = zip(*(_atom_keys(model, column) for column in atoms[rows].T), strict=True)
        values = zip(names, measured[rows].round(3).tolist(), expected[rows].round(3).tolist(), strict=True)
        listed += [Violation(kind, *fault) for fault in values]
    return tuple(listed), counts


def _atom_keys(polymers: Polymers, atoms: Indices) -> list[str]:
    residues, names = polymers.residue_keys(polymers.atom_residue[atoms]), polymers.atom_name[atoms].view("S8").tolist()
    return [f"{residue}.{name.decode()}" for residue, name in zip(residues, names, strict=True)]
