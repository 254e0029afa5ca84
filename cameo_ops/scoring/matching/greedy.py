"""The search for a chain mapping where there are too many to try: grow one from each of many seeds.

In the kernels, a and b are reference chains, and c and d the model chains that are laid on them.
"""

from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.objective import Objective
from cameo_ops.scoring.matching.pairs import Choices
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask, spread, starts_of

# In steps of the inner loops, not in seconds, so that the result is the same on every machine. About a second.
_BUDGET = 200_000_000
_AGREEING = 3  # anchors
_GAIN, _OVERLAP = 0, 1  # the columns of `offers`


class _Graph(NamedTuple):
    """The possible pairs of chains, and for each chain the run of those that it touches."""

    pairs: Indices  # (pairs, 2): a reference chain and a model chain
    pair_number: Indices  # (reference chains, model chains): the row in `pairs`, or ABSENT
    reference_start: Indices
    reference_next: Indices
    model_start: Indices
    model_next: Indices

    @classmethod
    def of(cls, pairs: Indices, reference_touches: Mask, model_touches: Mask) -> "_Graph":
        pair_number = np.full((len(reference_touches), len(model_touches)), ABSENT)
        pair_number[pairs[:, 0], pairs[:, 1]] = np.arange(len(pairs))
        return cls(pairs, pair_number, *_adjacent(reference_touches), *_adjacent(model_touches))

    def is_free(self, mapping: Indices) -> Mask:
        """For each pair, whether the mapping has neither of its chains."""
        is_taken = np.zeros(len(self.model_start), bool)  # the last one is for ABSENT
        is_taken[mapping] = True
        return (mapping[self.pairs[:, 0]] < 0) & ~is_taken[self.pairs[:, 1]]


def greedy_mapping(objective: Objective, pairs: Indices, reference_touches: Mask, model_touches: Mask) -> Indices:
    """The best mapping that grows from any of the possible (reference chain, model chain) pairs.

    Growth adds the neighbouring pair that raises the objective most. Where it stops with chains left over, each
    remaining pair is tried as a further seed. Once the budget is spent, the mapping in hand is finished with the
    first seeds that fit, and no other is begun. The `touches`, (chains, chains), say which chains are neighbours.
    """
    graph, budget = _Graph.of(pairs, reference_touches, model_touches), _BUDGET

    def extended(mapping: Indices, seeds: Indices) -> tuple[Indices, Floats]:
        nonlocal budget
        grown, values, spent = _grow_each(objective, graph, mapping, seeds, budget)
        budget -= spent
        return grown, values

    starts, start_values = extended(np.full(len(reference_touches), ABSENT), np.arange(len(pairs)))
    budget = _BUDGET
    best, best_value, seen = starts[0], -1.0, set()
    for start in np.argsort(-start_values.round(9), kind="stable"):
        mapping, value = starts[start], start_values[start]
        while (key := mapping.tobytes()) not in seen:
            seen.add(key)
            seeds = np.flatnonzero(graph.is_free(mapping))
            if not seeds.size:
                if value > best_value + 1e-9:
                    best, best_value = mapping, value
                break
            budget -= 10_000 + len(pairs)  # what a round of this loop costs
            grown, values = extended(mapping, seeds)
            chosen = values.round(9).argmax()
            mapping, value = grown[chosen].copy(), values[chosen]
        if budget <= 0:
            break
    return best


def anchored_mapping(
    objective: Objective, choices: Choices, reference_touches: Mask, model_touches: Mask, superposed: Indices
) -> Indices:
    """As `greedy_mapping`, for more chains than that can afford: only the best growth of each round is kept.

    A round may spend half of what is left of the budget. It always tries the pairs of one anchor, though, so that the
    last of many separate parts still finds its best place.

    superposed : the best mapping of a search by superposition. Where nothing else grows as well from the first few
        anchors, the two searches agree, and the further anchors are not tried.
    """
    graph, budget = _Graph.of(choices.pairs, reference_touches, model_touches), _BUDGET
    anchor_of = spread(np.arange(len(choices.side)), choices.start)
    mapping = np.full(len(reference_touches), ABSENT)
    while (free := np.flatnonzero(graph.is_free(mapping))).size:
        best, best_value, reserve, agreeing = mapping, -1.0, max(budget // 2, 0), 0
        for anchor in np.unique(anchor_of[free]):
            grown, values, spent = _grow_each(objective, graph, mapping, free[anchor_of[free] == anchor], _BUDGET)
            if values.max() > best_value + 1e-9:
                best, best_value = grown[values.round(9).argmax()], values.max()
            agreeing += np.array_equal(grown[values.argmax()], superposed) and np.array_equal(best, superposed)
            if agreeing == _AGREEING:
                return superposed
            budget -= spent + 10_000 + len(free)  # with what a turn of this loop costs
            if budget <= reserve:
                break
        mapping = best
    return mapping


def _adjacent(touches: Mask) -> tuple[Indices, Indices]:
    return starts_of(touches.sum(axis=1)), np.nonzero(touches)[1].copy()


@kernel
def _grow_each(
    objective: Objective, graph: _Graph, base: Indices, seeds: Indices, budget: int
) -> tuple[Indices, Floats, int]:
    """Add each seed, a row of `graph.pairs`, to the base mapping and grow it, until the budget is spent.

    The base is empty or fully grown, so it has no offers of its own. At least one seed is grown.

    Returns the mappings, (grown, reference chains), their objectives, and the steps spent.
    """
    pairs, pair_number = graph.pairs, graph.pair_number
    grown, values = np.empty((len(seeds), len(base)), np.int64), np.empty(len(seeds))
    offers = np.zeros((len(pairs), 2))  # the gain and overlap of each pair with its mapped neighbours
    offered = np.empty(len(pairs), np.int64)
    is_taken = np.zeros(pair_number.shape[1], np.bool_)
    base_gain = base_overlap = 0.0
    for a in range(len(base)):
        if base[a] >= 0:
            more_gain, more_overlap = _worth(objective, base, a, a + 1)
            base_gain, base_overlap = base_gain + more_gain, base_overlap + more_overlap
    spent = done = 0
    for seed in seeds:
        if done > 0 and spent >= budget:
            break
        mapping = grown[done]
        for c in range(len(is_taken)):
            is_taken[c] = False
        for a in range(len(base)):
            mapping[a] = base[a]
            if base[a] >= 0:
                is_taken[base[a]] = True
        chosen, count, gain, overlap = seed, np.int64(0), base_gain, base_overlap
        while chosen >= 0:
            a, c = pairs[chosen, 0], pairs[chosen, 1]
            mapping[a], is_taken[c] = c, True
            more_gain, more_overlap = _worth(objective, mapping, a, len(base))
            gain, overlap = gain + more_gain, overlap + more_overlap
            count = _offer(objective, graph, mapping, a, offers, offered, count)
            chosen, count = _best_offer(objective, pairs, mapping, is_taken, gain, overlap, offers, offered, count)
            spent += 3 * count + len(base)
        for k in range(count):
            offers[offered[k], _GAIN] = offers[offered[k], _OVERLAP] = 0.0
        values[done] = gain / (objective.total - overlap)
        done += 1
    return grown[:done], values[:done], spent


@kernel
def _worth(objective: Objective, mapping: Indices, a: int, end: int) -> tuple[float, float]:
    """What mapped chain a adds with the mapped chains before `end`."""
    reference_interface, model_interface, gains, overlaps, _ = objective
    gain = overlap = 0.0
    for b in range(end):
        row, c, d = reference_interface[a, b], mapping[a], mapping[b]
        if row and d >= 0:
            column = model_interface[c, d] if a <= b else model_interface[d, c]
            gain, overlap = gain + gains[row, column], overlap + overlaps[row, column]
    return gain, overlap


@kernel
def _offer(
    objective: Objective, graph: _Graph, mapping: Indices, a: int, offers: Floats, offered: Indices, count: int
) -> int:
    """Credit the pairs that touch mapped chain a in both structures."""
    _, pair_number, reference_start, reference_next, model_start, model_next = graph
    reference_interface, model_interface, gains, overlaps, _ = objective
    c = mapping[a]
    for at in range(reference_start[a], reference_start[a + 1]):
        b = reference_next[at]
        if mapping[b] >= 0:
            continue
        row = reference_interface[a, b]
        for model_at in range(model_start[c], model_start[c + 1]):
            d = model_next[model_at]
            pair, column = pair_number[b, d], model_interface[c, d] if a <= b else model_interface[d, c]
            if pair < 0 or gains[row, column] == 0:
                continue
            if offers[pair, _GAIN] == 0:
                offered[count] = pair
                offers[pair, _GAIN] = gains[reference_interface[b, b], model_interface[d, d]]
                count += 1
            offers[pair, _GAIN] += gains[row, column]
            offers[pair, _OVERLAP] += overlaps[row, column]
    return count


@kernel
def _best_offer(
    objective: Objective,
    pairs: Indices,
    mapping: Indices,
    is_taken: np.ndarray,
    gain: float,
    overlap: float,
    offers: Floats,
    offered: Indices,
    count: int,
) -> tuple[int, int]:
    """The best free pair, or ABSENT, and the number of offers left once those of used chains are withdrawn."""
    chosen, best, kept = ABSENT, 0.0, 0
    for k in range(count):
        pair = offered[k]
        if mapping[pairs[pair, 0]] >= 0 or is_taken[pairs[pair, 1]]:
            offers[pair, _GAIN] = offers[pair, _OVERLAP] = 0.0
            continue
        offered[kept] = pair
        kept += 1
        value = (gain + offers[pair, _GAIN]) / (objective.total - overlap - offers[pair, _OVERLAP])
        if value > best:
            chosen, best = pair, value
    return chosen, kept
