"""The search for a chain mapping where there are too many to try: grow one from each pair of chains.

In the kernels, a and b are reference chains, and c and d the model chains that are laid on them.
"""

from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.objective import Objective
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask, starts_of

# In steps of the inner loops, not in seconds, so that the result is the same on every machine. About a second.
_BUDGET = 200_000_000
_MOST_SEEDS = 4096  # at once; each keeps its mapping in memory
# Up to 24 chains on 24 the search is OpenStructure's. Past that it passes over a seed that several mappings have held,
# since it mostly grows into them again, and finishes only the best starts.
_MOST_FOR_ALL, _ENOUGH_HOLDERS, _FINISHED = 576, 3, 12
_GAIN, _OVERLAP = 0, 1  # the columns of `offers`


class _Graph(NamedTuple):
    """The possible pairs of chains, and for each chain the run of those that it touches."""

    pairs: Indices  # (pairs, 2): a reference chain and a model chain
    pair_number: Indices  # (reference chains, model chains): the row in `pairs`, or ABSENT
    reference_start: Indices
    reference_next: Indices
    model_start: Indices
    model_next: Indices


def greedy_mapping(objective: Objective, pairs: Indices, reference_touches: Mask, model_touches: Mask) -> Indices:
    """The best mapping that grows from any of the possible (reference chain, model chain) pairs.

    Growth adds the neighbouring pair that raises the objective most. Where it stops with chains left over, each
    remaining pair is tried as a further seed. Once the budget is spent, the mapping in hand is finished with the
    first seeds that fit, and no other is begun. The `touches`, (chains, chains), say which chains are neighbours.
    """
    n_reference, n_model = len(objective.reference_interface), len(objective.model_interface)
    pair_number = np.full((n_reference, n_model), ABSENT)
    pair_number[pairs[:, 0], pairs[:, 1]] = np.arange(len(pairs))
    budget = _BUDGET
    enough, finished = (len(pairs), len(pairs)) if len(pairs) <= _MOST_FOR_ALL else (_ENOUGH_HOLDERS, _FINISHED)
    graph = _Graph(pairs, pair_number, *_adjacent(reference_touches), *_adjacent(model_touches))

    def extended(mapping: Indices, seeds: Indices) -> tuple[Indices, Floats]:
        nonlocal budget
        grown, values, spent = _grow_each(objective, graph, mapping, seeds, enough, budget)
        budget -= spent
        return grown, values

    starts, start_values = extended(np.full(n_reference, ABSENT), np.arange(len(pairs)))
    budget = _BUDGET
    best, best_value, seen = starts[0], -1.0, set()
    for start in np.argsort(-start_values.round(9), kind="stable")[:finished]:
        mapping, value = starts[start], start_values[start]
        while (key := mapping.tobytes()) not in seen:
            seen.add(key)
            is_taken = np.zeros(n_model + 1, bool)
            is_taken[mapping] = True
            seeds = np.flatnonzero((mapping[pairs[:, 0]] < 0) & ~is_taken[pairs[:, 1]])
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


def _adjacent(touches: Mask) -> tuple[Indices, Indices]:
    return starts_of(touches.sum(axis=1)), np.nonzero(touches)[1].copy()


@kernel
def _grow_each(
    objective: Objective, graph: _Graph, base: Indices, seeds: Indices, enough: int, budget: int
) -> tuple[Indices, Floats, int]:
    """Add each seed, a row of `graph.pairs`, to the base mapping and grow it, until the budget is spent.

    At least one is grown. Returns the mappings, (grown, reference chains), their objectives, and the steps spent.
    """
    pairs, pair_number = graph.pairs, graph.pair_number
    most = min(len(seeds), _MOST_SEEDS)
    grown, values = np.empty((most, len(base)), np.int64), np.empty(most)
    holders = np.zeros(len(pairs), np.int64)  # the grown mappings that hold each pair
    offers = np.zeros((len(pairs), 2))  # the gain and overlap of each pair with its mapped neighbours
    offered = np.empty(len(pairs), np.int64)
    is_taken = np.zeros(pair_number.shape[1], np.bool_)
    spent = done = 0
    for seed in seeds:
        if done == most or (done > 0 and spent >= budget):
            break
        if holders[seed] >= enough:
            continue
        mapping = grown[done]
        for c in range(len(is_taken)):
            is_taken[c] = False
        for a in range(len(base)):
            mapping[a] = base[a]
        mapping[pairs[seed, 0]] = pairs[seed, 1]
        gain = overlap = 0.0
        count = np.int64(0)
        for a in range(len(base)):
            if mapping[a] >= 0:
                is_taken[mapping[a]] = True
                more_gain, more_overlap = _worth(objective, mapping, a, a + 1)
                gain, overlap = gain + more_gain, overlap + more_overlap
                count = _offer(objective, graph, mapping, a, offers, offered, count)
                spent += len(base)
        while True:
            chosen, count = _best_offer(objective, pairs, mapping, is_taken, gain, overlap, offers, offered, count)
            spent += 3 * count + len(base)
            if chosen < 0:
                break
            a, c = pairs[chosen, 0], pairs[chosen, 1]
            mapping[a], is_taken[c] = c, True
            more_gain, more_overlap = _worth(objective, mapping, a, len(base))
            gain, overlap = gain + more_gain, overlap + more_overlap
            count = _offer(objective, graph, mapping, a, offers, offered, count)
        for k in range(count):
            offers[offered[k], _GAIN] = offers[offered[k], _OVERLAP] = 0.0
        for a in range(len(base)):
            if mapping[a] >= 0:
                holders[pair_number[a, mapping[a]]] += 1
        values[done] = gain / (objective.total - overlap)
        done += 1
    return grown[:done], values[:done], spent


@kernel
def _entry(objective: Objective, a: int, b: int, c: int, d: int) -> tuple[float, float]:
    """The gain and overlap of model chains c and d on reference chains a and b."""
    row = objective.reference_interface[a, b]
    column = objective.model_interface[c, d] if a <= b else objective.model_interface[d, c]
    return objective.gain[row, column], objective.overlap[row, column]


@kernel
def _worth(objective: Objective, mapping: Indices, a: int, end: int) -> tuple[float, float]:
    """What mapped chain a adds with the mapped chains before `end`."""
    gain = overlap = 0.0
    for b in range(end):
        if mapping[b] >= 0 and objective.reference_interface[a, b]:
            more_gain, more_overlap = _entry(objective, a, b, mapping[a], mapping[b])
            gain, overlap = gain + more_gain, overlap + more_overlap
    return gain, overlap


@kernel
def _offer(
    objective: Objective, graph: _Graph, mapping: Indices, a: int, offers: Floats, offered: Indices, count: int
) -> int:
    """Credit the pairs that touch mapped chain a in both structures."""
    _, pair_number, reference_start, reference_next, model_start, model_next = graph
    c = mapping[a]
    for b in reference_next[reference_start[a] : reference_start[a + 1]]:
        if mapping[b] >= 0:
            continue
        for d in model_next[model_start[c] : model_start[c + 1]]:
            pair = pair_number[b, d]
            gain, overlap = _entry(objective, a, b, c, d)
            if pair < 0 or gain == 0:
                continue
            if offers[pair, _GAIN] == 0:
                offered[count] = pair
                offers[pair, _GAIN] = _entry(objective, b, b, d, d)[0]
                count += 1
            offers[pair, _GAIN] += gain
            offers[pair, _OVERLAP] += overlap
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
