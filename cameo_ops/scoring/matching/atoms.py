"""Pair the atoms of paired residues, by their names."""

from functools import cache

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import ABSENT, Indices
from cameo_ops.structure.polymers import Polymers, name_code

# Atoms whose names are a convention, so that a model may have them either way round.
_EQUIVALENT = {
    ("OD1", "OD2"): ("ASP",),
    ("OE1", "OE2"): ("GLU",),
    ("NH1", "NH2"): ("ARG",),
    ("CG1", "CG2"): ("VAL",),
    ("CD1", "CD2"): ("LEU", "PHE", "TYR"),
    ("CE1", "CE2"): ("PHE", "TYR"),
    ("OP1", "OP2"): ("A", "C", "G", "U", "DA", "DC", "DG", "DT"),
}


@memoised
def exchanged_names(polymers: Polymers) -> Indices:
    """Each atom's name after an exchange in its residue; most keep their own."""
    exchanges = np.array([_exchanges(entry.id) for entry in polymers.components])
    return _exchanged(polymers.atom_name, polymers.residue_component[polymers.atom_residue], exchanges)


@cache
def _exchanges(component: str) -> Indices:
    """A component's pairs of equivalent names, (2, 2), filled up with zeros."""
    pairs = [list(map(name_code, pair)) for pair, components in _EQUIVALENT.items() if component in components]
    return np.array([*pairs, [0, 0], [0, 0]][:2])


@kernel
def _exchanged(names: Indices, components: Indices, exchanges: Indices) -> Indices:
    exchanged = names.copy()
    for atom in range(len(names)):
        for pair in range(2):
            for side in range(2):
                if names[atom] == exchanges[components[atom], pair, side]:
                    exchanged[atom] = exchanges[components[atom], pair, 1 - side]
    return exchanged


def atoms_by_name(polymers: Polymers, names: tuple[str, ...]) -> Indices:
    """For each residue its atoms of these names, or ABSENT, as (residues, names)."""
    return _find(polymers.atom_name, polymers.residue_start, _name_codes(names))


@cache
def _name_codes(names: tuple[str, ...]) -> Indices:
    return np.array(list(map(name_code, names)))


@kernel
def _find(names: Indices, start: Indices, wanted: Indices) -> Indices:
    found = np.empty((len(start) - 1, len(wanted)), np.int64)
    for residue in range(len(found)):
        for column, name in enumerate(wanted):
            atom = start[residue]
            while atom < start[residue + 1] and names[atom] != name:
                atom += 1
            found[residue, column] = atom if atom < start[residue + 1] else ABSENT
    return found


def match_atoms(reference: Polymers, model: Polymers, partner: Indices, names: Indices | None = None) -> Indices:
    """For each reference atom the atom of the partner residue that has its name, or the name given for it."""
    names = reference.atom_name if names is None else names
    return _match(names, partner[reference.atom_residue], model.atom_name, model.residue_start)


@kernel
def _match(names: Indices, residues: Indices, model_names: Indices, model_start: Indices) -> Indices:
    partner = np.full(len(names), ABSENT, np.int64)
    for atom in range(len(names)):
        if residues[atom] >= 0:
            for other in range(model_start[residues[atom]], model_start[residues[atom] + 1]):
                if model_names[other] == names[atom]:
                    partner[atom] = other
    return partner
