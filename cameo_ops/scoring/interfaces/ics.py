"""ICS and IPS (Lafita et al. 2018): how well the contacts, and the residues, of the interfaces are reproduced."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.interfaces.partners import PartnerContacts, Partners, partners_of
from cameo_ops.scoring.interfaces.residue_contacts import partner_contacts
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import Indices


class _Interface(NamedTuple):
    """One interface in both structures: how many contacts it has, and its patch of residues."""

    contacts: int  # the reference's and the model's together
    shared: int
    patch: set[int]
    model_patch: set[int]


def ics(pair: Comparison) -> float:
    """Interface contact similarity, over all interfaces."""
    return _overall(pair)["ics"]


def ips(pair: Comparison) -> float:
    """Interface patch similarity, over all interfaces."""
    return _overall(pair)["ips"]


def contact_interfaces(pair: Comparison, partners: Partners) -> set[int]:
    """The interfaces of either structure."""
    return set(_interfaces(pair, partners))


def contact_scores(pair: Comparison, partners: Partners, interfaces: Collection[int]) -> dict[str, float]:
    """ICS, the F1 score of contacts, and IPS, the Jaccard index of their residues, pooled over these interfaces."""
    table = _interfaces(pair, partners)
    rows = [table[key] for key in interfaces if key in table]
    if not (patch := set[int]().union(*(row.patch for row in rows))):
        raise Unscored(ScoreReason.NO_INTERFACE)
    model_patch = set[int]().union(*(row.model_patch for row in rows))
    common = len(model_patch.intersection(pair.column_partner[list(patch)].tolist()))
    return {
        "ics": 2 * sum(row.shared for row in rows) / sum(row.contacts for row in rows),
        "ips": common / (len(patch) + len(model_patch) - common),
    }


@memoised
def _overall(pair: Comparison) -> dict[str, float]:
    partners = partners_of(pair)
    return contact_scores(pair, partners, contact_interfaces(pair, partners))


@memoised
def _interfaces(pair: Comparison, partners: Partners) -> dict[int, _Interface]:
    pair.require_all_atoms()
    if pair.reference.n_chains == pair.model.n_chains == 1:
        return {}
    reference = partner_contacts(pair.reference, partners.of_reference, pair.reference_groups.chains.mask)
    model = partner_contacts(pair.model, partners.of_model, pair.model_groups.chains.mask)
    is_shared = reference.counterparts(model, pair.column_partner) >= 0
    interfaces, none = {}, np.empty(0, np.int64)
    for key in reference.rows.keys() | model.rows.keys():
        native, modelled = reference.rows.get(key, none), model.rows.get(key, none)
        counts = len(native) + len(modelled), int(np.count_nonzero(is_shared[native]))
        interfaces[key] = _Interface(*counts, _patch(reference, native), _patch(model, modelled))
    return interfaces


def _patch(contacts: PartnerContacts, rows: Indices) -> set[int]:
    return {*contacts.first[rows].tolist(), *contacts.second[rows].tolist()}
