"""Pair the residues of mapped chains, and the atoms of paired residues."""

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.alignment import ChainSequence, pair_residues
from cameo_ops.scoring.matching.mappable import mappable
from cameo_ops.structure.arrays import ABSENT, Indices
from cameo_ops.structure.polymers import Polymers


def align_chains(reference: Polymers, model: Polymers, mapping: Indices, by_number: bool) -> Indices:
    """For each reference residue its model residue, by a direct alignment of each pair of whole chains."""
    partner = np.full(reference.n_residues, ABSENT)
    for chain, model_chain in enumerate(mapping.tolist()):
        if model_chain >= 0:
            residues, model_residues = reference.residues_of(chain), model.residues_of(model_chain)
            first, second = (
                ChainSequence.of(reference, chain, residues),
                ChainSequence.of(model, model_chain, model_residues),
            )
            pairing = pair_residues(first, second, by_number)
            if pairing.identical < min(len(first), len(second)) and (
                _is_short(reference, chain) or _is_short(model, model_chain)
            ):
                # It was mapped by its sequence alone, so nothing has vouched for its numbers.
                pairing = max(
                    pairing, pair_residues(first, second, by_number=False), key=lambda candidate: candidate.identical
                )
            partner[residues.start + pairing.first] = model_residues.start + pairing.second
    return partner


def _is_short(polymers: Polymers, chain: int) -> bool:
    return chain not in mappable(polymers, False).residues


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
