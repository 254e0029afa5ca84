"""Two receptors laid out so that a kernel finds an atom's counterpart under any mapping of a site's chains."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.atoms import exchanged_names
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.matching.mapping import MOST_TRIED, combine_mappings, count_mappings
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import ABSENT, Floats, Indices


class Receptor(NamedTuple):
    """A structure's polymers as plain arrays, which a kernel can take. The first five are by atom."""

    xyz: Floats  # (n_atoms, 3), in Å
    name: Indices
    exchanged_name: Indices  # that of its equivalent atom, such as OD2 for OD1; else its own
    residue: Indices
    chain: Indices
    residue_start: Indices
    position: Indices  # of each residue in its group's representative
    residue_at: Indices  # (n_chains, n_positions)


class SiteMappings(NamedTuple):
    pairs: Indices  # (n_pairs, 2), a reference chain and a model chain
    mappings: Indices  # (n_mappings, n_mapped_chains), indices of those pairs


@memoised
def receptor(groups: ChainGroups) -> Receptor:
    """Lay out a structure's grouped chains for the kernels."""
    polymers = groups.chains.polymers
    position = np.full(polymers.n_residues, ABSENT)
    residue_at = np.full((polymers.n_chains, max(map(len, groups.representatives), default=0)), ABSENT)
    for chain, residues in groups.residue_at.items():
        residue_at[chain, : len(residues)] = residues
        position[residues[residues != ABSENT]] = np.flatnonzero(residues != ABSENT)
    names = np.ascontiguousarray(polymers.atom_name), exchanged_names(polymers)
    layout = polymers.atom_residue, polymers.atom_chain, polymers.residue_start
    return Receptor(polymers.xyz, *names, *layout, position, residue_at)


@kernel
def counterpart(source: Receptor, atom: int, name: int, other: Receptor, chain: int) -> int:
    """Find the atom of this name in the residue of the other structure's `chain` that is aligned to `atom`'s."""
    position = source.position[source.residue[atom]]
    if position != ABSENT and other.residue_at[chain, position] != ABSENT:
        residue = other.residue_at[chain, position]
        for partner in range(other.residue_start[residue], other.residue_start[residue + 1]):
            if other.name[partner] == name:
                return partner
    return ABSENT


@memoised
def by_group(groups: ChainGroups, chains: tuple[int, ...]) -> dict[int, list[int]]:
    """Sort chains into their groups of one sequence. Those in none are left out."""
    members: dict[int, list[int]] = {}
    for chain in chains:
        members.setdefault(int(groups.group_of[chain]), []).append(chain)
    members.pop(ABSENT, None)
    return members


@memoised
def site_mappings(pair: Comparison, reference_chains: tuple[int, ...], model_chains: tuple[int, ...]) -> SiteMappings:
    """List every mapping of these reference chains onto these model chains that pairs as many as it can.

    The model's come nearest first. Where the mappings are too many, the furthest that are not needed drop out.
    """
    in_reference = by_group(pair.reference_groups, reference_chains)
    in_model = by_group(pair.model_groups, model_chains)
    shared = {group: (wanted, sorted(in_model[group])) for group, wanted in in_reference.items() if group in in_model}
    for chain in reversed(model_chains):
        if count_mappings(shared.values()) <= MOST_TRIED:
            break
        wanted, offered = shared.get(int(pair.model_groups.group_of[chain]), ([], []))
        if len(offered) > len(wanted):
            offered.remove(chain)
    if count_mappings(shared.values()) > MOST_TRIED:
        raise Unscored(ScoreReason.SEARCH_LIMIT)
    mappings = _enumerate_mappings(tuple((len(wanted), len(offered)) for wanted, offered in shared.values()))
    pairs = [chains for wanted, offered in shared.values() for chains in product(wanted, offered)]
    return SiteMappings(np.array(pairs, np.int64).reshape(-1, 2), mappings)


@lru_cache(maxsize=64)
def _enumerate_mappings(sizes: Sequence[tuple[int, int]]) -> Indices:
    """`SiteMappings.mappings`, from each group's number of reference chains and of model chains."""
    members: list[list[int]] = []
    first_pair: list[int] = []  # of each reference chain
    n_pairs = 0
    for n_wanted, n_offered in sizes:
        members.append(list(range(len(first_pair), len(first_pair) + n_wanted)))
        first_pair += range(n_pairs, n_pairs + n_wanted * n_offered, n_offered)
        n_pairs += n_wanted * n_offered
    chosen = combine_mappings(members, [list(range(n_offered)) for _, n_offered in sizes], len(first_pair))
    return (chosen + np.array(first_pair, np.int64))[chosen != ABSENT].reshape(len(chosen), -1)


def residue_partners(pair: Comparison, residues: Indices, chain_pairs: Indices) -> Indices:
    """The model's residue for each of these reference residues, under these pairs of chains, or ABSENT."""
    in_reference, in_model = receptor(pair.reference_groups), receptor(pair.model_groups)
    mapping = np.full(pair.reference.n_chains, ABSENT)
    mapping[chain_pairs[:, 0]] = chain_pairs[:, 1]
    chains, positions = mapping[pair.reference.residue_chain[residues]], in_reference.position[residues]
    return np.where((chains != ABSENT) & (positions != ABSENT), in_model.residue_at[chains, positions], ABSENT)
