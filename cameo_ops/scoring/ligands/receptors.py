"""Two receptors laid out so that a kernel finds an atom's counterpart under any mapping of a site's chains."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.equivalent_atoms import exchanged_names
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.candidates import combine_mappings
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.matching.mapping import MOST_TRIED
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import Floats, Indices


class Receptor(NamedTuple):
    xyz: Floats
    name: Indices  # of each atom
    exchanged_name: Indices
    residue: Indices
    chain: Indices
    residue_start: Indices
    position: Indices  # of each residue in its group's representative
    residue_at: Indices  # by chain and position


class SiteMappings(NamedTuple):
    pairs: Indices  # rows of a reference chain and a model chain
    mappings: Indices  # each row picks some of those pairs


@memoised
def receptor(grouped: ChainGroups) -> Receptor:
    polymers = grouped.chains.polymers
    position = np.full(polymers.n_residues, -1)
    residue_at = np.full((polymers.n_chains, max(map(len, grouped.representatives), default=0)), -1)
    for chain, residues in grouped.residue_at.items():
        residue_at[chain, : len(residues)] = residues
        position[residues[residues >= 0]] = np.flatnonzero(residues >= 0)
    names = np.ascontiguousarray(polymers.atom_name), exchanged_names(polymers)
    layout = polymers.atom_residue, polymers.atom_chain, polymers.residue_start
    return Receptor(polymers.xyz, *names, *layout, position, residue_at)


@kernel
def counterpart(own: Receptor, atom: int, name: int, other: Receptor, chain: int) -> int:
    """The atom of that name in the residue of the other structure's chain that is aligned to this atom's."""
    position = own.position[own.residue[atom]]
    if position >= 0 and other.residue_at[chain, position] >= 0:
        residue = other.residue_at[chain, position]
        for found in range(other.residue_start[residue], other.residue_start[residue + 1]):
            if other.name[found] == name:
                return found
    return -1


@memoised
def by_group(grouped: ChainGroups, chains: tuple[int, ...]) -> dict[int, list[int]]:
    groups: dict[int, list[int]] = {}
    for chain in chains:
        groups.setdefault(int(grouped.group_of[chain]), []).append(chain)
    groups.pop(-1, None)
    return groups


@memoised
def site_mappings(pair: Comparison, places: tuple[int, ...], chains: tuple[int, ...]) -> SiteMappings:
    """Every mapping of these reference chains onto these model chains that pairs as many as it can.

    `chains` has the nearest first. Where the mappings are too many, the furthest that are not needed drop out.
    """
    ours, theirs = by_group(pair.reference_groups, places), by_group(pair.model_groups, chains)
    shared = {group: (own, sorted(theirs[group])) for group, own in ours.items() if group in theirs}
    for chain in reversed(chains):
        if _count(shared.values()) <= MOST_TRIED:
            break
        own, other = shared.get(int(pair.model_groups.group_of[chain]), ([], []))
        if len(other) > len(own):
            other.remove(chain)
    if _count(shared.values()) > MOST_TRIED:
        raise Unscored(ScoreReason.SEARCH_LIMIT)
    mappings = _mappings(tuple((len(own), len(other)) for own, other in shared.values()))
    pairs = [(place, chain) for own, other in shared.values() for place in own for chain in other]
    return SiteMappings(np.array(pairs, np.int64).reshape(-1, 2), mappings)


def _count(groups: Iterable[tuple[list[int], list[int]]]) -> int:
    return math.prod(math.perm(*sorted(map(len, both), reverse=True)) for both in groups)


@lru_cache(maxsize=64)
def _mappings(sizes: Sequence[tuple[int, int]]) -> Indices:
    places: list[list[int]] = []
    first_pair: list[int] = []
    count = 0
    for own, other in sizes:
        places.append(list(range(len(first_pair), len(first_pair) + own)))
        first_pair += range(count, count + own * other, other)
        count += own * other
    chosen = combine_mappings(places, [list(range(other)) for _, other in sizes], len(first_pair))
    return (chosen + np.array(first_pair, np.int64))[chosen >= 0].reshape(len(chosen), -1)


def residue_partners(pair: Comparison, residues: Indices, chain_pairs: Indices) -> Indices:
    """The model's residue for each of these reference residues."""
    ours, theirs = receptor(pair.reference_groups), receptor(pair.model_groups)
    mapping = np.full(pair.reference.n_chains, -1)
    mapping[chain_pairs[:, 0]] = chain_pairs[:, 1]
    chains, positions = mapping[pair.reference.residue_chain[residues]], ours.position[residues]
    return np.where((chains >= 0) & (positions >= 0), theirs.residue_at[chains, positions], -1)
