"""lDDT-BS (Haas et al. 2018): the mean local lDDT of a binding site's residues. The model needs no ligand."""

import itertools
import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from cameo_ops.domain.ligands import LigandKind
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.ligands.budget import Budget
from cameo_ops.scoring.ligands.copies import LigandCopy, short_chains
from cameo_ops.scoring.ligands.receptors import receptor
from cameo_ops.scoring.ligands.surroundings import SITE_RADIUS, closest_approach
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.matching.mappable import mappable
from cameo_ops.scoring.matching.residues import align_chains
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.polymers.lddt import ALL_PAIRS, LddtCounts, distances_among
from cameo_ops.scoring.polymers.violations import model_checks, reference_breaks
from cameo_ops.scoring.reference import Assembly
from cameo_ops.scoring.superposition import FEWEST_POINTS, superpose, transformed
from cameo_ops.structure.arrays import Floats, Indices
from cameo_ops.structure.polymers import Polymers

INCLUSION_RADIUS = 10.0  # Å
ION_RADIUS = 3.0
MOST_TRIED = 12  # combinations of model chains for one site; of more, those that superpose best
_SAME_ATOM, _CLOSE = 0.01, 3.0  # Å
_ATOM_STEPS, _SEED_STEPS = 700, 200_000  # steps to test one atom, and to grow one combination

Chains = tuple[int, ...]


class _SiteLayout(NamedTuple):
    chains: Chains  # that form the site
    scored_chains: Chains  # whose values they have: symmetry copies of one chain share theirs
    residues: Indices  # the site's, among those of these chains


@memoised
def binding_site(assembly: Assembly, ligand: LigandCopy) -> Indices:
    """The amino acids of the receptor with an atom within 4 Å of the ligand, or 3 Å of an ion."""
    polymers, radius = assembly.polymers, ION_RADIUS if ligand.kind is LigandKind.ION else SITE_RADIUS
    distance = closest_approach(polymers, ligand.placed.xyz, radius)
    # In the PDB format a free amino acid is also a residue of its chain, and must not be its own site.
    site = np.flatnonzero((distance <= radius) & (distance > _SAME_ATOM) & ~polymers.is_nucleotide)
    receptors = mappable(polymers, False).residues.keys() - short_chains(assembly).keys()
    return site[[chain in receptors for chain in polymers.residue_chain[site].tolist()]]


@memoised
def site_keys(assembly: Assembly, ligand: LigandCopy) -> tuple[str, ...]:
    """The keys of the `binding_site`'s residues."""
    return tuple(assembly.polymers.residue_keys(binding_site(assembly, ligand)))


def check_site(itself: Comparison, ligand: LigandCopy, budget: Budget) -> None:
    """Raise if no model can be scored on this ligand's site. `itself` is the reference as its own model."""
    if not binding_site(itself.assembly, ligand).size:
        raise Unscored(ScoreReason.TARGET_BINDING_SITE)
    itself.require_all_atoms()
    layout = _site_layout(itself.assembly, ligand)
    _charge(budget, itself, layout.scored_chains)
    distances = distances_among(itself.reference, layout.scored_chains, reference_breaks(itself), INCLUSION_RADIUS)
    if not distances.tests(ALL_PAIRS)[layout.residues].any():
        raise Unscored(ScoreReason.NO_DISTANCES)


def lddt_bs(pair: Comparison, ligand: LigandCopy, budget: Budget) -> float:
    """The mean local lDDT of the reference's residues in a ligand's site, for the best combination of model chains.

    Distances count within and between the chains that form the site. A residue that the model lacks scores 0.
    """
    pair.require_all_atoms()
    layout = _site_layout(pair.assembly, ligand)
    if len(layout.chains) > 1 and _lacks_copies(pair, layout.chains):
        raise Unscored(ScoreReason.OLIGOMERIC_STATE)
    combinations = _combinations(pair, layout.chains, budget)
    values = [_local_lddt(pair, layout.scored_chains, chains, budget)[layout.residues] for chains in combinations]
    if not values:
        raise Unscored(ScoreReason.MODEL_BINDING_SITE)
    return float(max(each[~np.isnan(each)].mean() for each in values))


@memoised
def _site_layout(assembly: Assembly, ligand: LigandCopy) -> _SiteLayout:
    site = binding_site(assembly, ligand)
    chains = tuple(np.unique(assembly.polymers.residue_chain[site]).tolist())
    scored_chains = (assembly.sources.index(assembly.sources[chains[0]]),) if len(chains) == 1 else chains
    residues = np.r_[tuple(map(assembly.polymers.residues_of, chains))]
    return _SiteLayout(chains, scored_chains, np.searchsorted(residues, site))


@memoised
def _charge(budget: Budget, itself: Comparison, site_chains: Chains) -> None:
    """Spend what a right model costs, once for all the sites of these chains."""
    candidates = _candidate_chains(itself, site_chains)
    n_combinations = math.prod(map(len, candidates))
    growing = _SEED_STEPS * len(candidates[0]) * len(site_chains) if n_combinations > MOST_TRIED else 0
    budget.spend(growing + min(n_combinations, MOST_TRIED) * _test_steps(itself.reference, site_chains))


def _test_steps(reference: Polymers, site_chains: Chains) -> int:
    return _ATOM_STEPS * sum(atoms.stop - atoms.start for atoms in map(reference.atoms_of, site_chains))


def _candidate_chains(pair: Comparison, site_chains: Chains) -> list[list[int]]:
    return [pair.candidates.members[pair.reference_groups.group_of[site_chain]] for site_chain in site_chains]


def _lacks_copies(pair: Comparison, site_chains: Chains) -> bool:
    """Whether the model has too few copies of a sequence to stand for all of these chains."""
    needed = Counter(pair.reference_groups.group_of[list(site_chains)].tolist())
    return any(len(pair.candidates.members[group]) < count for group, count in needed.items())


@memoised
def _combinations(pair: Comparison, site_chains: Chains, budget: Budget) -> list[Chains]:
    """The combinations to try, each a model chain for every one of these reference chains."""
    candidates = _candidate_chains(pair, site_chains)
    if math.prod(map(len, candidates)) <= MOST_TRIED:
        return [chains for chains in itertools.product(*candidates) if len({*chains}) == len(site_chains)]
    budget.spend(_SEED_STEPS * len(candidates[0]) * len(site_chains))
    grown = sorted(_grow_combination(pair, site_chains, candidates, seed) for seed in candidates[0])
    return [chains for _, chains in grown[:MOST_TRIED]]


def _grow_combination(
    pair: Comparison, site_chains: Chains, candidates: list[list[int]], seed: int
) -> tuple[float, Chains]:
    """Superpose the first chains, then give each further one of the site the model chain that lies nearest to it."""
    in_reference, in_model = _traces(pair.reference_groups), _traces(pair.model_groups)
    shared = ~np.isnan(in_reference[site_chains[0], :, 0] + in_model[seed, :, 0])
    points = in_reference[site_chains[0], shared], in_model[seed, shared]
    onto_model = superpose(*points) if shared.sum() >= FEWEST_POINTS else np.eye(3, 4)
    cost, chosen = 0.0, []
    for site_chain, chains in zip(site_chains, [[seed], *candidates[1:]], strict=True):
        chains = [chain for chain in chains if chain not in chosen]
        squares = np.square(in_model[chains] - transformed(in_reference[site_chain], onto_model)).sum(axis=2)
        closeness = np.nansum(1 / (1 + squares / _CLOSE**2), axis=1)
        cost -= closeness.max()
        chosen.append(chains[closeness.argmax()])
    return cost, tuple(chosen)


@memoised
def _traces(groups: ChainGroups) -> Floats:
    """The CA or C3' atoms, (n_chains, n_positions, 3), NaN where there is no residue."""
    return np.append(groups.chains.trace, [[np.nan] * 3], axis=0)[receptor(groups).residue_at]


@memoised
def _local_lddt(pair: Comparison, site_chains: Chains, chains: Chains, budget: Budget) -> Floats:
    """The lDDT of each residue of these reference chains; NaN for one that has no distance to test."""
    budget.spend(_test_steps(pair.reference, site_chains))
    distances = distances_among(pair.reference, site_chains, reference_breaks(pair), INCLUSION_RADIUS)
    partners = align_chains(distances.polymers, pair.model, np.array(chains), pair.chain_alignment)
    counts = LddtCounts(distances, pair.model, partners, model_checks(pair).sound)
    tests = distances.tests(ALL_PAIRS)
    return counts.passes(ALL_PAIRS) / np.where(tests > 0, tests, np.nan)
