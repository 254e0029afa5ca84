"""Least-squares superposition, by quaternions (Horn 1987).

A *transform* is a 3 × 4 matrix, rotation then translation, that takes model points onto the reference. A fit needs
only the *moments* of the paired points, which add up: their weight, the sums of the model's and of the reference's
coordinates, and the nine sums of a model coordinate times a reference coordinate.
"""

import numpy as np
from numba import njit

from cameo_ops.scoring.kernels import kernel
from cameo_ops.structure.arrays import Floats, Indices

N_MOMENTS = 16
FEWEST_POINTS = 3
_LANES = 32  # fits that are worked out side by side
_NEWTON_STEPS = 60

_Numbers = tuple[float, ...]

# The steps of a fit, which have no loop or call left in them, so that a loop over many fits is vectorised.
_inlined = njit(error_model="numpy", forceinline=True)


def superpose(model: Floats, reference: Floats) -> Floats:
    """The transform of lowest RMSD for paired (n, 3) points."""
    return _superpose(np.ascontiguousarray(model, np.float64), np.ascontiguousarray(reference, np.float64))


def transformed(points: Floats, transform: Floats) -> Floats:
    """The (n, 3) points after a transform."""
    return points @ transform[:, :3].T + transform[:, 3]


def rmsd_after(model: Floats, reference: Floats, transform: Floats) -> float:
    """The RMSD, in Å, of paired (n, 3) points once the model's are transformed."""
    offsets = (transformed(model, transform) - reference).ravel()
    return float(offsets @ offsets / len(model)) ** 0.5


@kernel
def rmsd_of_partners(model: Floats, reference: Floats, partner: Indices, fitted: Indices, measured: Indices) -> float:
    """The RMSD, in Å, of the `measured` reference points from their partners, after superposing the `fitted` ones.

    Points whose partner is ABSENT are left out. Returns NaN if too few are left.
    """
    moments, transform = np.zeros(N_MOMENTS), np.empty((3, 4))
    for point in fitted:
        if partner[point] >= 0:
            add_point(moments, model[partner[point]], reference[point])
    if moments[0] < FEWEST_POINTS:
        return np.nan
    fit_transform(moments, transform)
    squares, count = 0.0, 0
    for point in measured:
        other = partner[point]
        if other >= 0:
            x, y, z, count = model[other, 0], model[other, 1], model[other, 2], count + 1
            for a in range(3):
                moved = transform[a, 0] * x + transform[a, 1] * y + transform[a, 2] * z + transform[a, 3]
                squares += (moved - reference[point, a]) ** 2
    return np.sqrt(squares / count) if count else np.nan


@kernel
def _superpose(model: Floats, reference: Floats) -> Floats:
    moments, transform = np.zeros(N_MOMENTS), np.empty((3, 4))
    for k in range(len(model)):
        add_point(moments, model[k], reference[k])
    fit_transform(moments, transform)
    return transform


@_inlined
def add_point(moments: Floats, model: Floats, reference: Floats) -> None:
    """Add one pair of points, each (3,) in Å, to the moments, (16,)."""
    moments[0] += 1
    for axis in range(3):
        moments[1 + axis] += model[axis]
        moments[4 + axis] += reference[axis]
        for k in range(3):
            moments[7 + 3 * axis + k] += model[axis] * reference[k]


@kernel
def fit_transform(moments: Floats, out: Floats) -> None:
    """Write into `out`, (3, 4), the least-squares transform for these moments, (16,)."""
    value, quadratic, linear, constant = _characteristic(moments, 0, 1)
    for _ in range(_NEWTON_STEPS):
        value, before = _newton_step(value, quadratic, linear, constant), value
        if not value < before:
            break
    entries = _transform(moments, 0, 1, value)
    for k in range(12):
        out[k // 4, k % 4] = entries[k]


@kernel
def fit_transforms(moments: Floats) -> Floats:
    """As `fit_transform`, and several times as quick for many: from (fits, 16) moments to (fits, 3, 4) transforms."""
    transforms = np.empty((len(moments), 3, 4))
    # Flat, with a fixed step from one number of a fit to the next, for the compiler to see that fits do not overlap.
    sums, entries = np.ones(N_MOMENTS * _LANES), np.empty(12 * _LANES)
    value, quadratic, linear, constant = np.empty(_LANES), np.empty(_LANES), np.empty(_LANES), np.empty(_LANES)
    for first in range(0, len(moments), _LANES):
        count = min(_LANES, len(moments) - first)
        for lane in range(count):
            for k in range(N_MOMENTS):
                sums[k * _LANES + lane] = moments[np.uint64(first + lane), k]
        for lane in range(_LANES):
            value[lane], quadratic[lane], linear[lane], constant[lane] = _characteristic(sums, lane, _LANES)
        for _ in range(_NEWTON_STEPS):
            moved = 0
            for lane in range(_LANES):
                lower = _newton_step(value[lane], quadratic[lane], linear[lane], constant[lane])
                moved += lower < value[lane]
                value[lane] = lower
            if not moved:
                break
        for lane in range(_LANES):
            transform = _transform(sums, lane, _LANES, value[lane])
            for k in range(12):
                entries[k * _LANES + lane] = transform[k]
        for lane in range(count):
            for k in range(12):
                transforms[np.uint64(first + lane), k // 4, k % 4] = entries[k * _LANES + lane]
    return transforms


@_inlined
def _centres(sums: Floats, at: int, step: int) -> _Numbers:
    """The model's centre and the reference's, from the moments `sums[at::step]`."""
    scale = 1 / sums[at]
    mx, my, mz = scale * sums[at + step], scale * sums[at + 2 * step], scale * sums[at + 3 * step]
    return mx, my, mz, scale * sums[at + 4 * step], scale * sums[at + 5 * step], scale * sums[at + 6 * step]


@_inlined
def _horn_matrix(sums: Floats, at: int, step: int) -> tuple[_Numbers, _Numbers]:
    """The diagonal and the upper triangle of the symmetric 4 × 4 matrix whose leading eigenvector is the rotation."""
    mx, my, mz, _, _, _ = _centres(sums, at, step)
    rx, ry, rz = sums[at + 4 * step], sums[at + 5 * step], sums[at + 6 * step]
    xx, xy, xz = sums[at + 7 * step] - mx * rx, sums[at + 8 * step] - mx * ry, sums[at + 9 * step] - mx * rz
    yx, yy, yz = sums[at + 10 * step] - my * rx, sums[at + 11 * step] - my * ry, sums[at + 12 * step] - my * rz
    zx, zy, zz = sums[at + 13 * step] - mz * rx, sums[at + 14 * step] - mz * ry, sums[at + 15 * step] - mz * rz
    diagonal = xx + yy + zz, xx - yy - zz, yy - xx - zz, zz - xx - yy
    return diagonal, (yz - zy, zx - xz, xy - yx, xy + yx, zx + xz, yz + zy)


@_inlined
def _characteristic(sums: Floats, at: int, step: int) -> _Numbers:
    """A bound on the eigenvalues of Horn's matrix, and the three last coefficients of its characteristic polynomial."""
    (a, b, c, d), upper = _horn_matrix(sums, at, step)
    e, f, g, h, i, j = upper  # 01, 02, 03, 12, 13, 23
    squares = a * a + b * b + c * c + d * d + 2 * (e * e + f * f + g * g + h * h + i * i + j * j)
    m00, m11, m22, m33, m01, m02, m03, _, _, _ = _adjugate(a, b, c, d, upper)
    bound = np.sqrt(0.75 * squares) * (1 + 1e-6)
    return bound, -squares / 2, -(m00 + m11 + m22 + m33), a * m00 + e * m01 + f * m02 + g * m03


@_inlined
def _newton_step(value: float, quadratic: float, linear: float, constant: float) -> float:
    """A value that is nearer to the largest root, from above; the same if it is near enough."""
    polynomial = ((value * value + quadratic) * value + linear) * value + constant
    lower = value - polynomial / ((4 * value * value + 2 * quadratic) * value + linear)
    return lower if polynomial > 4e-13 * quadratic * quadratic else value


@_inlined
def _transform(sums: Floats, at: int, step: int, eigenvalue: float) -> _Numbers:
    """The twelve entries of the transform. The adjugate gives the eigenvector."""
    (a, b, c, d), upper = _horn_matrix(sums, at, step)
    # Just above the eigenvalue the adjugate is not 0, even for points on a line, whose eigenvalue is double.
    value = eigenvalue * (1 + 1e-11)
    m00, m11, m22, m33, m01, m02, m03, m12, m13, m23 = _adjugate(a - value, b - value, c - value, d - value, upper)
    largest, w, x, y, z = abs(m00), m00, m01, m02, m03
    if abs(m11) > largest:
        largest, w, x, y, z = abs(m11), m01, m11, m12, m13
    if abs(m22) > largest:
        largest, w, x, y, z = abs(m22), m02, m12, m22, m23
    if abs(m33) > largest:
        largest, w, x, y, z = abs(m33), m03, m13, m23, m33
    if largest == 0 or not value > 1e-9:  # any rotation will do
        w, x, y, z = 1.0, 0.0, 0.0, 0.0
    scale = 2 / (w * w + x * x + y * y + z * z)
    xx, xy, xz = 1 - scale * (y * y + z * z), scale * (x * y - w * z), scale * (x * z + w * y)
    yx, yy, yz = scale * (x * y + w * z), 1 - scale * (x * x + z * z), scale * (y * z - w * x)
    zx, zy, zz = scale * (x * z - w * y), scale * (y * z + w * x), 1 - scale * (x * x + y * y)
    mx, my, mz, rx, ry, rz = _centres(sums, at, step)
    xt, yt, zt = rx - xx * mx - xy * my - xz * mz, ry - yx * mx - yy * my - yz * mz, rz - zx * mx - zy * my - zz * mz
    return xx, xy, xz, xt, yx, yy, yz, yt, zx, zy, zz, zt


@_inlined
def _adjugate(a: float, b: float, c: float, d: float, upper: _Numbers) -> _Numbers:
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
