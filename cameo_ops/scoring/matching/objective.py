"""What a chain mapping is chosen for: QS-global, or lDDT over CA and C3' where QS says too little.

Both are sums over interfaces, so the worth of laying each model interface on each reference interface is tabulated
once. Any mapping is then rated by a few look-ups, as `sum of gain / (total - sum of overlap)`.
"""

from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.distance_test import THRESHOLDS
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.contacts import QS_CUTOFF, Contacts, contacts_of, qs_contacts, qs_weights
from cameo_ops.scoring.matching.groups import ChainGroups, paired_residues
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import Floats, Indices, Mask

_LDDT_RADIUS = 30.0  # Å; wide, as the C3' atoms of paired strands are far apart
_TOUCHING_DISTANCE, _TOUCHING_CONTACTS = 8.0, 3
_FEW_MAPPINGS = 24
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
        return _rate(self, mappings)


class _Side(NamedTuple):
    """One structure's contacts. The model's are sorted by the two columns that they join."""

    interfaces: Indices  # (chains, chains), numbered as in `Objective`
    keys: Indices  # for each contact its two columns, and whether they are in one chain
    interface: Indices  # of each contact
    distance: Floats
    weight: Floats


def qs_objective(reference: ChainGroups, model: ChainGroups) -> Objective:
    """QS-global as an objective."""
    total = float(qs_weights(reference.chains).sum() + qs_weights(model.chains).sum())
    return _tabulate(_qs_side(reference, False), _qs_side(model, True), total, is_qs=True)


def lddt_objective(reference: ChainGroups, model: ChainGroups) -> Objective:
    """lDDT over CA and C3' atoms as an objective."""
    native = _lddt_side(reference, _LDDT_RADIUS, False)
    modelled = _lddt_side(model, _LDDT_RADIUS + max(THRESHOLDS), True)
    if max(reference.sizes) * max(model.sizes) > _FEW_COPIES**2:
        native = _sampled(native, modelled)
    return _tabulate(native, modelled, float(len(THRESHOLDS) * len(native.keys)), is_qs=False)


def rate_by_lddt(reference: ChainGroups, model: ChainGroups, mappings: Indices) -> Floats:
    """The `lddt_objective` of each mapping. A few are quicker to measure than the objective is to tabulate."""
    if len(mappings) > _FEW_MAPPINGS:
        return lddt_objective(reference, model).rate(mappings)
    contacts, passed = _lddt_contacts(reference, _LDDT_RADIUS), []
    for mapping in mappings:
        residues, model_residues = paired_residues(reference, model, mapping)
        points = np.full(reference.chains.trace.shape, np.nan)
        points[residues] = model.chains.trace.take(model_residues, axis=0)
        passed.append(_count_passes(contacts, points))
    return np.array(passed) / (len(THRESHOLDS) * len(contacts.first) or 1)


def touching_chains(grouped: ChainGroups) -> Mask:
    """For each pair of chains, whether they have enough close contacts for a search by QS-score to grow along them."""
    polymers, contacts = grouped.chains.polymers, qs_contacts(grouped.chains)
    is_close = contacts.distance <= _TOUCHING_DISTANCE
    pairs = polymers.residue_chain[contacts.first] * polymers.n_chains + polymers.residue_chain[contacts.second]
    counts = np.bincount(pairs[is_close], minlength=polymers.n_chains**2).reshape(polymers.n_chains, -1)
    return counts + counts.T >= _TOUCHING_CONTACTS


@memoised
def _lddt_contacts(grouped: ChainGroups, radius: float) -> Contacts:
    return contacts_of(grouped.chains, grouped.chains.trace, radius, between_chains=False, among=grouped.column >= 0)


@memoised
def _lddt_side(grouped: ChainGroups, radius: float, is_model: bool) -> _Side:
    contacts = _lddt_contacts(grouped, radius)
    return _side(grouped, contacts, contacts.distance, is_model)  # lDDT has no use for weights


@memoised
def _qs_side(grouped: ChainGroups, is_model: bool) -> _Side:
    return _side(grouped, qs_contacts(grouped.chains), qs_weights(grouped.chains), is_model)


def _side(grouped: ChainGroups, contacts: Contacts, weight: Floats, is_model: bool) -> _Side:
    polymers, n_columns = grouped.chains.polymers, sum(map(len, grouped.representatives))
    interfaces = np.zeros((polymers.n_chains, polymers.n_chains), np.int64)
    rows, keys, interface = _keyed(contacts, grouped.column, n_columns, polymers.residue_chain, is_model, interfaces)
    if is_model:
        order = keys.argsort()
        rows, keys, interface = rows[order], keys[order], interface[order]
    else:
        interfaces = np.maximum(interfaces, interfaces.T)
    return _Side(interfaces, keys, interface, contacts.distance[rows], weight[rows])


@kernel
def _keyed(
    contacts: Contacts, column: Indices, n_columns: int, chain: Indices, is_model: bool, interfaces: Indices
) -> tuple[Indices, Indices, Indices]:
    """The row, the key and the interface of each contact between two columns. Numbers the `interfaces` in place.

    A model's contacts come in both directions, as either of its chains may land on the reference's first.
    """
    first, second, _ = contacts
    found, count, n_interfaces = np.empty((3, (1 + is_model) * len(first)), np.int64), 0, 0
    for row in range(len(first)):
        i, j = first[row], second[row]
        for _ in range(1 + is_model if column[i] >= 0 and column[j] >= 0 else 0):
            a, b = chain[i], chain[j]
            if not interfaces[a, b]:
                n_interfaces += 1
                interfaces[a, b] = n_interfaces
            found[0, count], found[2, count] = row, interfaces[a, b]
            found[1, count] = (column[i] * n_columns + column[j]) * 2 + (a == b)
            count, i, j = count + 1, j, i
    return found[0, :count], found[1, :count], found[2, :count]


def _sampled(reference: _Side, model: _Side) -> _Side:
    """The reference's contacts between only every so many pairs of columns, if there are too many to join them all.

    Their number grows as the square of the number of copies. All interfaces are still judged by the same residues.
    """
    keys, which, counts = np.unique(reference.keys, return_inverse=True, return_counts=True)
    joined = counts @ (model.keys.searchsorted(keys, "right") - model.keys.searchsorted(keys))
    if joined <= _MOST_JOINED:
        return reference
    is_kept = which % -(-joined // _MOST_JOINED) == 0
    return _Side(reference.interfaces, *(values[is_kept] for values in reference[1:]))


def _tabulate(reference: _Side, model: _Side, total: float, is_qs: bool) -> Objective:
    shape = reference.interfaces.max() + 1, model.interfaces.max() + 1
    gain, overlap = np.zeros(shape), np.zeros(shape)
    _join(reference, model, model.keys.searchsorted(reference.keys), is_qs, gain, overlap)
    return Objective(reference.interfaces, model.interfaces, gain, overlap, total or 1.0)


@kernel
def _join(reference: _Side, model: _Side, starts: Indices, is_qs: bool, gain: Floats, overlap: Floats) -> None:
    """Credit each pair of contacts between the same columns to its two interfaces.

    starts : for each contact of the reference, the model's first with that key. Going by the reference's, in which
        those of one interface lie together, keeps to a few rows of the tables at a time.
    """
    _, keys, interface, distance, weight = reference
    _, model_keys, model_interface, model_distance, model_weight = model
    for i in range(len(keys)):
        for j in range(starts[i], len(model_keys)):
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


@kernel
def _rate(objective: Objective, mappings: Indices) -> Floats:
    reference_interface, model_interface, gains, overlaps, total = objective
    gain, overlap = np.zeros(len(mappings)), np.zeros(len(mappings))
    for a in range(len(reference_interface)):
        for b in range(a, len(reference_interface)):
            interface = reference_interface[a, b]
            for row in range(len(mappings) if interface else 0):
                if mappings[row, a] >= 0 and mappings[row, b] >= 0:
                    laid_on = model_interface[mappings[row, a], mappings[row, b]]
                    gain[row] += gains[interface, laid_on]
                    overlap[row] += overlaps[interface, laid_on]
    for row in range(len(mappings)):
        gain[row] /= total - overlap[row]
    return gain


@kernel
def _count_passes(contacts: Contacts, points: Floats) -> int:
    """How many thresholds the contacts pass, with each residue at its row of `points`, or NaN if it is missing."""
    first, second, distance = contacts
    passed = 0
    for k in range(len(first)):
        i, j = np.uint64(first[k]), np.uint64(second[k])
        x, y, z = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1], points[i, 2] - points[j, 2]
        error = abs(np.sqrt(x * x + y * y + z * z) - distance[k])
        for threshold in THRESHOLDS:
            passed += error < threshold
    return passed
