"""Account for the heavy atoms of chains that clean-up drops beyond what it is documented to."""

from collections import Counter

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.words import atoms_left_out, counted, first_few
from cameo_ops.structure.arrays import Indices
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.components import component
from cameo_ops.structure.files import refusal
from cameo_ops.structure.names.renaming import is_hydrogen_or_virtual
from cameo_ops.structure.polymers import name_code
from cameo_ops.structure.records.table import text_of
from cameo_ops.structure.residues import is_standard, residue_rule

_TOLERATED_SHARE, _TOLERATED_ATOMS = 0.005, 10  # of lost atoms; that share costs about 0.01 lDDT


def account_for_losses(file_name: str, atoms: Atoms, kept: Indices) -> list[str]:
    """Return a warning for each cause of loss, or refuse a file whose atom names would cost it a visible amount.

    kept : the rows that stay.
    """
    is_dropped = atoms.is_polymer & (atoms.element != 1)
    is_dropped[kept] = False
    of_unknown_residues, misnamed, repeats = Counter[str](), [], []
    for row in is_dropped.nonzero()[0].tolist():
        residue, name = text_of(atoms.residue_name[row]), text_of(atoms.name[row])
        rule, entry = residue_rule(residue), component(residue)
        if rule is None or entry is None:
            of_unknown_residues[residue] += 1
        elif name_code(name) in rule.atoms:
            if not atoms.is_alternate[row]:
                repeats.append(row)
        elif name not in entry.atom_names:
            misnamed.append(row)
    if misnamed:
        misnamed = np.array(misnamed)[~is_hydrogen_or_virtual(atoms.name[misnamed])].tolist()

    faults = {}
    if misnamed:
        names = {f"{text_of(atoms.name[row])} of {text_of(atoms.residue_name[row])}" for row in misnamed}
        faults[f"under a name that the residue lacks ({first_few(sorted(names))})"] = len(misnamed)
    if repeats:
        faults["with the chain, number and name of an earlier one"] = len(repeats)
    tolerated = max(_TOLERATED_SHARE * len(kept), _TOLERATED_ATOMS)
    if faults and _in_place_of_missing(atoms, [*misnamed, *repeats], kept) > tolerated:
        found = " and ".join(f"{counted(count, 'atom')} {cause}" for cause, count in faults.items())
        advice = "which would lower its scores; its columns may be shifted, or its atoms misnamed"
        raise refusal(file_name, ScoreReason.UNREADABLE_FILE, f"it has {found}, {advice}")
    if of_unknown_residues:
        cause = "in residues that the component dictionary does not list as amino acids or nucleotides"
        faults[f"{cause} ({first_few(list(of_unknown_residues))})"] = of_unknown_residues.total()
    return [atoms_left_out(count, cause) for cause, count in faults.items()]


def _in_place_of_missing(atoms: Atoms, rows: list[int], kept: Indices) -> int:
    """How many of these atoms are in standard residues that lack as many, and so would have been scored."""
    _, first, counts = np.unique(atoms.residue[rows], return_index=True, return_counts=True)
    present, lost = np.bincount(atoms.residue[kept], minlength=atoms.residue[-1] + 1), 0
    for row, count in zip(np.array(rows)[first].tolist(), counts.tolist(), strict=True):
        name = text_of(atoms.residue_name[row])
        if is_standard(name) and (rule := residue_rule(name)):
            whole = set(rule.component.atom_names) - {"OXT", "OP3"}
            lost += min(count, max(len(whole) - present[atoms.residue[row]], 0))
    return lost
