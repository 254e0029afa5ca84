"""QS-score (Bertoni et al. 2017): the weighted share of contacts between chains that both structures have."""

from collections.abc import Iterable

import numpy as np

from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.interfaces.partners import PartnerContacts, Partners, partners_of
from cameo_ops.scoring.matching.contacts import QS_CUTOFF, qs_contacts, qs_weight
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import Floats


def qs_global(pair: Comparison) -> float:
    """The QS-score over all contacts of either structure."""
    return _overall(pair)["qs_global"]


def qs_best(pair: Comparison) -> float:
    """The QS-score over the contacts between residues that both structures have."""
    return _overall(pair)["qs_best"]


def _overall(pair: Comparison) -> dict[str, float]:
    partners = partners_of(pair)
    return qs_scores(pair, partners, qs_terms(pair, partners))


def qs_scores(pair: Comparison, partners: Partners, interfaces: Iterable[int]) -> dict[str, float]:
    """QS-global and QS-best over these interfaces.

    With no contact at all, the right chains score 1, so a monomer for a monomer does.
    """
    terms = qs_terms(pair, partners)
    agreement, weight, aligned_weight = sum((terms[key] for key in interfaces if key in terms), np.zeros(3)).tolist()
    return {
        "qs_global": agreement / weight if weight else float(pair.has_right_stoichiometry),
        "qs_best": agreement / aligned_weight if aligned_weight else float(pair.has_right_stoichiometry),
    }


@memoised
def qs_terms(pair: Comparison, partners: Partners) -> dict[int, Floats]:
    """For each interface of either structure: the numerator, and the denominators of QS-global and QS-best."""
    pair.require_all_atoms()
    partner = pair.column_partner
    reference, model = qs_contacts(pair.reference_groups.chains), qs_contacts(pair.model_groups.chains)
    native = PartnerContacts.of(pair, partners, reference.first, reference.second, is_model=False)
    modelled = PartnerContacts.of(pair, partners, model.first, model.second, is_model=True)
    distance, model_distance = reference.distance[native.chosen], model.distance[modelled.chosen]

    counterpart = native.counterparts(modelled, partner)
    shared, model_shared = np.flatnonzero(counterpart >= 0), counterpart[counterpart >= 0]
    weight, model_weight = qs_weight(distance), qs_weight(model_distance)
    weight[shared] = np.maximum(weight[shared], model_weight[model_shared])
    model_weight[model_shared] = 0.0
    agreement = np.zeros(len(weight) + len(model_weight))
    agreement[shared] = 1 - np.abs(distance[shared] - model_distance[model_shared]) / QS_CUTOFF

    is_paired = np.zeros(pair.model.n_residues, bool)
    is_paired[partner[partner >= 0]] = True
    is_aligned = np.append(
        (partner[native.first] >= 0) & (partner[native.second] >= 0),
        is_paired[modelled.first] & is_paired[modelled.second],
    )
    weights = np.append(weight, model_weight)
    interfaces, index = np.unique(np.append(native.interface, modelled.interface), return_inverse=True)
    sums = [np.bincount(index, weights * factor) for factor in (agreement, 1.0, is_aligned)]
    return dict(zip(interfaces.tolist(), np.transpose(sums), strict=True))
