"""Find close pairs of points or spheres with a cell list, in linear time and memory."""

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.structure.arrays import Floats, Indices

_CELLS_PER_POINT = 4


def close_pairs(
    xyz: Floats, cutoff: float, labels: Indices | None = None, radii: Floats | None = None
) -> tuple[Indices, Indices]:
    """Find all pairs `i < j` that are less than `cutoff + radii[i] + radii[j]` apart.

    xyz : (n, 3), in Å.
    labels : (n,). If given, points of one label, such as of one chain, form no pair.
    radii : (n,), in Å; 0 by default.

    Returns the `i` and the `j` of each pair, in no particular order.
    """
    if len(xyz) < 2 or (labels is not None and (labels == labels[0]).all()):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    radii = np.zeros(len(xyz)) if radii is None else radii
    labels = np.arange(len(xyz)) if labels is None else labels
    axes = np.ascontiguousarray(xyz.T)
    axes = axes - axes.min(axis=1, keepdims=True)
    extent = axes.max(axis=1)

    # Cells that hold less than a point each cost more than they save.
    width = max(cutoff + 2 * radii.max(), 4.0)
    # The grid wraps around, so that a stray atom far away cannot make it huge.
    shape = np.maximum(extent // width + 2, 3).astype(np.int64)
    while shape.prod() > _CELLS_PER_POINT * len(xyz) + 64:
        shape[shape.argmax()] = max(3, shape.max() * 3 // 4)
    x, y, z = (axes / width).astype(np.int64) % shape[:, None]
    cells = (x * shape[1] + y) * shape[2] + z
    pairs = _search(axes, radii, labels, cells, shape, float(cutoff))
    return pairs[0].copy(), pairs[1].copy()


def distances(xyz: Floats, first: Indices, second: Indices) -> Floats:
    """The distance, in Å, between the points `first[k]` and `second[k]` of (n, 3) coordinates, for each k."""
    offsets = xyz.take(first, axis=0) - xyz.take(second, axis=0)
    return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


def distance_matrix(first: Floats, second: Floats) -> Floats:
    """All distances between (n, 3) and (m, 3) points, as (n, m)."""
    return np.sqrt(sum(np.square(first[:, axis, None] - second[:, axis]) for axis in range(3)))


def bounding_spheres(xyz: Floats, starts: Indices) -> tuple[Floats, Floats]:
    """The centre and radius of each run of points. No run may be empty."""
    sizes = np.diff(starts)
    centres = np.add.reduceat(xyz, starts[:-1]) / sizes[:, None]
    offsets = xyz - np.repeat(centres, sizes, axis=0)
    return centres, np.sqrt(np.maximum.reduceat(np.einsum("ij,ij->i", offsets, offsets), starts[:-1]))


@kernel
def _search(axes: Floats, radii: Floats, labels: Indices, cells: Indices, shape: Indices, cutoff: float) -> Indices:
    """The close pairs, (2, pairs), of (3, n) points that lie in these cells of a grid with this shape."""
    nx, ny, nz = shape[0], shape[1], shape[2]
    n = len(cells)
    start = np.zeros(nx * ny * nz + 2, np.int64)
    for point in range(n):
        start[cells[point] + 2] += 1
    for cell in range(2, len(start)):
        start[cell] += start[cell - 1]
    members = np.empty(n, np.int64)
    for point in range(n):
        members[start[cells[point] + 1]] = point
        start[cells[point] + 1] += 1

    pairs = np.empty((2, 4 * n), np.int64)
    near = np.empty(n, np.int64)
    count = 0
    for cell in range(nx * ny * nz):
        in_cell = start[cell + 1] - start[cell]
        if in_cell == 0:
            continue
        x, y, z = cell // (ny * nz), cell // nz % ny, cell % nz
        size = 0
        label = labels[members[start[cell]]]
        is_mixed = False
        for shift in range(13, 27):  # the cell itself, then half of those around it
            other = (_wrap(x + shift // 9 - 1, nx) * ny + _wrap(y + shift // 3 % 3 - 1, ny)) * nz
            other += _wrap(z + shift % 3 - 1, nz)
            for position in range(start[other], start[other + 1]):
                near[size] = members[position]
                is_mixed |= labels[members[position]] != label
                size += 1
        if not is_mixed:
            continue
        for a in range(in_cell):
            if count + size > pairs.shape[1]:
                pairs = _grown(pairs, count, 2 * (count + size))
            count = _scan(axes, radii, labels, near[a], near[a + 1 : size], cutoff, pairs, count)
    return pairs[:, :count]


@kernel
def _scan(
    axes: Floats, radii: Floats, labels: Indices, i: int, others: Indices, cutoff: float, pairs: Indices, count: int
) -> int:
    """Append to `pairs` those of the others that are close to point i, and return the new count."""
    x, y, z, reach, label = axes[0, i], axes[1, i], axes[2, i], cutoff + radii[i], labels[i]
    for k in range(len(others)):
        j = np.uint64(others[k])  # unsigned, which spares the test for a negative index
        squared = (axes[0, j] - x) ** 2 + (axes[1, j] - y) ** 2 + (axes[2, j] - z) ** 2
        limit = reach + radii[j]
        # Written always and kept by counting: a branch here would be mispredicted.
        pairs[0, np.uint64(count)] = min(i, others[k])
        pairs[1, np.uint64(count)] = max(i, others[k])
        count += (squared < limit * abs(limit)) & (labels[j] != label)
    return count


@kernel
def _wrap(index: int, size: int) -> int:
    return size - 1 if index < 0 else 0 if index == size else index


@kernel
def _grown(pairs: Indices, count: int, capacity: int) -> Indices:
    larger = np.empty((2, capacity), np.int64)
    for end in range(2):
        for k in range(count):
            larger[end, k] = pairs[end, k]
    return larger
