"""What a chain mapping is chosen for: QS-global, or lDDT over CA and C3' where QS says too little.

Both are sums over interfaces, so the worth of laying each model interface on each reference interface is tabulated
once. Any mapping is then rated by a few look-ups, as `sum of gain / (total - sum of overlap)`.
"""

from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.distance_test import THRESHOLDS
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.contacts import QS_CUTOFF, Contacts, contacts_of, qs_contacts, qs_weight
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import Floats, Indices, Mask, run_starts

_LDDT_RADIUS = 30.0  # Å; wide, as the C3' atoms of paired strands are far apart
_TOUCHING_DISTANCE, _TOUCHING_CONTACTS = 8.0, 3
_FEW_COPIES = 8  # which are never sampled
_MOST_JOINED = 100_000_000  # pairs of a reference contact and a model contact, for lDDT


class Objective(NamedTuple):
    """The tables by which a chain mapping is rated.

    Interfaces are numbered from 1 in both directions, and 0 is none. A chain with itself stands for its inside.
    """

    reference_interface: Indices  # (chains, chains)
    model_interface: Indices
    gain: Floats  # (reference interfaces, model interfaces), filled for reference chains in rising order
    overlap: Floats
    total: float

    def rate(self, mappings: Indices) -> Floats:
        """The objective of each mapping, (mappings, reference chains)."""
        model_interface = np.pad(self.model_interface, (0, 1))  # for the ABSENT of an unmapped chain
        gain, overlap = np.zeros(len(mappings)), np.zeros(len(mappings))
        for a, b in zip(*np.nonzero(np.triu(self.reference_interface)), strict=True):
            laid_on = model_interface[mappings[:, a], mappings[:, b]]
            gain += self.gain[self.reference_interface[a, b], laid_on]
            overlap += self.overlap[self.reference_interface[a, b], laid_on]
        return gain / (self.total - overlap)


class _Side(NamedTuple):
    """One structure's contacts, sorted by the two columns that they join."""

    interfaces: Indices  # (chains, chains), numbered as in `Objective`
    keys: Indices  # for each contact its two columns, and whether they are in one chain
    interface: Indices  # of each contact
    distance: Floats
    weight: Floats


def qs_objective(reference: ChainGroups, model: ChainGroups) -> Objective:
    """QS-global as an objective."""
    contacts = qs_contacts(reference.chains), qs_contacts(model.chains)
    total = sum(float(qs_weight(side.distance).sum()) for side in contacts)
    native, modelled = _side(reference, contacts[0], is_model=False), _side(model, contacts[1], is_model=True)
    return _tabulate(native, modelled, total, is_qs=True)


def lddt_objective(reference: ChainGroups, model: ChainGroups) -> Objective:
    """lDDT over CA and C3' atoms as an objective."""
    native = _lddt_side(reference, _LDDT_RADIUS, False)
    modelled = _lddt_side(model, _LDDT_RADIUS + max(THRESHOLDS), True)
    if max(reference.sizes) * max(model.sizes) > _FEW_COPIES**2:
        native = _sampled(native, modelled)
    return _tabulate(native, modelled, float(len(THRESHOLDS) * len(native.keys)), is_qs=False)


def touching_chains(grouped: ChainGroups) -> Mask:
    """For each pair of chains, whether they have enough close contacts for a search by QS-score to grow along them."""
    polymers, contacts = grouped.chains.polymers, qs_contacts(grouped.chains)
    is_close = contacts.distance <= _TOUCHING_DISTANCE
    pairs = polymers.residue_chain[contacts.first] * polymers.n_chains + polymers.residue_chain[contacts.second]
    counts = np.bincount(pairs[is_close], minlength=polymers.n_chains**2).reshape(polymers.n_chains, -1)
    return counts + counts.T >= _TOUCHING_CONTACTS


@memoised
def _lddt_side(grouped: ChainGroups, radius: float, is_model: bool) -> _Side:
    return _side(grouped, contacts_of(grouped.chains, grouped.chains.trace, radius, between_chains=False), is_model)


def _side(grouped: ChainGroups, contacts: Contacts, is_model: bool) -> _Side:
    polymers = grouped.chains.polymers
    is_aligned = (grouped.column[contacts.first] >= 0) & (grouped.column[contacts.second] >= 0)
    first, second, distance = contacts.first[is_aligned], contacts.second[is_aligned], contacts.distance[is_aligned]
    if is_model:  # either of its chains may land on the reference's first
        first, second, distance = np.append(first, second), np.append(second, first), np.tile(distance, 2)
    a, b = polymers.residue_chain[first], polymers.residue_chain[second]
    interfaces = np.zeros((polymers.n_chains, polymers.n_chains), np.int64)
    interfaces[a, b] = 1
    interfaces[interfaces > 0] = np.arange(1, interfaces.sum() + 1)
    n_columns = sum(map(len, grouped.representatives))
    keys = (grouped.column[first] * n_columns + grouped.column[second]) * 2 + (a == b)
    order = np.argsort(keys)
    interface, distance = interfaces[a, b][order], distance[order]
    return _Side(
        np.maximum(interfaces, 0 if is_model else interfaces.T), keys[order], interface, distance, qs_weight(distance)
    )


def _sampled(reference: _Side, model: _Side) -> _Side:
    """The reference's contacts between only every so many pairs of columns, if there are too many to join them all.

    Their number grows as the square of the number of copies. All interfaces are still judged by the same residues.
    """
    starts = run_starts(reference.keys)
    keys, counts = reference.keys[starts[:-1]], np.diff(starts)
    joined = counts @ (model.keys.searchsorted(keys, "right") - model.keys.searchsorted(keys))
    if joined <= _MOST_JOINED:
        return reference
    is_kept = np.repeat(np.arange(len(keys)) % -(-joined // _MOST_JOINED) == 0, counts)
    return _Side(reference.interfaces, *(values[is_kept] for values in reference[1:]))


def _tabulate(reference: _Side, model: _Side, total: float, is_qs: bool) -> Objective:
    shape = reference.interfaces.max() + 1, model.interfaces.max() + 1
    gain, overlap = np.zeros(shape), np.zeros(shape)
    _join(reference, model, is_qs, gain, overlap)
    return Objective(reference.interfaces, model.interfaces, gain, overlap, total or 1.0)


@kernel
def _join(reference: _Side, model: _Side, is_qs: bool, gain: Floats, overlap: Floats) -> None:
    """Credit each pair of contacts between the same columns to its two interfaces."""
    _, keys, interface, distance, weight = reference
    _, model_keys, model_interface, model_distance, model_weight = model
    start = 0
    for i in range(len(keys)):
        while start < len(model_keys) and model_keys[start] < keys[i]:
            start += 1
        for j in range(start, len(model_keys)):
            if model_keys[j] != keys[i]:
                break
            error = abs(distance[i] - model_distance[j])
            if is_qs:
                gain[interface[i], model_interface[j]] += max(weight[i], model_weight[j]) * (1 - error / QS_CUTOFF)
                overlap[interface[i], model_interface[j]] += min(weight[i], model_weight[j])
            else:
                passed = 0
                for threshold in THRESHOLDS:
                    passed += error < threshold
                if passed:  # most fail, and are spared the look into a large table
                    gain[interface[i], model_interface[j]] += passed
