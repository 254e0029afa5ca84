"""CAMEO's single-chain lDDT: the best model chain on the best reference chain, whatever the oligomeric state."""

from collections.abc import Sequence
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.comparison import Comparison, MatchedModel
from cameo_ops.scoring.distance_test import INCLUSION_RADIUS
from cameo_ops.scoring.matching.residues import align_chains
from cameo_ops.scoring.polymers.backbone_lddt import trace_of
from cameo_ops.scoring.polymers.lddt import (
    WITHIN,
    LddtCounts,
    chains_alone,
    checked_counts,
    distances_among,
    passed_share,
)
from cameo_ops.scoring.polymers.violations import model_checks, reference_breaks
from cameo_ops.structure.arrays import ABSENT, Indices

MOST_TRIED = 64  # pairs of chains for one entity; of more, those of the best backbone lDDT
_MOST_RANKED = 1024  # every model chain, on as many reference chains as this allows


class _Candidate(NamedTuple):
    pair: Comparison
    reference_chain: int
    model_chain: int  # ABSENT where the model lacks the entity


class _Tally(NamedTuple):
    passes: int
    tests: int


def chain_lddt(model: MatchedModel) -> float:
    """lDDT pooled over the entities of the best assembly, each by its best pair of chains in any assembly.

    An entity that the model lacks fails all tests of its first chain.
    """
    chosen = model.best
    chosen.require_all_atoms()
    passes = tests = 0
    for group, chains in enumerate(chosen.reference_groups.members):
        candidates = _candidates(model.comparisons, chosen, group) or [_Candidate(chosen, chains[0], ABSENT)]
        if len(candidates) > MOST_TRIED:
            candidates = sorted(candidates[:_MOST_RANKED], key=_backbone_lddt, reverse=True)[:MOST_TRIED]
        best = max(map(_tally, candidates), key=lambda tally: (tally.passes / max(tally.tests, 1), tally.tests))
        passes, tests = passes + best.passes, tests + best.tests
    return passed_share(passes, tests)


def _candidates(pairs: Sequence[Comparison], chosen: Comparison, group: int) -> list[_Candidate]:
    """The group's model chains on each deposited chain that they fit. Copies by symmetry add nothing."""
    candidates: dict[tuple[int, int], _Candidate] = {}
    if not chosen.candidates.members[group]:
        return []
    model_chains = sorted(chosen.candidates.members[group], key=chosen.model_groups.chains.intrinsic_rank.__getitem__)
    for pair in (chosen, *pairs):
        if pair.model.chain_names != chosen.model.chain_names:  # its chains have the other hand
            continue
        group_of = pair.model_groups.group_of.tolist()
        for pair_group, chains in enumerate(pair.reference_groups.members):
            fitting = [model_chain for model_chain in model_chains if group_of[model_chain] == pair_group]
            for chain, model_chain in islice(product(chains, fitting), _MOST_RANKED):
                candidates.setdefault((pair.assembly.sources[chain], model_chain), _Candidate(pair, chain, model_chain))
    return list(candidates.values())


def _partners(candidate: _Candidate) -> Indices:
    pair, chain, model_chain = candidate
    return align_chains(
        chains_alone(pair.reference, (chain,)), pair.model, np.array([model_chain]), pair.chain_alignment
    )


def _backbone_lddt(candidate: _Candidate) -> float:
    trace = trace_of(chains_alone(candidate.pair.reference, (candidate.reference_chain,)))
    return trace.passes(candidate.pair.model, _partners(candidate)) / max(trace.tests, 1)


def _tally(candidate: _Candidate) -> _Tally:
    pair, chain, model_chain = candidate
    if model_chain in (pair.mapping[chain], ABSENT):  # the test of the whole complex has most of this at hand
        counts, residues = checked_counts(pair), pair.reference.residues_of(chain)
    else:
        distances = distances_among(pair.reference, (chain,), reference_breaks(pair), INCLUSION_RADIUS)
        counts = LddtCounts(distances, pair.model, _partners(candidate), model_checks(pair).sound)
        residues = slice(None)
    return _Tally(int(counts.passes(WITHIN)[residues].sum()), int(counts.distances.tests(WITHIN)[residues].sum()))
