"""The chain mappings under which one superposition brings the most residues close.

Unlike an RMSD, that measure counts how many residues two copies share, and ignores a chain that is far off. Its search
takes time in proportion to the cube of the number of chains at worst, so it also serves hundreds of them.
"""

from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.matching.moments import (
    N_SUMS,
    centres_of,
    mean_square,
    origin_of,
    pair_moments,
    set_coefficients,
    set_lower_bounds,
)
from cameo_ops.scoring.matching.pairs import Choices, choices_of
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.superposition import fit_transform, transformed
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask

_HALF = 8.0  # Å: the RMSD at which the residues of a pair of chains count half
_ANCHORS = 6
_SAME = 0.8  # a closeness from which a pair, as a seed, would repeat the start that met it
_KEPT = 60  # the symmetries of an icosahedron
_RIVAL = 0.7  # of the best start's worth; a start that cannot reach it is dropped


class Closest(NamedTuple):
    """Good mappings, best first. In a homomer there is one for each symmetry."""

    mappings: Indices  # (mappings, reference chains)
    transforms: Floats  # (mappings, 3, 4)


@memoised
def closest_mappings(model: ChainGroups, reference: ChainGroups) -> Closest:
    """Search from every pair of a few anchors. The model is named first because the result is kept with it."""
    choices = choices_of(reference, model)
    pairs, start, side = choices
    moments = pair_moments(reference, model)[pairs[:, 0], pairs[:, 1]]
    most_shared = np.maximum.reduceat(moments[:, 0], start[:-1])
    # Long chains fix a superposition best. Several are tried, as one may be out of place.
    long = np.flatnonzero(2 * most_shared >= most_shared.max())
    seeds = np.concatenate([np.arange(*start[anchor : anchor + 2]) for anchor in long[:: -(-len(long) // _ANCHORS)]])
    seeds = seeds[moments[seeds, 0] > 0]

    centres = _centres(reference), _centres(model)
    places = np.where(side[:, None], centres[1][pairs[start[:-1], 1]], centres[0][pairs[start[:-1], 0]])
    origins = np.stack([centres[0][pairs[seeds, 0]], centres[1][pairs[seeds, 1]]], axis=1)
    turns = np.square(origins[:, side] - places).sum(axis=2).round(6).argsort(axis=1, kind="stable")
    worths, transforms, chosen = _spread(moments, choices, most_shared, seeds, turns)
    transforms[:, :, 3] += origin_of(reference) - transforms[:, :, :3] @ origin_of(model)

    distinct: dict[bytes, int] = {}
    for seed in np.argsort(-worths.round(6), kind="stable")[: np.count_nonzero(worths)]:
        distinct.setdefault(chosen[seed].tobytes(), seed)
    kept = list(distinct.values())[:_KEPT]
    mappings = [
        _completed(pairs[rows[rows >= 0]], pairs, centres[0], transformed(centres[1], transform))
        for rows, transform in zip(chosen[kept], transforms[kept], strict=True)
    ]
    return Closest(np.array(mappings), transforms[kept])


def _centres(grouped: ChainGroups) -> Floats:
    """The centre of each chain's mappable residues."""
    polymers, mask = grouped.chains.polymers, grouped.chains.mask
    sums = np.add.reduceat(grouped.chains.trace * mask[:, None], polymers.chain_start[:-1])
    return sums / polymers.count_by_chain(mask).clip(min=1)[:, None]


def _completed(held: Indices, pairs: Indices, centres: Floats, model_centres: Floats) -> Indices:
    """The mapping that has the `held` pairs, and pairs the other chains by their superposed centres, nearest first."""
    mapping, is_taken = np.full(len(centres), ABSENT), np.zeros(len(model_centres), bool)
    mapping[held[:, 0]], is_taken[held[:, 1]] = held[:, 1], True
    free = pairs.take(np.flatnonzero((mapping < 0)[pairs[:, 0]] & (~is_taken)[pairs[:, 1]]), axis=0)
    apart = np.square(centres.take(free[:, 0], axis=0) - model_centres.take(free[:, 1], axis=0)).sum(axis=1)
    _take_in_order(free[apart.argsort(kind="stable")], mapping, is_taken)
    return mapping


@kernel
def _take_in_order(pairs: Indices, mapping: Indices, is_taken: Mask) -> None:
    for row in range(len(pairs)):
        a, c = pairs[row, 0], pairs[row, 1]
        if mapping[a] < 0 and not is_taken[c]:
            mapping[a], is_taken[c] = c, True


@kernel
def _closeness(moments: Floats, coefficients: Floats) -> float:
    """From 1 for two chains that coincide, down to 0; and 0 if they share no residue."""
    return _HALF**2 / (_HALF**2 + mean_square(moments, coefficients)) if moments[0] else 0.0


@kernel
def _closest_pair(moments: Floats, coefficients: Floats, bounds: Floats, start: int, end: int) -> np.int64:
    """The first pair of lowest `mean_square` in a run, given lower bounds on those."""
    chosen, lowest, nearest = np.int64(start), np.inf, np.inf
    for pair in range(np.uint64(start), np.uint64(end)):
        if bounds[pair] < nearest and moments[pair, 0]:
            chosen, nearest = np.int64(pair), bounds[pair]
    if nearest < np.inf:
        lowest = mean_square(moments[chosen], coefficients)
    for pair in range(np.uint64(start), np.uint64(end)):
        if bounds[pair] < lowest and moments[pair, 0]:
            value = mean_square(moments[pair], coefficients)
            if value < lowest or (value == lowest and np.int64(pair) < chosen):
                chosen, lowest = np.int64(pair), value
    return chosen


@kernel
def _spread(
    moments: Floats, choices: Choices, most_shared: Floats, seeds: Indices, turns: Indices
) -> tuple[Floats, Floats, Indices]:
    """Superpose on each seed, a row of the pairs. Then let each anchor choose its closest pair, and refit after each.

    moments : (pairs, 17).
    most_shared : (anchors,), the residues of each anchor's fullest pair.
    turns : (seeds, anchors), the anchors from the seed outwards, so that the fit is good before it has to reach far.

    Returns for each seed its worth, which is the paired residues weighted by closeness, or 0 if it was dropped; its
    transform; and each anchor's pair, or ABSENT where a closer anchor has chosen the same chain.
    """
    pairs, start, side = choices
    worths, transforms = np.zeros(len(seeds)), np.zeros((len(seeds), 3, 4))
    chosen, coefficients, closeness = np.empty(turns.shape, np.int64), np.empty(N_SUMS), np.empty(len(side))
    possible, n_chains, best = most_shared.sum(), pairs.max() + 1, 0.0
    is_met, centres, bounds = np.zeros(len(pairs), np.bool_), centres_of(moments), np.empty(len(pairs))
    for seed in range(len(seeds)):
        if is_met[seeds[seed]]:
            continue
        total, transform, attainable = moments[seeds[seed]].copy(), transforms[seed], possible
        holder = np.full((2, n_chains), ABSENT)  # the anchor that has chosen each chain
        fit_transform(total, transform)
        set_coefficients(transform, coefficients)
        for anchor in turns[seed]:
            set_lower_bounds(centres, transform, start[anchor], start[anchor + 1], bounds)
            pair = _closest_pair(moments, coefficients, bounds, start[anchor], start[anchor + 1])
            closeness[anchor], chosen[seed, anchor] = _closeness(moments[pair], coefficients), ABSENT
            is_met[pair] |= closeness[anchor] > _SAME
            attainable -= most_shared[anchor] * (1 - closeness[anchor])
            if attainable < _RIVAL * best:
                break
            column = 1 - side[anchor]
            rival = holder[column, pairs[pair, column]]
            if rival >= 0:
                if closeness[rival] >= closeness[anchor]:
                    continue
                chosen[seed, rival] = ABSENT
            chosen[seed, anchor], holder[column, pairs[pair, column]] = pair, anchor
            for k in range(N_SUMS):
                total[k] += closeness[anchor] ** 2 * moments[pair, k]
            fit_transform(total, transform)
            set_coefficients(transform, coefficients)
        if attainable >= _RIVAL * best:
            for pair in chosen[seed]:
                if pair >= 0:
                    worths[seed] += moments[pair, 0] * _closeness(moments[pair], coefficients)
            best = max(best, worths[seed])
    return worths, transforms, chosen
