"""Tell a larger oligomer from many guesses in one file, of which the chain mapping would pick the best."""

from dataclasses import replace

import numpy as np

from cameo_ops.scoring.matching.contacts import qs_contacts
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.structure.arrays import Mask

_OVERLAP = 2.5  # Å between two CB or C3' atoms, which real chains never come within
_OVERLAPPING_SHARE = 0.1  # of a chain's residues
_MODEST_SURPLUS = 0.25  # of the reference's chains; too few to hold a second guess at the complex


def candidate_chains(reference: ChainGroups, model: ChainGroups) -> ChainGroups:
    """The model's groups without the surplus copies that overlap an earlier copy, or lie away from the first.

    From the first chain on, chains are taken as far as a complex of the reference's size can reach. While a group
    is short of copies, that is repeated from its next chain. A modest surplus may lie anywhere, since servers are not
    told how many copies there are, and a reference of separate parts may lack a chain in each.
    """
    wanted, given = reference.sizes, model.sizes
    surplus = sum(max(has - wants, 0) for has, wants in zip(given, wanted, strict=True))
    if not surplus:
        return model
    touches, overlaps = chain_relations(model)
    chains, is_apart = np.flatnonzero(model.group_of >= 0).tolist(), np.zeros(len(touches), bool)
    for chain in chains:
        is_apart[chain] = not (overlaps[chain] & is_apart).any()

    is_taken = is_apart & (surplus <= max(_MODEST_SURPLUS * sum(wanted), 1))
    for chain in sorted(chains, key=lambda chain: not is_apart[chain]):
        group = model.group_of[chain]
        if not is_taken[chain] and is_taken[model.members[group]].sum() < wanted[group]:
            reached = np.arange(len(touches)) == chain
            for _ in range(max(sum(wanted) - 1, 1)):
                reached |= touches[reached].any(axis=0) & is_apart
            is_taken |= reached
    return replace(model, members=[[chain for chain in copies if is_taken[chain]] for copies in model.members])


def chain_relations(model: ChainGroups) -> tuple[Mask, Mask]:
    """For each pair of chains whether they touch, and whether the second is a copy that the first overlaps."""
    polymers, (first, second, distance) = model.chains.polymers, qs_contacts(model.chains)
    shape = polymers.n_chains, polymers.n_chains
    touches, shared = np.zeros(shape, bool), np.zeros(shape)
    a, b = polymers.residue_chain[first], polymers.residue_chain[second]
    touches[a, b] = touches[b, a] = True
    is_close = (distance < _OVERLAP) & (model.group_of[a] == model.group_of[b])
    np.add.at(shared, (b[is_close], a[is_close]), 1)
    return touches, shared > _OVERLAPPING_SHARE * polymers.count_by_chain(model.chains.mask)[:, None]
