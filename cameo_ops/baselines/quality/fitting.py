"""Fit the potential to a set of experimental chains."""

from collections.abc import Iterable

import numpy as np

from cameo_ops.baselines.quality.decoys import local_lddts, make_decoy, with_backbone
from cameo_ops.baselines.quality.pair_energies import AMINO_ACIDS, N_BINS, N_TYPES, TypedAtoms, energies_from
from cameo_ops.baselines.quality.potential import Potential, smoothed
from cameo_ops.domain.errors import InputError
from cameo_ops.structure.arrays import Floats, Singles
from cameo_ops.structure.polymers import Polymers

FOLDS = 5
_MOST_WITH_DECOYS = 300  # chains; enough for 40 numbers
_SEVERITIES = (0.1, 0.3, 0.6, 0.9)
_FEWEST_RESIDUES = 20  # of one amino acid, over all decoys


def fit_potential(chains: Iterable[tuple[str, Polymers]]) -> Potential:
    """Fit a potential in one pass over named chains. The same chains in the same order give the same parameters."""
    counts = np.zeros((FOLDS, N_TYPES, N_TYPES, N_BINS), np.int64)
    names: list[str] = []
    natives: list[tuple[int, Polymers]] = []
    for name, chain in chains:
        fold = len(names) % FOLDS
        TypedAtoms.of(chain).count_pairs(counts[fold])
        names.append(name)
        if len(natives) < _MOST_WITH_DECOYS and (whole := with_backbone(chain)):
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
