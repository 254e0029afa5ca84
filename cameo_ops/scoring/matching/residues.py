"""Pair the residues of mapped chains, and then those that are in no chain."""

from operator import attrgetter

import numpy as np

from cameo_ops.scoring.matching.alignment import Alignment, pair_residues, whole_sequence
from cameo_ops.scoring.matching.mappable import MappableChains, mappable
from cameo_ops.structure.arrays import ABSENT, Floats, Indices
from cameo_ops.structure.polymers import Polymers

_MOST_PAIRED, _MOST_ANCHORS = 100, 200


def align_chains(reference: Polymers, model: Polymers, mapping: Indices, alignment: Alignment) -> Indices:
    """For each reference residue its model residue, by a direct alignment of each pair of whole chains."""
    partner = np.full(reference.n_residues, ABSENT)
    for chain, model_chain in enumerate(mapping.tolist()):
        if model_chain == ABSENT:
            continue
        first, second = whole_sequence(reference, chain), whole_sequence(model, model_chain)
        pairing = pair_residues(first, second, alignment)
        is_exact = pairing.identical == min(len(first), len(second))
        if not is_exact and (_is_short(reference, chain) or _is_short(model, model_chain)):
            # It was mapped by its sequence alone, so nothing has vouched for its numbers.
            pairing = max(pairing, pair_residues(first, second, Alignment.SEQUENCE), key=attrgetter("identical"))
        partner[reference.chain_start[chain] + pairing.first] = model.chain_start[model_chain] + pairing.second
    return partner


def _is_short(polymers: Polymers, chain: int) -> bool:
    return chain not in mappable(polymers, False).residues


def pair_free_residues(reference: MappableChains, model: MappableChains, partner: Indices) -> Indices:
    """Extend the partners to lone residues, such as GDP, which a file without entities lists as chains of their own.

    Of several with one name, those are paired that lie most alike among the chains.
    """
    if any(len(side.residues) == side.polymers.n_chains for side in (reference, model)):
        return partner
    free, model_free = _free(reference), _free(model)
    if not (anchors := np.flatnonzero((partner >= 0) & reference.mask & model.mask[partner])).size:
        return partner
    anchors = anchors[:: -(-len(anchors) // _MOST_ANCHORS)]
    unlike = np.abs(
        _anchor_distances(reference, free, anchors)[:, None] - _anchor_distances(model, model_free, partner[anchors])
    ).sum(2)
    unlike[_names(reference, free)[:, None] != _names(model, model_free)] = np.inf
    partner = partner.copy()
    while np.isfinite(unlike.min()):
        row, column = np.unravel_index(unlike.argmin(), unlike.shape)
        partner[free[row]] = model_free[column]
        unlike[row] = unlike[:, column] = np.inf
    return partner


def _free(chains: MappableChains) -> Indices:
    is_free = np.ones(chains.polymers.n_chains, bool)
    is_free[list(chains.residues)] = False
    return np.flatnonzero(is_free[chains.polymers.residue_chain])[:_MOST_PAIRED]


def _names(chains: MappableChains, residues: Indices) -> np.ndarray:
    return np.array([entry.id for entry in chains.polymers.components])[chains.polymers.residue_component[residues]]


def _anchor_distances(chains: MappableChains, residues: Indices, anchors: Indices) -> Floats:
    """The distance from the centre of each residue to each anchor."""
    start, xyz = chains.polymers.residue_start, chains.polymers.xyz
    centres = np.array([xyz[start[residue] : start[residue + 1]].mean(axis=0) for residue in residues])
    return np.linalg.norm(centres[:, None] - chains.trace[anchors], axis=2)
