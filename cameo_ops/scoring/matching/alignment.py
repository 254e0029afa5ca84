"""Pair the residues of two chains, by their numbers or by aligning their sequences."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, cached_property, lru_cache

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import ABSENT, Indices, Mask
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.records.table import NO_INSERTION, numbering

_GAP, _GAP_AT_BREAK = (11, 1), (4, 0)  # what opening and extending it costs
_BY_CHANCE = 0.005  # of the identical residues that an alignment finds
_WORD = 6  # amino acids in a row, which few unrelated proteins share
_FEWEST_FOR_WORDS = 50  # residues; shorter chains may be alike without a word in common, and are quick to align
_MOST_PAIRINGS = 16  # that a sequence keeps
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
    numbers: Indices  # with the insertion codes; see `numbering`
    nucleic: bool
    breaks: Mask  # for each residue but the last, whether it is too far from the next for a bond

    @classmethod
    def of(cls, polymers: Polymers, chain: int, residues: Indices | slice) -> "ChainSequence":
        letters, nucleic = polymers.letters[residues].tobytes().decode(), bool(polymers.chain_is_nucleic[chain])
        numbers, breaks = _numbers_and_breaks(polymers)
        if isinstance(residues, slice):
            return cls(letters, numbers[residues], nucleic, breaks[residues][:-1])
        is_run = not np.count_nonzero(residues[1:] - residues[:-1] - 1)
        return cls(letters, numbers[residues], nucleic, breaks[residues[:-1]] if is_run else polymers.breaks(residues))

    @classmethod
    def numbered_from_one(cls, letters: str, nucleic: bool) -> "ChainSequence":
        numbers = numbering(np.arange(1, len(letters) + 1), NO_INSERTION)
        return cls(letters, numbers, nucleic, breaks=np.zeros(len(letters[1:]), bool))

    def __len__(self) -> int:
        return len(self.letters)

    @cached_property
    def key(self) -> tuple[str, bytes, bool, bytes]:
        """Its fields in a form that can be compared and hashed."""
        return self.letters, self.numbers.tobytes(), self.nucleic, self.breaks.tobytes()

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

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(self.letters[at : at + _WORD] for at in range(len(self) - _WORD + 1))

    def looks_unrelated(self, other: "ChainSequence") -> bool:
        """Whether two proteins have no word in common. It spares a large complex an alignment of all with all."""
        if self.nucleic or min(len(self), len(other)) < _FEWEST_FOR_WORDS or self.letters == other.letters:
            return False
        return self._words.isdisjoint(other._words)


@memoised
def _numbers_and_breaks(polymers: Polymers) -> tuple[Indices, Mask]:
    """For each residue its number, and whether it is too far from the next for a bond."""
    numbers = numbering(polymers.residue_number, polymers.residue_insertion)
    return numbers, np.append(polymers.breaks(slice(None)), False)


@memoised
def whole_sequence(polymers: Polymers, chain: int) -> ChainSequence:
    """The sequence of all the residues of a chain."""
    return ChainSequence.of(polymers, chain, polymers.residues_of(chain))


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


def pair_residues(first: ChainSequence, second: ChainSequence, alignment: Alignment) -> ResiduePairing:
    """Pair the positions of two sequences.

    AUTO goes by the numbers, as they are or shifted as a whole, if the letters bear them out. Otherwise it aligns, with
    gaps where a chain is broken. SEQUENCE aligns as OpenStructure does, by the letters alone.
    """
    known, key = _known_pairings(first), (second.key, alignment)
    if (pairing := known.get(key)) is None:
        if len(known) >= _MOST_PAIRINGS:
            known.clear()
        pairing = known[key] = _paired_anew(first, second, alignment)
    return pairing


@memoised
def _known_pairings(sequence: ChainSequence) -> dict[Hashable, ResiduePairing]:
    """Its latest pairings. The copies of a chain share theirs, and so do most models of one reference."""
    return {}


def _paired_anew(first: ChainSequence, second: ChainSequence, alignment: Alignment) -> ResiduePairing:
    numbered = None if alignment is Alignment.SEQUENCE else _pair_numbers(first, second)
    shorter = min(len(first), len(second))
    if numbered and numbered.identical == shorter:
        return numbered
    if first.is_short or second.is_short:
        # A few residues are placed by their exact sequence, whatever their numbers.
        offsets = first.letters.find(second.letters), second.letters.find(first.letters)
        if max(offsets) >= 0:
            return ResiduePairing(
                np.arange(shorter) + max(offsets[0], 0), np.arange(shorter) + max(offsets[1], 0), shorter
            )
    if numbered is None:
        return _align(first.letters, second.letters, first.nucleic)
    if alignment is Alignment.RESIDUE_NUMBER:
        return numbered
    aligned = _align(first.letters, second.letters, first.nucleic, first.breaks.tobytes(), second.breaks.tobytes())
    if _is_as_good(numbered, aligned, first, second):
        return numbered
    shifts, counts = np.unique(first.numbers[aligned.first] - second.numbers[aligned.second], return_counts=True)
    shifted = _pair_numbers(first, replace(second, numbers=second.numbers + shifts[counts.argmax()]))
    return shifted if _is_as_good(shifted, aligned, first, second) else aligned


def numbers_agree(first: ChainSequence, second: ChainSequence) -> bool:
    """Whether AUTO pairs the residues of equal numbers."""
    numbered, chosen = (pair_residues(first, second, way) for way in (Alignment.RESIDUE_NUMBER, Alignment.AUTO))
    return np.array_equal(numbered.first, chosen.first) and np.array_equal(numbered.second, chosen.second)


def _is_as_good(numbered: ResiduePairing, aligned: ResiduePairing, first: ChainSequence, second: ChainSequence) -> bool:
    """Whether numbers pair as many identical residues as an alignment, and never stop where both chains go on alike."""
    has_no_mismatch = numbered.identical == len(numbered)
    if not numbered or numbered.identical < aligned.identical - has_no_mismatch * (1 + _BY_CHANCE * aligned.identical):
        return False
    partner = np.full(len(first), ABSENT)
    partner[numbered.first] = numbered.second
    for step in (-1, 1):
        i, j = numbered.first + step, numbered.second + step
        is_inside = (i >= 0) & (i < len(first)) & (j >= 0) & (j < len(second))
        i, j, bond = i[is_inside], j[is_inside], -(step > 0)
        goes_on = ~first.breaks[i + bond] & ~second.breaks[j + bond] & (first.codes[i] == second.codes[j])
        if (goes_on & (partner[i] != j)).any():
            return False
    return True


def _codes(letters: str) -> np.ndarray:
    return np.frombuffer(letters.encode("ascii", "replace"), np.uint8).copy()


def _pair_numbers(first: ChainSequence, second: ChainSequence) -> ResiduePairing:
    if first.numbers.tobytes() == second.numbers.tobytes():
        i = j = np.arange(len(first))
    else:
        orders = first.numbers.argsort(kind="stable"), second.numbers.argsort(kind="stable")
        i, j = _equal_numbers(first.numbers, second.numbers, *orders)
    return ResiduePairing(i, j, int(np.count_nonzero(first.codes[i] == second.codes[j])))


@kernel
def _equal_numbers(a: Indices, b: Indices, a_order: Indices, b_order: Indices) -> tuple[Indices, Indices]:
    """The positions in `a` and in `b` of the numbers that both have, given the orders that sort them."""
    in_a, in_b, count, at = np.empty(len(a), np.int64), np.empty(len(a), np.int64), 0, 0
    for i in a_order:
        while at < len(b) and b[b_order[at]] < a[i]:
            at += 1
        if at < len(b) and b[b_order[at]] == a[i]:
            in_a[count], in_b[count] = i, b_order[at]
            count, at = count + 1, at + 1
    return in_a[:count], in_b[:count]


@lru_cache(maxsize=1024)
def _align(
    first: str, second: str, nucleic: bool, first_breaks: bytes = b"", second_breaks: bytes = b""
) -> ResiduePairing:
    if first == second:
        return ResiduePairing(np.arange(len(first)), np.arange(len(first)), len(first))
    a, b = _codes(first), _codes(second)
    partner = _needleman_wunsch(
        a, b, _substitution_scores(nucleic), _gap_costs(a, first_breaks), _gap_costs(b, second_breaks)
    )
    i = np.flatnonzero(partner >= 0)
    return ResiduePairing(i, partner[i], int(np.count_nonzero(a[i] == b[partner[i]])))


def _gap_costs(codes: np.ndarray, breaks: bytes) -> Indices:
    """What opening and extending a gap after each residue costs, as (n, 2)."""
    costs = np.tile(np.array(_GAP, np.int64), (len(codes), 1))
    costs[np.flatnonzero(np.frombuffer(breaks, bool))] = _GAP_AT_BREAK
    return costs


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
def _needleman_wunsch(a: np.ndarray, b: np.ndarray, scores: Indices, a_gaps: Indices, b_gaps: Indices) -> Indices:
    """Align two sequences with affine gaps and free end gaps (Needleman and Wunsch 1970, Gotoh 1982).

    a, b : (n,) and (m,) character codes, which index `scores`.
    a_gaps, b_gaps : (n, 2) and (m, 2), the costs of opening and extending a gap after each position.

    Returns for each position of `a` its partner in `b`, or ABSENT.
    """
    n, m = len(a), len(b)
    steps = np.empty((n, m), np.uint8)
    above, up = np.zeros(m, np.int64), np.full(m, _IMPOSSIBLE, np.int64)
    best, end_i, end_j = _IMPOSSIBLE, n - 1, m - 1
    for i in range(n):
        row, corner, here, left = scores[a[i]], 0, 0, _IMPOSSIBLE
        left_open, left_extend = a_gaps[i, 0], a_gaps[i, 1]
        for j in range(m):
            up_extended, up_opened = up[j] - b_gaps[j, 1], above[j] - b_gaps[j, 0]
            step = _UP_EXTENDS * (up_extended >= up_opened) + _LEFT_EXTENDS * (left - left_extend >= here - left_open)
            up[j] = max(up_extended, up_opened)
            left = max(left - left_extend, here - left_open)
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
