"""Align two complexes by distance alone, as MM-align does.

From a start, three steps take turns: superpose, pair the chains anew, and align each pair of chains.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.polymers.superposition_search import VECTOR, PairedPoints, SearchResult
from cameo_ops.scoring.superposition import FEWEST_POINTS, N_MOMENTS, add_point, fit_transforms, transformed
from cameo_ops.structure.arrays import Floats, Indices, Mask, Singles, starts_of
from cameo_ops.structure.polymers import Polymers

_STARTS = 20  # for each length of window
_ROUNDS = 10
_NEAREST_CHAINS = 3  # tried as new partners of a reference chain
_FRAGMENT_BUDGET, _MOST_STEPS = 2_000_000, 10  # cells of alignment; places along a chain
_FRAGMENT_STARTS = 4
_PAIRED, _AS_ABOVE = 1, 2  # the bits of a cell in the alignment's traceback; with neither, it is as good as its left

_ChainPairs = list[tuple[int, int]]  # a reference chain and a model chain


class Fit(NamedTuple):
    """A structural alignment with its superposition."""

    score: float
    transform: Floats
    chains: _ChainPairs
    residues: Indices  # (2, n): the reference's, then the model's


@dataclass(frozen=True)
class Trace:
    """The CA and C3' atoms of one structure."""

    polymers: Polymers
    counts: Mask | bool = True  # for each residue

    @cached_property
    def points(self) -> Floats:
        return self.polymers.xyz.take(self.polymers.trace, axis=0)

    @cached_property
    def chains(self) -> dict[int, Indices]:
        """The residues of each chain that have the atom."""
        traced = np.flatnonzero((self.polymers.trace >= 0) & self.counts)
        parts = (traced[start:end] for start, end in pairwise(traced.searchsorted(self.polymers.chain_start).tolist()))
        return {chain: residues for chain, residues in enumerate(parts) if len(residues) >= FEWEST_POINTS}

    @cached_property
    def centres(self) -> Floats:
        sizes = np.array(list(map(len, self.chains.values())))
        return np.add.reduceat(self.points.take(self.residues, axis=0), starts_of(sizes)[:-1]) / sizes[:, None]

    @cached_property
    def residues(self) -> Indices:
        return np.concatenate([np.empty(0, np.int64), *self.chains.values()])


def best_superposition(points: PairedPoints, starts: int, d0: float, reach: float) -> SearchResult:
    """TM-align's search for the superposition of a given alignment."""
    windows = (*(points.n >> halvings for halvings in range(1, 5) if points.n >> halvings > 4), 4)
    cutoff = min(max(d0, 4.5), 8.0)
    return points.search(windows, starts, (cutoff - 1, cutoff + 1), d0, reach)


@dataclass(frozen=True)
class AlignmentSearch:
    """The search for an alignment, on TM-align's scales, which go by the shorter structure."""

    reference: Trace
    model: Trace
    shorter: int

    @property
    def d0(self) -> float:
        return 0.8 + (0.168 if self.shorter <= 19 else 1.24 * (self.shorter - 15) ** (1 / 3) - 1.8)

    @property
    def reach(self) -> float:
        return 1.5 * self.shorter**0.3 + 3.5

    def chain_pairs(self, mapping: Indices) -> _ChainPairs:
        """The mapped chains that are long enough to be aligned."""
        pairs = enumerate(mapping.tolist())
        return [
            (chain, other) for chain, other in pairs if chain in self.reference.chains and other in self.model.chains
        ]

    def superpose(self, chains: _ChainPairs, residues: Indices) -> Fit:
        """The best superposition of these paired residues."""
        points = self._points(*residues)
        start = best_superposition(points, _STARTS, self.d0, self.reach).transform
        return Fit(*points.polish(start, self.d0, self.reach), chains, residues)

    def aligned(self, candidates: _ChainPairs, transform: Floats) -> Fit:
        """Align the best of these pairs of chains under the transform, and then improve that."""
        chains, residues = self._pair_chains(candidates, transform)
        if residues.shape[1] < FEWEST_POINTS:
            return Fit(0.0, transform, chains, residues)
        return Fit(*self._points(*residues).polish(transform, self.d0, self.reach), chains, residues)

    def refine(self, fit: Fit) -> Fit:
        """Align and superpose in turns, for as long as the score rises."""
        for round_ in range(_ROUNDS):
            others = self.nearest_chains(fit.transform, _NEAREST_CHAINS) if round_ < 2 else []
            better = self.aligned(fit.chains + others, fit.transform)
            if better.score <= fit.score * (1 + 1e-5):
                break
            fit = better
        return fit

    def fragment_fits(self, fit: Fit) -> list[Fit]:
        """Starts out of register, from pieces of the longest pair of chains: a helix may fit best when shifted."""
        if not fit.chains:
            return []
        chain, model_chain = max(fit.chains, key=lambda chains: len(self.reference.chains[chains[0]]))
        reference = self.reference.points[self.reference.chains[chain]]
        model = self.model.points[self.model.chains[model_chain]]
        shorter = min(len(reference), len(model))
        steps = min(_MOST_STEPS, int((_FRAGMENT_BUDGET / (2 * len(reference) * len(model))) ** 0.5))
        if steps < 2 or shorter < 3 * FEWEST_POINTS:
            return []
        pieces = [
            (i, j, size)
            for size in (min(20, shorter // 3), min(100, shorter // 2))
            for i in _spread(len(reference) - size, steps)
            for j in _spread(len(model) - size, steps)
        ]
        scores, transforms = _try_pieces(reference, model, np.array(pieces), np.float32(self.d0**2))
        best = np.argsort(-scores.astype(np.float64))[:_FRAGMENT_STARTS]
        return [Fit(0.0, transform, fit.chains, fit.residues) for transform in transforms[best]]

    def pairs_within_reach(self, fit: Fit) -> PairedPoints:
        """The aligned pairs that are close under the fit, and at least the three closest."""
        reference_residues, model_residues = fit.residues
        superposed = transformed(self.model.points.take(model_residues, 0), fit.transform)
        distance = np.linalg.norm(superposed - self.reference.points.take(reference_residues, 0), axis=1)
        is_near = distance <= max(self.reach, np.partition(distance, FEWEST_POINTS - 1)[FEWEST_POINTS - 1])
        return self._points(reference_residues[is_near], model_residues[is_near])

    def _points(self, reference_residues: Indices, model_residues: Indices) -> PairedPoints:
        return PairedPoints(
            self.model.points.take(model_residues, 0), self.reference.points.take(reference_residues, 0)
        )

    def nearest_chains(self, transform: Floats, count: int) -> _ChainPairs:
        """Pairs of one kind whose centres are close, seen from the structure that has fewer chains."""
        if max(len(self.reference.chains), len(self.model.chains)) <= count:
            ours, theirs = (side.polymers.chain_is_nucleic.tolist() for side in (self.reference, self.model))
            return [(a, b) for a in self.reference.chains for b in self.model.chains if ours[a] == theirs[b]]
        chains, model_chains = np.array(list(self.reference.chains)), np.array(list(self.model.chains))
        apart = np.linalg.norm(self.reference.centres[:, None] - transformed(self.model.centres, transform), axis=2)
        kinds = self.reference.polymers.chain_is_nucleic[chains], self.model.polymers.chain_is_nucleic[model_chains]
        apart[kinds[0][:, None] != kinds[1]] = np.inf
        axis = int(len(chains) <= len(model_chains))
        rank = apart.argsort(axis=axis).argsort(axis=axis)
        rows, columns = np.nonzero((rank < count) & np.isfinite(apart))
        return list(zip(chains[rows].tolist(), model_chains[columns].tolist(), strict=True))

    def _pair_chains(self, candidates: _ChainPairs, transform: Floats) -> tuple[_ChainPairs, Indices]:
        """Align each candidate pair of chains, and take them best first. Returns those and their paired residues."""
        reference, model, origin = self.reference, self.model, self.reference.centres[0]
        scores, residues, d0_squared = {}, {}, np.float32(self.d0**2)
        for chains in dict.fromkeys(candidates):
            rows, columns = reference.chains[chains[0]], model.chains[chains[1]]
            scores[chains], residues[chains] = _align(
                reference.points, model.points, rows, columns, transform, origin, d0_squared
            )
        chosen: dict[int, int] = {}
        for chain, model_chain in sorted(scores, key=lambda chains: -scores[chains]):
            if chain not in chosen and model_chain not in chosen.values():
                chosen[chain] = model_chain
        paired = [np.empty((2, 0), np.int64), *(residues[chains] for chains in sorted(chosen.items()))]
        return list(chosen.items()), np.concatenate(paired, axis=1)


def _spread(last: int, steps: int) -> list[int]:
    return sorted({round(last * step / (steps - 1)) for step in range(steps)})


@kernel
def _try_pieces(reference: Floats, model: Floats, pieces: Indices, d0_squared: np.float32) -> tuple[Singles, Floats]:
    """Superpose on each pair of pieces, and rate the transform by the best alignment of the whole chains under it.

    That is the score of `_align`, worked out for all pieces side by side.

    reference, model : (n, 3) and (m, 3), in Å.
    pieces : (pieces, 3), the start in the reference, the start in the model, and the length.

    Returns the scores, (pieces,), and the transforms, (pieces, 3, 4).
    """
    moments = np.zeros((len(pieces), N_MOMENTS))
    for piece in range(len(pieces)):
        i, j, sums = pieces[piece, 0], pieces[piece, 1], moments[piece]
        for k in range(pieces[piece, 2]):
            add_point(sums, model[j + k], reference[i + k])
    transforms, lanes = fit_transforms(moments), -(-len(pieces) // VECTOR) * VECTOR
    moved = np.zeros((len(model), 3, lanes), np.float32)
    for j in range(len(model)):
        x, y, z = model[j, 0], model[j, 1], model[j, 2]
        for a in range(3):
            for piece in range(len(pieces)):
                turned = transforms[piece, a, 0] * x + transforms[piece, a, 1] * y + transforms[piece, a, 2] * z
                moved[j, a, piece] = turned + transforms[piece, a, 3]
    points = reference.astype(np.float32)
    before, column = np.zeros((len(points) + 1, lanes), np.float32), np.zeros((len(points) + 1, lanes), np.float32)
    for j in range(len(model)):
        _next_column(points, moved[j], d0_squared, before, column)
        before, column = column, before
    return before[-1, : len(pieces)], transforms


@kernel
def _next_column(points: Singles, moved: Singles, d0_squared: np.float32, before: Singles, column: Singles) -> None:
    """Fill the column, (n + 1, pieces), of one model point, which is at `moved`, (3, pieces), for each piece."""
    best = np.zeros(moved.shape[1], np.float32)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for lane in range(moved.shape[1]):
            dx, dy, dz = moved[0, lane] - x, moved[1, lane] - y, moved[2, lane] - z
            matched = before[i, lane] + d0_squared / (d0_squared + dx * dx + dy * dy + dz * dz)
            column[i + 1, lane] = best[lane] = max(matched, before[i + 1, lane], best[lane])


@kernel
def _align(
    reference: Floats,
    model: Floats,
    rows: Indices,
    columns: Indices,
    transform: Floats,
    origin: Floats,
    d0_squared: np.float32,
) -> tuple[float, Indices]:
    """Find the order-keeping pairing with the highest sum of TM terms, by dynamic programming with free gaps.

    reference, model : all points, in Å, of which the `rows` and the `columns` are aligned under the transform.
    origin : a point near the reference, from which singles have enough digits.

    Returns that sum and the pairs, (2, pairs): the reference's points, then the model's.
    """
    n, m = len(rows), len(columns)
    ours, theirs = np.zeros((3, n + VECTOR), np.float32), np.zeros((3, m + VECTOR), np.float32)
    for a in range(3):
        for i in range(n):
            ours[a, i] = reference[rows[i], a] - origin[a]
        for j in range(m):
            x, y, z = model[columns[j], 0], model[columns[j], 1], model[columns[j], 2]
            moved = transform[a, 0] * x + transform[a, 1] * y + transform[a, 2] * z + transform[a, 3]
            theirs[a, m - 1 - j] = moved - origin[a]
    # The cells of one antidiagonal are independent. Entry i + 1 is that of row i, and 0 outside the table.
    size = n + 1 + VECTOR
    older, old, new = np.zeros(size, np.float32), np.zeros(size, np.float32), np.zeros(size, np.float32)
    steps, offsets = np.empty(n * m + VECTOR, np.uint8), np.empty(n + m - 1, np.int64)
    filled, one = 0, np.uint64(1)
    for diagonal in range(n + m - 1):
        first, end = max(diagonal - m + 1, 0), min(diagonal + 1, n)
        top, right, at = np.uint64(first), np.uint64(m - 1 - diagonal + first), np.uint64(filled)
        for k in range(np.uint64(-(-(end - first) // VECTOR) * VECTOR)):  # whole vectors; the excess is overwritten
            row, column = top + k, right + k
            dx, dy = theirs[0, column] - ours[0, row], theirs[1, column] - ours[1, row]
            dz = theirs[2, column] - ours[2, row]
            matched, above = older[row] + d0_squared / (d0_squared + dx * dx + dy * dy + dz * dz), old[row]
            best = max(matched, above, old[row + one])
            new[row + one], steps[at + k] = best, np.uint8(_PAIRED * (best == matched) + _AS_ABOVE * (best == above))
        new[end + 1] = 0
        offsets[diagonal], filled = filled - first, filled + end - first
        older, old, new = old, new, older
    pairs, start = np.empty((2, min(n, m)), np.int64), min(n, m)
    i, j = n - 1, m - 1
    while i >= 0 and j >= 0:
        step = steps[offsets[i + j] + i]
        if step & _PAIRED:
            start -= 1
            pairs[0, start], pairs[1, start] = rows[i], columns[j]
            i, j = i - 1, j - 1
        elif step:
            i -= 1
        else:
            j -= 1
    return float(old[n]), pairs[:, start:]
