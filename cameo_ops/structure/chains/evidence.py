"""Find a file's chains from all that it says: backbone bonds, chain and segment ids, TER, and the numbering.

Where that leaves a doubt, the residues stay in one chain, and `scoring/matching/recutting.py` asks the sequences.
It also joins chains of different ids, so that the names found here are those that the file has.
"""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from cameo_ops.structure.arrays import Indices, Mask
from cameo_ops.structure.chains.backbones import Backbones
from cameo_ops.structure.limits import MAX_CHAINS
from cameo_ops.structure.records.outlines import IN_ITS_PLACE, Outline
from cameo_ops.structure.records.table import Span, name_codes

_LONGEST_GAP = 50  # residues, at which a TER or a new segment is taken to mark an unresolved loop
_LONGEST_SURE_GAP = 100  # a longer jump in the numbers is also how several chains are folded as one


@dataclass(eq=False)
class FoundChain:
    """A chain while it is put together, as stretches of residues."""

    span: Span  # of its first residue
    stretches: list[Indices]
    _keys: set[int] = field(default_factory=set)
    _counted: int = 0  # the stretches that are in `_keys`

    @property
    def residues(self) -> Indices:
        return self.stretches[0] if len(self.stretches) == 1 else np.concatenate(self.stretches)

    @property
    def last(self) -> int:
        return int(self.stretches[-1][-1])

    def has_numbers_of(self, stretch: Indices, keys: Indices) -> bool:
        for earlier in self.stretches[self._counted :]:
            self._keys.update(keys[earlier].tolist())
        self._counted = len(self.stretches)
        return not self._keys.isdisjoint(keys[stretch].tolist())


def find_chains(residues: Backbones, is_polymer: Mask) -> tuple[list[FoundChain], Indices]:
    """The chains in the order of their first residues, and the residues of any chain that only repeats another."""
    members, spans = is_polymer.nonzero()[0], residues.records.spans
    if not members.size:
        return [], members
    before, after = members[:-1], members[1:]
    is_odd = (residues.number[after] <= residues.number[before]) | residues.has_last_oxygen[before]
    is_odd |= residues.is_nucleotide[before] != residues.is_nucleotide[after]
    is_border = residues.span[before] != residues.span[after]
    if (odd := (is_odd & ~is_border).nonzero()[0]).size:
        is_border[odd] = ~_is_near(residues, before[odd], after[odd])
    borders = is_border.nonzero()[0] + 1

    chains: list[FoundChain] = []
    by_label: dict[tuple[str, ...], FoundChain] = {}
    previous: FoundChain | None = None
    for stretch in (members[start:end] for start, end in pairwise([0, *borders.tolist(), len(members)])):
        span = spans[residues.span[stretch[0]]]
        chain = previous
        if not previous or not _goes_on(residues, previous, stretch):
            chain = by_label.get(span[:3]) or by_label.get(span[:2])
            chain = None if chain and _starts_anew(residues, chain, stretch) else chain
        if chain is None:
            chains.append(chain := FoundChain(span, []))
        chain.stretches.append(stretch)
        previous = by_label[span[:2]] = by_label[span[:3]] = chain
    for chain in chains:
        chain.stretches = [_in_order(residues, chain.residues)]
    return _without_repeats(residues, chains)


def open_breaks(residues: Backbones, chains: list[FoundChain]) -> tuple[Mask, Mask]:
    """For each residue, whether it follows a doubtful break in its chain, and whether it follows a marked one.

    A marked one is a TER or the start of a segment, with no bond across it.
    """
    is_doubtful, is_marked = np.zeros((2, len(residues.first)), bool)
    if undeclared := [chain.residues for chain in chains if not chain.span.has_sequence]:
        before, after = (np.concatenate([chain[part] for chain in undeclared]) for part in (np.s_[:-1], np.s_[1:]))
        is_doubtful[after] = _is_doubtful(residues, before, after)
        if (at := (residues.span[before] != residues.span[after]).nonzero()[0]).size:
            is_marked[after[at]] = ~residues.is_bonded(before[at], after[at])
    return is_doubtful, is_marked


def _is_doubtful(residues: Backbones, before: Indices, after: Indices) -> Mask:
    """Whether each pair has a break that no unresolved loop explains well, where another chain may start."""
    step, jump = residues.step(before, after), residues.number[after] - residues.number[before]
    jump[jump == after - before] = 1  # the water and ligands in between have taken the numbers
    is_odd = ((step > jump) | (jump > _LONGEST_SURE_GAP)) & (step > 1) & np.isfinite(step)
    if (is_ended := residues.has_last_oxygen[before]).any():
        is_odd[is_ended] |= ~residues.is_bonded(before[is_ended], after[is_ended])
    return is_odd


def _is_near(residues: Backbones, before: Indices, after: Indices) -> Mask:
    """Whether each pair lies as neighbours do, in a poor model too."""
    is_same_kind = residues.is_nucleotide[before] == residues.is_nucleotide[after]
    return residues.is_bonded(before, after) | (is_same_kind & (residues.step(before, after) <= 1))


def _goes_on(residues: Backbones, chain: FoundChain, stretch: Indices) -> bool:
    """Whether a stretch continues the chain just before it, under the author's id for it, whatever other labels say.

    Biopython gives a new `label_asym_id` to each run of HETATM records, even at a gap.
    """
    before, after = _span_of(residues, chain.last), _span_of(residues, stretch[0])
    if before.author_id != after.author_id or (before.has_sequence and after.has_sequence):
        return False
    ends = np.array([chain.last, stretch[0]])
    was_hetero, is_hetero = residues.records.is_hetero[residues.first[ends]]
    is_relabelled = before.chain_id != after.chain_id and was_hetero != is_hetero
    return bool(residues.is_bonded(ends[:1], ends[1:])[0] or (is_relabelled and np.diff(residues.number[ends]) > 0))


def _starts_anew(residues: Backbones, chain: FoundChain, stretch: Indices) -> bool:
    """Whether a stretch that has a chain's id, but no bond to its end, is another chain."""
    last, first = chain.last, int(stretch[0])
    last_span, span = _span_of(residues, last), _span_of(residues, first)
    jump = int(residues.number[first] - residues.number[last])
    is_marked = residues.span[first] != residues.span[last]
    if (jump or is_marked) and chain.has_numbers_of(stretch, residues.key):
        return True
    if span.has_sequence:
        return False
    if residues.is_monomer[[last, first]].all() and residues.is_nucleotide[last] != residues.is_nucleotide[first]:
        return True
    if 1 < jump <= _LONGEST_GAP or (jump in (0, 1) and _is_near(residues, np.array([last]), stretch[:1])[0]):
        return False  # programs mark a gap with TER, OXT or a new segment, too
    if (residues.records.is_hetero[residues.first[stretch]] | ~residues.is_standard[stretch]).all():
        return False  # some programs write those after their chain
    is_other_molecule = (span.segment, span.section) != (last_span.segment, last_span.section)
    is_unnamed = not (span.chain_id or span.author_id)
    signs = int(is_unnamed) + int(is_marked) + int(jump < 0 or len(stretch) == 1)  # one alone is common within a chain
    return bool(is_other_molecule or residues.has_last_oxygen[last] or signs > 1)


def _span_of(residues: Backbones, residue: int) -> Span:
    return residues.records.spans[residues.span[residue]]


def _in_order(residues: Backbones, chain: Indices) -> Indices:
    """A chain's residues by their numbers, or insertion codes too, if more of them are then bonded to the next."""
    keys = residues.key[chain]
    if (keys[1:] >= keys[:-1]).all():
        return chain
    orders = (chain[np.argsort(values, kind="stable")] for values in (residues.number[chain], keys))
    return max(chain, *orders, key=lambda order: np.count_nonzero(residues.is_bonded(order[:-1], order[1:])))


def _without_repeats(residues: Backbones, chains: list[FoundChain]) -> tuple[list[FoundChain], Indices]:
    """Leave out each chain that has the id, the sequence and the place of an earlier one. It is a further guess."""
    namesakes: dict[tuple[str, ...], list[FoundChain]] = {}
    for chain in chains:
        namesakes.setdefault(chain.span[:2], []).append(chain)
    repeats = set()
    for group in (group for group in namesakes.values() if 1 < len(group) <= 2 * MAX_CHAINS):
        kept: list[Outline] = []
        for chain in group:
            traced = chain.residues[residues.trace[chain.residues] >= 0]
            names = name_codes(residues.records.residue_name[residues.first[traced]])
            outline = Outline(residues.records.xyz[residues.trace[traced]], names)
            if len(outline) and any(outline.overlaps(other, IN_ITS_PLACE) and outline.repeats(other) for other in kept):
                repeats.add(chain)
            elif len(outline):
                kept.append(outline)
    left_out = np.concatenate([np.empty(0, np.int64), *(chain.residues for chain in repeats)])
    return [chain for chain in chains if chain not in repeats], left_out
