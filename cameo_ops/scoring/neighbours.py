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
    radii = np.zeros(len(xyz)) if radii is None else np.ascontiguousarray(radii, np.float64)
    labels = np.arange(len(xyz)) if labels is None else np.ascontiguousarray(labels, np.int64)
    return _search(np.ascontiguousarray(xyz, np.float64), radii, labels, float(cutoff))


def distances(xyz: Floats, first: Indices, second: Indices) -> Floats:
    """The distance, in Å, between the points `first[k]` and `second[k]` of (n, 3) coordinates, for each k."""
    offsets = xyz.take(first, axis=0) - xyz.take(second, axis=0)
    return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


def distance_matrix(first: Floats, second: Floats) -> Floats:
    """All distances between (n, 3) and (m, 3) points, as (n, m)."""
    return _distance_matrix(np.ascontiguousarray(first, np.float64), np.ascontiguousarray(second, np.float64))


def bounding_spheres(xyz: Floats, starts: Indices) -> tuple[Floats, Floats]:
    """The centre and radius of each run of points. No run may be empty."""
    return _bounding_spheres(np.ascontiguousarray(xyz, np.float64), np.ascontiguousarray(starts))


@kernel
def squared_distance(first: Floats, i: int, second: Floats, j: int) -> float:
    """Between two rows of (n, 3) coordinates."""
    return (first[i, 0] - second[j, 0]) ** 2 + (first[i, 1] - second[j, 1]) ** 2 + (first[i, 2] - second[j, 2]) ** 2


@kernel
def _distance_matrix(first: Floats, second: Floats) -> Floats:
    matrix = np.empty((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            matrix[i, j] = np.sqrt(squared_distance(first, i, second, j))
    return matrix


@kernel
def _bounding_spheres(xyz: Floats, starts: Indices) -> tuple[Floats, Floats]:
    centres, radii = np.empty((len(starts) - 1, 3)), np.empty(len(starts) - 1)
    for run in range(len(radii)):
        size, x, y, z, furthest = starts[run + 1] - starts[run], 0.0, 0.0, 0.0, 0.0
        for point in range(starts[run], starts[run + 1]):
            x, y, z = x + xyz[point, 0], y + xyz[point, 1], z + xyz[point, 2]
        centres[run, 0], centres[run, 1], centres[run, 2] = x / size, y / size, z / size
        for point in range(starts[run], starts[run + 1]):
            furthest = max(furthest, squared_distance(xyz, point, centres, run))
        radii[run] = np.sqrt(furthest)
    return centres, radii


@kernel
def _grid(xyz: Floats, width: float) -> tuple[Indices, Indices, Indices]:
    """Sort points into cells. Returns the grid's shape, where each cell's points start, and the points in order.

    The outermost cells stay empty, so that each of the others has all its neighbours.
    """
    n, lowest, shape = len(xyz), np.empty(3), np.empty(3, np.int64)
    for axis in range(3):
        least, most = np.inf, -np.inf
        for point in range(n):
            least, most = min(least, xyz[point, axis]), max(most, xyz[point, axis])
        lowest[axis], shape[axis] = least, max(int(min(1e6, (most - least) / width)), 0) + 1
    # Space is folded back and forth into the grid, so that a stray atom far away cannot make it huge.
    while shape[0] * shape[1] * shape[2] > _CELLS_PER_POINT * n + 64:
        longest = 0 if shape[0] >= max(shape[1], shape[2]) else 1 if shape[1] >= shape[2] else 2
        shape[longest] = shape[longest] * 3 // 4
    for axis in range(3):
        shape[axis] += 2

    cells, start = np.zeros(n, np.int64), np.zeros(shape[0] * shape[1] * shape[2] + 2, np.int64)
    for point in range(n):
        for axis in range(3):
            step, inner = int((xyz[point, axis] - lowest[axis]) / width), shape[axis] - 2
            if not 0 <= step < inner:
                step = min(step % (2 * inner), ~step % (2 * inner))
            cells[point] = cells[point] * shape[axis] + step + 1
        start[cells[point] + 2] += 1
    for cell in range(2, len(start)):
        start[cell] += start[cell - 1]
    members = np.empty(n, np.int64)
    for point in range(n):
        members[start[cells[point] + 1]] = point
        start[cells[point] + 1] += 1
    return shape, start, members


@kernel
def _search(xyz: Floats, radii: Floats, labels: Indices, cutoff: float) -> tuple[Indices, Indices]:
    """See `close_pairs`."""
    n, widest = len(xyz), 0.0
    for radius in radii:
        widest = max(widest, radius)
    # Cells that hold less than a point each cost more than they save.
    shape, start, members = _grid(xyz, max(cutoff + 2 * widest, 4.0))
    row, layer = shape[2], shape[1] * shape[2]

    pairs, near, count = np.empty((2, 4 * n), np.int64), np.empty(n, np.int64), 0
    for cell in range(len(start) - 2):
        in_cell = start[cell + 1] - start[cell]
        if in_cell == 0:
            continue
        size, label, is_mixed = 0, labels[members[start[cell]]], False
        # The cell itself, then half of those around it. Three in a row hold consecutive members.
        for middle in (cell, cell + row, cell + layer - row, cell + layer, cell + layer + row):
            for position in range(start[max(middle - 1, cell)], start[middle + 2]):
                near[size] = members[position]
                is_mixed |= labels[members[position]] != label
                size += 1
        if not is_mixed:
            continue
        for a in range(in_cell):
            if count + size > pairs.shape[1]:
                pairs = _grown(pairs, count, 2 * (count + size))
            count = _scan(xyz, radii, labels, near[a], near[a + 1 : size], cutoff, pairs, count)
    return pairs[0, :count].copy(), pairs[1, :count].copy()


@kernel
def _scan(
    xyz: Floats, radii: Floats, labels: Indices, i: int, others: Indices, cutoff: float, pairs: Indices, count: int
) -> int:
    """Append to `pairs` those of the others that are close to point i, and return the new count."""
    x, y, z, reach, label = xyz[i, 0], xyz[i, 1], xyz[i, 2], cutoff + radii[i], labels[i]
    for k in range(len(others)):
        j = np.uint64(others[k])  # unsigned, which spares the test for a negative index
        squared = (xyz[j, 0] - x) ** 2 + (xyz[j, 1] - y) ** 2 + (xyz[j, 2] - z) ** 2
        limit = reach + radii[j]
        # Written always and kept by counting: a branch here would be mispredicted.
        pairs[0, np.uint64(count)] = min(i, others[k])
        pairs[1, np.uint64(count)] = max(i, others[k])
        count += (squared < limit * abs(limit)) & (labels[j] != label)
    return count


@kernel
def _grown(pairs: Indices, count: int, capacity: int) -> Indices:
    larger = np.empty((2, capacity), np.int64)
    for end in range(2):
        for k in range(count):
            larger[end, k] = pairs[end, k]
    return larger
