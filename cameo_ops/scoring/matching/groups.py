"""Group the reference's chains by sequence, and give each model chain to a group."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cameo_ops.scoring.matching.alignment import Alignment, ChainSequence, numbers_agree, pair_residues
from cameo_ops.scoring.matching.mappable import MappableChains
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import ABSENT, Indices, starts_of

SAME_ENTITY = 0.95  # identity of two reference chains
FITS_GROUP = 0.70  # identity of a model chain and a group's representative
BEYOND_CHANCE = 12  # matched residues
_MOST = 0.8  # of a short chain


@dataclass(frozen=True, eq=False)
class ChainGroups:
    """One structure's chains in groups. The positions of all representatives, end to end, are the *columns*."""

    chains: MappableChains
    representatives: list[ChainSequence]  # the sequence that stands for each group
    members: list[list[int]]  # the chains of each group
    column: Indices  # of each residue, or ABSENT

    @property
    def sizes(self) -> list[int]:
        """The number of chains in each group."""
        return [len(chains) for chains in self.members]

    @cached_property
    def group_of(self) -> Indices:
        """The group of each chain, or ABSENT."""
        groups = np.full(self.chains.polymers.n_chains, ABSENT)
        for group, chains in enumerate(self.members):
            groups[chains] = group
        return groups

    @cached_property
    def unmatched(self) -> list[int]:
        """The mappable chains that are in no group."""
        return [chain for chain in self.chains.residues if self.group_of[chain] < 0]

    @cached_property
    def residue_at(self) -> dict[int, Indices]:
        """For each grouped chain, its residue at each position of its representative."""
        offsets = _offsets(self.representatives)
        table = {}
        for group, chains in enumerate(self.members):
            for chain in chains:
                residues = self.chains.residues[chain]
                residues = residues[self.column[residues] >= 0]
                table[chain] = np.full(len(self.representatives[group]), ABSENT)
                table[chain][self.column[residues] - offsets[group]] = residues
        return table


def paired_residues(reference: ChainGroups, model: ChainGroups, mapping: Indices) -> tuple[Indices, Indices]:
    """The reference's and the model's mappable residues that share a column, chain by chain in group order."""
    chains = [chain for chains in reference.members for chain in chains if mapping[chain] >= 0]
    if not chains:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    residues = np.concatenate([reference.residue_at[chain] for chain in chains])
    model_residues = np.concatenate([model.residue_at[mapping[chain]] for chain in chains])
    both = (residues >= 0) & (model_residues >= 0)
    return residues[both], model_residues[both]


def fits_sequence(chain: ChainSequence, target: ChainSequence) -> bool:
    """Whether a model chain would join the group of that target sequence."""
    return min(len(chain), len(target)) > 0 and (
        _fit(chain, target, Alignment.AUTO) > 0 or _is_same_short(chain, target)
    )


@memoised
def group_reference(chains: MappableChains, entities: tuple[str, ...] | None, alignment: Alignment) -> ChainGroups:
    """Group the chains by their entities' sequences if the file gives them, else by identity. Proteins come first."""
    groups = _by_identity(chains, alignment) if entities is None else _by_entity(chains, entities)
    representatives = sorted(groups, key=lambda sequence: sequence.nucleic)
    members = [groups[representative] for representative in representatives]
    return _with_columns(chains, representatives, members, alignment if entities is None else Alignment.RESIDUE_NUMBER)


def group_model(chains: MappableChains, reference: ChainGroups, alignment: Alignment) -> ChainGroups:
    """Give each model chain to the reference's group that it fits best.

    Where chains are aligned, one with the very letters of a reference chain is placed as that is: an alignment to the
    entity's full sequence can only guess where the gaps of such a chain lie.
    """
    members: list[list[int]] = [[] for _ in reference.members]
    twins: dict[int, int] = {}
    is_aligned = alignment is not Alignment.RESIDUE_NUMBER
    for chain, sequence in chains.sequences.items():
        fits = _fits(sequence, reference.representatives, alignment)
        if not any(fits):
            fits = [_is_like_member(sequence, reference, group, alignment) for group in range(len(members))]
        if any(fits):
            members[group := int(np.argmax(fits))].append(chain)
            if is_aligned and (twin := _twin(sequence, reference, reference.members[group])) is not None:
                twins[chain] = twin
    grouped = _with_columns(chains, reference.representatives, members, alignment)
    for chain, twin in twins.items():
        grouped.column[chains.residues[chain]] = reference.column[reference.chains.residues[twin]]
    return grouped


def _is_like_member(sequence: ChainSequence, reference: ChainGroups, group: int, alignment: Alignment) -> bool:
    """Whether a chain that fits no representative is a short chain of this group, or has a member's very letters."""
    chains = reference.members[group]
    known = reference.representatives[group], *(reference.chains.sequences[chain] for chain in chains)
    is_same_short = any(_is_same_short(sequence, other) for other in known)
    return is_same_short or (
        alignment is not Alignment.RESIDUE_NUMBER and _twin(sequence, reference, chains) is not None
    )


def _twin(sequence: ChainSequence, reference: ChainGroups, among: list[int]) -> int | None:
    """The first of these reference chains that has exactly this sequence."""
    known = reference.chains.sequences
    alike = (chain for chain in among if known[chain].letters == sequence.letters)
    return next((chain for chain in alike if known[chain].nucleic == sequence.nucleic), None)


def is_numbered_alike(grouped: ChainGroups) -> bool:
    """Whether the residue numbers of every grouped chain agree with those of its representative."""
    return all(
        numbers_agree(representative, grouped.chains.sequences[chain])
        for representative, chains in zip(grouped.representatives, grouped.members, strict=True)
        for chain in chains
    )


def is_numbered_exactly(grouped: ChainGroups) -> bool:
    """Whether every chain is in a group, and each of its residues has its number and letter in the representative."""
    letters = np.concatenate([[0], *(sequence.codes for sequence in grouped.representatives)])
    return all(
        np.array_equal(letters[grouped.column[residues] + 1], grouped.chains.sequences[chain].codes)
        for chain, residues in grouped.chains.residues.items()
    )


def _fits(chain: ChainSequence, representatives: list[ChainSequence], alignment: Alignment) -> list[float]:
    """How well a chain fits each. Those that look unrelated are tried only if no other fits."""
    is_skipped = [len(representatives) > 1 and chain.looks_unrelated(other) for other in representatives]
    pairs = list(zip(representatives, is_skipped, strict=True))
    fits = [0.0 if skip else _fit(chain, other, alignment) for other, skip in pairs]
    return fits if any(fits) else [_fit(chain, other, alignment) if skip else 0.0 for other, skip in pairs]


def _fit(chain: ChainSequence, representative: ChainSequence, alignment: Alignment) -> float:
    """Identity times coverage, or 0 for a chain that does not belong."""
    if chain.nucleic != representative.nucleic:
        return 0.0
    pairing = pair_residues(representative, chain, alignment)
    belongs = len(pairing) >= chain.fewest_columns and pairing.identity >= FITS_GROUP
    return pairing.identical / len(representative) if belongs else 0.0


def _is_same_short(chain: ChainSequence, other: ChainSequence) -> bool:
    """Whether two chains, one too short to align, are the same but for caps and other letterless ends."""
    if chain.nucleic != other.nucleic or not (chain.is_short or other.is_short):
        return False
    return chain.letters.strip("X") == other.letters.strip("X")


def _by_entity(chains: MappableChains, entities: tuple[str, ...]) -> dict[ChainSequence, list[int]]:
    members: dict[tuple[str, bool], list[int]] = {}
    for chain, sequence in chains.sequences.items():
        members.setdefault((entities[chain], sequence.nucleic), []).append(chain)
    return {ChainSequence.numbered_from_one(*entity): group for entity, group in members.items()}


def _by_identity(chains: MappableChains, alignment: Alignment) -> dict[ChainSequence, list[int]]:
    sequences = chains.sequences

    def is_same(first: ChainSequence, second: ChainSequence) -> bool:
        if first.nucleic != second.nucleic or first.is_short or second.is_short:
            return _is_same_short(first, second)
        # Two copies without a word in common are in shreds, which only their numbers can place.
        pairing = pair_residues(first, second, Alignment.RESIDUE_NUMBER if first.looks_unrelated(second) else alignment)
        if len(pairing) < first.fewest_columns or pairing.identity < SAME_ENTITY:
            return False
        # The end of one strand of a duplex often reads like the start of the other.
        return len(pairing) >= min(BEYOND_CHANCE, _MOST * min(len(first), len(second))) or numbers_agree(first, second)

    groups: list[list[int]] = []
    for chain, sequence in sequences.items():
        group = next((known for known in groups if any(is_same(sequences[other], sequence) for other in known)), None)
        if group is None:
            groups.append(group := [])
        group.append(chain)
    for group in groups:
        group.sort(key=lambda chain: (len(sequences[chain]), chain), reverse=True)
    return {sequences[group[0]]: group for group in groups}


def _offsets(representatives: list[ChainSequence]) -> Indices:
    return starts_of([len(sequence) for sequence in representatives])


def _with_columns(
    chains: MappableChains, representatives: list[ChainSequence], members: list[list[int]], alignment: Alignment
) -> ChainGroups:
    column = np.full(chains.polymers.n_residues, ABSENT)
    for offset, representative, group in zip(_offsets(representatives), representatives, members, strict=False):
        for chain in group:
            pairing = pair_residues(representative, chains.sequences[chain], alignment)
            column[chains.residues[chain][pairing.second]] = offset + pairing.first
    return ChainGroups(chains, representatives, members, column)
