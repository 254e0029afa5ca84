"""Choose the chain mapping that most scores use."""

import numpy as np

from cameo_ops.scoring.matching.candidates import all_mappings, count_mappings, possible_pairs
from cameo_ops.scoring.matching.greedy import greedy_mapping
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.matching.objective import lddt_objective, qs_objective
from cameo_ops.structure.arrays import Indices

MOST_TRIED = 40_320  # all mappings of eight chains onto eight
_TIE = 1e-9
_AS_GOOD = 0.0005  # in backbone lDDT


def map_chains(reference: ChainGroups, model: ChainGroups) -> Indices:
    """The mapping of highest QS-global; of highest backbone lDDT for nucleic acids and for traces, which lack CB."""
    count = count_mappings(reference, model)
    if count == 1:
        return all_mappings(reference, model)[0]
    by_lddt = any(sequence.nucleic for sequence in reference.representatives) or any(
        side.chains.polymers.is_trace_only for side in (reference, model)
    )
    objective = (lddt_objective if by_lddt else qs_objective)(reference, model)
    if count > MOST_TRIED:
        return greedy_mapping(objective, possible_pairs(reference, model))
    mappings = all_mappings(reference, model)
    values = objective.rate(mappings)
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
    values = lddt_objective(reference, model).rate(tied)
    return tied[np.argmax(values >= values.max() - _AS_GOOD)]
