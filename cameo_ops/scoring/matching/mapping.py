"""List the possible chain mappings, and choose the one that most scores use.

A *mapping* holds the model chain of each reference chain, or ABSENT.
"""

import itertools
import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from cameo_ops.scoring.matching.closest import closest_mappings
from cameo_ops.scoring.matching.greedy import anchored_mapping, greedy_mapping
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.matching.objective import lddt_objective, qs_objective, rate_by_lddt, touching_chains
from cameo_ops.scoring.matching.pairs import choices_of, possible_pairs
from cameo_ops.structure.arrays import ABSENT, Indices

MOST_TRIED = 40_320  # all mappings of eight chains onto eight
_MOST_SEEDED = 576  # pairs of chains, which is 24 on 24; up to there the greedy search is OpenStructure's
_TIE = 1e-9
_AS_GOOD = 0.0005  # in backbone lDDT


def map_chains(reference: ChainGroups, model: ChainGroups) -> Indices:
    """The mapping of highest QS-global; of highest backbone lDDT for nucleic acids and for traces, which lack CB."""
    count = count_mappings(zip(reference.members, model.members, strict=True))
    if count == 1:
        return only_mapping(reference, model)
    by_lddt = any(sequence.nucleic for sequence in reference.representatives) or any(
        side.chains.polymers.is_trace_only for side in (reference, model)
    )
    if count > MOST_TRIED:
        objective = (lddt_objective if by_lddt else qs_objective)(reference, model)
        if by_lddt:
            touches = objective.reference_interface > 0, objective.model_interface > 0
        else:
            touches = touching_chains(reference), touching_chains(model)
        if np.dot(reference.sizes, model.sizes) <= _MOST_SEEDED:
            return greedy_mapping(objective, possible_pairs(reference, model), *touches)
        # Growth follows close contacts only. A superposition also places the parts that these do not join.
        closest = closest_mappings(model, reference).mappings
        mappings = np.vstack([closest, anchored_mapping(objective, choices_of(reference, model), *touches, closest[0])])
        return mappings[objective.rate(mappings).round(9).argmax()]
    mappings = all_mappings(reference, model)
    values = rate_by_lddt(reference, model, mappings) if by_lddt else qs_objective(reference, model).rate(mappings)
    tied = mappings[values >= values.max() - _TIE]
    return tied[0] if len(tied) == 1 or by_lddt else _break_tie(reference, model, tied)


def _break_tie(reference: ChainGroups, model: ChainGroups, tied: Indices) -> Indices:
    """Choose among mappings of equal QS-score, by backbone lDDT.

    OpenStructure takes the first, so that its scores depend on the order of the model's chains. We keep its choice of
    reference chains, and its choice of model chains unless another is clearly better.
    """
    tied = tied[((tied >= 0) == (tied[0] >= 0)).all(axis=1)]
    if len(tied) == 1:
        return tied[0]
    values = rate_by_lddt(reference, model, tied)
    return tied[np.argmax(values >= values.max() - _AS_GOOD)]


def count_mappings(groups: Iterable[tuple[list[int], list[int]]]) -> int:
    """How many mappings there are, given each group's reference chains and model chains."""
    return math.prod(math.perm(*sorted(map(len, both), reverse=True)) for both in groups)


def only_mapping(reference: ChainGroups, model: ChainGroups) -> Indices:
    """The mapping where there is but one: a group has one chain on each side, or none on one."""
    mapping = np.full(reference.chains.polymers.n_chains, ABSENT)
    for places, chains in zip(reference.members, model.members, strict=True):
        if places and chains:
            mapping[places[0]] = chains[0]
    return mapping


def all_mappings(reference: ChainGroups, model: ChainGroups) -> Indices:
    """Every mapping, (mappings, reference chains), in OpenStructure's order: the first of equally good ones wins."""
    return combine_mappings(reference.members, model.members, reference.chains.polymers.n_chains)


def combine_mappings(reference_groups: list[list[int]], model_groups: list[list[int]], n_chains: int) -> Indices:
    """Every mapping of these groups of model chains onto these groups of reference chains."""
    mappings = np.full((1, n_chains), ABSENT)
    for places, chains in zip(reference_groups, model_groups, strict=True):
        options = np.array([*chains, ABSENT])[_options(len(places), len(chains))]
        mappings = mappings.repeat(len(options), axis=0)
        mappings.reshape(-1, len(options), n_chains)[:, :, places] = options
    return mappings


@lru_cache(maxsize=16)
def _options(places: int, chains: int) -> Indices:
    """Every way to put so many model chains, counted from 0, on a group's places: (ways, places)."""
    paired = min(places, chains)
    orders = np.array(list(itertools.permutations(range(paired))), np.int64)
    blocks = []
    for chosen in itertools.combinations(range(max(places, chains)), paired):
        block = np.full((len(orders), places), ABSENT)
        if places > chains:
            block[:, list(chosen)] = orders
        else:
            block[:] = np.array(chosen, np.int64)[orders]
        blocks.append(block)
    return np.concatenate(blocks)
