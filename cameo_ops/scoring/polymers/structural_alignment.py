"""Align two complexes by distance alone, as MM-align does.

From a start, three steps take turns: superpose, pair the chains anew, and align each pair of chains.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.superposition import (
    FEWEST_POINTS,
    N_MOMENTS,
    PairedPoints,
    SearchResult,
    add_point,
    fit_transform,
    transformed,
)
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask, Singles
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
        return self.polymers.xyz[self.polymers.trace]

    @cached_property
    def chains(self) -> dict[int, Indices]:
        """The residues of each chain that have the atom."""
        traced = np.flatnonzero((self.polymers.trace >= 0) & self.counts)
        parts = np.split(traced, np.searchsorted(traced, self.polymers.chain_start[1:-1]))
        return {chain: residues for chain, residues in enumerate(parts) if len(residues) >= FEWEST_POINTS}

    @cached_property
    def centres(self) -> Floats:
        return np.array([self.points[residues].mean(axis=0) for residues in self.chains.values()])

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
        best = np.argsort(-scores)[:_FRAGMENT_STARTS]
        return [Fit(0.0, transform, fit.chains, fit.residues) for transform in transforms[best]]

    def pairs_within_reach(self, fit: Fit) -> PairedPoints:
        """The aligned pairs that are close under the fit, and at least the three closest."""
        reference_residues, model_residues = fit.residues
        superposed = transformed(self.model.points[model_residues], fit.transform)
        distance = np.linalg.norm(superposed - self.reference.points[reference_residues], axis=1)
        is_near = distance <= max(self.reach, np.partition(distance, FEWEST_POINTS - 1)[FEWEST_POINTS - 1])
        return self._points(reference_residues[is_near], model_residues[is_near])

    def _points(self, reference_residues: Indices, model_residues: Indices) -> PairedPoints:
        return PairedPoints(self.model.points[model_residues], self.reference.points[reference_residues])

    def nearest_chains(self, transform: Floats, count: int) -> _ChainPairs:
        """Pairs of one kind whose centres are close, seen from the structure that has fewer chains."""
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
        origin = self.reference.centres[0]
        reference = (self.reference.points - origin).astype(np.float32)
        model = (transformed(self.model.points, transform) - origin).astype(np.float32)
        scores, residues = {}, {}
        for chain, model_chain in dict.fromkeys(candidates):
            rows, columns = self.reference.chains[chain], self.model.chains[model_chain]
            score, partner = _align(reference[rows], np.ascontiguousarray(model[columns].T), np.float32(self.d0**2))
            scores[chain, model_chain] = score
            residues[chain, model_chain] = np.array([rows, columns[partner]])[:, partner >= 0]
        chosen: dict[int, int] = {}
        for chain, model_chain in sorted(scores, key=lambda chains: -scores[chains]):
            if chain not in chosen and model_chain not in chosen.values():
                chosen[chain] = model_chain
        paired = [np.empty((2, 0), np.int64), *(residues[chains] for chains in sorted(chosen.items()))]
        return list(chosen.items()), np.concatenate(paired, axis=1)


def _spread(last: int, steps: int) -> list[int]:
    return sorted({round(last * step / (steps - 1)) for step in range(steps)})


@kernel
def _try_pieces(reference: Floats, model: Floats, pieces: Indices, d0_squared: np.float32) -> tuple[Floats, Floats]:
    """Superpose on each pair of pieces, and rate the transform by the best alignment of the whole chains under it.

    reference, model : (n, 3) and (m, 3), in Å.
    pieces : (pieces, 3), the start in the reference, the start in the model, and the length.

    Returns the scores, (pieces,), and the transforms, (pieces, 3, 4).
    """
    scores, transforms = np.empty(len(pieces)), np.empty((len(pieces), 3, 4))
    points, axes = reference.astype(np.float32), np.empty((3, len(model)), np.float32)
    for piece in range(len(pieces)):
        i, j, transform, moments = pieces[piece, 0], pieces[piece, 1], transforms[piece], np.zeros(N_MOMENTS)
        for k in range(pieces[piece, 2]):
            add_point(moments, model[j + k], reference[i + k])
        fit_transform(moments, transform)
        for k in range(len(model)):
            x, y, z = model[k, 0], model[k, 1], model[k, 2]
            for a in range(3):
                axes[a, k] = transform[a, 0] * x + transform[a, 1] * y + transform[a, 2] * z + transform[a, 3]
        scores[piece] = _align(points, axes, d0_squared)[0]
    return scores, transforms


@kernel
def _align(reference: Singles, model_axes: Singles, d0_squared: np.float32) -> tuple[float, Indices]:
    """Find the order-keeping pairing with the highest sum of TM terms, by dynamic programming with free gaps.

    reference, model_axes : (n, 3) and (3, m), in Å, superposed.

    Returns that sum and, for each reference point, its model point or ABSENT.
    """
    n, m = len(reference), model_axes.shape[1]
    above, row, matched = np.zeros(m + 1, np.float32), np.zeros(m + 1, np.float32), np.empty(m, np.float32)
    steps = np.empty((n, m), np.uint8)
    for i in range(n):
        x, y, z = reference[i, 0], reference[i, 1], reference[i, 2]
        for j in range(m):
            dx, dy, dz = model_axes[0, j] - x, model_axes[1, j] - y, model_axes[2, j] - z
            matched[j] = above[j] + d0_squared / (d0_squared + dx * dx + dy * dy + dz * dz)
        # The one loop that cannot be vectorised. Positive floats sort as their bits do, and integers are quicker.
        bits, above_bits, row_bits, best = matched.view(np.int32), above.view(np.int32), row.view(np.int32), np.int32(0)
        for j in range(m):
            best = max(best, max(bits[j], above_bits[j + 1]))
            row_bits[j + 1] = best
        for j in range(m):
            steps[i, j] = _PAIRED * (row[j + 1] == matched[j]) + _AS_ABOVE * (row[j + 1] == above[j + 1])
        above, row = row, above
    partner = np.full(n, ABSENT, np.int64)
    i, j = n - 1, m - 1
    while i >= 0 and j >= 0:
        if steps[i, j] & _PAIRED:
            partner[i] = j
            i, j = i - 1, j - 1
        elif steps[i, j]:
            i -= 1
        else:
            j -= 1
    return float(above[m]), partner
