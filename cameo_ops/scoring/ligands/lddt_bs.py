"""lDDT-BS (Haas et al. 2018): the mean local lDDT of a binding site's residues. The model needs no ligand."""

import itertools
import math
from collections import Counter

import numpy as np

from cameo_ops.domain.ligands import LigandKind
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.distance_test import DistanceTest
from cameo_ops.scoring.ligands.budget import Budget
from cameo_ops.scoring.ligands.copies import Copy, short_chains
from cameo_ops.scoring.ligands.receptors import receptor
from cameo_ops.scoring.ligands.surroundings import SITE_RADIUS, closest_approach
from cameo_ops.scoring.matching.atoms import align_chains
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.matching.mappable import mappable
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.polymers.lddt import ALL_PAIRS, LddtCounts, ReferenceDistances, checked_distances
from cameo_ops.scoring.polymers.violations import model_checks
from cameo_ops.scoring.reference import Assembly
from cameo_ops.scoring.superposition import FEWEST_POINTS, superpose, transformed
from cameo_ops.structure.arrays import Floats, Indices
from cameo_ops.structure.polymers import Polymers

INCLUSION_RADIUS = 10.0  # Å
ION_RADIUS = 3.0
MOST_TRIED = 12  # combinations of model chains for one site; of more, those that superpose best
_SAME_ATOM, _CLOSE = 0.01, 3.0  # Å
_ATOM, _SEED = 700, 200_000  # steps to test one atom, and to grow one combination

Chains = tuple[int, ...]


@memoised
def binding_site(assembly: Assembly, ligand: Copy) -> Indices:
    """The amino acids of the receptor with an atom within 4 Å of the ligand, or 3 Å of an ion."""
    polymers, radius = assembly.polymers, ION_RADIUS if ligand.kind is LigandKind.ION else SITE_RADIUS
    distance = closest_approach(polymers, ligand.placed.xyz, radius)
    # In the PDB format a free amino acid is also a residue of its chain, and must not be its own site.
    site = np.flatnonzero((distance <= radius) & (distance > _SAME_ATOM) & ~polymers.is_nucleotide)
    receptors = mappable(polymers, False).residues.keys() - short_chains(assembly).keys()
    return site[[chain in receptors for chain in polymers.residue_chain[site].tolist()]]


def check_site(itself: Comparison, site: Indices, by_number: bool, budget: Budget) -> None:
    """Raise if no model can be scored on this site. `itself` is the reference as its own model."""
    if not site.size:
        raise Unscored(ScoreReason.TARGET_BINDING_SITE)
    itself.require_all_atoms()
    _, same, at = _layout(itself.assembly, site)
    _charge(budget, itself, same)
    if not _yardstick(itself.reference, same, by_number).tests(ALL_PAIRS)[at].any():
        raise Unscored(ScoreReason.NO_DISTANCES)


def lddt_bs(pair: Comparison, site: Indices, budget: Budget) -> float:
    """The best over combinations of model chains. Distances count within and between the chains that form the site."""
    pair.require_all_atoms()
    places, same, at = _layout(pair.assembly, site)
    if len(places) > 1 and _lacks_copies(pair, places):
        raise Unscored(ScoreReason.OLIGOMERIC_STATE)
    values = [_local_lddt(pair, same, chains, budget)[at] for chains in _combinations(pair, places, budget)]
    if not values:
        raise Unscored(ScoreReason.MODEL_BINDING_SITE)
    return float(np.nanmean(values, axis=1).max())


def _layout(assembly: Assembly, site: Indices) -> tuple[Chains, Chains, Indices]:
    """The chains that form a site, those whose values they have, and the site's place among their residues."""
    places = tuple(np.unique(assembly.polymers.residue_chain[site]).tolist())
    # Symmetry copies of one chain share their values.
    same = (assembly.sources.index(assembly.sources[places[0]]),) if len(places) == 1 else places
    return places, same, np.searchsorted(_residues_of(assembly.polymers, places), site)


@memoised
def _charge(budget: Budget, itself: Comparison, places: Chains) -> None:
    """Spend what a right model costs, once for all the sites of these chains."""
    free = _free_chains(itself, places)
    ways = math.prod(map(len, free))
    growing = _SEED * len(free[0]) * len(places) if ways > MOST_TRIED else 0
    budget.spend(growing + min(ways, MOST_TRIED) * _test_steps(itself.reference, places))


def _test_steps(reference: Polymers, places: Chains) -> int:
    return _ATOM * sum(atoms.stop - atoms.start for atoms in map(reference.atoms_of, places))


def _free_chains(pair: Comparison, places: Chains) -> list[list[int]]:
    return [pair.candidates.members[pair.reference_groups.group_of[place]] for place in places]


def _lacks_copies(pair: Comparison, places: Chains) -> bool:
    """Whether the model has too few copies of a sequence to stand for all of these chains."""
    needed = Counter(pair.reference_groups.group_of[list(places)].tolist())
    return any(len(pair.candidates.members[group]) < count for group, count in needed.items())


@memoised
def _combinations(pair: Comparison, places: Chains, budget: Budget) -> list[Chains]:
    """A model chain for each of these reference chains."""
    free = _free_chains(pair, places)
    if math.prod(map(len, free)) <= MOST_TRIED:
        return [chains for chains in itertools.product(*free) if len({*chains}) == len(places)]
    budget.spend(_SEED * len(free[0]) * len(places))
    return [chains for _, chains in sorted(_grown(pair, places, free, seed) for seed in free[0])[:MOST_TRIED]]


def _grown(pair: Comparison, places: Chains, free: list[list[int]], seed: int) -> tuple[float, Chains]:
    """Superpose the first chains, then give each further place the model chain that lies nearest to it."""
    ours, theirs = _traces(pair.reference_groups), _traces(pair.model_groups)
    shared = ~np.isnan(ours[places[0], :, 0] + theirs[seed, :, 0])
    points = ours[places[0], shared], theirs[seed, shared]
    back = superpose(*points) if shared.sum() >= FEWEST_POINTS else np.eye(3, 4)
    total, chosen = 0.0, []
    for place, chains in zip(places, [[seed], *free[1:]], strict=True):
        chains = [chain for chain in chains if chain not in chosen]
        squares = np.square(theirs[chains] - transformed(ours[place], back)).sum(axis=2)
        closeness = np.nansum(1 / (1 + squares / _CLOSE**2), axis=1)
        total -= closeness.max()
        chosen.append(chains[closeness.argmax()])
    return total, tuple(chosen)


@memoised
def _traces(grouped: ChainGroups) -> Floats:
    """By chain and position in its group, NaN where there is no residue."""
    return np.append(grouped.chains.trace, [[np.nan] * 3], axis=0)[receptor(grouped).residue_at]


def _residues_of(polymers: Polymers, chains: Chains) -> Indices:
    return np.r_[tuple(map(polymers.residues_of, chains))]


@memoised
def _yardstick(reference: Polymers, places: Chains, by_number: bool) -> ReferenceDistances:
    residues = _residues_of(reference, places)
    part = reference.select(residues)
    test = DistanceTest(part.xyz, part.residue_start, part.residue_chain, INCLUSION_RADIUS)
    return ReferenceDistances(part, test, checked_distances(reference, by_number).keep[reference.atoms_in(residues)])


@memoised
def _local_lddt(pair: Comparison, places: Chains, chains: Chains, budget: Budget) -> Floats:
    """For each residue of these reference chains; NaN for one that has no distance to test."""
    budget.spend(_test_steps(pair.reference, places))
    yardstick = _yardstick(pair.reference, places, pair.by_number)
    partners = align_chains(yardstick.polymers, pair.model, np.array(chains), pair.by_number)
    trial = LddtCounts(yardstick, pair.model, partners, model_checks(pair).sound)
    tests = yardstick.tests(ALL_PAIRS)
    return trial.passes(ALL_PAIRS) / np.where(tests > 0, tests, np.nan)
