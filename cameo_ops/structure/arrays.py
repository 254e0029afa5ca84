"""Names for the kinds of array that structures and scores pass around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Names = NDArray[np.bytes_]

# In `Indices`, where there is no such chain, residue or atom. So `indices >= 0` marks those that are there, and a
# value that is appended to an array answers for those that are not.
ABSENT = -1


def starts_of(counts: Indices | list[int]) -> Indices:
    """Where each of several consecutive runs starts, and where the last one ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, dtype=np.int64, out=starts[1:])
    return starts


def unit(vectors: Floats) -> Floats:
    """The vectors along the last axis, scaled to length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)


def look_up(values: Indices, indices: Indices) -> Indices:
    """`values[indices]`, where ABSENT stays ABSENT."""
    return np.append(values, ABSENT)[indices]


def run_starts(*columns: np.ndarray) -> Indices:
    """Where each run of rows starts that are equal in all these columns, and where the last one ends."""
    is_start = np.zeros(len(columns[0]) + 1, bool)
    is_start[0] = is_start[-1] = True
    inner = is_start[1:-1]
    for column in columns:
        inner |= column[1:] != column[:-1]
    return is_start.nonzero()[0]


def steps_of(values: np.ndarray) -> np.ndarray:
    """Each value less the one before, and so the sizes of runs from their starts. `np.diff` takes thrice as long."""
    return values[1:] - values[:-1]


def spread(values: np.ndarray | list, starts: Indices) -> np.ndarray:
    """The value of each run, repeated for each of its rows."""
    return np.asarray(values).repeat(steps_of(starts), axis=0)


def rows_of_runs(first: Indices, sizes: Indices) -> Indices:
    """The rows of the runs that start at `first` and have these sizes, one run after the other."""
    starts = starts_of(sizes)
    return (first - starts[:-1]).repeat(sizes) + np.arange(starts[-1])
