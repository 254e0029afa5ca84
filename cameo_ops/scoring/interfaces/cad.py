"""The whole complex's CAD-score, taken for each interface and for each kind of interface on its own."""

from collections import defaultdict

import numpy as np

from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.interfaces.partners import Partners
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.polymers.cad import kept_areas
from cameo_ops.structure.arrays import Floats


def cad_by_interface(pair: Comparison, partners: Partners, interfaces: set[int]) -> dict[int, float]:
    """The CAD-score over the contacts between the two partners, for those of these interfaces that have any."""
    return {key: float(kept / whole) for key, (kept, whole) in _areas(pair, partners).items() if key in interfaces}


def cad_by_kind(pair: Comparison, partners: Partners) -> dict[str, float]:
    """The CAD-score over the contacts between all partners of each kind."""
    sums: dict[str, Floats] = defaultdict(lambda: np.zeros(2))
    for key, areas in _areas(pair, partners).items():
        sums[partners.kind_of(key)] += areas
    return {kind: float(kept / whole) for kind, (kept, whole) in sums.items()}


@memoised
def _areas(pair: Comparison, partners: Partners) -> dict[int, Floats]:
    """For each interface that has a contact area in the reference, how much of it is kept, and the whole of it."""
    contacts, kept = kept_areas(pair)
    first, second = partners.of_reference[pair.reference.residue_chain][np.array(contacts.residues)]
    between = first != second
    keys, of_contact = np.unique(partners.interface(first[between], second[between]), return_inverse=True)
    sums = [np.bincount(of_contact, areas[between]) for areas in (kept, contacts.areas)]
    return dict(zip(keys.tolist(), np.transpose(sums), strict=True))
