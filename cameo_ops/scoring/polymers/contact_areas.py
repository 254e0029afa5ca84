"""The areas in which residues touch: the faces of a radical Voronoi tessellation, inside the atoms' spheres.

Two overlapping spheres meet in a disc on their radical plane, which is a *wall* of both their cells. Their contact
is what the other walls leave of that disc. The loops are long and free of branches, so that they are vectorised.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, run_starts

# These bound the time for an atom, which grows with the square of its neighbours and the cube of its walls.
MOST_NEIGHBOURS = 400  # a real structure has up to about 80
MOST_WALLS = 150  # that no other wall covers; a real structure has up to about 50

_SAME_PLACE = 1e-4  # Å
_LEAST_AREA = 1e-9  # Å², above rounding
_MARGIN = np.float32(1e-5)  # above the rounding of single precision
_AXIS_BITS = 20  # of a cell's number; enough for the largest coordinates that a file may have
_VISIBLE, _HIDDEN, _CROWDED = range(3)

# Each wall is moved by a trifle of its own, in Å, so that no three meet in one line, as those of a perfect ring would.
_NUDGES = 1e-9 * np.sqrt(np.arange(MOST_NEIGHBOURS + 1) + np.pi)

# Room for the work on one atom. In a record the compiler sees that the rows do not overlap, and counts no references.
_ROW = (MOST_NEIGHBOURS + 16,)
_WORK = np.dtype(
    [(name, np.float64, _ROW) for name in ("x", "y", "z", "height", "radius")]  # walls
    + [(name, np.float64, _ROW) for name in ("all_a", "all_b", "all_c", "a", "b", "c", "low", "high", "half")]  # lines
    + [(name, np.int64, _ROW) for name in ("label", "edges")]
    + [(name, np.float32, _ROW) for name in ("cap_x", "cap_y", "cap_z", "cosine", "sine")],
    align=True,
)
_unsigned = np.uint64  # as an index, it spares the test for a negative one
_Line = tuple[float, float, float]


class ContactAreas(NamedTuple):
    """The pairs of residues that touch, in ascending order."""

    pairs: Indices  # the lower residue in the upper 32 bits, and the higher in the lower
    areas: Floats  # in Å²

    @property
    def residues(self) -> tuple[Indices, Indices]:
        return self.pairs >> 32, self.pairs & 0xFFFFFFFF

    def areas_of(self, pairs: Indices) -> Floats:
        """The area of each of these pairs, which is 0 if they do not touch."""
        at = np.searchsorted(self.pairs, pairs)
        return np.where(np.append(self.pairs, ABSENT)[at] == pairs, np.append(self.areas, 0)[at], 0)


def contact_areas(xyz: Floats, radii: Floats, residues: Indices) -> ContactAreas:
    """Find the contacts between residues.

    xyz : (n, 3), in Å.
    radii : (n,), in Å, with the probe's.
    residues : (n,), the number of each atom's residue.

    Of equal spheres in one place, that of the lowest residue counts. A residue has no contacts at all if one of its
    atoms has more than `MOST_NEIGHBOURS` or `MOST_WALLS`.
    """
    if not len(xyz):
        return ContactAreas(np.empty(0, np.int64), np.empty(0))
    x, y, z = ((axis - axis.min()) / (2 * radii.max()) + 1 for axis in xyz.T)
    cells = (x.astype(np.int64) << 2 * _AXIS_BITS) + (y.astype(np.int64) << _AXIS_BITS) + z.astype(np.int64)
    spheres, work = np.vstack([xyz.T, radii]), np.zeros(1, _WORK)[0]
    atoms, labels = np.argsort(cells), (residues << 32) + np.arange(len(xyz))
    pairs, areas, states = _faces(spheres.take(atoms, axis=1), labels[atoms], cells[atoms], work)
    crowded = residues[atoms[states == _CROWDED]]
    if _HIDDEN in states:  # rare; their twins' faces have been counted twice
        atoms = atoms[states != _HIDDEN]
        pairs, areas, _ = _faces(spheres.take(atoms, axis=1), labels[atoms], cells[atoms], work)

    order = np.argsort(pairs)
    starts = run_starts(pairs[order])[:-1]
    contacts = ContactAreas(pairs[order[starts]], np.add.reduceat(areas[order], starts))
    if crowded.size:
        is_kept = ~np.isin(contacts.residues, crowded).any(axis=0)
        return ContactAreas(contacts.pairs[is_kept], contacts.areas[is_kept])
    return contacts


@kernel
def _faces(spheres: Floats, labels: Indices, cells: Indices, work: Any) -> tuple[Indices, Floats, Indices]:
    """The pair of residues and the area of each face, and the state of each atom.

    spheres : (4, n), centres and radii, in the order of their `cells` of the grid.
    labels : (n,), all different, with the residue in the upper 32 bits.
    """
    n = len(cells)
    pairs, areas, states = [0][:0], [0.0][:0], np.zeros(n, np.int64)
    around, around_label = np.empty((4, n)), np.empty(n, np.int64)
    overlaps, near = np.empty(n, np.bool_), np.empty(n, np.int64)
    size = 0
    for atom in range(n):
        if atom == 0 or cells[atom] != cells[atom - 1]:
            size = _gather(spheres, labels, cells, cells[atom], around, around_label)
        x, y, z, radius = spheres[0, atom], spheres[1, atom], spheres[2, atom], spheres[3, atom]
        for k in range(size):
            squared = (around[0, k] - x) ** 2 + (around[1, k] - y) ** 2 + (around[2, k] - z) ** 2
            overlaps[k] = squared < (around[3, k] + radius) ** 2
        count = np.int64(0)
        for k in range(size):
            near[_unsigned(count)] = k  # written always and kept by counting: a branch would be mispredicted
            count += overlaps[k]
        if count - 1 > MOST_NEIGHBOURS:  # the atom itself is one
            states[atom] = _CROWDED
            continue
        for k in range(count):
            at = _unsigned(near[k])
            work.x[k], work.y[k], work.z[k] = around[0, at] - x, around[1, at] - y, around[2, at] - z
            work.radius[k], work.label[k] = around[3, at], around_label[at]
        if _raise_walls(work, count, radius, labels[atom]):
            states[atom] = _HIDDEN
            continue
        count = _drop_covered_walls(work, count, radius)
        if count > MOST_WALLS:
            states[atom] = _CROWDED
            continue
        residue, has_face = labels[atom] >> 32, False
        for wall in range(count - 1, -1, -1):
            if work.label[wall] >> 32 > residue:
                area = _face(work, count, wall, radius)
                if area > _LEAST_AREA:
                    has_face = True
                    pairs.append((residue << 32) + (work.label[wall] >> 32))
                    areas.append(area)
                elif has_face:  # unless the cell is empty, a wall without a face bounds no other
                    count -= 1
                    _move_wall(work, count, wall)
    return np.array(pairs), np.array(areas), states


@kernel
def _gather(spheres: Floats, labels: Indices, cells: Indices, cell: int, around: Floats, around_label: Indices) -> int:
    """Copy out the atoms of a cell and of the 26 around it, and return their number."""
    size = 0
    for column in range(9):
        middle = cell + ((column // 3 - 1) << 2 * _AXIS_BITS) + ((column % 3 - 1) << _AXIS_BITS)
        atom = np.searchsorted(cells, middle - 1)
        while atom < len(cells) and cells[_unsigned(atom)] <= middle + 1:
            for row in range(4):
                around[row, _unsigned(size)] = spheres[row, _unsigned(atom)]
            around_label[_unsigned(size)] = labels[_unsigned(atom)]
            size, atom = size + 1, atom + 1
    return size


@kernel
def _raise_walls(work: Any, count: int, radius: float, label: int) -> bool:
    """Turn the offsets to the neighbours into walls, each a normal and a height along it.

    Returns whether a neighbour in the same place hides the atom.
    """
    is_hidden = False
    for k in range(_padded(count, 8)):
        x, y, z, other = work.x[k], work.y[k], work.z[k], work.radius[k]
        squared = x * x + y * y + z * z
        is_apart = squared > _SAME_PLACE**2
        prevails = (other > radius) | ((other == radius) & (work.label[k] < label))
        is_hidden |= (k < count) & (not is_apart) & prevails
        inverse = 1 / math.sqrt(squared) if is_apart else 0.0
        work.x[k], work.y[k], work.z[k] = x * inverse, y * inverse, z * inverse
        work.height[k] = (squared + radius * radius - other * other) * inverse / 2 if is_apart else 2 * radius
    return is_hidden


@kernel
def _drop_covered_walls(work: Any, count: int, radius: float) -> int:
    """Drop each wall that cuts off no cap of the sphere, or one inside another's cap, and return how many are left.

    This only saves time, so single precision will do with a margin.
    """
    for k in range(_padded(count, 16)):
        cosine = work.height[k] / radius if k < count else 2.0
        work.cap_x[k], work.cap_y[k], work.cap_z[k] = work.x[k], work.y[k], work.z[k]
        work.cosine[k], work.sine[k] = cosine, math.sqrt(np.float32(max(1 - cosine * cosine, 0.0)))
    kept = np.int64(0)
    for wall in range(count):
        x, y, z = work.cap_x[wall], work.cap_y[wall], work.cap_z[wall]
        cosine, sine = work.cosine[wall], work.sine[wall]
        is_covered = cosine > 1
        for k in range(_padded(count, 16)):
            # The cosines of the angle between the two caps, and of the difference of their angular radii.
            between = x * work.cap_x[k] + y * work.cap_y[k] + z * work.cap_z[k]
            difference = cosine * work.cosine[k] + sine * work.sine[k]
            is_covered |= (work.cosine[k] < cosine) & (between > difference + _MARGIN)
        _move_wall(work, wall, kept)
        work.height[_unsigned(kept)] += _NUDGES[_unsigned(kept)]
        kept += not is_covered
    return int(kept)


@kernel
def _move_wall(work: Any, origin: int, place: int) -> None:
    old, new = _unsigned(origin), _unsigned(place)
    work.x[new], work.y[new], work.z[new] = work.x[old], work.y[old], work.z[old]
    work.height[new], work.label[new] = work.height[old], work.label[old]


@kernel
def _face(work: Any, count: int, wall: int, radius: float) -> float:
    """The area of a wall's disc that lies behind no other wall."""
    x, y, z, height = work.x[wall], work.y[wall], work.z[wall], work.height[wall]
    squared = radius * radius - height * height
    if squared <= 0:
        return 0.0
    # With the axes u and v in the wall, and the disc's radius as the unit, another wall leaves a u + b v <= c.
    sign, unit = math.copysign(1.0, z), 1 / math.sqrt(squared)
    scale = -1 / (sign + z)
    ux, uy, uz = 1 + sign * x * x * scale, sign * x * y * scale, -sign * x
    vx, vy, vz = x * y * scale, sign + y * y * scale, -y
    for k in range(_padded(count, 8)):
        work.all_a[k] = ux * work.x[k] + uy * work.y[k] + uz * work.z[k]
        work.all_b[k] = vx * work.x[k] + vy * work.y[k] + vz * work.z[k]
        work.all_c[k] = (work.height[k] - height * (x * work.x[k] + y * work.y[k] + z * work.z[k])) * unit
    lines = np.int64(0)
    for k in range(count):
        a, b, c = work.all_a[k], work.all_b[k], work.all_c[k]
        work.a[_unsigned(lines)], work.b[_unsigned(lines)], work.c[_unsigned(lines)] = a, b, c
        lines += (c * abs(c) < a * a + b * b) & (k != wall)
    return math.pi * squared * (_share_of_disc(work, lines) if lines else 1.0)


@kernel
def _share_of_disc(work: Any, lines: int) -> float:
    """The share of the unit disc where a u + b v <= c for all lines, each of which cuts something off."""
    # A line's points are (a + ib)(c + it) / (a² + b²). Its chord is shortened from both ends by every other line.
    for k in range(_padded(lines, 8)):
        work.half[k] = math.sqrt(max(work.a[k] ** 2 + work.b[k] ** 2 - work.c[k] ** 2, 0.0))
        work.low[k], work.high[k] = -work.half[k], work.half[k]
    for line in range(0, lines, 2):  # two at a time, which halves the stores
        one, next_one = _unsigned(line), _unsigned(min(line + 1, lines - 1))
        first, second = (work.a[one], work.b[one], work.c[one]), (work.a[next_one], work.b[next_one], work.c[next_one])
        for k in range(_padded(lines, 8)):
            own = work.a[k], work.b[k], work.c[k]
            work.low[k], work.high[k] = _shortened(own, _shortened(own, (work.low[k], work.high[k]), first), second)
    edges = 0
    for k in range(lines):
        work.edges[_unsigned(edges)] = k
        edges += work.low[k] < work.high[k]
    if not edges:
        return 0.0

    # A triangle from the centre to each edge, and sectors between them, whose angles add up in a complex product.
    triangles, turn, is_wide = 0.0, 1 + 0j, True
    for edge in range(edges):
        at = _unsigned(work.edges[edge])
        a, b, c, low, high = work.a[at], work.b[at], work.c[at], work.low[at], work.high[at]
        inverse = 1 / (a * a + b * b)
        normal = complex(a * inverse, b * inverse)
        triangles += c * (high - low) * inverse
        turn *= normal * complex(c, low) if low == -work.half[at] else 1
        turn *= (normal * complex(c, high)).conjugate() if high == work.half[at] else 1
        is_wide &= c * abs(c) * inverse > 0.25
    share = (triangles + (math.atan2(turn.imag, turn.real) if turn != 1 else 0.0)) / (2 * math.pi)
    # The product forgets whole turns. With all edges over 0.5 from the centre the share is over 0.25, else under 0.81.
    return share - math.floor(share - (0.1 if is_wide else -0.1))


@kernel
def _shortened(line: _Line, ends: tuple[float, float], other: _Line) -> tuple[float, float]:
    """The ends of the part of a line's chord that another line leaves."""
    (a, b, c), (other_a, other_b, other_c), (low, high) = line, other, ends
    slope = a * other_b - b * other_a + 0.0  # never -0
    # If both are one line this is 0 / 0, which `min` passes over.
    crossing = (other_c * (a * a + b * b) - c * (a * other_a + b * other_b)) / slope
    return max(low, crossing if slope < 0 else -1.0), min(high, crossing if slope >= 0 else 1.0)


@kernel
def _padded(count: int, lanes: int) -> int:
    """Round up to whole vectors. What is computed in the spare lanes is never read."""
    return (count + lanes - 1) & -lanes
