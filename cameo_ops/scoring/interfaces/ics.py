"""ICS and IPS (Lafita et al. 2018): how well the contacts, and the residues, of the interfaces are reproduced."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.interfaces.partners import PartnerContacts, Partners, partners_of, rows_by_value
from cameo_ops.scoring.interfaces.residue_contacts import partner_contacts
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import Indices, Mask


class _Contacts(NamedTuple):
    reference: PartnerContacts
    model: PartnerContacts
    is_shared: Mask  # for the reference's
    reference_rows: dict[int, Indices]
    model_rows: dict[int, Indices]


def ics(pair: Comparison) -> float:
    """Interface contact similarity, over all interfaces."""
    return _overall(pair)["ics"]


def ips(pair: Comparison) -> float:
    """Interface patch similarity, over all interfaces."""
    return _overall(pair)["ips"]


def contact_interfaces(pair: Comparison, partners: Partners) -> set[int]:
    """The interfaces of either structure."""
    return {*_contacts(pair, partners).reference_rows, *_contacts(pair, partners).model_rows}


def contact_scores(pair: Comparison, partners: Partners, interfaces: Collection[int]) -> dict[str, float]:
    """ICS, the F1 score of contacts, and IPS, the Jaccard index of their residues, pooled over these interfaces."""
    reference, model, is_shared, reference_rows, model_rows = _contacts(pair, partners)
    native, modelled = (
        np.concatenate([np.empty(0, np.int64), *(table[key] for key in interfaces if key in table)])
        for table in (reference_rows, model_rows)
    )
    if not native.size:
        raise Unscored(ScoreReason.NO_INTERFACE)
    patch = np.union1d(reference.first[native], reference.second[native])
    model_patch = {*model.first[modelled].tolist(), *model.second[modelled].tolist()}
    common = len(model_patch.intersection(pair.column_partner[patch].tolist()))
    return {
        "ics": 2 * int(is_shared[native].sum()) / (len(native) + len(modelled)),
        "ips": common / (len(patch) + len(model_patch) - common),
    }


@memoised
def _overall(pair: Comparison) -> dict[str, float]:
    partners = partners_of(pair)
    return contact_scores(pair, partners, contact_interfaces(pair, partners))


@memoised
def _contacts(pair: Comparison, partners: Partners) -> _Contacts:
    pair.require_all_atoms()
    reference = partner_contacts(pair, partners, pair.reference_groups.chains.mask, is_model=False)
    model = partner_contacts(pair, partners, pair.model_groups.chains.mask, is_model=True)
    is_shared = reference.counterparts(model, pair.column_partner) >= 0
    return _Contacts(reference, model, is_shared, *(rows_by_value(side.interface) for side in (reference, model)))
