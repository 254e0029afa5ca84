"""The inner loops that compare one sequence with a whole library.

Letters are small numbers. The library's sequences lie end to end in `letters`, and `starts` says where each begins.
"""

import numpy as np
from numpy.typing import NDArray

from cameo_ops.scoring.kernels import kernel
from cameo_ops.structure.arrays import Indices

Letters = NDArray[np.uint8]

_LANES = 64  # sequences that are aligned side by side, in the processor's vector registers


@kernel
def best_without_gaps(profile: NDArray[np.int8], letters: Letters, starts: Indices) -> Indices:
    """The score of each sequence's best segment without gaps. It is counted in bytes, and so is exact only up to 100.

    profile : (letters, positions), what each letter gains at each position of the query.
    """
    width = profile.shape[1]
    scores = np.zeros(len(starts) - 1, np.int64)
    before, after = np.zeros(width + 1, np.int8), np.zeros(width + 1, np.int8)
    for subject in range(len(scores)):
        before[:] = 0
        top = np.int8(0)
        for at in range(starts[subject], starts[subject + 1]):
            letter = letters[at]
            for i in range(np.uint64(width)):  # unsigned: a test for a negative index would keep it from vectorising
                score = max(np.int8(before[i] + profile[letter, i]), np.int8(0))
                after[i + np.uint64(1)] = score
                top = max(top, score)
            before, after = after, before
        scores[subject] = top
    return scores


@kernel
def best_with_gaps(
    query: Indices, table: np.ndarray, gap: tuple[int, int], letters: Letters, starts: Indices, subjects: Indices
) -> Indices:
    """The Smith-Waterman score of each of the `subjects`. It is fastest if they go by length.

    query : for each position, its row of `table`.
    table : (rows, letters), the gain of each pair, in a type that is wide enough for the sums.
    gap : the cost of a gap's first position, and of each further one.
    """
    cast = table.dtype.type
    opening, extension, zero = cast(gap[0]), cast(gap[1]), cast(0)
    scores = np.zeros(len(subjects), np.int64)
    gains = np.zeros((len(table), _LANES), table.dtype)
    for first in range(0, len(subjects), _LANES):
        lanes, longest = min(_LANES, len(subjects) - first), 0
        for lane in range(lanes):
            longest = max(longest, starts[subjects[first + lane] + 1] - starts[subjects[first + lane]])
        cells, gaps_along = np.zeros((len(query), _LANES), table.dtype), np.zeros((len(query), _LANES), table.dtype)
        diagonal, gap_across = np.zeros(_LANES, table.dtype), np.zeros(_LANES, table.dtype)
        best = np.zeros(_LANES, table.dtype)
        for j in range(longest):
            for lane in range(lanes):
                at, end = starts[subjects[first + lane]] + j, starts[subjects[first + lane] + 1]
                for row in range(len(table)):
                    gains[row, lane] = table[row, letters[at]] if at < end else zero
                diagonal[lane] = gap_across[lane] = 0
            for i in range(len(query)):
                row = query[i]
                for lane in range(np.uint64(lanes)):
                    along, across = gaps_along[i, lane], gap_across[lane]
                    cell = max(max(cast(diagonal[lane] + gains[row, lane]), zero), max(along, across))
                    diagonal[lane], cells[i, lane] = cells[i, lane], cell
                    gaps_along[i, lane] = max(cast(along - extension), cast(cell - opening))
                    gap_across[lane] = max(cast(across - extension), cast(cell - opening))
                    best[lane] = max(best[lane], cell)
        for lane in range(lanes):
            scores[first + lane] = best[lane]
    return scores
