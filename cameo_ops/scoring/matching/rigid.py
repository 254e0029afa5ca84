"""The chain mapping of lowest RMSD, which the scores that superpose use."""

from collections.abc import Callable

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.closest import closest_mappings
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.matching.mapping import all_mappings, count_mappings
from cameo_ops.scoring.matching.moments import N_SUMS, mean_square, pair_moments, set_coefficients
from cameo_ops.scoring.matching.pairs import possible_pairs
from cameo_ops.scoring.superposition import FEWEST_POINTS, fit_transform
from cameo_ops.structure.arrays import ABSENT, Floats, Indices

_MOST_TRIED = 120
_SAMPLE = 50  # residues of a chain, roughly
_BUDGET = 35_000_000  # pairs of chains looked at by the greedy search
_ROUNDING = 1e-6  # Å², of a mean square


def map_rigidly(reference: ChainGroups, model: ChainGroups, hint: Callable[[], Indices]) -> Indices:
    """Find the mapping of lowest RMSD over the residues that all copies of a chain have.

    Without such residues RMSDs cannot be compared, and the mapping that brings the most residues close is taken.

    hint : gives another good mapping, for a search that cannot afford to start from every pair of chains.
    """
    count = count_mappings(zip(reference.members, model.members, strict=True))
    if count == 1:
        return all_mappings(reference, model)[0]
    if (positions := _common_positions(reference, model)) is None:
        return closest_mappings(model, reference).mappings[0]
    moments = pair_moments(reference, model, positions)
    if count <= _MOST_TRIED:
        mappings = all_mappings(reference, model)
    else:
        pairs = possible_pairs(reference, model)
        affordable = _BUDGET // (min(moments.shape[:2]) * len(pairs))
        if affordable >= len(pairs):
            mappings = _grow(moments, pairs, np.arange(len(pairs)))
        else:
            known = np.vstack([closest_mappings(model, reference).mappings, hint()])
            starts = np.flatnonzero(known[0, pairs[:, 0]] == pairs[:, 1])
            starts = starts[:: -(-len(starts) // max(affordable, 1))].copy()
            mappings = np.vstack([_grow(moments, pairs, starts), known])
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
def _grow(moments: Floats, pairs: Indices, starts: Indices) -> Indices:
    """From each of these pairs, keep adding the free pair that fits the current superposition best.

    A further pair never lowers the sum of squares, so a start is dropped once it is behind a finished mapping.
    """
    mappings = np.empty((len(starts), moments.shape[0]), np.int64)
    finished, bound = 0, np.inf
    transform, coefficients = np.empty((3, 4)), np.empty(N_SUMS)
    free = np.empty(len(pairs), np.int64)
    for start in range(len(starts)):
        total = np.zeros(N_SUMS)
        for pair in range(len(pairs)):
            free[pair] = pair
        for a in range(moments.shape[0]):
            mappings[finished, a] = ABSENT
        chosen, count, squares = starts[start], len(pairs), 0.0
        while count:
            a, c = pairs[chosen, 0], pairs[chosen, 1]
            mappings[finished, a] = c
            for k in range(N_SUMS):
                total[k] += moments[a, c, k]
            fit_transform(total, transform)
            set_coefficients(transform, coefficients)
            squares = mean_square(total, coefficients) * total[0]
            if squares > bound:
                break
            lowest, kept = np.inf, 0
            for pair in free[:count]:
                if pairs[pair, 0] != a and pairs[pair, 1] != c:
                    free[kept] = pair
                    kept += 1
                    value = mean_square(moments[pairs[pair, 0], pairs[pair, 1]], coefficients)
                    if value < lowest:
                        lowest, chosen = value, pair
            count = kept
        if not count:
            finished, bound = finished + 1, min(bound, squares + _ROUNDING * total[0])
    return mappings[:finished]
