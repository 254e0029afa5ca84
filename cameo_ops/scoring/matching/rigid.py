"""The chain mapping of lowest RMSD, which the scores that superpose use."""

from collections.abc import Callable

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.closest import closest_mappings
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.matching.mapping import all_mappings, count_mappings, only_mapping
from cameo_ops.scoring.matching.moments import (
    N_SUMS,
    ROUNDING,
    centres_of,
    mean_square,
    pair_moments,
    set_coefficients,
    set_lower_bounds,
)
from cameo_ops.scoring.matching.pairs import possible_pairs
from cameo_ops.scoring.superposition import FEWEST_POINTS, fit_transform
from cameo_ops.structure.arrays import ABSENT, Floats, Indices

_MOST_TRIED = 120
_SAMPLE = 50  # residues of a chain, roughly
_BUDGET = 35_000_000  # pairs of chains looked at by the greedy search


def map_rigidly(reference: ChainGroups, model: ChainGroups, hint: Callable[[], Indices]) -> Indices:
    """Find the mapping of lowest RMSD over the residues that all copies of a chain have.

    Without such residues RMSDs cannot be compared, and the mapping that brings the most residues close is taken.

    hint : gives another good mapping, for a search that cannot afford to start from every pair of chains.
    """
    count = count_mappings(zip(reference.members, model.members, strict=True))
    if count == 1:
        return only_mapping(reference, model)
    if (positions := _common_positions(reference, model)) is None:
        return closest_mappings(model, reference).mappings[0]
    moments = pair_moments(reference, model, positions)
    if count <= _MOST_TRIED:
        mappings = all_mappings(reference, model)
    else:
        pairs = possible_pairs(reference, model)
        affordable = _BUDGET // (min(moments.shape[:2]) * len(pairs))
        if affordable >= len(pairs):
            mappings = _grow(moments[pairs[:, 0], pairs[:, 1]], pairs, np.arange(len(pairs)), len(moments))
        else:
            known = np.vstack([closest_mappings(model, reference).mappings, hint()])
            starts = np.flatnonzero(known[0, pairs[:, 0]] == pairs[:, 1])
            starts = starts[:: -(-len(starts) // max(affordable, 1))].copy()
            mappings = np.vstack([_grow(moments[pairs[:, 0], pairs[:, 1]], pairs, starts, len(moments)), known])
    return mappings[_mean_squares(moments, mappings).round(9).argmin()]


def _common_positions(reference: ChainGroups, model: ChainGroups) -> list[Indices] | None:
    """For each group, a sample of the positions that all its chains have; None if a group has too few."""
    positions = []
    for places, chains in zip(reference.members, model.members, strict=True):
        rows = [reference.residue_at[chain] for chain in places] + [model.residue_at[chain] for chain in chains]
        common = np.flatnonzero((np.array(rows) >= 0).all(axis=0))
        if chains and len(common) < min(FEWEST_POINTS, len(rows[0])):
            return None
        positions.append(common[:: max(1, len(common) // _SAMPLE)])
    return positions


@kernel
def _mean_squares(moments: Floats, mappings: Indices) -> Floats:
    """The squared RMSD, in Å², of each mapping after its best superposition."""
    result, transform, coefficients = np.empty(len(mappings)), np.empty((3, 4)), np.empty(N_SUMS)
    for row in range(len(mappings)):
        total = np.zeros(N_SUMS)
        for a in range(mappings.shape[1]):
            for k in range(N_SUMS if mappings[row, a] >= 0 else 0):
                total[k] += moments[a, mappings[row, a], k]
        fit_transform(total, transform)
        set_coefficients(transform, coefficients)
        result[row] = mean_square(total, coefficients)
    return result


@kernel
def _grow(moments: Floats, pairs: Indices, starts: Indices, n_chains: int) -> Indices:
    """From each of these pairs, keep adding the free pair that fits the current superposition best.

    A further pair never lowers the sum of squares, so a start is dropped once it is behind a finished mapping.

    moments : (pairs, 17). The pairs of one reference chain lie together.
    """
    mappings = np.empty((len(starts), n_chains), np.int64)
    finished, bound = 0, np.inf
    transform, coefficients = np.empty((3, 4)), np.empty(N_SUMS)
    centres, bounds = centres_of(moments), np.empty(len(pairs))
    model_chains, first, end = pairs[:, 1].copy(), np.zeros(n_chains, np.int64), np.zeros(n_chains, np.int64)
    for pair in range(len(pairs)):
        end[pairs[pair, 0]], first[pairs[-1 - pair, 0]] = pair + 1, len(pairs) - 1 - pair
    for chosen in starts:
        total, mapping, is_taken = np.zeros(N_SUMS), mappings[finished], np.zeros(model_chains.max() + 1, np.bool_)
        for a in range(n_chains):
            mapping[a] = ABSENT
        squares = 0.0
        while chosen != ABSENT:
            mapping[pairs[chosen, 0]], is_taken[model_chains[chosen]] = model_chains[chosen], True
            for k in range(N_SUMS):
                total[k] += moments[chosen, k]
            fit_transform(total, transform)
            set_coefficients(transform, coefficients)
            squares = mean_square(total, coefficients) * total[0]
            if squares > bound:
                break
            chosen, lowest = ABSENT, np.inf
            for a in range(n_chains):
                if mapping[a] >= 0:
                    continue
                set_lower_bounds(centres, transform, first[a], end[a], bounds)
                for pair in range(np.uint64(first[a]), np.uint64(end[a])):
                    if bounds[pair] <= lowest and not is_taken[model_chains[pair]]:
                        value = mean_square(moments[pair], coefficients)
                        if value < lowest or (value == lowest and np.int64(pair) < chosen):
                            chosen, lowest = np.int64(pair), value
        if chosen == ABSENT:
            finished, bound = finished + 1, min(bound, squares + ROUNDING * total[0])
    return mappings[:finished]
