"""A model matched to one assembly of a reference: what every score starts from."""

import logging
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.matching.alignment import Alignment
from cameo_ops.scoring.matching.atoms import match_atoms
from cameo_ops.scoring.matching.groups import (
    ChainGroups,
    group_model,
    group_reference,
    is_numbered_alike,
    is_numbered_exactly,
    paired_residues,
)
from cameo_ops.scoring.matching.handedness import sort_by_hand
from cameo_ops.scoring.matching.mappable import MappableChains, mappable
from cameo_ops.scoring.matching.mapping import map_chains
from cameo_ops.scoring.matching.residues import align_chains, pair_free_residues
from cameo_ops.scoring.matching.rigid import map_rigidly
from cameo_ops.scoring.matching.surplus import candidate_chains
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.reference import Assembly, cleaned_receptor
from cameo_ops.structure.arrays import ABSENT, Indices, Mask, look_up
from cameo_ops.structure.ligands.contents import FileContents
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.residues import Cleanup

log = logging.getLogger(__name__)

Value = TypeVar("Value")

_MOST_GROUPINGS = 16  # that an assembly keeps; noisy models each break elsewhere


class Unscored(Exception):
    """Raised by a score that has no value for this pair."""

    def __init__(self, reason: ScoreReason) -> None:
        super().__init__(reason)
        self.reason = reason


def attempt(name: str, function: Callable[[], Value], warnings: list[str]) -> tuple[Value | None, str | None]:
    """Return what the function gives, or else the reason that it gives nothing, so that a failure costs one score."""
    try:
        return function(), None
    except Unscored as absent:
        return None, absent.reason.value
    except Exception as error:
        log.debug("%s failed", name, exc_info=True)
        warnings.append(f"{name} failed: {type(error).__name__}: {error}")
        return None, ScoreReason.SCORE_FAILED.value


@dataclass(frozen=True)
class MatchingOptions:
    """The arguments of `score` that decide how chains and residues are paired."""

    alignment: Alignment = Alignment.AUTO
    short_chains: bool = True
    partners: tuple[tuple[str, ...], ...] = ()


class _Grouping(NamedTuple):
    """How a model's chains fell into the reference's groups. It does not keep that model alive."""

    reference: ChainGroups
    members: list[list[int]]
    column: Indices
    alignment: Alignment


@memoised
def _known_groupings(assembly: Assembly) -> dict[Hashable, _Grouping]:
    """The groupings of its latest models. Samples of one method, and the steps of a training, share theirs."""
    return {}


@dataclass(frozen=True, eq=False)
class Comparison:
    """A model matched to one assembly. Mappings and pairings are worked out when a score first asks for them.

    `mapping` and the `*_partner` arrays have an entry for each chain, residue or atom of the reference, which holds
    the index of the model's, or ABSENT.
    """

    assembly: Assembly
    reference_groups: ChainGroups
    model_groups: ChainGroups
    alignment: Alignment  # as asked for, but RESIDUE_NUMBER where AUTO has found that all numbers agree
    options: MatchingOptions
    mirrored: dict[str, int] = field(default_factory=dict)  # model chains left out, to a reference chain of each

    @classmethod
    def of(cls, model: Polymers, assembly: Assembly, options: MatchingOptions) -> "Comparison":
        """Match a model as if it lacked the chains that are mirror images of the reference's."""
        pair = cls._by_sequence(model, assembly, options)
        reference_groups, model_groups, mirrored = sort_by_hand(pair.reference_groups, pair.model_groups)
        first_of_group = [chains[0] for chains in reference_groups.members]
        names = {model.chain_names[chain]: first_of_group[model_groups.group_of[chain]] for chain in mirrored}
        if mirrored and len(mirrored) < sum(model_groups.sizes):
            rest = cls.of(model.select(np.flatnonzero(~np.isin(model.residue_chain, mirrored))), assembly, options)
            return replace(rest, mirrored=names | rest.mirrored)
        if mirrored:
            model_groups = group_model(MappableChains(model, {}, {}), reference_groups, pair.alignment)
        return cls(assembly, reference_groups, model_groups, pair.alignment, options, names)

    @classmethod
    def _by_sequence(cls, model: Polymers, assembly: Assembly, options: MatchingOptions) -> "Comparison":
        """Group the chains of both structures, as for an earlier model if that had the same sequences and breaks."""
        chains, known = mappable(model, options.short_chains), _known_groupings(assembly)
        key = options.alignment, options.short_chains, chains.sequence_key
        if grouping := known.get(key):
            groups = ChainGroups(chains, grouping.reference.representatives, grouping.members, grouping.column)
            return cls(assembly, grouping.reference, groups, grouping.alignment, options)
        pair = cls._grouped_anew(chains, assembly, options)
        if len(known) >= _MOST_GROUPINGS:
            known.clear()
        groups = pair.model_groups
        known[key] = _Grouping(pair.reference_groups, groups.members, groups.column, pair.alignment)
        return pair

    @classmethod
    def _grouped_anew(cls, model_chains: MappableChains, assembly: Assembly, options: MatchingOptions) -> "Comparison":
        """Group the chains of both structures. `auto` goes by residue numbers where they agree with the sequences."""
        reference_chains = mappable(assembly.polymers, options.short_chains)

        def matched(alignment: Alignment) -> "Comparison":
            groups = group_reference(reference_chains, assembly.entities, alignment)
            return cls(assembly, groups, group_model(model_chains, groups, alignment), alignment, options)

        if options.alignment is Alignment.AUTO and assembly.entities:
            # The usual case, which spares aligning every chain to every entity.
            numbered = matched(Alignment.RESIDUE_NUMBER)
            if is_numbered_exactly(numbered.model_groups):
                return numbered
        if options.alignment is not Alignment.RESIDUE_NUMBER:
            aligned = matched(options.alignment)
            sides = aligned.reference_groups, aligned.model_groups
            if options.alignment is Alignment.SEQUENCE or not all(map(is_numbered_alike, sides)):
                return aligned
        return matched(Alignment.RESIDUE_NUMBER)

    def recleaned(self, model: FileContents, cleanup: Cleanup) -> "Comparison":
        """Match the model to the same assembly again, with both cleaned in this way."""
        return self.of(cleaned_receptor(model, cleanup), self.assembly.recleaned(cleanup), self.options)

    @property
    def reference(self) -> Polymers:
        return self.assembly.polymers

    @property
    def model(self) -> Polymers:
        return self.model_groups.chains.polymers

    @property
    def chain_alignment(self) -> Alignment:
        """How two whole chains are paired. A group's representative vouches only for the residues that it has."""
        return self.alignment if self.assembly.entities else self.options.alignment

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
        """The chain mapping that most scores use."""
        return map_chains(self.reference_groups, self.candidates)

    @cached_property
    def rigid_mapping(self) -> Indices:
        """The chain mapping of lowest RMSD, for the scores that superpose."""
        return map_rigidly(self.reference_groups, self.candidates, lambda: self.mapping)

    @cached_property
    def extra_copies(self) -> Indices:
        """For each group, how many more chains the model has than the reference, mirrored ones included."""
        wanted, given = self.reference_groups.sizes, self.model_groups.sizes
        mirrored = np.bincount(self.reference_groups.group_of[list(self.mirrored.values())], minlength=len(wanted))
        return (given + mirrored - wanted).clip(min=0)

    @property
    def has_right_stoichiometry(self) -> bool:
        """Whether the model has as many copies of each chain as the reference, and no other chain."""
        has_other_chains = self.model_groups.unmatched or self.mirrored
        return self.reference_groups.sizes == self.model_groups.sizes and not has_other_chains

    @cached_property
    def residue_partner(self) -> Indices:
        """The paired residues, aligned over whole chains, as lDDT, DockQ and CAD take them."""
        partner = align_chains(self.reference, self.model, self.mapping, self.chain_alignment)
        if self.options.short_chains:
            return pair_free_residues(self.reference_groups.chains, self.model_groups.chains, partner)
        return partner

    @cached_property
    def is_modelled(self) -> Mask:
        """For each reference chain, whether it is mapped or has free residues that are paired."""
        return (self.mapping >= 0) | (self.reference.count_by_chain(self.residue_partner >= 0) > 0)

    @cached_property
    def atom_partner(self) -> Indices:
        """The atoms of the same name in paired residues."""
        return match_atoms(self.reference, self.model, self.residue_partner)

    @cached_property
    def has_residue(self) -> Mask:
        """For each reference residue, whether the model has it: with CA or C3', if the reference has that atom."""
        has_trace = look_up(self.model.trace, self.residue_partner) >= 0
        return np.where(self.reference.trace >= 0, has_trace, self.residue_partner >= 0)

    @cached_property
    def column_partner(self) -> Indices:
        """The paired mappable residues, aligned through each group's representative, as QS, ICS and IPS take them."""
        residues, model_residues = paired_residues(self.reference_groups, self.model_groups, self.mapping)
        partner = np.full(self.reference.n_residues, ABSENT)
        partner[residues] = model_residues
        return partner

    @cached_property
    def model_is_trace(self) -> bool:
        """Whether the residues that the reference has a place for are a trace, whatever else the model holds."""
        placed = np.flatnonzero(self.model_groups.column >= 0)
        return self.model.is_trace(placed) if placed.size else self.model.is_trace_only

    def require_all_atoms(self) -> None:
        """Raise Unscored if either structure is only a trace of CA or C3' atoms."""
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
