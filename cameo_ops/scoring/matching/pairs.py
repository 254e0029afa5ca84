"""The pairs of a reference chain and a model chain that a mapping can hold."""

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
    return np.concatenate([_table(*group).reshape(-1, 2) for group in _groups(reference, model)])


def choices_of(reference: ChainGroups, model: ChainGroups) -> Choices:
    """The same pairs as `possible_pairs`, by anchor."""
    runs: list[Indices] = []
    sides: list[int] = []
    for places, chains in _groups(reference, model):
        is_model_anchor = len(chains) < len(places)
        runs += list(_table(places, chains).swapaxes(0, int(is_model_anchor)))
        sides += [is_model_anchor] * min(len(chains), len(places))
    return Choices(np.concatenate(runs), starts_of(list(map(len, runs))), np.array(sides, np.int64))


def _table(places: list[int], chains: list[int]) -> Indices:
    """Each reference chain with each model chain, (places, chains, 2)."""
    table = np.empty((len(places), len(chains), 2), np.int64)
    table[:, :, 0], table[:, :, 1] = np.array(places)[:, None], chains
    return table


def _groups(reference: ChainGroups, model: ChainGroups) -> list[tuple[list[int], list[int]]]:
    rank = model.chains.intrinsic_rank
    return [
        (places, sorted(chains, key=rank.__getitem__))
        for places, chains in zip(reference.members, model.members, strict=True)
    ]
