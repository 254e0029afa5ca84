"""Faulty copies of an experimental chain, on which the potential learns what its energies mean in lDDT."""

from dataclasses import replace

import numpy as np

from cameo_ops.baselines.quality.potential import smoothed
from cameo_ops.scoring.distance_test import INCLUSION_RADIUS, THRESHOLDS
from cameo_ops.scoring.neighbours import close_pairs, distances
from cameo_ops.structure.arrays import Floats, unit
from cameo_ops.structure.polymers import Polymers

_SEGMENT = 20  # residues, on average
_MAX_SHIFT = 4
_MAX_DRIFT = 6.0  # Å


def with_backbone(chain: Polymers) -> Polymers | None:
    """Keep the residues that have N, CA and C."""
    whole = np.flatnonzero((np.array([chain.find(name) for name in ("N", "CA", "C")]) >= 0).all(axis=0))
    return chain.select(whole) if whole.size else None


def make_decoy(chain: Polymers, severity: float, random: np.random.Generator) -> Polymers:
    """Give a chain the two errors of a template-based model: segments out of register, and segments that drift away.

    `severity` is the share of the segments with each. Every residue of the chain has its backbone.
    """
    residues = np.arange(chain.n_residues)
    segment = np.cumsum(random.random(len(residues)) < 1 / _SEGMENT)
    n = segment[-1] + 1
    shift = random.integers(-_MAX_SHIFT, _MAX_SHIFT + 1, n) * (random.random(n) < severity)
    drift = random.normal(size=(n, 3)) * (random.random((n, 1)) < severity) * random.random((n, 1)) * _MAX_DRIFT
    place = (residues + shift[segment]).clip(0, residues[-1])
    origin, frame = _frames(chain)
    moved = origin[place] + np.column_stack([smoothed(axis, residues) for axis in drift[segment].T])
    residue = chain.atom_residue
    local = np.einsum("nij,nj->ni", frame[residue], chain.xyz - origin[residue])
    return replace(chain, xyz=np.einsum("nji,nj->ni", frame[place][residue], local) + moved[residue])


def local_lddts(chain: Polymers, decoys: list[Polymers]) -> list[Floats]:
    """Plain lDDT for each residue. Decoys have broken bonds, so the scorer's checks would fail them for no reason."""
    first, second = close_pairs(chain.xyz, INCLUSION_RADIUS, chain.atom_residue)
    expected = distances(chain.xyz, first, second)

    def by_residue(values: Floats) -> Floats:
        return np.add(*(np.bincount(chain.atom_residue[end], values, chain.n_residues) for end in (first, second)))

    tests = by_residue(np.full(len(expected), float(len(THRESHOLDS)))).clip(min=1)
    errors = (np.abs(distances(decoy.xyz, first, second) - expected) for decoy in decoys)
    return [by_residue(np.sum([error < limit for limit in THRESHOLDS], axis=0)) / tests for error in errors]


def _frames(chain: Polymers) -> tuple[Floats, Floats]:
    """Each residue's CA, and its three axes as rows."""
    n, ca, c = (chain.xyz[chain.find(name)] for name in ("N", "CA", "C"))
    along, normal = c - ca, np.cross(c - ca, n - ca)
    axes = np.stack([along, np.cross(normal, along), normal], axis=1)
    return ca, unit(axes)
