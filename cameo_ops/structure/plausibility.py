"""Refuse coordinates that no molecule has, and sizes past the limits, before anything costly sees them."""

import math

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.structure.arrays import Floats, run_starts, steps_of
from cameo_ops.structure.files import refusal
from cameo_ops.structure.limits import MAX_ATOMS, MAX_CHAIN_RESIDUES, MAX_CHAINS, MAX_COORDINATE
from cameo_ops.structure.polymers import Polymers

_CELL = 5.0  # Å; a protein has about 7 heavy atoms in such a cube
_MOST_CELL_MATES = 100  # on average; below it, every search for neighbours takes linear time
_LEAST_EXTENT = 0.5  # Å


def check_coordinates(name: str, xyz: Floats) -> None:
    """Refuse (n, 3) coordinates, in Å, that are no numbers, lie absurdly far out, or lie on top of one another."""
    largest = np.abs(xyz).max()
    if not math.isfinite(largest):
        raise refusal(name, ScoreReason.BAD_COORDINATES, "a coordinate is not a number")
    if largest >= MAX_COORDINATE:
        raise refusal(name, ScoreReason.BAD_COORDINATES, f"an atom lies {largest:.6g} Å from the origin")
    x, y, z = ((xyz + MAX_COORDINATE) / _CELL).astype(np.int64).T
    counts = steps_of(run_starts(np.sort((x << 32) + (y << 16) + z)))
    is_one_point = len(xyz) > 1 and len(counts) <= 8 and np.abs(xyz - xyz[0]).max() < _LEAST_EXTENT
    if is_one_point or counts @ counts > _MOST_CELL_MATES * len(xyz):
        raise refusal(name, ScoreReason.COLLAPSED)


def excess(chains: int, atoms: int) -> str | None:
    """In words, the limit that a structure of this size passes."""
    if chains > MAX_CHAINS:
        return f"{chains:,} chains, and the limit is {MAX_CHAINS}"
    return f"{atoms:,} atoms, and the limit is {MAX_ATOMS:,}" if atoms > MAX_ATOMS else None


def check_size(name: str, polymers: Polymers) -> None:
    """Refuse a structure with too many chains or atoms, or too long a chain."""
    if too_much := excess(polymers.n_chains, len(polymers.xyz)):
        raise refusal(name, ScoreReason.TOO_LARGE, f"it has {too_much}")
    if (sizes := steps_of(polymers.chain_start)).max() > MAX_CHAIN_RESIDUES:
        detail = (
            f"chain {polymers.chain_names[sizes.argmax()]} has {sizes.max():,} residues, and the limit is"
            f" {MAX_CHAIN_RESIDUES:,}; if it stands for several chains, give each a chain id or a segment id of its own"
        )
        raise refusal(name, ScoreReason.TOO_LARGE, detail)
