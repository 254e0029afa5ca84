"""TM-score (Zhang and Skolnick 2004) of a structural alignment, as MM-align makes it for complexes.

From our chain mappings, three steps take turns: superpose, pair the chains anew, and align each pair by distance
alone. Sequences play no part after the start.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.superposition import (
    FEWEST_POINTS,
    N_MOMENTS,
    PairedPoints,
    SearchResult,
    fit_transform,
    transformed,
)
from cameo_ops.structure.arrays import Floats, Indices, Singles
from cameo_ops.structure.polymers import Polymers

_STARTS, _FINAL_STARTS = 20, 100  # for each length of window
_ROUNDS = 10
_NEAREST_CHAINS = 3  # tried as new partners of a reference chain
_ANY_DISTANCE = 1e5  # Å
_GOOD_FIT = 0.8  # a score that no alignment out of register beats
_FRAGMENT_BUDGET, _MOST_STEPS = 2_000_000, 10  # cells of alignment; places along a chain
_FRAGMENT_STARTS = 4

_ChainPairs = list[tuple[int, int]]


class _Fit(NamedTuple):
    score: float
    move: Floats
    chains: _ChainPairs
    residues: Indices  # the reference's, then the model's


@dataclass(frozen=True)
class _Trace:
    polymers: Polymers

    @cached_property
    def points(self) -> Floats:
        return self.polymers.xyz[self.polymers.trace]

    @cached_property
    def chains(self) -> dict[int, Indices]:
        """The residues of each chain that have the atom."""
        traced = np.flatnonzero(self.polymers.trace >= 0)
        parts = np.split(traced, np.searchsorted(traced, self.polymers.chain_start[1:-1]))
        return {chain: residues for chain, residues in enumerate(parts) if len(residues) >= FEWEST_POINTS}

    @cached_property
    def centres(self) -> Floats:
        return np.array([self.points[residues].mean(axis=0) for residues in self.chains.values()])

    @cached_property
    def residues(self) -> Indices:
        return np.concatenate([np.empty(0, np.int64), *self.chains.values()])


def tm_score(pair: Comparison) -> float:
    """Normalised by the length of the reference, unmapped chains included."""
    reference, model = _Trace(pair.reference), _Trace(pair.model)
    nucleic = np.concatenate([side.polymers.is_nucleotide[side.residues] for side in (reference, model)])
    length = len(reference.residues)
    d0 = _d0(length, 2 * nucleic.sum() > len(nucleic))
    search = _Search(reference, model, min(length, len(model.residues)))

    fits = []
    for mapping in {mapping.tobytes(): mapping for mapping in (pair.rigid_mapping, pair.mapping)}.values():
        ours, theirs = pair.paired_residues(mapping)
        if min(len(ours), search.shorter) >= FEWEST_POINTS:
            chains = [(a, c) for a, c in enumerate(mapping.tolist()) if a in reference.chains and c in model.chains]
            fits.append(search.refine(search.superpose(chains, np.array([ours, theirs]))))
    if not fits:
        raise Unscored(ScoreReason.TOO_FEW_RESIDUES)
    best = max(fits, key=_by_score)
    if best.score < _GOOD_FIT * search.shorter:
        best = max([best, *map(search.refine, search.fragment_fits(best))], key=_by_score)

    points = search.pairs_within_reach(best)
    found = _find(points, _FINAL_STARTS, d0, _ANY_DISTANCE)
    # Few pairs get every start, as in TM-align. Many get a sample, and a climb to the maximum makes up for it.
    total = found.score if points.n <= _FINAL_STARTS else points.polish(found.move, d0, _ANY_DISTANCE)[0]
    return min(1.0, total / length)


def _by_score(fit_transform: _Fit) -> float:
    return fit_transform.score


def _find(points: PairedPoints, starts: int, d0: float, reach: float) -> SearchResult:
    """TM-align's search for the superposition of a given alignment."""
    windows = (*(points.n >> halvings for halvings in range(1, 5) if points.n >> halvings > 4), 4)
    cutoff = min(max(d0, 4.5), 8.0)
    return points.search(windows, starts, (cutoff - 1, cutoff + 1), d0, reach)


def _d0(length: int, nucleic: bool) -> float:
    """The distance at which a pair counts half, by US-align's formulas."""
    if not nucleic:
        return 0.5 if length <= 21 else 1.24 * (length - 15) ** (1 / 3) - 1.8
    if length >= 30:
        return 0.6 * (length - 0.5) ** 0.5 - 2.5
    return 0.3 + 0.1 * sum(length > step for step in (11, 15, 19, 23))


@dataclass(frozen=True)
class _Search:
    """The search for an alignment, on TM-align's scales, which go by the shorter structure."""

    reference: _Trace
    model: _Trace
    shorter: int

    @property
    def d0(self) -> float:
        return 0.8 + (0.168 if self.shorter <= 19 else 1.24 * (self.shorter - 15) ** (1 / 3) - 1.8)

    @property
    def reach(self) -> float:
        return 1.5 * self.shorter**0.3 + 3.5

    def superpose(self, chains: _ChainPairs, residues: Indices) -> _Fit:
        points = self._points(*residues)
        return _Fit(
            *points.polish(_find(points, _STARTS, self.d0, self.reach).move, self.d0, self.reach), chains, residues
        )

    def refine(self, fit_transform: _Fit) -> _Fit:
        for round_ in range(_ROUNDS):
            others = self._nearest_chains(fit_transform.move) if round_ < 2 else []
            chains, residues = self._pair_chains(fit_transform.chains + others, fit_transform.move)
            if residues.shape[1] < FEWEST_POINTS:
                break
            better = _Fit(*self._points(*residues).polish(fit_transform.move, self.d0, self.reach), chains, residues)
            if better.score < fit_transform.score * (1 + 1e-5):
                break
            fit_transform = better
        return fit_transform

    def fragment_fits(self, fit_transform: _Fit) -> list[_Fit]:
        """Starts out of register, from pieces of the longest pair of chains: a helix may fit best when shifted."""
        if not fit_transform.chains:
            return []
        a, c = max(fit_transform.chains, key=lambda chains: len(self.reference.chains[chains[0]]))
        ours, theirs = self.reference.points[self.reference.chains[a]], self.model.points[self.model.chains[c]]
        shorter = min(len(ours), len(theirs))
        steps = min(_MOST_STEPS, int((_FRAGMENT_BUDGET / (2 * len(ours) * len(theirs))) ** 0.5))
        if steps < 2 or shorter < 3 * FEWEST_POINTS:
            return []
        pieces = [
            (i, j, size)
            for size in (min(20, shorter // 3), min(100, shorter // 2))
            for i in _spread(len(ours) - size, steps)
            for j in _spread(len(theirs) - size, steps)
        ]
        scores, moves = _try_pieces(ours, theirs, np.array(pieces), np.float32(self.d0**2))
        return [
            _Fit(0.0, moves[best], fit_transform.chains, fit_transform.residues)
            for best in np.argsort(-scores)[:_FRAGMENT_STARTS]
        ]

    def pairs_within_reach(self, fit_transform: _Fit) -> PairedPoints:
        ours, theirs = fit_transform.residues
        distance = np.linalg.norm(
            transformed(self.model.points[theirs], fit_transform.move) - self.reference.points[ours], axis=1
        )
        is_near = distance <= max(self.reach, np.partition(distance, FEWEST_POINTS - 1)[FEWEST_POINTS - 1])
        return self._points(ours[is_near], theirs[is_near])

    def _points(self, ours: Indices, theirs: Indices) -> PairedPoints:
        return PairedPoints(self.model.points[theirs], self.reference.points[ours])

    def _nearest_chains(self, move: Floats) -> _ChainPairs:
        """Pairs of one kind whose centres are close, seen from the structure that has fewer chains."""
        ours, theirs = np.array(list(self.reference.chains)), np.array(list(self.model.chains))
        apart = np.linalg.norm(self.reference.centres[:, None] - transformed(self.model.centres, move), axis=2)
        kinds = self.reference.polymers.chain_is_nucleic[ours], self.model.polymers.chain_is_nucleic[theirs]
        apart[kinds[0][:, None] != kinds[1]] = np.inf
        axis = int(len(ours) <= len(theirs))
        rank = apart.argsort(axis=axis).argsort(axis=axis)
        rows, columns = np.nonzero((rank < _NEAREST_CHAINS) & np.isfinite(apart))
        return list(zip(ours[rows].tolist(), theirs[columns].tolist(), strict=True))

    def _pair_chains(self, candidates: _ChainPairs, move: Floats) -> tuple[_ChainPairs, Indices]:
        """Align each candidate pair of chains, and take them best first. Returns those and their paired residues."""
        origin = self.reference.centres[0]
        reference = (self.reference.points - origin).astype(np.float32)
        model = (transformed(self.model.points, move) - origin).astype(np.float32)
        alignments = []
        for a, c in dict.fromkeys(candidates):
            ours, theirs = self.reference.chains[a], self.model.chains[c]
            score, partner = _align(reference[ours], np.ascontiguousarray(model[theirs].T), np.float32(self.d0**2))
            alignments.append((score, a, c, np.array([ours, theirs[partner]])[:, partner >= 0]))
        chosen: dict[int, tuple[int, Indices]] = {}
        taken = set()
        for _, a, c, residues in sorted(alignments, key=lambda row: -row[0]):
            if a not in chosen and c not in taken:
                chosen[a] = c, residues
                taken.add(c)
        paired = [np.empty((2, 0), np.int64), *(chosen[a][1] for a in sorted(chosen))]
        return [(a, c) for a, (c, _) in chosen.items()], np.concatenate(paired, axis=1)


def _spread(last: int, steps: int) -> list[int]:
    return sorted({round(last * step / (steps - 1)) for step in range(steps)})


@kernel
def _try_pieces(reference: Floats, model: Floats, pieces: Indices, d0_squared: np.float32) -> tuple[Floats, Floats]:
    """Superpose on each pair of pieces, and rate the move by the best alignment of the whole chains under it."""
    scores, moves = np.empty(len(pieces)), np.empty((len(pieces), 3, 4))
    points, axes = reference.astype(np.float32), np.empty((3, len(model)), np.float32)
    for piece in range(len(pieces)):
        i, j, move, moments = pieces[piece, 0], pieces[piece, 1], moves[piece], np.zeros(N_MOMENTS)
        for k in range(pieces[piece, 2]):
            moments[0] += 1
            for a in range(3):
                moments[1 + a] += model[j + k, a]
                moments[4 + a] += reference[i + k, a]
                for b in range(3):
                    moments[7 + 3 * a + b] += model[j + k, a] * reference[i + k, b]
        fit_transform(moments, move)
        for k in range(len(model)):
            for a in range(3):
                axes[a, k] = move[a, 0] * model[k, 0] + move[a, 1] * model[k, 1] + move[a, 2] * model[k, 2] + move[a, 3]
        scores[piece] = _align(points, axes, d0_squared)[0]
    return scores, moves


@kernel
def _align(reference: Singles, model_axes: Singles, d0_squared: np.float32) -> tuple[float, Indices]:
    """The order-keeping pairing with the highest sum of TM terms; gaps are free."""
    n, m = len(reference), model_axes.shape[1]
    above, row, matched = np.zeros(m + 1, np.float32), np.zeros(m + 1, np.float32), np.empty(m, np.float32)
    steps = np.empty((n, m), np.uint8)  # 1: paired, 2: as good as the row above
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
            steps[i, j] = (row[j + 1] == matched[j]) + 2 * (row[j + 1] == above[j + 1])
        above, row = row, above
    partner = np.full(n, -1, np.int64)
    i, j = n - 1, m - 1
    while i >= 0 and j >= 0:
        if steps[i, j] & 1:
            partner[i] = j
            i, j = i - 1, j - 1
        elif steps[i, j]:
            i -= 1
        else:
            j -= 1
    return float(above[m]), partner
