"""The chain mapping of lowest RMSD, which the scores that superpose use."""

from collections.abc import Callable

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.matching.mapping import all_mappings, count_mappings, possible_pairs
from cameo_ops.scoring.superposition import FEWEST_POINTS, N_MOMENTS, fit_transform
from cameo_ops.structure.arrays import ABSENT, Floats, Indices

_MOST_TRIED = 120
_SAMPLE = 50  # residues of a chain, roughly
_BUDGET = 35_000_000  # pairs of chains looked at by the greedy search
_HINTED = 4
_ROUNDING = 1e-6  # Å², of a mean square


def map_rigidly(reference: ChainGroups, model: ChainGroups, hint: Callable[[], Indices]) -> Indices | None:
    """Find the mapping of lowest RMSD; None if there is no choice, or a group's chains share too few residues to tell.

    hint : gives another good mapping, for a search that cannot afford to start from every pair of chains.
    """
    count = count_mappings(zip(reference.members, model.members, strict=True))
    if count == 1 or (moments := _pair_moments(reference, model)) is None:
        return None
    if count <= _MOST_TRIED:
        mappings = all_mappings(reference, model)
    else:
        pairs = possible_pairs(reference, model)
        starts, affordable = np.arange(len(pairs)), _BUDGET // (min(moments.shape[:2]) * len(pairs))
        if affordable >= len(pairs):
            mappings = _grow(moments, pairs, starts)
        else:
            hinted = np.flatnonzero(hint()[pairs[:, 0]] == pairs[:, 1])
            starts = np.append(hinted[:: -(-len(hinted) // _HINTED)], starts)[: max(affordable, 1)]
            mappings = np.vstack([_grow(moments, pairs, starts), hint()])
    return mappings[_mean_squares(moments, mappings).round(9).argmin()]


def _pair_moments(reference: ChainGroups, model: ChainGroups) -> Floats | None:
    """The moments of each reference and model chain of a group, (reference chains, model chains, 17).

    The last one is the sum of the squares of their coordinates.
    """
    moments = np.zeros((reference.chains.polymers.n_chains, model.chains.polymers.n_chains, N_MOMENTS + 1))
    centres = [side.chains.trace[side.chains.mask].mean(axis=0) for side in (reference, model)]
    for places, chains in zip(reference.members, model.members, strict=True):
        if not chains:
            continue
        residues = np.array([reference.residue_at[chain] for chain in places])
        model_residues = np.array([model.residue_at[chain] for chain in chains])
        common = np.flatnonzero((residues >= 0).all(axis=0) & (model_residues >= 0).all(axis=0))
        if len(common) < min(FEWEST_POINTS, residues.shape[1]):
            return None
        common = common[:: max(1, len(common) // _SAMPLE)]
        points = reference.chains.trace[residues[:, common]] - centres[0]
        model_points = model.chains.trace[model_residues[:, common]] - centres[1]
        block = np.empty((len(places), len(chains), N_MOMENTS + 1))
        block[..., 0] = len(common)
        block[..., 1:4] = model_points.sum(axis=1)[None]
        block[..., 4:7] = points.sum(axis=1)[:, None]
        block[..., 7:N_MOMENTS] = np.einsum("cni,anj->acij", model_points, points).reshape(len(places), len(chains), 9)
        block[..., N_MOMENTS] = np.square(points).sum(axis=(1, 2))[:, None] + np.square(model_points).sum(axis=(1, 2))
        moments[np.ix_(places, chains)] = block
    return moments


@kernel
def _coefficients(transform: Floats, out: Floats) -> None:
    """Write the coefficients, (17,), by which the moments give the sum of squared deviations under a transform."""
    out[0] = transform[0, 3] ** 2 + transform[1, 3] ** 2 + transform[2, 3] ** 2
    for i in range(3):
        out[1 + i] = 2 * (
            transform[0, i] * transform[0, 3] + transform[1, i] * transform[1, 3] + transform[2, i] * transform[2, 3]
        )
        out[4 + i] = -2 * transform[i, 3]
        for j in range(3):
            out[7 + 3 * i + j] = -2 * transform[j, i]
    out[N_MOMENTS] = 1.0


@kernel
def _mean_square(moments: Floats, coefficients: Floats) -> float:
    total = 0.0
    for k in range(N_MOMENTS + 1):
        total += moments[k] * coefficients[k]
    return total / moments[0]


@kernel
def _mean_squares(moments: Floats, mappings: Indices) -> Floats:
    """The squared RMSD, in Å², of each mapping after its best superposition."""
    result, transform, coefficients = np.empty(len(mappings)), np.empty((3, 4)), np.empty(N_MOMENTS + 1)
    for row in range(len(mappings)):
        total = np.zeros(N_MOMENTS + 1)
        for a in range(mappings.shape[1]):
            for k in range(N_MOMENTS + 1 if mappings[row, a] >= 0 else 0):
                total[k] += moments[a, mappings[row, a], k]
        fit_transform(total, transform)
        _coefficients(transform, coefficients)
        result[row] = _mean_square(total, coefficients)
    return result


@kernel
def _grow(moments: Floats, pairs: Indices, starts: Indices) -> Indices:
    """From each of these pairs, keep adding the free pair that fits the current superposition best.

    A further pair never lowers the sum of squares, so a start is dropped once it is behind a finished mapping.
    """
    mappings = np.empty((len(starts), moments.shape[0]), np.int64)
    finished, bound = 0, np.inf
    transform, coefficients = np.empty((3, 4)), np.empty(N_MOMENTS + 1)
    free = np.empty(len(pairs), np.int64)
    for start in range(len(starts)):
        total = np.zeros(N_MOMENTS + 1)
        for pair in range(len(pairs)):
            free[pair] = pair
        for a in range(moments.shape[0]):
            mappings[finished, a] = ABSENT
        chosen, count, squares = starts[start], len(pairs), 0.0
        while count:
            a, c = pairs[chosen, 0], pairs[chosen, 1]
            mappings[finished, a] = c
            for k in range(N_MOMENTS + 1):
                total[k] += moments[a, c, k]
            fit_transform(total, transform)
            _coefficients(transform, coefficients)
            squares = _mean_square(total, coefficients) * total[0]
            if squares > bound:
                break
            lowest, kept = np.inf, 0
            for pair in free[:count]:
                if pairs[pair, 0] != a and pairs[pair, 1] != c:
                    free[kept] = pair
                    kept += 1
                    value = _mean_square(moments[pairs[pair, 0], pairs[pair, 1]], coefficients)
                    if value < lowest:
                        lowest, chosen = value, pair
            count = kept
        if not count:
            finished, bound = finished + 1, min(bound, squares + _ROUNDING * total[0])
    return mappings[:finished]
