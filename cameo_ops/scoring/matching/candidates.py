"""The possible chain mappings. A *mapping* holds the model chain of each reference chain, or ABSENT."""

import itertools
import math

import numpy as np

from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.structure.arrays import ABSENT, Indices


def count_mappings(reference: ChainGroups, model: ChainGroups) -> int:
    """How many mappings there are, without listing them."""
    sizes = zip(reference.sizes, model.sizes, strict=True)
    return math.prod(math.perm(max(both), min(both)) for both in sizes)


def all_mappings(reference: ChainGroups, model: ChainGroups) -> Indices:
    """Every mapping, (mappings, reference chains), in OpenStructure's order: the first of equally good ones wins."""
    return combine_mappings(reference.members, model.members, reference.chains.polymers.n_chains)


def combine_mappings(reference_groups: list[list[int]], model_groups: list[list[int]], n_chains: int) -> Indices:
    """Every mapping of these groups of model chains onto these groups of reference chains."""
    mappings = np.full((1, n_chains), ABSENT)
    for places, chains in zip(reference_groups, model_groups, strict=True):
        options = _options(len(places), chains)
        mappings = np.repeat(mappings, len(options), axis=0)
        mappings[:, places] = np.tile(options, (len(mappings) // len(options), 1))
    return mappings


def possible_pairs(reference: ChainGroups, model: ChainGroups) -> Indices:
    """Rows of a reference chain and a model chain of one group, in an order that the model's file has no part in."""
    rank = model.chains.intrinsic_rank
    pairs = [
        pair
        for places, chains in zip(reference.members, model.members, strict=True)
        for pair in itertools.product(places, sorted(chains, key=rank.__getitem__))
    ]
    return np.array(pairs, np.int64)


def _options(places: int, chains: list[int]) -> Indices:
    """Every way to put model chains on a group's places, (ways, places)."""
    paired = min(places, len(chains))
    orders = np.array(list(itertools.permutations(range(paired))), np.int64)
    blocks = []
    for chosen in itertools.combinations(range(max(places, len(chains))), paired):
        block = np.full((len(orders), places), ABSENT)
        if places > len(chains):
            block[:, list(chosen)] = np.array(chains, np.int64)[orders]
        else:
            block[:] = np.array(chains)[list(chosen)][orders]
        blocks.append(block)
    return np.concatenate(blocks)
