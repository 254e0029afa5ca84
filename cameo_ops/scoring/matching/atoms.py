"""Pair the atoms of paired residues, by their names."""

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
    names = polymers.atom_name.copy()
    for pair, residues in _EQUIVALENT.items():
        atoms = np.flatnonzero(polymers.residues_named(*residues)[polymers.atom_residue])
        for old, new in (pair, pair[::-1]):
            names[atoms[polymers.atom_name[atoms] == name_code(old)]] = name_code(new)
    return names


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
