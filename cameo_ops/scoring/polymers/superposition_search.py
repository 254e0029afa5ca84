"""The search over superpositions that GDT, MaxSub and TM-score share.

The kernels take the pairs as *axes*, (6, n) in Å: the model's x, y and z, then the reference's, each from its centre.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.kernels import kernel, summing_kernel
from cameo_ops.scoring.superposition import FEWEST_POINTS, N_MOMENTS, fit_transform, fit_transforms
from cameo_ops.structure.arrays import Floats, Indices, Singles

_ROUNDS = 10
VECTOR = 16  # singles in the widest registers, and in a line of the cache


class SearchResult(NamedTuple):
    """The best that a search over superpositions has met."""

    most_close: int  # the most pairs that any superposition brought within the cut-off
    score: float  # the highest sum of 1 / (1 + (d / d0)²)
    transform: Floats  # the one of that score


class PairedPoints:
    """Paired (n, 3) points, laid out for many superpositions."""

    def __init__(self, model: Floats, reference: Floats) -> None:
        self.n = len(model)
        self._axes, self._centres = _laid_out(model, reference)
        self._seeds: dict[tuple[tuple[int, ...], int], Floats] = {}

    def most_within(self, windows: tuple[int, ...], starts: int, cutoff: float) -> int:
        """The most pairs that a `search` brings within the cut-off."""
        return self.search(windows, starts, (cutoff, cutoff), d0=1.0, reach=0.0).most_close

    def search(
        self, windows: tuple[int, ...], starts: int, cutoffs: tuple[float, float], d0: float, reach: float
    ) -> SearchResult:
        """Superpose on runs of consecutive pairs, then again and again on the pairs that come close.

        windows, starts : the lengths of the runs, besides the whole, and the most runs of each length.
        cutoffs : what is close after the first superposition, and after the later ones.
        d0, reach : the score's scale, and the distance beyond which a pair adds nothing. Reach 0 for no score.
        """
        if (windows, starts) not in self._seeds:
            self._seeds[windows, starts] = _fit_runs(self._axes, _runs(self.n, windows, starts))
        limits = np.square(np.array([*cutoffs, d0, reach], np.float32))
        tags = _tags(self._axes.shape[1].bit_length())
        most_close, score, transform = _search(self._axes, tags, self.n, self._seeds[windows, starts], limits)
        return SearchResult(most_close, score, _recentred(transform, self._centres, -1.0))

    def polish(self, transform: Floats, d0: float, reach: float) -> tuple[float, Floats]:
        """Climb from a transform to the nearest maximum of the score."""
        centred, tags = _recentred(transform, self._centres, 1.0), _tags(self._axes.shape[1].bit_length())
        score = _polish(self._axes, tags, centred, np.float32(d0 * d0), np.float32(reach * reach))
        return score, _recentred(centred, self._centres, -1.0)


@lru_cache(maxsize=64)
def _runs(n: int, windows: tuple[int, ...], starts: int) -> Indices:
    """The start and the end of each run of consecutive pairs that a search starts from. The first is the whole."""
    return _spaced_runs(n, np.array(sorted({min(length, n) for length in (*windows, n)}, reverse=True)), starts)


@kernel
def _spaced_runs(n: int, lengths: Indices, starts: int) -> Indices:
    runs, count = np.empty((len(lengths) * starts, 2), np.int64), 0
    for length in lengths:
        places = min(n - length + 1, starts)
        for place in range(places):
            first = np.int64(np.rint(place * ((n - length) / max(places - 1, 1))))
            runs[count, 0], runs[count, 1] = first, first + length
            count += 1
    return runs[:count]


@cache
def _tags(bits: int) -> np.ndarray:
    """A fixed random number for each pair. Their sum tells sets of pairs apart."""
    tags = _aligned(2**bits).view(np.int32)
    tags[:] = np.random.default_rng(0).integers(-(2**31), 2**31, 2**bits, np.int32)
    return tags


@kernel
def _aligned(size: int) -> Singles:
    """An empty array that starts a line of the cache. A vector that lies across two lines takes twice as long."""
    spare = np.empty(size + VECTOR, np.float32)
    first = -(np.int64(spare.ctypes.data) // spare.itemsize) % VECTOR
    return spare[first : first + size]


@kernel
def _laid_out(model: Floats, reference: Floats) -> tuple[Singles, Floats]:
    """The axes, padded to whole vectors with pairs that are never close; and the two centres, (2, 3)."""
    n, padded = len(model), -(-len(model) // VECTOR) * VECTOR
    axes, centres = _aligned(6 * padded).reshape(6, padded), np.zeros((2, 3))
    for k in range(n):
        for axis in range(3):
            centres[0, axis] += model[k, axis] / n
            centres[1, axis] += reference[k, axis] / n
    for axis in range(3):
        for k in range(padded):
            axes[axis, k] = model[k, axis] - centres[0, axis] if k < n else 0.0
            axes[3 + axis, k] = reference[k, axis] - centres[1, axis] if k < n else 1e9
    return axes, centres


@kernel
def _recentred(transform: Floats, centres: Floats, sign: float) -> Floats:
    """The transform for the axes if the sign is 1, and the one for the points as they were given if it is -1."""
    moved = transform.copy()
    for a in range(3):
        turned = transform[a, 0] * centres[0, 0] + transform[a, 1] * centres[0, 1] + transform[a, 2] * centres[0, 2]
        moved[a, 3] += sign * (turned - centres[1, a])
    return moved


@kernel
def _fit_runs(axes: Singles, runs: Indices) -> Floats:
    """The transform, (runs, 3, 4), for each run of consecutive pairs, which is given by its start and end."""
    running = np.zeros((axes.shape[1] + 1, N_MOMENTS))
    for k in range(axes.shape[1]):
        running[k + 1, 0] = k + 1
        for axis in range(6):
            running[k + 1, 1 + axis] = running[k, 1 + axis] + axes[axis, k]
        for product in range(9):
            term = np.float64(axes[product // 3, k]) * axes[3 + product % 3, k]
            running[k + 1, 7 + product] = running[k, 7 + product] + term
    moments = np.empty((len(runs), N_MOMENTS))
    for run in range(len(runs)):
        first, end = runs[run, 0], runs[run, 1]
        for k in range(N_MOMENTS):
            moments[run, k] = running[end, k] - running[first, k]
    return fit_transforms(moments)


@summing_kernel
def _measure(
    axes: Singles, tags: np.ndarray, transforms: Floats, row: int, limit: np.float32, squared: Singles, weights: Singles
) -> tuple[np.int32, np.int32]:
    """Write each pair's squared distance under one of the transforms, and weight 1 if that is below the limit.

    Returns the number of those close pairs and a hash of their set.
    """
    f, t = np.float32, transforms
    xx, xy, xz, xt = f(t[row, 0, 0]), f(t[row, 0, 1]), f(t[row, 0, 2]), f(t[row, 0, 3])
    yx, yy, yz, yt = f(t[row, 1, 0]), f(t[row, 1, 1]), f(t[row, 1, 2]), f(t[row, 1, 3])
    zx, zy, zz, zt = f(t[row, 2, 0]), f(t[row, 2, 1]), f(t[row, 2, 2]), f(t[row, 2, 3])
    count = tag = np.int32(0)
    for k in range(len(squared)):
        x, y, z = axes[0, k], axes[1, k], axes[2, k]
        dx = xx * x + xy * y + xz * z + xt - axes[3, k]
        dy = yx * x + yy * y + yz * z + yt - axes[4, k]
        dz = zx * x + zy * y + zz * z + zt - axes[5, k]
        square = dx * dx + dy * dy + dz * dz
        is_close = square < limit
        count = np.int32(count + np.int32(is_close))
        tag = np.int32(tag + (tags[k] & -np.int32(is_close)))
        squared[k], weights[k] = square, np.float32(is_close)
    return count, tag


@summing_kernel
def _weigh(axes: Singles, weights: Singles, moments: Floats, row: int) -> None:
    """Write the moments of the pairs, with these weights, into a row of `moments`."""
    n = mx = my = mz = rx = ry = rz = xx = xy = xz = yx = yy = yz = zx = zy = zz = np.float32(0)
    for k in range(len(weights)):
        weight, u, v, w = weights[k], axes[3, k], axes[4, k], axes[5, k]
        x, y, z = weight * axes[0, k], weight * axes[1, k], weight * axes[2, k]
        n, mx, my, mz = n + weight, mx + x, my + y, mz + z
        rx, ry, rz = rx + weight * u, ry + weight * v, rz + weight * w
        xx, xy, xz = xx + x * u, xy + x * v, xz + x * w
        yx, yy, yz = yx + y * u, yy + y * v, yz + y * w
        zx, zy, zz = zx + z * u, zy + z * v, zz + z * w
    sums = n, mx, my, mz, rx, ry, rz, xx, xy, xz, yx, yy, yz, zx, zy, zz
    for k in range(N_MOMENTS):
        moments[row, k] = sums[k]


@summing_kernel
def _score(squared: Singles, d0_squared: np.float32, reach_squared: np.float32) -> np.float32:
    """The sum of 1 / (1 + (d / d0)²) over the pairs within reach."""
    total = np.float32(0)
    for k in range(len(squared)):
        total += d0_squared / (d0_squared + squared[k]) if squared[k] < reach_squared else np.float32(0)
    return total


@kernel
def _search(axes: Singles, tags: np.ndarray, n: int, seeds: Floats, limits: Singles) -> tuple[int, float, Floats]:
    """From each seed transform, refit on the close pairs until their set repeats (Zemla 2003).

    limits : the squares, in Å², of the first and the later cut-off, of d0 and of the reach.

    Returns the most pairs that came close, the best score, and its transform.
    """
    squared, weights, moments = _aligned(axes.shape[1]), _aligned(axes.shape[1]), np.empty((len(seeds), N_MOMENTS))
    # Most starts soon reach a set of pairs that another has met already.
    places = 2 ** int(np.log2(len(seeds)) + 5)
    seen, seen_in_round = np.zeros(places, np.int32), np.zeros(places, np.int8)
    first_cutoff, later_cutoff, d0_squared, reach_squared = limits[0], limits[1], limits[2], limits[3]
    most_close, best_score, best = 0, -1.0, seeds[0]
    # The first goes ahead, as it often brings all pairs close. The others take each round together, and so its fits.
    for transforms in (seeds[:1], seeds[1:]):
        for round_ in range(_ROUNDS):
            limit, kept = later_cutoff if round_ else first_cutoff, np.int64(0)
            for row in range(len(transforms)):
                count, tag = _measure(axes, tags, transforms, row, limit, squared, weights)
                most_close = max(most_close, count)
                if reach_squared == 0 and count == n:
                    return n, 0.0, transforms[row]
                score = _score(squared, d0_squared, reach_squared) if reach_squared > 0 else best_score
                if score > best_score:
                    best_score, best = score, transforms[row]
                key, place = np.int32((tag & -places) + count), tag & (places - 1)
                is_seen = seen[place] == key and seen_in_round[place] <= round_
                if count >= FEWEST_POINTS and not is_seen and round_ + 1 < _ROUNDS:
                    seen[place], seen_in_round[place] = key, round_
                    _weigh(axes, weights, moments, kept)
                    kept += 1
            if not kept:
                break
            transforms = fit_transforms(moments[:kept])
    return most_close, best_score, best


@kernel
def _polish(
    axes: Singles, tags: np.ndarray, transform: Floats, d0_squared: np.float32, reach_squared: np.float32
) -> float:
    """Refit `transform` in place until the score stops rising, and return the score.

    Weighting each pair by the square of its term never lowers the sum of the terms.
    """
    squared, weights = _aligned(axes.shape[1]), _aligned(axes.shape[1])
    moments, transforms, row = np.empty((1, N_MOMENTS)), transform.reshape(1, 3, 4), np.int64(0)
    best = 0.0
    for _ in range(100):
        _measure(axes, tags, transforms, row, reach_squared, squared, weights)
        score = _score(squared, d0_squared, reach_squared)
        if score <= best * (1 + 1e-7):
            break
        best = score
        for k in range(len(squared)):
            term = d0_squared / (d0_squared + squared[k])
            weights[k] *= term * term
        _weigh(axes, weights, moments, row)
        fit_transform(moments[row], transform)
    return best
