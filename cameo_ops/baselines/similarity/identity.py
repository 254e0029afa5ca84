"""Count the residues of a chain that are identical in each of many sequences.

They are those of the best local alignment, and of several best the one with most. Whether an alignment is more than
chance depends on the pair alone, not on an E-value, so that a later cut-off can never lower a similarity.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase

import numpy as np
from Bio.Align import PairwiseAligner, substitution_matrices

from cameo_ops.baselines.similarity.kernels import Letters, best_with_gaps, best_without_gaps
from cameo_ops.domain.prerelease import SHORTEST_PROTEIN
from cameo_ops.structure.arrays import Indices, starts_of

_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
_VECTOR = 32  # bytes in a register; a profile that fills whole ones is scanned much faster


@dataclass(frozen=True, eq=False)
class Scoring:
    """How two sequences are aligned, and when they are alike."""

    table: Indices  # (26, 26), by the letters' places in the alphabet
    gap: tuple[int, int]  # the cost of its first position, and of each further one
    seed: int  # the score that a segment without gaps must reach for the pair to be aligned at all
    significant: int  # the score that chance rarely reaches in the whole PDB


def _protein_table() -> Indices:
    blosum, table = substitution_matrices.load("BLOSUM62"), np.zeros((26, 26), np.int64)
    for first, second in np.ndindex(table.shape):
        if {ascii_uppercase[first], ascii_uppercase[second]} <= set(_AMINO_ACIDS):
            table[first, second] = blosum[ascii_uppercase[first]][ascii_uppercase[second]]
    return table


def _nucleic_table() -> Indices:
    is_base = np.isin(list(ascii_uppercase), list("ACGT"))
    return np.where(np.eye(26, dtype=bool), 2, -3) * np.outer(is_base, is_base)


# The defaults of blastp and blastn. Either threshold is an E-value of about 0.001 against all of the PDB.
_PROTEINS = Scoring(_protein_table(), gap=(12, 1), seed=41, significant=100)
_NUCLEIC_ACIDS = Scoring(_nucleic_table(), gap=(7, 2), seed=22, significant=42)
# No score tells a short chain's match from chance, so it needs over half of its own. Free mismatches keep its ends in.
_SHORT_CHAINS = Scoring(np.eye(26, dtype=np.int64), gap=(4, 1), seed=SHORTEST_PROTEIN, significant=SHORTEST_PROTEIN)


def _encode(sequence: str, is_nucleic: bool) -> Letters:
    """Each letter's place in the alphabet, with U as T in a nucleic acid, and X for what is no letter."""
    text = (sequence.replace("U", "T") if is_nucleic else sequence).encode("ascii", errors="replace")
    letters = np.frombuffer(text, np.uint8) - np.uint8(ord("A"))
    letters[letters >= len(ascii_uppercase)] = ascii_uppercase.index("X")
    return letters


class Subjects:
    """Distinct sequences, packed for the kernels."""

    def __init__(self, sequences: Iterable[str], is_nucleic: bool) -> None:
        self.sequences = sorted(dict.fromkeys(sequences), key=len)
        self.letters = _encode("".join(self.sequences), is_nucleic)
        self.starts = starts_of([len(sequence) for sequence in self.sequences])


@dataclass(frozen=True)
class Alignment:
    """What a sequence has in common with a query."""

    positions: dict[int, int]  # in the sequence, for each aligned one of the query
    identical: frozenset[int]  # positions of the query


@dataclass(frozen=True)
class Query:
    """The sequence of a target's chain."""

    sequence: str
    is_nucleic: bool

    def search(self, subjects: Subjects) -> Indices:
        """Find the subjects that are worth an alignment, as BLAST does: by their best segment without gaps."""
        profile = np.zeros((len(ascii_uppercase), len(self._letters) + -len(self._letters) % _VECTOR), np.int8)
        profile[:, : len(self._letters)] = self._scoring.table[:, self._letters]
        scores = best_without_gaps(profile, subjects.letters, subjects.starts)
        return np.flatnonzero(scores >= min(self._scoring.seed, self._own_score // 3))

    def count_identical(self, subjects: Subjects, chosen: Indices, among: Collection[int] | None = None) -> Indices:
        """Count the identical residues in each chosen subject, or those `among` some positions; 0 if it is unlike."""
        is_counted = np.full(len(self._letters), among is None)
        is_counted[list(among or ())] = True
        kinds, query = np.unique(2 * self._letters.astype(np.int64) + is_counted, return_inverse=True)
        # The count rides in the low digits of the score, which spares tracing the alignment back.
        table = self._scoring.table[kinds // 2] * self._scale
        table[np.arange(len(kinds)), kinds // 2] += kinds % 2
        fits_32_bits = (self._own_score + 1) * self._scale < 2**31
        table = table.astype(np.int32 if fits_32_bits else np.int64)
        gap = self._scoring.gap[0] * self._scale, self._scoring.gap[1] * self._scale
        totals = best_with_gaps(query, table, gap, subjects.letters, subjects.starts, chosen)
        scores, identical = np.divmod(totals, self._scale)
        return np.where(scores >= self._least_score, identical, 0)

    def align(self, subject: str) -> Alignment | None:
        """Trace the alignment with one sequence; None if it is unlike the query."""
        packed = Subjects([subject], self.is_nucleic)
        if not self.count_identical(packed, self.search(packed)).any():
            return None
        if np.array_equal(packed.letters, self._letters):
            everywhere = range(len(self._letters))
            return Alignment({position: position for position in everywhere}, frozenset(everywhere))
        spelt = ((letters + ord("A")).tobytes().decode() for letters in (self._letters, packed.letters))
        blocks = zip(*self._aligner.align(*spelt)[0].aligned.tolist(), strict=True)
        positions = {i: j for ours, theirs in blocks for i, j in zip(range(*ours), range(*theirs), strict=True)}
        return Alignment(positions, frozenset(i for i, j in positions.items() if self._letters[i] == packed.letters[j]))

    @cached_property
    def _letters(self) -> Letters:
        return _encode(self.sequence, self.is_nucleic)

    @property
    def _scoring(self) -> Scoring:
        if len(self.sequence) < SHORTEST_PROTEIN:
            return _SHORT_CHAINS
        return _NUCLEIC_ACIDS if self.is_nucleic else _PROTEINS

    @property
    def _scale(self) -> int:
        return len(self.sequence) + 1

    @cached_property
    def _own_score(self) -> int:
        return int(self._scoring.table[self._letters, self._letters].sum())

    @property
    def _least_score(self) -> int:
        return min(self._scoring.significant, self._own_score // 2 + 1)

    @cached_property
    def _aligner(self) -> PairwiseAligner:
        table = self._scoring.table * self._scale + np.eye(len(ascii_uppercase))
        opening, extension = (-cost * self._scale for cost in self._scoring.gap)
        matrix = substitution_matrices.Array(ascii_uppercase, dims=2, data=table)
        return PairwiseAligner(
            mode="local", substitution_matrix=matrix, open_gap_score=opening, extend_gap_score=extension
        )
