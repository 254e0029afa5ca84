"""Find where in a run of residues each of several sequences lies."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.alignment import ChainSequence
from cameo_ops.structure.arrays import ABSENT, Indices, starts_of

# What stands between two residues, from the likeliest place for a new chain to the least likely.
BORDER, DOUBTFUL_BREAK, GAP, BOND = range(4)

# In tenths of a matched residue. Nucleotides match by chance far more often.
_MATCH, _MISMATCH = 10, {False: -10, True: -20}
_CUT = {False: (12, 20, 25, 40), True: (12, 20, 25, 80)}  # by what stands there
_SKIP_AT_BREAK, _SKIP = 10, {False: 40, True: 80}
_MOST_BROKEN = 0.2  # of a run's bonds; with more cheap skips, any letters would seem to match
_NEVER = -(2**40)


class Segment(NamedTuple):
    """A stretch of the residues that has one of the sequences."""

    start: int  # where it is best cut from the one before
    first: int  # the first and the last residue that match
    last: int
    sequence: int
    first_position: int  # of those two, in that sequence
    last_position: int
    matches: float  # the matched residues, less the charges for mismatches and skips

    def moved(self, by: int) -> "Segment":
        """The segment as counted in a run that starts so many residues earlier."""
        return self._replace(start=self.start + by, first=self.first + by, last=self.last + by)


def find_segments(letters: str, seams: bytes, sequences: tuple[ChainSequence, ...]) -> tuple[Segment, ...]:
    """Explain as many residues as possible by the sequences, each any number of times, with as few cuts as pay.

    seams : what stands before each residue but the first, from BORDER to BOND.
    sequences : of one kind. Of several that fit equally, the first is taken.
    """
    for index, sequence in enumerate(sequences):
        if (at := sequence.letters.find(letters)) >= 0 and BORDER not in seams:
            return (Segment(0, 0, len(letters) - 1, index, at, at + len(letters) - 1, len(letters)),)
    return _searched(letters, seams, sequences) if sequences else ()


def best_segment(letters: str, seams: bytes, sequence: ChainSequence) -> Segment:
    """The one segment that explains most of the residues, of which some have to match."""
    return _searched(letters, seams, (sequence,), may_cut=False)[0]


@lru_cache(maxsize=256)
def _searched(
    letters: str, seams: bytes, sequences: tuple[ChainSequence, ...], may_cut: bool = True
) -> tuple[Segment, ...]:
    nucleic, starts = sequences[0].nucleic, starts_of([len(sequence) for sequence in sequences])
    residues, positions = (
        np.frombuffer((text.replace("U", "T") if nucleic else text).encode("ascii", "replace"), np.uint8).copy()
        for text in (letters, "".join(sequence.letters for sequence in sequences))
    )
    kinds = np.frombuffer(seams, np.uint8)
    cut = np.append(0, np.where(may_cut, np.array(_CUT[nucleic])[kinds], -_NEVER))
    is_break = kinds != BOND
    is_break &= is_break.sum() <= max(_MOST_BROKEN * len(kinds), 1)
    skip = np.append(0, np.where(is_break, _SKIP_AT_BREAK, _SKIP[nucleic]))
    follows_break = np.concatenate([np.append(False, sequence.breaks) for sequence in sequences])
    position_skip = np.where(follows_break, _SKIP_AT_BREAK, _SKIP[nucleic])
    position_skip[starts[:-1]] = ABSENT
    rows = _best_segments(residues, positions, cut, skip, position_skip, _MISMATCH[nucleic])
    segments = []
    for start, first, last, first_position, last_position, score in rows[::-1].tolist():
        index = int(np.searchsorted(starts, first_position, "right")) - 1
        places = first_position - int(starts[index]), last_position - int(starts[index])
        segments.append(Segment(start, first, last, index, *places, score / _MATCH))
    return tuple(segments)


@kernel
def _best_segments(
    residues: np.ndarray, positions: np.ndarray, cut: Indices, skip: Indices, position_skip: Indices, mismatch: int
) -> Indices:
    """Local alignment with any number of hits, in linear memory.

    residues, positions : (n,) and (m,) character codes; the latter of all sequences, end to end.
    cut : (n,) the charge for starting another segment at each residue.
    skip, position_skip : (n,) and (m,). Passing over any number of residues and positions costs the lesser of the two
        at the pair where the match resumes. ABSENT marks the start of a sequence.

    Returns a row for each segment, from the last to the first: start, first and last residue, first and last position,
    and score.
    """
    n, m = len(residues), len(positions)
    # The best score that ends in each position with the residue before, and at or before both; and where they began.
    ending, ending_from = np.full(m, _NEVER), np.zeros(m, np.int64)
    earlier, earlier_from = np.full(m, _NEVER), np.zeros(m, np.int64)
    # Before each residue: the best finished segments, and the best score with which another can begin.
    closed = np.zeros((n + 1, 4), np.int64)  # score, first cell, last residue, last position
    opening, opened_at = np.zeros(n, np.int64), np.zeros(n, np.int64)
    for i in range(n):
        if i:
            is_better = closed[i, 0] - cut[i] > opening[i - 1]
            opening[i] = closed[i, 0] - cut[i] if is_better else opening[i - 1]
            opened_at[i] = i if is_better else opened_at[i - 1]
        closed[i + 1] = closed[i]
        diagonal, diagonal_from, before, before_from = _NEVER, 0, _NEVER, 0
        for j in range(m):
            best, origin = opening[i], i * m + j
            if position_skip[j] != ABSENT:
                resumed = before - min(skip[i], position_skip[j])
                if resumed > best:
                    best, origin = resumed, before_from
                if diagonal >= best:
                    best, origin = diagonal, diagonal_from
            best += _MATCH if residues[i] == positions[j] else mismatch
            diagonal, diagonal_from, before, before_from = ending[j], ending_from[j], earlier[j], earlier_from[j]
            ending[j], ending_from[j] = best, origin
            if best > earlier[j]:
                earlier[j], earlier_from[j] = best, origin
            if position_skip[j] != ABSENT and earlier[j - 1] > earlier[j]:
                earlier[j], earlier_from[j] = earlier[j - 1], earlier_from[j - 1]
            if best > closed[i + 1, 0]:
                closed[i + 1, 0], closed[i + 1, 1], closed[i + 1, 2], closed[i + 1, 3] = best, origin, i, j

    rows, count, end = np.empty((n, 6), np.int64), 0, n
    while closed[end, 0] > 0:
        first, first_position = divmod(closed[end, 1], m)
        score = closed[end, 0] - opening[first]
        rows[count] = np.array([opened_at[first], first, closed[end, 2], first_position, closed[end, 3], score])
        count, end = count + 1, opened_at[first]
    return rows[:count]
