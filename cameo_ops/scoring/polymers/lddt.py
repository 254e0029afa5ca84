"""lDDT (Mariani et al. 2013): the share of the reference's short distances that the model keeps.

Nothing is superposed. Atoms, residues and chains that the model lacks fail their tests.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.distance_test import DistanceTest, Scope
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.atoms import exchanged_names, match_atoms
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.polymers.stereochemistry import run_checks
from cameo_ops.scoring.polymers.violations import model_checks, reference_breaks
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask, Singles
from cameo_ops.structure.polymers import Polymers

WITHIN, BETWEEN = (Scope.WITHIN_CHAINS,), (Scope.BETWEEN_CHAINS,)
ALL_PAIRS = WITHIN + BETWEEN


@dataclass(frozen=True, eq=False)
class ReferenceDistances:
    """The short distances of a reference that lDDT tests: those between the atoms in `keep`."""

    polymers: Polymers
    test: DistanceTest
    keep: Mask  # for each atom

    @memoised
    def tests(self, scopes: tuple[Scope, ...]) -> Indices:
        """For each residue, the tests that it has a part in."""
        if scopes == ALL_PAIRS:
            return self.tests(WITHIN) + self.tests(BETWEEN)
        return self.test.tests(self.keep, *scopes)

    @cached_property
    def fixed(self) -> Mask:
        """The kept atoms that have no equivalent to exchange names with."""
        return self.keep & (exchanged_names(self.polymers) == self.polymers.atom_name)


class _Placements(NamedTuple):
    """Where a model has each atom of the reference, (atoms, 3), with NaN for one that it lacks."""

    as_named: Singles
    exchanged: Singles  # with the names of equivalent atoms exchanged
    can_move: Mask  # the kept atoms in which the two differ


@dataclass(frozen=True, eq=False)
class LddtCounts:
    """How many of the reference's distance tests one model passes."""

    distances: ReferenceDistances
    model: Polymers
    residue_partner: Indices
    present: Mask  # the model's atoms that count

    def passes(self, scopes: tuple[Scope, ...]) -> Indices:
        """For each reference residue the tests passed, with equivalent names exchanged where that passes more."""
        if self.distances.polymers.n_chains == 1:  # so that all pairs and those within the chain share one count
            scopes = WITHIN if Scope.WITHIN_CHAINS in scopes else ()
        return self._passes(scopes)

    @memoised
    def _passes(self, scopes: tuple[Scope, ...]) -> Indices:
        test = self.distances.test
        nothing = np.zeros(self.distances.polymers.n_residues, np.int64)
        as_named, exchanged, _ = self._placements
        model = _better_named(as_named, exchanged, sum(map(self._gain, scopes), nothing), test.residue_start)
        return sum((test.passes(self.distances.keep, model, scope) for scope in scopes), nothing)

    def passes_in(self, test: DistanceTest, atoms: Indices) -> Indices:
        """As `passes` between chains, for each residue of another test, which is made of these reference atoms."""
        as_named, exchanged, can_move = self._placements
        as_named, exchanged = as_named.take(atoms, axis=0), exchanged.take(atoms, axis=0)
        gain = test.gain(can_move[atoms], self.distances.fixed[atoms], as_named, exchanged, *BETWEEN)
        model = _better_named(as_named, exchanged, gain, test.residue_start)
        return test.passes(self.distances.keep[atoms], model, *BETWEEN)

    @memoised
    def _gain(self, scope: Scope) -> Indices:
        """For each residue, how many more tests pass if its equivalent atoms exchange their names."""
        as_named, exchanged, can_move = self._placements
        return self.distances.test.gain(can_move, self.distances.fixed, as_named, exchanged, scope)

    @cached_property
    def _placements(self) -> _Placements:
        reference, model = self.distances.polymers, self.model
        named, other = (
            match_atoms(reference, model, self.residue_partner, names)
            for names in (reference.atom_name, exchanged_names(reference))
        )
        return _Placements(*_place(model.xyz, self.present, self.distances.keep, named, other))


@kernel
def _place(xyz: Floats, present: Mask, keep: Mask, named: Indices, other: Indices) -> tuple[Singles, Singles, Mask]:
    """The `_Placements`, from the model's atom for each of the reference's under its own name and the other."""
    as_named, exchanged = np.empty((len(named), 3), np.float32), np.empty((len(named), 3), np.float32)
    can_move = np.empty(len(named), np.bool_)
    for atom in range(len(named)):
        first, second = named[atom], other[atom]
        is_there = first != ABSENT and present[first]
        can_move[atom] = first != second and is_there and second != ABSENT and present[second] and keep[atom]
        second = second if can_move[atom] else first
        for axis in range(3):  # single precision is best near the origin
            as_named[atom, axis] = xyz[first, axis] - xyz[0, axis] if is_there else np.nan
            exchanged[atom, axis] = xyz[second, axis] - xyz[0, axis] if is_there else np.nan
    return as_named, exchanged, can_move


@kernel
def _better_named(as_named: Singles, exchanged: Singles, gain: Indices, residue_start: Indices) -> Singles:
    """The model, with the names exchanged in each residue that gains by it."""
    model = as_named.copy()
    for residue in range(len(gain)):
        if gain[residue] > 0:
            for atom in range(residue_start[residue], residue_start[residue + 1]):
                for axis in range(3):
                    model[atom, axis] = exchanged[atom, axis]
    return model


def model_points(xyz: Floats, atoms: Indices) -> Singles:
    """The coordinates of these atoms as a `DistanceTest` takes a model: (n, 3), with NaN for an ABSENT one."""
    points = (xyz.take(atoms, axis=0) - xyz[0]).astype(np.float32)
    points[atoms < 0] = np.nan
    return points


def passed_share(passes: float, tests: float, otherwise: ScoreReason = ScoreReason.NO_DISTANCES) -> float:
    """The share of the tests that pass. With no test at all, the score is absent for the reason given."""
    if not tests:
        raise Unscored(otherwise)
    return float(passes / tests)


@memoised
def unchecked_distances(reference: Polymers) -> ReferenceDistances:
    """The distances between all atoms of the reference."""
    test = DistanceTest(reference.xyz, reference.residue_start, reference.residue_chain)
    return ReferenceDistances(reference, test, ~reference.is_alias)


@memoised
def checked_distances(reference: Polymers, breaks: tuple[int, ...]) -> ReferenceDistances:
    """The distances between the reference's atoms that pass the stereochemistry checks."""
    whole, sound = unchecked_distances(reference), run_checks(reference, breaks).sound
    return whole if sound.all() else ReferenceDistances(reference, whole.test, whole.keep & sound)


@memoised
def chains_alone(reference: Polymers, chains: tuple[int, ...]) -> Polymers:
    """A structure of only these chains."""
    return reference.copy_chains(chains, [reference.chain_names[chain] for chain in chains])


@memoised
def distances_among(
    reference: Polymers, chains: tuple[int, ...], breaks: tuple[int, ...], radius: float
) -> ReferenceDistances:
    """The checked distances under `radius` Å, within and between these chains alone."""
    part, keep = chains_alone(reference, chains), checked_distances(reference, breaks).keep
    test = DistanceTest(part.xyz, part.residue_start, part.residue_chain, radius)
    return ReferenceDistances(part, test, np.concatenate([keep[reference.atoms_of(chain)] for chain in chains]))


@memoised
def unchecked_counts(pair: Comparison) -> LddtCounts:
    """The model's counts without stereochemistry checks."""
    pair.require_all_atoms()
    everything = np.ones(len(pair.model.xyz), bool)
    return LddtCounts(unchecked_distances(pair.reference), pair.model, pair.residue_partner, everything)


@memoised
def checked_counts(pair: Comparison) -> LddtCounts:
    """The model's counts, where an atom of either structure that fails a stereochemistry check is missing."""
    unchecked = unchecked_counts(pair)
    distances, sound = checked_distances(pair.reference, reference_breaks(pair)), model_checks(pair).sound
    if distances is unchecked.distances and sound.all():
        return unchecked
    return LddtCounts(distances, pair.model, pair.residue_partner, sound)


def _pooled(counts: LddtCounts, scopes: tuple[Scope, ...]) -> float:
    otherwise = ScoreReason.NO_INTERFACE if scopes == BETWEEN else ScoreReason.NO_DISTANCES
    return passed_share(counts.passes(scopes).sum(), counts.distances.tests(scopes).sum(), otherwise)


def lddt(pair: Comparison) -> float:
    """lDDT of the whole complex. Chains that the model has too many of cost nothing."""
    return _pooled(checked_counts(pair), ALL_PAIRS)


def lddt_of_chain(pair: Comparison, chain: int) -> float:
    """lDDT over the distances within one chain of the reference."""
    counts, residues = checked_counts(pair), pair.reference.residues_of(chain)
    return passed_share(counts.passes(WITHIN)[residues].sum(), counts.distances.tests(WITHIN)[residues].sum())


def lddt_no_stereo(pair: Comparison) -> float:
    """As `lddt`, without stereochemistry checks."""
    return _pooled(unchecked_counts(pair), ALL_PAIRS)


def ilddt(pair: Comparison) -> float:
    """lDDT over the distances between chains."""
    return _pooled(checked_counts(pair), BETWEEN)


def ilddt_no_stereo(pair: Comparison) -> float:
    """As `ilddt`, without stereochemistry checks."""
    return _pooled(unchecked_counts(pair), BETWEEN)


def oligo_lddt(pair: Comparison) -> float:
    """lDDT in which surplus copies of a chain cost too."""
    counts = checked_counts(pair)
    extra = charge_for_extra_chains(pair, pair.reference.count_by_chain(counts.distances.tests(WITHIN)))
    return passed_share(counts.passes(ALL_PAIRS).sum(), counts.distances.tests(ALL_PAIRS).sum() + extra)


def charge_for_extra_chains(pair: Comparison, tests_within_chain: Indices) -> float:
    """The tests that surplus chains fail: each as many as a reference chain of its group has, on average."""
    groups = zip(pair.reference_groups.members, pair.extra_copies.tolist(), strict=True)
    return sum(extra * tests_within_chain[chains].mean() for chains, extra in groups if extra)


def mapped_lddt(pair: Comparison) -> float:
    """lDDT without the distances to and within chains that the model lacks."""
    counts = checked_counts(pair)
    within = pair.reference.count_by_chain(counts.distances.tests(WITHIN))[pair.is_modelled].sum()
    return passed_share(counts.passes(ALL_PAIRS).sum(), within + _tests_between_mapped(pair).sum())


def mapped_ilddt(pair: Comparison) -> float:
    """lDDT over the distances between the chains that the model has."""
    counts = checked_counts(pair)
    otherwise = ScoreReason.CHAIN_NOT_MAPPED if counts.distances.tests(BETWEEN).any() else ScoreReason.NO_INTERFACE
    return passed_share(counts.passes(BETWEEN).sum(), _tests_between_mapped(pair).sum(), otherwise)


@memoised
def _tests_between_mapped(pair: Comparison) -> Indices:
    distances = checked_counts(pair).distances
    if pair.is_modelled.all():
        return distances.tests(BETWEEN)
    return distances.test.tests(distances.keep & pair.is_modelled[pair.reference.atom_chain], *BETWEEN)


def local_lddt(pair: Comparison) -> dict[str, float | None]:
    """The lDDT of each model residue, by its key; None where the reference has nothing to hold it against."""
    return _by_model_residue(pair, checked_counts(pair).distances.tests(ALL_PAIRS))


def mapped_local_lddt(pair: Comparison) -> dict[str, float | None]:
    """Local lDDT without the pairs to chains that the model lacks, which no estimate of its quality can know of."""
    return _by_model_residue(pair, checked_counts(pair).distances.tests(WITHIN) + _tests_between_mapped(pair))


def _by_model_residue(pair: Comparison, tests: Indices) -> dict[str, float | None]:
    counts = checked_counts(pair)
    scored = np.flatnonzero((pair.residue_partner >= 0) & (tests > 0))
    values = np.full(pair.model.n_residues, None, object)
    values[pair.residue_partner[scored]] = counts.passes(ALL_PAIRS)[scored] / tests[scored]
    return dict(zip(pair.model.residue_keys(), values.tolist(), strict=True))
