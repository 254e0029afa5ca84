"""Pair the residues of two chains, by their numbers or by aligning their sequences."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property, lru_cache

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.structure.arrays import ABSENT, Indices
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.records import NO_INSERTION

_GAP_OPEN, _GAP_EXTEND = 11, 1
_IMPOSSIBLE = -(2**40)
# A cell of the traceback holds a direction, and a bit for each kind of gap that goes on.
_DIAGONAL, _UP, _LEFT, _DIRECTION_BITS = 0, 1, 2, 3
_UP_EXTENDS, _LEFT_EXTENDS = 4, 8


class Alignment(StrEnum):
    """How a caller wants residues paired."""

    AUTO = "auto"
    RESIDUE_NUMBER = "residue-number"
    SEQUENCE = "sequence"


@dataclass(frozen=True, eq=False)
class ChainSequence:
    """The one-letter codes and the numbers of a chain's residues."""

    letters: str
    numbers: Indices  # residue number and insertion code in one
    nucleic: bool

    @classmethod
    def of(cls, polymers: Polymers, chain: int, residues: Indices | slice) -> "ChainSequence":
        numbers = polymers.residue_number[residues] * 256 + polymers.residue_insertion[residues]
        return cls(polymers.letters[residues].tobytes().decode(), numbers, bool(polymers.chain_is_nucleic[chain]))

    @classmethod
    def numbered_from_one(cls, letters: str, nucleic: bool) -> "ChainSequence":
        return cls(letters, np.arange(1, len(letters) + 1) * 256 + NO_INSERTION, nucleic)

    def __len__(self) -> int:
        return len(self.letters)

    @cached_property
    def codes(self) -> np.ndarray:
        return _codes(self.letters)

    @property
    def fewest_columns(self) -> int:
        """The shortest alignment that says anything about identity."""
        return 4 if self.nucleic else 6

    @property
    def is_short(self) -> bool:
        return len(self) < self.fewest_columns


@dataclass(frozen=True)
class ResiduePairing:
    """The positions that two sequences have in common, and how many of them hold the same letter."""

    first: Indices  # positions in the one sequence
    second: Indices  # and in the other
    identical: int

    def __len__(self) -> int:
        return len(self.first)

    @property
    def identity(self) -> float:
        return self.identical / max(len(self), 1)


def pair_residues(first: ChainSequence, second: ChainSequence, by_number: bool) -> ResiduePairing:
    """Pair the positions of two sequences, by their residue numbers or by a global alignment."""
    pairing = _pair_numbers(first, second) if by_number else None
    shorter = min(len(first), len(second))
    if (first.is_short or second.is_short) and not (pairing and pairing.identical == shorter):
        # A few residues are placed by their exact sequence, whatever their numbers.
        offsets = first.letters.find(second.letters), second.letters.find(first.letters)
        if max(offsets) >= 0:
            return ResiduePairing(
                np.arange(shorter) + max(offsets[0], 0), np.arange(shorter) + max(offsets[1], 0), shorter
            )
    return _align(first.letters, second.letters, first.nucleic) if pairing is None else pairing


def numbers_agree(first: ChainSequence, second: ChainSequence) -> bool:
    """Whether equal numbers pair as many identical residues as an alignment, but for what that finds by chance."""
    by_number = pair_residues(first, second, by_number=True).identical
    if by_number == min(len(first), len(second)):
        return True
    aligned = pair_residues(first, second, by_number=False).identical
    return by_number >= max(0.98 * aligned - 2, 0.8 * aligned)


def _codes(letters: str) -> np.ndarray:
    return np.frombuffer(letters.encode("ascii", "replace"), np.uint8).copy()


def _pair_numbers(first: ChainSequence, second: ChainSequence) -> ResiduePairing:
    if np.array_equal(first.numbers, second.numbers):
        i = j = np.arange(len(first))
    else:
        _, i, j = np.intersect1d(first.numbers, second.numbers, assume_unique=True, return_indices=True)
    return ResiduePairing(i, j, int(np.count_nonzero(first.codes[i] == second.codes[j])))


@lru_cache(maxsize=1024)
def _align(first: str, second: str, nucleic: bool) -> ResiduePairing:
    if first == second:
        return ResiduePairing(np.arange(len(first)), np.arange(len(first)), len(first))
    a, b = _codes(first), _codes(second)
    partner = _needleman_wunsch(a, b, _substitution_scores(nucleic))
    i = np.flatnonzero(partner >= 0)
    return ResiduePairing(i, partner[i], int(np.count_nonzero(a[i] == b[partner[i]])))


@cache
def _substitution_scores(nucleic: bool) -> np.ndarray:
    """BLOSUM62 or NUC.4.4, indexed by character codes."""
    from Bio.Align import substitution_matrices  # slow to import, and many pairs need no alignment

    matrix = substitution_matrices.load("NUC.4.4" if nucleic else "BLOSUM62")
    rows = np.full(128, matrix.alphabet.index("N" if nucleic else "X"))
    rows[_codes(matrix.alphabet)] = np.arange(len(matrix.alphabet))
    if nucleic:
        rows[ord("U")] = rows[ord("T")]
    return np.ascontiguousarray(np.array(matrix)[np.ix_(rows, rows)], np.int64)


@kernel
def _needleman_wunsch(a: np.ndarray, b: np.ndarray, scores: Indices) -> Indices:
    """Align two sequences with affine gaps and free end gaps (Needleman and Wunsch 1970, Gotoh 1982).

    a, b : (n,) and (m,) character codes, which index `scores`.

    Returns for each position of `a` its partner in `b`, or ABSENT.
    """
    n, m = len(a), len(b)
    steps = np.empty((n, m), np.uint8)
    above, up = np.zeros(m, np.int64), np.full(m, _IMPOSSIBLE, np.int64)
    best, end_i, end_j = _IMPOSSIBLE, n - 1, m - 1
    for i in range(n):
        row, corner, here, left = scores[a[i]], 0, 0, _IMPOSSIBLE
        for j in range(m):
            step = _UP_EXTENDS * (up[j] - _GAP_EXTEND >= above[j] - _GAP_OPEN)
            step += _LEFT_EXTENDS * (left - _GAP_EXTEND >= here - _GAP_OPEN)
            up[j] = max(up[j] - _GAP_EXTEND, above[j] - _GAP_OPEN)
            left = max(left - _GAP_EXTEND, here - _GAP_OPEN)
            diagonal = corner + row[b[j]]
            here = max(diagonal, up[j], left)
            steps[i, j] = step + (here != diagonal) * (_LEFT - (here == up[j]))
            corner, above[j] = above[j], here
        if here > best:
            best, end_i = here, i
    for j in range(m):
        if above[j] > best:
            best, end_i, end_j = above[j], n - 1, j

    partner = np.full(n, ABSENT, np.int64)
    i, j, gap = end_i, end_j, _DIAGONAL
    while i >= 0 and j >= 0:
        direction = gap if gap != _DIAGONAL else steps[i, j] & _DIRECTION_BITS
        if direction == _DIAGONAL:
            partner[i] = j
            i, j = i - 1, j - 1
        elif direction == _UP:
            gap = _UP if steps[i, j] & _UP_EXTENDS else _DIAGONAL
            i -= 1
        else:
            gap = _LEFT if steps[i, j] & _LEFT_EXTENDS else _DIAGONAL
            j -= 1
    return partner
