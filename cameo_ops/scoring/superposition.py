"""Least-squares superposition, and the search over superpositions that GDT, MaxSub and TM-score share.

A *transform* is a 3 × 4 matrix, rotation then translation, that takes model points onto the reference. A fit needs
only the *moments* of the paired points, which add up: their weight, the sums of the model's and of the reference's
coordinates, and the nine sums of a model coordinate times a reference coordinate.

The kernels take the pairs as *axes*, (6, n) in Å: the model's x, y and z, then the reference's.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.kernels import kernel, summing_kernel
from cameo_ops.structure.arrays import Floats, Indices, Singles

N_MOMENTS = 16
FEWEST_POINTS = 3
_ROUNDS = 10
_PADDING = 8


def superpose(model: Floats, reference: Floats) -> Floats:
    """The transform of lowest RMSD for paired (n, 3) points."""
    products = np.einsum("ni,nj->ij", model, reference).ravel()
    transform = np.empty((3, 4))
    fit_transform(np.concatenate([[len(model)], model.sum(axis=0), reference.sum(axis=0), products]), transform)
    return transform


def transformed(points: Floats, transform: Floats) -> Floats:
    """The (n, 3) points after a transform."""
    return points @ transform[:, :3].T + transform[:, 3]


def rmsd_after(model: Floats, reference: Floats, transform: Floats) -> float:
    """The RMSD, in Å, of paired (n, 3) points once the model's are transformed."""
    return float(np.sqrt(np.square(transformed(model, transform) - reference).sum() / len(model)))


class SearchResult(NamedTuple):
    """The best that a search over superpositions has met."""

    most_close: int  # the most pairs that any superposition brought within the cut-off
    score: float  # the highest sum of 1 / (1 + (d / d0)²)
    transform: Floats  # the one of that score


class PairedPoints:
    """Paired (n, 3) points, laid out for many superpositions."""

    def __init__(self, model: Floats, reference: Floats) -> None:
        self.n = len(model)
        self._centres = model.mean(axis=0), reference.mean(axis=0)
        # Padded to whole vectors with pairs that are never close.
        self._axes = np.zeros((6, -(-self.n // _PADDING) * _PADDING), np.float32)
        self._axes[:3, : self.n] = (model - self._centres[0]).T
        self._axes[3:, : self.n] = (reference - self._centres[1]).T
        self._axes[3:, self.n :] = 1e9
        self._seeds: dict[tuple[tuple[int, ...], int], Floats] = {}

    def search(
        self, windows: tuple[int, ...], starts: int, cutoffs: tuple[float, float], d0: float = 1.0, reach: float = 0.0
    ) -> SearchResult:
        """Superpose on runs of consecutive pairs, then again and again on the pairs that come close.

        windows, starts : the lengths of the runs, besides the whole, and the most runs of each length.
        cutoffs : what is close after the first superposition, and after the later ones.
        d0, reach : the score's scale, and the distance beyond which a pair adds nothing. Reach 0 for no score.
        """
        if (windows, starts) not in self._seeds:
            self._seeds[windows, starts] = _fit_runs(self._axes, self._runs(windows, starts))
        limits = np.square(np.array([*cutoffs, d0, reach], np.float32))
        transform = np.zeros((3, 4))
        tags = _tags(self._axes.shape[1].bit_length())
        most_close, score = _search(self._axes, tags, self.n, self._seeds[windows, starts], limits, transform)
        return SearchResult(most_close, score, self._uncentred(transform))

    def polish(self, transform: Floats, d0: float, reach: float) -> tuple[float, Floats]:
        """Climb from a transform to the nearest maximum of the score."""
        transform = transform.copy()
        transform[:, 3] += transform[:, :3] @ self._centres[0] - self._centres[1]
        return _polish(self._axes, transform, d0 * d0, reach * reach), self._uncentred(transform)

    def _uncentred(self, transform: Floats) -> Floats:
        transform[:, 3] += self._centres[1] - transform[:, :3] @ self._centres[0]
        return transform

    def _runs(self, windows: tuple[int, ...], starts: int) -> Indices:
        runs = []
        for length in sorted({min(length, self.n) for length in (*windows, self.n)}, reverse=True):
            possible = self.n - length + 1
            first = np.rint(np.linspace(0, possible - 1, min(possible, starts))).astype(np.int64)
            runs.append(np.column_stack([first, first + length]))
        return np.concatenate(runs)


@cache
def _tags(bits: int) -> np.ndarray:
    """A fixed random number for each pair. Their sum tells sets of pairs apart."""
    return np.random.default_rng(0).integers(-(2**31), 2**31, 2**bits, np.int32)


@kernel
def fit_transform(moments: Floats, out: Floats) -> None:
    """Write into `out`, (3, 4), the least-squares transform for these moments, (16,), by quaternions (Horn 1987)."""
    weight = moments[0]
    mx, my, mz = moments[1] / weight, moments[2] / weight, moments[3] / weight
    rx, ry, rz = moments[4], moments[5], moments[6]
    xx, xy, xz = moments[7] - mx * rx, moments[8] - mx * ry, moments[9] - mx * rz
    yx, yy, yz = moments[10] - my * rx, moments[11] - my * ry, moments[12] - my * rz
    zx, zy, zz = moments[13] - mz * rx, moments[14] - mz * ry, moments[15] - mz * rz
    w, x, y, z = _leading_eigenvector(
        (xx + yy + zz, xx - yy - zz, yy - xx - zz, zz - xx - yy), (yz - zy, zx - xz, xy - yx, xy + yx, zx + xz, yz + zy)
    )
    out[0, 0], out[0, 1], out[0, 2] = 1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)
    out[1, 0], out[1, 1], out[1, 2] = 2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)
    out[2, 0], out[2, 1], out[2, 2] = 2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)
    for axis in range(3):
        out[axis, 3] = moments[4 + axis] / weight - out[axis, 0] * mx - out[axis, 1] * my - out[axis, 2] * mz


@kernel
def _leading_eigenvector(diagonal: tuple[float, ...], upper: tuple[float, ...]) -> tuple[float, ...]:
    """The unit eigenvector of the largest eigenvalue of a symmetric 4 × 4 matrix of trace 0.

    Newton's method gives the eigenvalue, and the adjugate the vector.
    """
    a, b, c, d = diagonal
    e, f, g, h, i, j = upper  # 01, 02, 03, 12, 13, 23
    squares = a * a + b * b + c * c + d * d + 2 * (e * e + f * f + g * g + h * h + i * i + j * j)
    if not squares > 1e-18:
        return 1.0, 0.0, 0.0, 0.0
    m00, m11, m22, m33, m01, m02, m03, _, _, _ = _adjugate(a, b, c, d, upper)
    quadratic, linear, constant = -squares / 2, -(m00 + m11 + m22 + m33), a * m00 + e * m01 + f * m02 + g * m03
    value = np.sqrt(0.75 * squares) * (1 + 1e-6)  # no eigenvalue is larger
    for _ in range(60):
        polynomial = ((value * value + quadratic) * value + linear) * value + constant
        if polynomial < 1e-13 * squares * squares:
            break
        value -= polynomial / ((4 * value * value + 2 * quadratic) * value + linear)
    # Just above the eigenvalue the adjugate is not 0, even for points on a line, whose eigenvalue is double.
    value *= 1 + 1e-11
    m00, m11, m22, m33, m01, m02, m03, m12, m13, m23 = _adjugate(a - value, b - value, c - value, d - value, upper)
    largest, w, x, y, z = abs(m00), m00, m01, m02, m03
    if abs(m11) > largest:
        largest, w, x, y, z = abs(m11), m01, m11, m12, m13
    if abs(m22) > largest:
        largest, w, x, y, z = abs(m22), m02, m12, m22, m23
    if abs(m33) > largest:
        largest, w, x, y, z = abs(m33), m03, m13, m23, m33
    if largest == 0:
        return 1.0, 0.0, 0.0, 0.0
    scale = 1 / np.sqrt(w * w + x * x + y * y + z * z)
    return w * scale, x * scale, y * scale, z * scale


@kernel
def _adjugate(a: float, b: float, c: float, d: float, upper: tuple[float, ...]) -> tuple[float, ...]:
    """The adjugate of a symmetric 4 × 4 matrix: its diagonal, then its upper triangle, from 2 × 2 minors."""
    e, f, g, h, i, j = upper
    t0, t1, t2, t3, t4, t5 = a * b - e * e, a * h - e * f, a * i - e * g, e * h - b * f, e * i - b * g, f * i - h * g
    b1, b2, b3, b4, b5 = f * j - g * c, f * d - g * j, h * j - i * c, h * d - i * j, c * d - j * j
    return (
        b * b5 - h * b4 + i * b3,
        a * b5 - f * b2 + g * b1,
        g * t4 - i * t2 + d * t0,
        f * t3 - h * t1 + c * t0,
        -e * b5 + f * b4 - g * b3,
        i * t5 - j * t4 + d * t3,
        -h * t5 + c * t4 - j * t3,
        -g * t5 + j * t2 - d * t1,
        f * t5 - c * t2 + j * t1,
        -f * t4 + h * t2 - j * t0,
    )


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
    transforms = np.empty((len(runs), 3, 4))
    moments = np.empty(N_MOMENTS)
    for run in range(len(runs)):
        for k in range(N_MOMENTS):
            moments[k] = running[runs[run, 1], k] - running[runs[run, 0], k]
        fit_transform(moments, transforms[run])
    return transforms


@summing_kernel
def _squared_distances(axes: Singles, transform: Floats, squared: Singles) -> None:
    """Write each pair's squared distance under the transform into `squared`."""
    f = np.float32
    xx, xy, xz, xt = f(transform[0, 0]), f(transform[0, 1]), f(transform[0, 2]), f(transform[0, 3])
    yx, yy, yz, yt = f(transform[1, 0]), f(transform[1, 1]), f(transform[1, 2]), f(transform[1, 3])
    zx, zy, zz, zt = f(transform[2, 0]), f(transform[2, 1]), f(transform[2, 2]), f(transform[2, 3])
    for k in range(len(squared)):
        x, y, z = axes[0, k], axes[1, k], axes[2, k]
        dx = xx * x + xy * y + xz * z + xt - axes[3, k]
        dy = yx * x + yy * y + yz * z + yt - axes[4, k]
        dz = zx * x + zy * y + zz * z + zt - axes[5, k]
        squared[k] = dx * dx + dy * dy + dz * dz


@summing_kernel
def _weigh(axes: Singles, weights: Singles, moments: Floats) -> None:
    """Write the moments of the pairs, with these weights, into `moments`."""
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
        moments[k] = sums[k]


@summing_kernel
def _score(squared: Singles, d0_squared: np.float32, reach_squared: np.float32) -> np.float32:
    """The sum of 1 / (1 + (d / d0)²) over the pairs within reach."""
    total = np.float32(0)
    for k in range(len(squared)):
        total += d0_squared / (d0_squared + squared[k]) if squared[k] < reach_squared else np.float32(0)
    return total


@kernel
def _mark_close(squared: Singles, limit: float, tags: np.ndarray, weights: Singles) -> tuple[np.int32, np.int32]:
    """Give weight 1 to the close pairs. Returns their number and a hash of the set."""
    count = tag = np.int32(0)
    for k in range(len(squared)):
        is_close = squared[k] < limit
        weights[k] = np.float32(is_close)
        count = np.int32(count + np.int32(is_close))
        tag = np.int32(tag + (tags[k] & -np.int32(is_close)))
    return count, tag


@kernel
def _search(axes: Singles, tags: np.ndarray, n: int, seeds: Floats, limits: Singles, best: Floats) -> tuple[int, float]:
    """From each seed transform, refit on the close pairs until their set repeats (Zemla 2003).

    limits : the squares, in Å², of the first and the later cut-off, of d0 and of the reach.

    Returns the most pairs that came close and the best score, whose transform is written into `best`.
    """
    squared, weights = np.empty(axes.shape[1], np.float32), np.empty(axes.shape[1], np.float32)
    moments, refitted = np.empty(N_MOMENTS), np.empty((3, 4))
    # Most starts soon reach a set of pairs that an earlier one has followed to its end.
    seen, seen_in_round = np.zeros(2**14, np.int64), np.zeros(2**14, np.int8)
    first_cutoff, later_cutoff, d0_squared, reach_squared = limits[0], limits[1], limits[2], limits[3]
    most_close, best_score = 0, -1.0
    for seed in range(len(seeds)):
        transform = seeds[seed]
        for round_ in range(_ROUNDS):
            _squared_distances(axes, transform, squared)
            count, tag = _mark_close(squared, later_cutoff if round_ else first_cutoff, tags, weights)
            most_close = max(most_close, count)
            if reach_squared == 0 and count == n:
                return n, 0.0
            score = _score(squared, d0_squared, reach_squared) if reach_squared > 0 else best_score
            if score > best_score:
                best_score = score
                for k in range(12):
                    best[k // 4, k % 4] = transform[k // 4, k % 4]
            key, place = (np.int64(tag) << 32) + count, tag & (len(seen) - 1)
            if count < FEWEST_POINTS or (seen[place] == key and seen_in_round[place] <= round_):
                break
            seen[place], seen_in_round[place] = key, round_
            _weigh(axes, weights, moments)
            fit_transform(moments, refitted)
            transform = refitted
    return most_close, best_score


@kernel
def _polish(axes: Singles, transform: Floats, d0_squared: float, reach_squared: float) -> float:
    """Refit `transform` in place until the score stops rising, and return the score.

    Weighting each pair by the square of its term never lowers the sum of the terms.
    """
    squared, weights = np.empty(axes.shape[1], np.float32), np.empty(axes.shape[1], np.float32)
    moments = np.empty(N_MOMENTS)
    best = 0.0
    for _ in range(100):
        _squared_distances(axes, transform, squared)
        score = _score(squared, np.float32(d0_squared), np.float32(reach_squared))
        if score <= best * (1 + 1e-7):
            break
        best = score
        for k in range(len(squared)):
            weights[k] = (d0_squared / (d0_squared + squared[k])) ** 2 if squared[k] < reach_squared else 0.0
        _weigh(axes, weights, moments)
        fit_transform(moments, transform)
    return best


@kernel
def add_point(moments: Floats, model: Floats, reference: Floats) -> None:
    """Add one pair of points, each (3,) in Å, to the moments, (16,)."""
    moments[0] += 1
    for axis in range(3):
        moments[1 + axis] += model[axis]
        moments[4 + axis] += reference[axis]
        for k in range(3):
            moments[7 + 3 * axis + k] += model[axis] * reference[k]
