"""Fit the potential to experimental chains. It learns what its energies mean in lDDT on *decoys*: faulty copies."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from cameo_ops.baselines.quality.pair_energies import AMINO_ACIDS, N_BINS, N_TYPES, TypedAtoms, energies_from
from cameo_ops.baselines.quality.potential import Potential, smoothed
from cameo_ops.domain.errors import InputError
from cameo_ops.scoring.distance_test import INCLUSION_RADIUS, THRESHOLDS
from cameo_ops.scoring.neighbours import close_pairs, distances
from cameo_ops.structure.arrays import Floats, Singles, unit
from cameo_ops.structure.polymers import Polymers

FOLDS = 5
_MOST_WITH_DECOYS = 300  # chains; enough for 40 numbers
_SEVERITIES = (0.1, 0.3, 0.6, 0.9)
_FEWEST_RESIDUES = 20  # of one amino acid, over all decoys
_SEGMENT = 20  # residues, on average
_MAX_SHIFT = 4  # residues
_MAX_DRIFT = 6.0  # Å


def fit_potential(chains: Iterable[tuple[str, Polymers]]) -> Potential:
    """Fit a potential in one pass over named chains. The same chains in the same order give the same parameters."""
    counts = np.zeros((FOLDS, N_TYPES, N_TYPES, N_BINS), np.int64)
    names: list[str] = []
    natives: list[tuple[int, Polymers]] = []
    for name, chain in chains:
        fold = len(names) % FOLDS
        TypedAtoms.of(chain).count_pairs(counts[fold])
        names.append(name)
        if len(natives) < _MOST_WITH_DECOYS and (whole := _with_backbone(chain)):
            natives.append((fold, whole))
    total = counts.sum(axis=0)
    if len(natives) < FOLDS or not counts.any(axis=(1, 2, 3)).all():
        raise InputError(f"a fit needs at least {FOLDS} protein chains, and {len(natives)} could be used")

    # A chain looks too good to energies that have seen it, so its decoys are scored without its fold.
    held_out = [energies_from(total - fold_counts) for fold_counts in counts]
    lines = _fit_lines([(native, held_out[fold]) for fold, native in natives])
    return Potential(energies_from(total), lines, tuple(names))


def _fit_lines(natives: list[tuple[Polymers, Singles]]) -> Floats:
    """For each amino acid, the slope and intercept of lDDT against energy, over decoys of these chains."""
    random = np.random.default_rng(0)
    samples = []
    for native, energies in natives:
        decoys = [make_decoy(native, severity, random) for severity in _SEVERITIES]
        for decoy, lddt in zip(decoys, local_lddts(native, decoys), strict=True):
            atoms = TypedAtoms.of(decoy)
            samples.append(np.array([atoms.acid, smoothed(atoms.mean_energies(energies), atoms.position), lddt]))
    acid, energy, true_lddt = np.hstack(samples)
    lines = []
    for index, name in enumerate(AMINO_ACIDS):
        is_sample = (acid == index) & ~np.isnan(energy)
        if is_sample.sum() < _FEWEST_RESIDUES:
            raise InputError(f"the chains have too few {name} residues for a fit; list more of them")
        lines.append(np.polyfit(energy[is_sample], true_lddt[is_sample], 1))
    return np.array(lines)


def _with_backbone(chain: Polymers) -> Polymers | None:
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
