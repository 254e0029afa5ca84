"""The count behind every lDDT: which short distances of the reference a model keeps (Mariani et al. 2013).

No list of atom pairs is stored. For each residue, the atoms around it are copied into a small buffer that the
processor's vector units run over, which is faster than reading such a list and takes next to no memory.
"""

from copy import copy
from enum import IntEnum
from functools import cached_property

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.neighbours import bounding_spheres, close_pairs
from cameo_ops.structure.arrays import Floats, Indices, Mask, Singles, rows_of_runs, starts_of

INCLUSION_RADIUS = 15.0  # Å
THRESHOLDS = (0.5, 1.0, 2.0, 4.0)  # Å
_PADDING = 32  # the buffer is filled up to a multiple of this, to spare the scalar end of each loop
_REFERENCE_ROW, _MODEL_ROW = 0, 3  # where their x, y and z begin in the buffer


class Scope(IntEnum):
    """Which pairs of atoms are tested."""

    WITHIN_CHAINS = 0
    BETWEEN_CHAINS = 1


class DistanceTest:
    """The atoms of a reference, with the residues near each residue listed.

    xyz : (atoms, 3), in Å, grouped by residue. Atoms of one residue form no pair.
    residue_start : the first atom of each residue, then the number of atoms.
    residue_chain : the chain of each residue.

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
        centres, radii = bounding_spheres(xyz, residue_start)
        self._spheres = np.column_stack([centres, radii + radius + 0.01]).astype(np.float32)
        first, second = close_pairs(centres, radius, radii=radii)
        self._lists = _neighbour_lists(first, second, residue_chain)

    def tests(self, keep: Mask, scope: Scope) -> Indices:
        """The number of tests: one for each pair and threshold."""
        atoms = self._only(keep)
        no_model = np.empty((0, len(atoms), 3), np.float32)
        return len(THRESHOLDS) * self._count(atoms, no_model, atoms, scope, symmetric=True)[0]

    def passes(self, keep: Mask, model: Singles, scope: Scope) -> Indices:
        """The number of tests that the model passes."""
        atoms = self._only(keep & ~np.isnan(model[:, 0]))
        return self._count(atoms, model[None], atoms, scope, symmetric=True)[0]

    def gain(self, movable: Mask, fixed: Mask, model: Singles, alternative: Singles, scope: Scope) -> Indices:
        """How many more tests between movable and fixed atoms pass with the movable ones at their `alternative`."""
        partners = self._only(fixed & ~np.isnan(model[:, 0]))
        models = np.stack([model, alternative])
        before, after = self._count(self._only(movable), models, partners, scope, symmetric=False)
        return after - before

    @cached_property
    def near_chains(self) -> Indices:
        """The pairs of chains, (2, pairs), that may have atoms within the radius."""
        return np.array(np.divmod(np.unique(self._pairs_between_chains()[2]), 2**32))

    def split(self, part_of: Indices) -> tuple["DistanceTest", Indices, Indices]:
        """Sort the pairs between chains into parts, which one run of a test then counts apart.

        part_of : for each of the `near_chains`, its part, or ABSENT for none.

        Returns a test in which each part has its own copy of its residues, our atom behind each of that test's, and
        the part of each of its residues.
        """
        first, second, chains = self._pairs_between_chains()
        part = part_of[np.searchsorted((self.near_chains[0] << 32) + self.near_chains[1], chains)]
        n_residues = len(self._residue_chain)
        ends = (np.array([first, second]) + part * n_residues)[:, part >= 0]
        copies, ends = np.unique(ends.ravel(), return_inverse=True)
        part, residues = np.divmod(copies, n_residues)
        sizes = np.diff(self.residue_start)[residues]
        atoms, test = rows_of_runs(self.residue_start[residues], sizes), copy(self)
        test.residue_start, test._residue_chain = starts_of(sizes), self._residue_chain[residues]
        test._xyz, test._spheres = self._xyz[atoms], self._spheres[residues]
        test._lists = _neighbour_lists(*ends.reshape(2, -1), test._residue_chain)
        return test, atoms, part

    def _pairs_between_chains(self) -> tuple[Indices, Indices, Indices]:
        """The earlier and the later residue of each close pair from two chains, and one number for those chains."""
        bounds, neighbours = self._lists
        begin, sizes = bounds[3::4], bounds[4::4] - bounds[3::4]
        first, second = np.repeat(np.arange(len(sizes)), sizes), neighbours[rows_of_runs(begin, sizes)].astype(np.int64)
        return first, second, (self._residue_chain[first] << 32) + self._residue_chain[second]

    def _only(self, keep: Mask) -> Singles:
        """The reference's coordinates, with NaN for x where an atom is not kept."""
        atoms = self._xyz.copy()
        atoms[~keep, 0] = np.nan
        return atoms

    def _count(self, rows: Singles, models: Singles, columns: Singles, scope: Scope, symmetric: bool) -> Indices:
        bounds, neighbours = self._lists
        # Where rows and columns are the same atoms, only the later residues are visited, and credited too.
        begin, end = bounds[2 * scope + symmetric : -1 : 4].copy(), bounds[2 * scope + 2 :: 4].copy()
        layout = self.residue_start, self._spheres, begin, end, neighbours
        return _count(rows, models, columns, *layout, np.float32(self.radius**2), symmetric)


@kernel
def _neighbour_lists(first: Indices, second: Indices, chain: Indices) -> tuple[Indices, np.ndarray]:
    """Sort pairs of close residues into four lists for each residue. Returns the lists' bounds and their contents.

    They hold the earlier and the later residues of its own chain, then the earlier and the later ones of other chains.
    """
    bounds = np.zeros(4 * len(chain) + 2, np.int64)
    for k in range(len(first)):
        scope = 2 * (chain[first[k]] != chain[second[k]])
        bounds[4 * first[k] + scope + 3] += 1
        bounds[4 * second[k] + scope + 2] += 1
    for k in range(2, len(bounds)):
        bounds[k] += bounds[k - 1]
    neighbours = np.empty(2 * len(first), np.uint32)
    for k in range(len(first)):
        scope = 2 * (chain[first[k]] != chain[second[k]])
        later, earlier = 4 * first[k] + scope + 2, 4 * second[k] + scope + 1
        neighbours[bounds[later]] = second[k]
        neighbours[bounds[earlier]] = first[k]
        bounds[later] += 1
        bounds[earlier] += 1
    return bounds[:-1], neighbours


@kernel
def _count(
    rows: Singles,
    models: Singles,
    columns: Singles,
    start: Indices,
    spheres: Singles,
    begin: Indices,
    end: Indices,
    neighbours: np.ndarray,
    limit: float,
    symmetric: bool,
) -> Indices:
    """Count, for each model and residue, the tests that its row atoms pass against the column atoms.

    rows, columns : (atoms, 3), the reference in Å, with NaN for x where an atom takes no part.
    models : (models, atoms, 3). With none, the pairs are counted.
    start : the first atom of each residue.
    spheres : (residues, 4), the centre and radius within which a residue's partners lie.
    begin, end : each residue's range in `neighbours`.
    limit : the squared inclusion radius.

    Returns (models, residues).
    """
    counts = np.zeros((max(len(models), 1), len(begin)), np.int64)
    capacity = len(columns) + _PADDING + 1
    near = np.empty(capacity, np.uint32)
    owner = np.empty(capacity, np.uint32)
    buffer = np.zeros((6, capacity), np.float32)
    tally = np.zeros(capacity, np.int32)
    for residue in range(len(begin)):
        has_rows = False
        for atom in range(start[residue], start[residue + 1]):
            has_rows |= not np.isnan(rows[atom, 0])
        if not has_rows or begin[residue] == end[residue]:
            continue
        size = _select(columns, start, spheres[residue], neighbours[begin[residue] : end[residue]], near, owner)
        padded = (size + _PADDING - 1) // _PADDING * _PADDING
        _fill(buffer, _REFERENCE_ROW, columns, near, size, padded)
        if len(models):
            _fill(buffer, _MODEL_ROW, models[0], near, size, padded)
        for k in range(padded):
            tally[k] = 0
        for atom in range(start[residue], start[residue + 1]):
            if np.isnan(rows[atom, 0]):
                continue
            if len(models) == 0:
                counts[0, residue] += _pairs(rows[atom], buffer, padded, limit, tally)
            for model in range(len(models)):
                counts[model, residue] += _passes(rows[atom], models[model, atom], buffer, padded, limit, tally)
        if symmetric:
            for k in range(size):
                counts[0, owner[k]] += tally[k]
    return counts


@kernel
def _select(
    atoms: Singles, start: Indices, sphere: Singles, residues: np.ndarray, near: np.ndarray, owner: np.ndarray
) -> int:
    """List in `near` the atoms of these residues that lie in the sphere, with their residues in `owner`."""
    x, y, z, limit = sphere[0], sphere[1], sphere[2], sphere[3] * sphere[3]
    size = np.uint64(0)
    for residue in residues:
        for atom in range(np.uint64(start[residue]), np.uint64(start[residue + np.uint32(1)])):
            dx, dy, dz = atoms[atom, 0] - x, atoms[atom, 1] - y, atoms[atom, 2] - z
            near[size] = atom
            owner[size] = residue
            size += np.uint64(dx * dx + dy * dy + dz * dz < limit)
    return np.int64(size)  # type: ignore[return-value]


@kernel
def _fill(buffer: Singles, row: int, atoms: Singles, near: np.ndarray, size: int, padded: int) -> None:
    """Copy the near atoms into three rows of the buffer, and pad them with NaN."""
    x, y, z = buffer[row], buffer[row + 1], buffer[row + 2]
    for k in range(size):
        x[k], y[k], z[k] = atoms[near[k], 0], atoms[near[k], 1], atoms[near[k], 2]
    for k in range(size, padded):
        x[k] = np.nan


@kernel
def _pairs(atom: Singles, buffer: Singles, size: int, limit: float, tally: np.ndarray) -> np.int32:
    """Count the buffer's atoms within the inclusion radius of this one, in all and in each one's `tally`."""
    x, y, z = atom[0], atom[1], atom[2]
    total = np.int32(0)
    for k in range(size):
        dx, dy, dz = buffer[0, k] - x, buffer[1, k] - y, buffer[2, k] - z
        is_pair = np.int32(dx * dx + dy * dy + dz * dz < limit)
        tally[k] += is_pair
        total = np.int32(total + is_pair)
    return total


@kernel
def _passes(atom: Singles, placed: Singles, buffer: Singles, size: int, limit: float, tally: np.ndarray) -> np.int32:
    """As `_pairs`, for the thresholds that the model meets. `placed` is where it has this atom."""
    x, y, z, u, v, w = atom[0], atom[1], atom[2], placed[0], placed[1], placed[2]
    total = np.int32(0)
    for k in range(size):
        dx, dy, dz = buffer[0, k] - x, buffer[1, k] - y, buffer[2, k] - z
        du, dv, dw = buffer[3, k] - u, buffer[4, k] - v, buffer[5, k] - w
        squared = dx * dx + dy * dy + dz * dz
        error = abs(np.sqrt(squared) - np.sqrt(du * du + dv * dv + dw * dw))
        error = error if squared < limit else np.float32(np.inf)
        passed = np.int32(
            (error <= np.float32(THRESHOLDS[0]))
            + (error <= np.float32(THRESHOLDS[1]))
            + (error <= np.float32(THRESHOLDS[2]))
            + (error <= np.float32(THRESHOLDS[3]))
        )
        tally[k] += passed
        total = np.int32(total + passed)
    return total
