"""Pair the atoms of paired residues by name."""

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.alignment import ChainSequence, pair_residues
from cameo_ops.scoring.matching.mappable import mappable
from cameo_ops.structure.arrays import Indices
from cameo_ops.structure.polymers import Polymers


def align_chains(reference: Polymers, model: Polymers, mapping: Indices, by_number: bool) -> Indices:
    """For each reference residue its model residue, by a direct alignment of each pair of whole chains."""
    partner = np.full(reference.n_residues, -1)
    for a, c in enumerate(mapping.tolist()):
        if c >= 0:
            ours, theirs = reference.residues_of(a), model.residues_of(c)
            first, second = ChainSequence.of(reference, a, ours), ChainSequence.of(model, c, theirs)
            pairing = pair_residues(first, second, by_number)
            if pairing.identical < min(len(first), len(second)) and (_is_short(reference, a) or _is_short(model, c)):
                # It was mapped by its sequence alone, so nothing has vouched for its numbers.
                pairing = max(pairing, pair_residues(first, second, False), key=lambda found: found.identical)
            partner[ours.start + pairing.first] = theirs.start + pairing.second
    return partner


def _is_short(polymers: Polymers, chain: int) -> bool:
    return chain not in mappable(polymers, False).residues


def match_atoms(reference: Polymers, model: Polymers, partner: Indices, names: Indices | None = None) -> Indices:
    """For each reference atom the atom of the partner residue that has its name, or the name given for it."""
    names = reference.atom_name if names is None else names
    return _match(names, partner[reference.atom_residue], model.atom_name, model.residue_start)


@kernel
def _match(names: Indices, residues: Indices, model_names: Indices, model_start: Indices) -> Indices:
    found = np.full(len(names), -1, np.int64)
    for atom in range(len(names)):
        if residues[atom] >= 0:
            for other in range(model_start[residues[atom]], model_start[residues[atom] + 1]):
                if model_names[other] == names[atom]:
                    found[atom] = other
    return found
