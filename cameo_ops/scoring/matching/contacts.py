"""Pairs of residues that are close, as chain mapping and the interface scores need them."""

from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.matching.mappable import MappableChains
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import close_pairs, distances
from cameo_ops.structure.arrays import Floats, Indices

QS_CUTOFF = 12.0  # Å


class Contacts(NamedTuple):
    """Pairs of close residues, with their distances in Å."""

    first: Indices  # residues; the first is the lower
    second: Indices
    distance: Floats


def contacts_of(chains: MappableChains, points: Floats, cutoff: float, between_chains: bool) -> Contacts:
    """The pairs of mappable residues within `cutoff` Å, each residue standing at its row of `points`."""
    residues = np.flatnonzero(chains.mask)
    i, j = close_pairs(points[residues], cutoff, chains.polymers.residue_chain[residues] if between_chains else None)
    return Contacts(residues[i], residues[j], distances(points, residues[i], residues[j]))


@memoised
def qs_contacts(chains: MappableChains) -> Contacts:
    """The contacts of the QS-score: CB or C3' atoms of different chains within 12 Å."""
    return contacts_of(chains, chains.beta_carbons, QS_CUTOFF, between_chains=True)


def qs_weight(distance: Floats) -> Floats:
    """The chance that two residues at this distance interact (Bertoni et al. 2017)."""
    return np.exp(-2 * np.square((distance - 5.0).clip(min=0) / 4.28))
