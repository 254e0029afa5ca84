"""QS-score (Bertoni et al. 2017): the weighted share of contacts between chains that both structures have."""

from collections.abc import Iterable

import numpy as np

from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.interfaces.partners import PartnerContacts, Partners, partners_of
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.contacts import QS_CUTOFF, qs_contacts, qs_weights
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import Floats, Indices


def qs_global(pair: Comparison) -> float:
    """The QS-score over all contacts of either structure."""
    return _overall(pair)["qs_global"]


def qs_best(pair: Comparison) -> float:
    """The QS-score over the contacts between residues that both structures have."""
    return _overall(pair)["qs_best"]


@memoised
def _overall(pair: Comparison) -> dict[str, float]:
    partners = partners_of(pair)
    return qs_scores(pair, partners, qs_terms(pair, partners))


def qs_scores(pair: Comparison, partners: Partners, interfaces: Iterable[int]) -> dict[str, float]:
    """QS-global and QS-best over these interfaces.

    With no contact at all, the right chains score 1, so a monomer for a monomer does.
    """
    terms = qs_terms(pair, partners)
    rows = [terms[key] for key in interfaces if key in terms]
    agreement, weight, aligned_weight = (sum(row[column] for row in rows) for column in range(3))
    return {
        "qs_global": agreement / weight if weight else float(pair.has_right_stoichiometry),
        "qs_best": agreement / aligned_weight if aligned_weight else float(pair.has_right_stoichiometry),
    }


@memoised
def qs_terms(pair: Comparison, partners: Partners) -> dict[int, tuple[float, ...]]:
    """For each interface of either structure: the numerator, and the denominators of QS-global and QS-best."""
    pair.require_all_atoms()
    sides = pair.reference_groups.chains, pair.model_groups.chains
    reference, model = map(qs_contacts, sides)
    if not reference.first.size and not model.first.size:
        return {}
    native = PartnerContacts.of(pair.reference, partners.of_reference, reference[:2], sides[0].mask)
    modelled = PartnerContacts.of(pair.model, partners.of_model, model[:2], sides[1].mask)
    partner, is_paired = pair.column_partner, np.zeros(pair.model.n_residues + 1, bool)  # the last is for ABSENT
    is_paired[partner] = True
    agreement, weight = _terms(
        native.counterparts(modelled, partner),
        np.concatenate([reference.distance[native.chosen], model.distance[modelled.chosen]]),
        np.concatenate([qs_weights(sides[0])[native.chosen], qs_weights(sides[1])[modelled.chosen]]),
    )
    is_aligned = np.concatenate(
        [
            (partner[native.first] >= 0) & (partner[native.second] >= 0),
            is_paired[modelled.first] & is_paired[modelled.second],
        ]
    )
    interface = np.concatenate([native.interface, modelled.interface])
    keys = sorted(set(interface.tolist()))
    index = np.searchsorted(keys, interface)
    sums = [np.bincount(index, values).tolist() for values in (agreement, weight, weight * is_aligned)]
    return dict(zip(keys, zip(*sums, strict=True), strict=True))


@kernel
def _terms(counterpart: Indices, distance: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """What each contact, the reference's and then the model's, adds to the numerator and to the denominator."""
    agreement, weight = np.zeros(len(weight)), weight.copy()
    for row in range(len(counterpart)):
        if counterpart[row] >= 0:
            other = len(counterpart) + counterpart[row]
            weight[row], weight[other] = max(weight[row], weight[other]), 0.0
            agreement[row] = weight[row] * (1 - abs(distance[row] - distance[other]) / QS_CUTOFF)
    return agreement, weight
