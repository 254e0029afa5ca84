"""Find the entry in which two chains like those of an interface touch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np

from cameo_ops.baselines.similarity.structures import Copy, EntryStructure, first_copies
from cameo_ops.baselines.similarity.training_set import Nearest, TrainingSet
from cameo_ops.domain.inventory import ReferenceChain
from cameo_ops.scoring.interfaces.residue_contacts import CONTACT_DISTANCE
from cameo_ops.templates.library import Template

Side = Sequence[ReferenceChain]


@dataclass(frozen=True, eq=False)
class _Match:
    """A chain of the entry that stands for one of the target."""

    chain: ReferenceChain
    copy: Copy
    aligned: frozenset[int]  # positions in the entry's chain
    identical: int


def nearest_interface(sides: Sequence[Side], training: TrainingSet) -> Nearest:
    """The entry whose less similar side is most similar. A side's identity is over all of its chains together."""
    identities = [np.sum([training.identical(chain) for chain in side], axis=0) / _length(side) for side in sides]
    ceilings = np.min(identities, axis=0)

    def measure(_: Template, structure: EntryStructure) -> float:
        return max(_Assembly(copies, sides, training).similarity() for copies in structure.assemblies())

    # The index knows only the first assembly, and a further one is seldom larger than a monomer before it.
    return training.nearest(ceilings, measure, is_long_shot=lambda entry: entry.assembly_chains == 1)


def _length(side: Side) -> int:
    return sum(len(chain.sequence) for chain in side)


class _Assembly:
    """One assembly of an entry, with the chains in it that are like those of each side."""

    def __init__(self, copies: list[Copy], sides: Sequence[Side], training: TrainingSet) -> None:
        self._sides = sides
        self._firsts = set(first_copies(copies))
        self._matches = [
            [
                _Match(chain, copy, frozenset(alignment.positions.values()), len(alignment.identical))
                for chain in side
                for copy in copies
                if (alignment := training.alignment(chain, copy))
            ]
            for side in sides
        ]
        self._contacts = cache(lambda first, second: first.contacts(second, CONTACT_DISTANCE))

    def similarity(self) -> float:
        """The best value among the pairs of chains that touch."""
        best = 0.0
        for near, far in permutations(range(2)):
            for first, second in self._touching(near, far):
                best = max(best, min(self._identity(near, first, second), self._identity(far, second, first)))
        return best

    def _touching(self, near: int, far: int) -> Iterator[tuple[_Match, _Match]]:
        for first in self._matches[near]:
            if first.copy in self._firsts:
                yield from ((first, second) for second in self._matches[far] if self._touch(first, second))

    def _touch(self, first: _Match, second: _Match) -> bool:
        """Whether the aligned parts of two different chains touch."""
        if not first.copy.may_reach(second.copy, CONTACT_DISTANCE):
            return False
        return any(i in first.aligned and j in second.aligned for i, j in self._contacts(first.copy, second.copy))

    def _identity(self, side: int, match: _Match, partner: _Match) -> float:
        """The identity of the side that a chain stands in, with the best companions that it has there."""
        identical = {match.chain.name: match.identical}
        for other in self._matches[side]:
            is_better = other.chain.name != match.chain.name and other.identical > identical.get(other.chain.name, 0)
            is_fused = other.copy is match.copy and other.aligned.isdisjoint(match.aligned)  # as in an scFv
            if is_better and other.copy is not partner.copy and (is_fused or self._touch(match, other)):
                identical[other.chain.name] = other.identical
        return sum(identical.values()) / _length(self._sides[side])
