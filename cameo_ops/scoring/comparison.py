"""A model matched to one assembly of a reference: what every score starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.matching.alignment import Alignment
from cameo_ops.scoring.matching.atoms import align_chains, match_atoms
from cameo_ops.scoring.matching.free_residues import pair_free_residues
from cameo_ops.scoring.matching.groups import (
    ChainGroups,
    group_model,
    group_reference,
    is_numbered_alike,
    is_numbered_exactly,
)
from cameo_ops.scoring.matching.handedness import sort_by_hand
from cameo_ops.scoring.matching.mappable import MappableChains, mappable
from cameo_ops.scoring.matching.mapping import map_chains
from cameo_ops.scoring.matching.rigid import map_rigidly
from cameo_ops.scoring.matching.surplus import candidate_chains
from cameo_ops.scoring.reference import Assembly
from cameo_ops.structure.arrays import Indices, Mask, look_up
from cameo_ops.structure.ligands import FileContents
from cameo_ops.structure.polymers import Polymers


class Unscored(Exception):
    """Raised by a score that has no value for this pair."""

    def __init__(self, reason: ScoreReason) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class MatchingOptions:
    alignment: Alignment = Alignment.AUTO
    short_chains: bool = True
    partners: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True, eq=False)
class Comparison:
    """Arrays of partners are indexed by the reference's chains, residues or atoms, and hold the model's."""

    assembly: Assembly
    reference_groups: ChainGroups
    model_groups: ChainGroups
    by_number: bool
    options: MatchingOptions
    mirrored: dict[str, int] = field(default_factory=dict)  # model chains left out, to a reference chain of each

    @classmethod
    def of(cls, model: Polymers, assembly: Assembly, options: MatchingOptions) -> "Comparison":
        """Match a model as if it lacked the chains that are mirror images of the reference's."""
        pair = cls._by_sequence(model, assembly, options)
        ours, theirs, mirrored = sort_by_hand(pair.reference_groups, pair.model_groups)
        names = {model.chain_names[chain]: ours.members[theirs.group_of[chain]][0] for chain in mirrored}
        if mirrored and len(mirrored) < sum(map(len, theirs.members)):
            rest = cls.of(model.select(np.flatnonzero(~np.isin(model.residue_chain, mirrored))), assembly, options)
            return replace(rest, mirrored=names | rest.mirrored)
        if mirrored:
            theirs = group_model(MappableChains(model, {}, {}), ours, pair.by_number)
        return cls(assembly, ours, theirs, pair.by_number, options, names)

    @classmethod
    def _by_sequence(cls, model: Polymers, assembly: Assembly, options: MatchingOptions) -> "Comparison":
        ours, theirs = mappable(assembly.polymers, options.short_chains), mappable(model, options.short_chains)

        def grouped(by_number: bool) -> tuple[ChainGroups, ChainGroups]:
            reference = group_reference(ours, assembly.entities, by_number)
            return reference, group_model(theirs, reference, by_number)

        if options.alignment is Alignment.AUTO and assembly.entities:
            # The usual case, which spares aligning every chain to every entity.
            numbered = grouped(True)
            if is_numbered_exactly(numbered[1]):
                return cls(assembly, *numbered, True, options)
        if options.alignment is not Alignment.RESIDUE_NUMBER:
            aligned = grouped(False)
            if options.alignment is Alignment.SEQUENCE or not all(map(is_numbered_alike, aligned)):
                return cls(assembly, *aligned, False, options)
        return cls(assembly, *grouped(True), True, options)

    @property
    def reference(self) -> Polymers:
        return self.assembly.polymers

    @property
    def model(self) -> Polymers:
        return self.model_groups.chains.polymers

    @property
    def has_match(self) -> bool:
        """Whether some model chain has the sequence of a reference chain, be it mirrored."""
        return any(self.model_groups.members) or bool(self.mirrored)

    @cached_property
    def candidates(self) -> ChainGroups:
        """The model's groups, with only the chains that may stand for a reference chain."""
        return candidate_chains(self.reference_groups, self.model_groups)

    @cached_property
    def mapping(self) -> Indices:
        return map_chains(self.reference_groups, self.candidates)

    @cached_property
    def rigid_mapping(self) -> Indices:
        mapping = map_rigidly(self.reference_groups, self.candidates, lambda: self.mapping)
        return self.mapping if mapping is None else mapping

    @cached_property
    def extra_copies(self) -> Indices:
        """For each group, how many more chains the model has than the reference, mirrored ones included."""
        wanted, given = (
            [len(chains) for chains in side.members] for side in (self.reference_groups, self.model_groups)
        )
        mirrored = np.bincount(self.reference_groups.group_of[list(self.mirrored.values())], minlength=len(wanted))
        return (given + mirrored - wanted).clip(min=0)

    @cached_property
    def residue_partner(self) -> Indices:
        """Over whole chains, as lDDT, DockQ and CAD pair them."""
        partner = align_chains(self.reference, self.model, self.mapping, self.by_number)
        if self.options.short_chains:
            return pair_free_residues(self.reference_groups.chains, self.model_groups.chains, partner)
        return partner

    @cached_property
    def is_modelled(self) -> Mask:
        """For each reference chain, whether it is mapped or has free residues that are paired."""
        return (self.mapping >= 0) | (self.reference.count_by_chain(self.residue_partner >= 0) > 0)

    @cached_property
    def atom_partner(self) -> Indices:
        return match_atoms(self.reference, self.model, self.residue_partner)

    @cached_property
    def has_residue(self) -> Mask:
        """For each reference residue, whether the model has it: with CA or C3', if the reference has that atom."""
        has_trace = look_up(self.model.trace, self.residue_partner) >= 0
        return np.where(self.reference.trace >= 0, has_trace, self.residue_partner >= 0)

    @cached_property
    def column_partner(self) -> Indices:
        """Over mappable residues and through each group's representative, as QS, ICS and IPS pair them."""
        ours, theirs = self.paired_residues(self.mapping)
        partner = np.full(self.reference.n_residues, -1)
        partner[ours] = theirs
        return partner

    def paired_residues(self, mapping: Indices) -> tuple[Indices, Indices]:
        """The reference's and the model's mappable residues that share a column, chain by chain in group order."""
        chains = [chain for chains in self.reference_groups.members for chain in chains if mapping[chain] >= 0]
        if not chains:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        ours = np.concatenate([self.reference_groups.residue_at[chain] for chain in chains])
        theirs = np.concatenate([self.model_groups.residue_at[mapping[chain]] for chain in chains])
        both = (ours >= 0) & (theirs >= 0)
        return ours[both], theirs[both]

    @cached_property
    def model_is_trace(self) -> bool:
        """Whether the residues that the reference has a place for are a trace, whatever else the model holds."""
        placed = np.flatnonzero(self.model_groups.column >= 0)
        return self.model.is_trace(placed) if placed.size else self.model.is_trace_only

    def require_all_atoms(self) -> None:
        if self.reference.is_trace_only:
            raise Unscored(ScoreReason.REFERENCE_CA_ONLY)
        if self.model_is_trace:
            raise Unscored(ScoreReason.CA_ONLY)


@dataclass(frozen=True, eq=False)
class MatchedModel:
    """A model's file with its comparison to every assembly, for the few scores that need more than the best one."""

    contents: FileContents
    comparisons: Sequence[Comparison]  # with each assembly that has one of the model's chains
    best: Comparison
