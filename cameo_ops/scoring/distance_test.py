"""The count behind every lDDT: which short distances of the reference a model keeps (Mariani et al. 2013).

No list of atom pairs is stored. The residues around a residue come in a few runs of consecutive atoms, which the
processor's vector units go over as they lie. That is faster than reading such a list, and takes next to no memory.
"""

from copy import copy
from enum import IntEnum
from functools import cached_property

import numpy as np

from cameo_ops.scoring import lanes
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.lanes import WIDTH, Lanes
from cameo_ops.scoring.neighbours import bounding_spheres, close_pairs
from cameo_ops.structure.arrays import Floats, Indices, Mask, Singles, rows_of_runs, run_starts, spread, starts_of

INCLUSION_RADIUS = 15.0  # Å
THRESHOLDS = (0.5, 1.0, 2.0, 4.0)  # Å

# Each residue has four lists of the runs around it.
_EARLIER_CHAINS, _EARLIER, _LATER, _LATER_CHAINS = range(4)
_SLACK = 0.02  # Å, for the rounding of bounding spheres

Points = tuple[Lanes, Lanes, Lanes]  # x, y and z of several atoms


class Scope(IntEnum):
    """Which pairs of atoms are tested."""

    WITHIN_CHAINS = 0
    BETWEEN_CHAINS = 1


class DistanceTest:
    """The atoms of a reference, with the residues near each residue listed.

    xyz : (atoms, 3), in Å, grouped by residue. Atoms of one residue form no pair.
    residue_start : the first atom of each residue, then the number of atoms.
    residue_chain : the chain of each residue. Those of one chain are consecutive.

    The methods count for each residue, so their sums hold every pair twice. `keep` marks the reference atoms that
    take part. A `model` has a row for each reference atom, NaN where the atom is missing.
    """

    def __init__(
        self, xyz: Floats, residue_start: Indices, residue_chain: Indices, radius: float = INCLUSION_RADIUS
    ) -> None:
        self.radius = radius
        self.residue_start, self._residue_chain = residue_start, residue_chain
        xyz = xyz - xyz[0]  # single precision is best near the origin
        self._xyz = xyz.astype(np.float32)
        self._runs = _neighbour_runs(xyz, residue_start, residue_chain, radius)

    def tests(self, keep: Mask, scope: Scope) -> Indices:
        """The number of tests: one for each pair and threshold."""
        return _count(self._xyz, keep, None, *self._layout(scope))

    def passes(self, keep: Mask, model: Singles, scope: Scope) -> Indices:
        """The number of tests that the model passes."""
        return _count(self._xyz, keep, model, *self._layout(scope))

    def gain(self, movable: Mask, fixed: Mask, model: Singles, alternative: Singles, scope: Scope) -> Indices:
        """How many more tests between movable and fixed atoms pass with the movable ones at their `alternative`."""
        return _count_gain(self._xyz, movable, fixed, model, alternative, *self._layout(scope))

    @cached_property
    def near_chains(self) -> Indices:
        """The pairs of chains, (2, pairs), that may have atoms within the radius."""
        return np.array(np.divmod(np.unique(self._runs_between_chains()[2]), 2**32))

    def split(self, part_of: Indices) -> tuple["DistanceTest", Indices, Indices]:
        """Sort the pairs between chains into parts, which one run of a test then counts apart.

        part_of : for each of the `near_chains`, its part, or ABSENT for none.

        Returns a test in which each part has its own copy of its residues, our atom behind each of that test's, and
        the part of each of its residues.
        """
        lists, runs, chains = self._runs_between_chains()
        part = part_of[np.searchsorted((self.near_chains[0] << 32) + self.near_chains[1], chains)]
        n_residues = len(self._residue_chain)
        lists, runs, offset = lists[part >= 0], runs[part >= 0], part[part >= 0] * n_residues
        # Each residue of a run lists a run of the same part in turn, so a run's copies are consecutive too.
        copies, owners = np.unique(offset + lists // 4, return_inverse=True)
        lists, first = 4 * owners + lists % 4, np.searchsorted(copies, offset + runs[:, 0])
        runs = np.column_stack([first, first + (runs[:, 1] - runs[:, 0])]).astype(np.uint32)
        part, residues = np.divmod(copies, n_residues)
        sizes = np.diff(self.residue_start)[residues]
        atoms, test = rows_of_runs(self.residue_start[residues], sizes), copy(self)
        test.residue_start, test._residue_chain = starts_of(sizes), self._residue_chain[residues]
        test._xyz = self._xyz[atoms]
        test._runs = starts_of(np.bincount(lists, minlength=4 * len(copies))), runs[np.argsort(lists)]
        return test, atoms, part

    def _runs_between_chains(self) -> tuple[Indices, np.ndarray, Indices]:
        """For each run of another chain's residues: the list that it is in, the run, and one number for both chains."""
        bounds, runs = self._runs
        lists = spread(np.arange(len(bounds) - 1), bounds)
        is_between = (lists % 4 == _EARLIER_CHAINS) | (lists % 4 == _LATER_CHAINS)
        lists, runs = lists[is_between], runs[is_between]
        own, other = self._residue_chain[lists // 4], self._residue_chain[runs[:, 0]]
        return lists, runs, (np.minimum(own, other) << 32) + np.maximum(own, other)

    def _layout(self, scope: Scope) -> tuple[Indices, Indices, np.ndarray, tuple[int, int], np.float32]:
        """What the kernels take last: `residue_start`, the runs, the scope's two lists, and the squared radius."""
        lists = (_EARLIER, _LATER) if scope == Scope.WITHIN_CHAINS else (_EARLIER_CHAINS, _LATER_CHAINS)
        return self.residue_start, *self._runs, lists, np.float32(self.radius**2)


def _neighbour_runs(xyz: Floats, residue_start: Indices, chain: Indices, radius: float) -> tuple[Indices, np.ndarray]:
    """List the runs of one chain's consecutive residues that may have atoms within the radius of each residue.

    Returns the bounds of the lists, and the runs, (runs, 2): the first residue and the one after the last.
    """
    # Blocks of as many residues as there are lanes are paired first.
    chain_start = run_starts(chain)
    in_chain = np.arange(len(chain)) - spread(chain_start[:-1], chain_start)
    block_start = np.append(np.flatnonzero(in_chain % WIDTH == 0), len(chain))
    centres, radii = bounding_spheres(xyz, residue_start[block_start])
    (first, second), n_blocks = close_pairs(centres, radius + _SLACK, radii=radii), len(radii)
    pairs = np.concatenate([first * n_blocks + second, second * n_blocks + first, np.arange(n_blocks) * (n_blocks + 1)])
    blocks, others = np.divmod(np.sort(pairs), n_blocks)

    centres, radii = bounding_spheres(xyz, residue_start)
    spheres = np.zeros((4, len(chain) + WIDTH), np.float32)
    spheres[:3, : len(chain)], spheres[3, : len(chain)] = centres.T, radii + (radius + _SLACK) / 2
    return _overlapping_runs(spheres, chain, block_start, run_starts(blocks), others)


@kernel
def _overlapping_runs(
    spheres: Singles, chain: Indices, block_start: Indices, others_start: Indices, others: Indices
) -> tuple[Indices, np.ndarray]:
    """See `_neighbour_runs`. `spheres` holds x, y, z and the radius; `others`, the blocks near each, in order."""
    bounds, runs, count = np.zeros(4 * len(chain) + 1, np.int64), np.empty((16 * len(chain), 2), np.uint32), 0
    for block in range(len(block_start) - 1):
        room = WIDTH * WIDTH // 2 * (others_start[block + 1] - others_start[block])
        if count + room > len(runs):
            runs = np.concatenate((runs, np.empty((len(runs) + room, 2), np.uint32)))
        for residue in range(block_start[block], block_start[block + 1]):
            x, y, z, last_end = spheres[0, residue], spheres[1, residue], spheres[2, residue], -1
            for k in range(others_start[block], others_start[block + 1]):
                first, size = block_start[others[k]], block_start[others[k] + 1] - block_start[others[k]]
                reach = lanes.load(spheres, 3, first) + spheres[3, residue]
                near = lanes.bits(_squared(_load(spheres, first), x, y, z) < reach * reach) & ((1 << size) - 1)
                near &= ~(1 << (residue - first)) if others[k] == block else near
                while near:
                    carried = near + (near & -near)  # clears the lowest run of bits, and sets the one after it
                    begin, end = first + lanes.lowest_bit(near), first + lanes.lowest_bit(carried)
                    near &= carried
                    if begin != last_end or chain[begin] != chain[begin - 1]:
                        is_own = chain[begin] == chain[residue]
                        kind = _LATER_CHAINS - is_own if begin > residue else _EARLIER_CHAINS + is_own
                        bounds[4 * residue + kind + 1] += 1
                        runs[count, 0] = begin
                        count += 1
                    runs[count - 1, 1] = last_end = end
    for at in range(1, len(bounds)):
        bounds[at] += bounds[at - 1]
    return bounds, runs[:count].copy()


@kernel
def _count(
    xyz: Singles,
    keep: Mask,
    model: Singles | None,
    start: Indices,
    bounds: Indices,
    runs: np.ndarray,
    lists: tuple[int, int],
    limit: float,
) -> Indices:
    """For each residue the tests passed, or with no model all tests. Only later residues are visited, and credited."""
    reference_axes, model_axes = _by_axis(xyz, keep), _by_axis(xyz if model is None else model, keep)
    counts = np.zeros(len(start) - 1, np.int64)
    credit = np.zeros((1, len(xyz) + WIDTH), np.float32)  # whole numbers, far below the 16 million that are exact
    for residue in range(len(counts)):
        for run in range(bounds[4 * residue + lists[1]], bounds[4 * residue + lists[1] + 1]):
            end = start[runs[run, 1]]
            for first in range(start[runs[run, 0]], end, WIDTH):
                partners, placed, passed = _load(reference_axes, first), _load(model_axes, first), lanes.filled(0)
                for atom in range(np.uint64(start[residue]), np.uint64(start[residue + 1])):
                    squared = _squared(partners, reference_axes[0, atom], xyz[atom, 1], xyz[atom, 2])
                    if model is None:
                        passed += lanes.where(squared < limit, len(THRESHOLDS), 0)
                    else:
                        in_model = _squared(placed, model[atom, 0], model[atom, 1], model[atom, 2])
                        passed += _passed(squared, in_model, limit)
                passed = lanes.where(lanes.lane_numbers() < end - first, passed, 0)
                lanes.store(credit, 0, first, lanes.load(credit, 0, first) + passed)
                counts[residue] += np.int64(lanes.total(passed))
        for atom in range(start[residue], start[residue + 1]):
            counts[residue] += np.int64(credit[0, atom])
    return counts


@kernel
def _count_gain(
    xyz: Singles,
    movable: Mask,
    fixed: Mask,
    model: Singles,
    alternative: Singles,
    start: Indices,
    bounds: Indices,
    runs: np.ndarray,
    lists: tuple[int, int],
    limit: float,
) -> Indices:
    """See `DistanceTest.gain`."""
    reference_axes, model_axes = _by_axis(xyz, fixed), _by_axis(model, fixed)
    gains, atoms = np.zeros(len(start) - 1, np.int64), np.empty(len(xyz), np.uint64)
    for residue in range(len(gains)):
        n_movable, gain = 0, lanes.filled(0)
        for atom in range(start[residue], start[residue + 1]):
            atoms[n_movable] = atom
            n_movable += movable[atom]
        earlier, later = 4 * residue + lists[0], 4 * residue + lists[1]
        for run in range(bounds[earlier], bounds[later + 1] if n_movable else 0):
            if bounds[earlier + 1] <= run < bounds[later]:  # in the lists of the other scope
                continue
            end = start[runs[run, 1]]
            for first in range(start[runs[run, 0]], end, WIDTH):
                partners, placed, more = _load(reference_axes, first), _load(model_axes, first), lanes.filled(0)
                for k in range(n_movable):
                    atom = atoms[k]
                    squared = _squared(partners, xyz[atom, 0], xyz[atom, 1], xyz[atom, 2])
                    before = _squared(placed, model[atom, 0], model[atom, 1], model[atom, 2])
                    after = _squared(placed, alternative[atom, 0], alternative[atom, 1], alternative[atom, 2])
                    more += _passed(squared, after, limit) - _passed(squared, before, limit)
                gain += lanes.where(lanes.lane_numbers() < end - first, more, 0)
        gains[residue] = lanes.total(gain)
    return gains


@kernel
def _by_axis(xyz: Singles, keep: Mask) -> Singles:
    """The coordinates as (3, atoms + WIDTH), with NaN for x where an atom is not kept. NaN fails every test."""
    axes = np.zeros((3, len(xyz) + WIDTH), np.float32)
    for atom in range(len(xyz)):
        axes[0, atom] = xyz[atom, 0] if keep[atom] else np.float32(np.nan)
        axes[1, atom], axes[2, atom] = xyz[atom, 1], xyz[atom, 2]
    return axes


@kernel
def _load(axes: Singles, first: int) -> Points:
    return lanes.load(axes, 0, first), lanes.load(axes, 1, first), lanes.load(axes, 2, first)


@kernel
def _squared(points: Points, x: float, y: float, z: float) -> Lanes:
    dx, dy, dz = points[0] - x, points[1] - y, points[2] - z
    return dx * dx + dy * dy + dz * dz


@kernel
def _passed(in_reference: Lanes, in_model: Lanes, limit: float) -> Lanes:
    """The thresholds that pairs with these squared distances meet; none beyond the radius."""
    error = lanes.absolute(lanes.sqrt(in_reference) - lanes.sqrt(in_model))
    passed = lanes.where(error <= THRESHOLDS[3], 1, 0)
    passed = lanes.where(error <= THRESHOLDS[2], 2, passed)
    passed = lanes.where(error <= THRESHOLDS[1], 3, passed)
    passed = lanes.where(error <= THRESHOLDS[0], 4, passed)
    return lanes.where(in_reference < limit, passed, 0)
