"""Which chains count where a model has more of a sequence than the reference.

Each chain near a ligand is one more try at its site, so a surplus chain must be one that a real complex could have.
Unlike the chain mapping, poses may use chains far from the first, since each brings its own copy of a ligand.
"""

from dataclasses import replace

import numpy as np

from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.matching.surplus import chain_relations
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import Mask

MOST_SURPLUS = 4  # times the reference's chains, and so its copies of a ligand


@memoised
def without_junk_chains(pair: Comparison) -> Comparison:
    """The pair without the surplus chains that are stubs or overlap an earlier copy."""
    groups = pair.model_groups
    members = [_sound_chains(pair, group) for group in range(len(groups.members))]
    return pair if members == groups.members else replace(pair, model_groups=replace(groups, members=members))


@memoised
def spare_chains(pair: Comparison) -> frozenset[int]:
    """The model's chains that are in no group, or past the most that a group counts."""
    groups = zip(pair.reference_groups.members, pair.model_groups.members, strict=True)
    counted = {chain for wanted, offered in groups for chain in offered[: MOST_SURPLUS * len(wanted)]}
    return frozenset(pair.model_groups.chains.residues.keys() - counted)


def surplus_factor(pair: Comparison, group: int, chains: set[int]) -> float:
    """How many times the reference's chains of a group these chains of the model hold: from 1 to the most."""
    n_whole = sum(chain in chains and not _is_stub(pair, chain) for chain in pair.model_groups.members[group])
    return min(max(n_whole / len(pair.reference_groups.members[group]), 1), MOST_SURPLUS)


def _sound_chains(pair: Comparison, group: int) -> list[int]:
    chains, wanted = pair.model_groups.members[group], len(pair.reference_groups.members[group])
    if len(chains) <= wanted:
        return chains
    _, overlaps = chain_relations(pair.model_groups)
    kept: list[int] = []
    n_modelled = np.zeros(len(pair.model_groups.representatives[group]))  # for each position, so far
    for chain in sorted(chains, key=lambda chain: _is_stub(pair, chain)):
        is_modelled = _modelled_positions(pair.model_groups, chain)
        # By positions, so that the second half of a chain in two pieces is no surplus.
        is_surplus = 2 * np.sum(n_modelled[is_modelled] >= wanted) > is_modelled.sum()
        if not is_surplus or not (_is_stub(pair, chain) or overlaps[chain, kept].any()):
            kept.append(chain)
            n_modelled += is_modelled
    return sorted(kept)


@memoised
def _is_stub(pair: Comparison, chain: int) -> bool:
    """Whether it has under half of the residues of every reference chain of its group."""
    is_modelled = _modelled_positions(pair.model_groups, chain)
    group = pair.reference_groups.members[pair.model_groups.group_of[chain]]
    return all(is_modelled[_modelled_positions(pair.reference_groups, member)].mean() < 0.5 for member in group)


def _modelled_positions(groups: ChainGroups, chain: int) -> Mask:
    return groups.residue_at[chain] >= 0
