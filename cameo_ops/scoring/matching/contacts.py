"""Pairs of residues that are close, as chain mapping and the interface scores need them."""

from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.matching.mappable import MappableChains
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import close_pairs, distances
from cameo_ops.structure.arrays import Floats, Indices, Mask

QS_CUTOFF = 12.0  # Å


class Contacts(NamedTuple):
    """Pairs of close residues, with their distances in Å."""

    first: Indices  # residues; the first is the lower
    second: Indices
    distance: Floats


def contacts_of(
    chains: MappableChains, points: Floats, cutoff: float, between_chains: bool, among: Mask | bool = True
) -> Contacts:
    """The pairs of mappable residues within `cutoff` Å, each residue standing at its row of `points`."""
    residues = np.flatnonzero(chains.mask & among)
    labels = chains.polymers.residue_chain[residues] if between_chains else None
    first, second = (residues[ends] for ends in close_pairs(points.take(residues, axis=0), cutoff, labels))
    return Contacts(first, second, distances(points, first, second))


@memoised
def qs_contacts(chains: MappableChains) -> Contacts:
    """The contacts of the QS-score: CB or C3' atoms of different chains within 12 Å."""
    if len(chains.residues) < 2:
        return Contacts(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
    return contacts_of(chains, chains.beta_carbons, QS_CUTOFF, between_chains=True)


@memoised
def qs_weights(chains: MappableChains) -> Floats:
    """For each of the `qs_contacts`, the chance that two residues at its distance interact (Bertoni et al. 2017)."""
    return np.exp(-2 * np.square(np.maximum(qs_contacts(chains).distance - 5.0, 0) / 4.28))
