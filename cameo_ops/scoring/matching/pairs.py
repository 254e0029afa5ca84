"""The pairs of a reference chain and a model chain that a mapping can hold."""

import itertools
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.structure.arrays import Indices, starts_of


class Choices(NamedTuple):
    """The possible pairs, sorted by their *anchor*: the chain from the structure that has fewer of its group.

    Every mapping holds one pair of each anchor. So a search that starts from all pairs of a few anchors has met a right
    one, and need not start from all pairs of all.
    """

    pairs: Indices  # (pairs, 2): a reference chain and a model chain
    start: Indices  # (anchors + 1,): each anchor's run of pairs
    side: Indices  # (anchors,): the anchor's column in `pairs`


def possible_pairs(reference: ChainGroups, model: ChainGroups) -> Indices:
    """Rows of a reference chain and a model chain of one group, in an order that the model's file has no part in."""
    return np.array([pair for group in _groups(reference, model) for pair in itertools.product(*group)], np.int64)


def choices_of(reference: ChainGroups, model: ChainGroups) -> Choices:
    """The same pairs as `possible_pairs`, by anchor."""
    runs: list[list[tuple[int, int]]] = []
    sides: list[int] = []
    for places, chains in _groups(reference, model):
        if len(chains) < len(places):
            runs += [[(place, chain) for place in places] for chain in chains]
        else:
            runs += [[(place, chain) for chain in chains] for place in places]
        sides += [len(chains) < len(places)] * min(len(chains), len(places))
    pairs = np.array(list(itertools.chain(*runs)), np.int64)
    return Choices(pairs, starts_of(list(map(len, runs))), np.array(sides, np.int64))


def _groups(reference: ChainGroups, model: ChainGroups) -> list[tuple[list[int], list[int]]]:
    rank = model.chains.intrinsic_rank
    return [
        (places, sorted(chains, key=rank.__getitem__))
        for places, chains in zip(reference.members, model.members, strict=True)
    ]
