"""Names for the kinds of array that structures and scores pass around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Indices = NDArray[np.int64]  # -1 stands for "none"
Mask = NDArray[np.bool_]
Names = NDArray[np.bytes_]


def starts_of(counts: Indices | list[int]) -> Indices:
    """Where each of several consecutive runs starts, and where the last one ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)


def look_up(values: Indices, indices: Indices) -> Indices:
    """`values[indices]`, where -1 stays -1."""
    return np.append(values, -1)[indices]
