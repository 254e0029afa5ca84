"""The entries from before a cut-off, indexed for the search of the nearest."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np

from cameo_ops.baselines.similarity.identity import Alignment, Query, Subjects
from cameo_ops.baselines.similarity.structures import Copy, EntryStructure
from cameo_ops.domain.entries import Polymer, PolymerType
from cameo_ops.domain.inventory import ChainType, ReferenceChain
from cameo_ops.structure.arrays import Floats, Indices
from cameo_ops.structure.residues import sequence_letter
from cameo_ops.templates.library import Template, TemplateView

MOST_OPENED = 50  # structures, for one case
_MOST_LONG_SHOTS = 10  # further ones, of entries that the index speaks against
_KEPT_ATOMS = 1_000_000  # in the structures that stay open for the next cases
_BRACKETED = re.compile(r"\(([^()]+)\)")
_STRANDS = {ChainType.DNA: "T", ChainType.RNA: "U"}  # with the letter that tells each


@dataclass(frozen=True)
class Nearest:
    """The entry that is most like a case."""

    similarity: float  # from 0 to 1
    entry: str | None  # the template's label; None, with a similarity of 0, if nothing is like the case
    is_lower_bound: bool = False  # an entry that might be nearer was unreadable, or past the limit of those opened


class _Pool:
    """The sequences of one kind of polymer, and the entries that hold them."""

    def __init__(self, held: list[tuple[int, str]], is_nucleic: bool) -> None:
        self.subjects = Subjects((sequence for _, sequence in held), is_nucleic)
        numbers = {sequence: number for number, sequence in enumerate(self.subjects.sequences)}
        self.entry = np.array([entry for entry, _ in held], np.int64)
        self.subject = np.array([numbers[sequence] for _, sequence in held], np.int64)


class TrainingSet:
    """The templates of a view, the earliest first. Every array here has a value for each of these `entries`."""

    def __init__(self, templates: TemplateView) -> None:
        self._templates = templates
        self.entries = sorted(templates, key=lambda template: (template.release_date or date.max, template.name))
        held: dict[ChainType, list[tuple[int, str]]] = defaultdict(list)
        for number, template in enumerate(self.entries):
            for kind, sequence in _sequences(template):
                held[kind].append((number, sequence))
        self._pools = {kind: _Pool(held[kind], kind in _STRANDS) for kind in (ChainType.PROTEIN, *_STRANDS)}
        self._structures: dict[int, EntryStructure] = {}
        self._hits = lru_cache(maxsize=512)(self._search)
        self._query = lru_cache(maxsize=512)(Query)
        self._align = lru_cache(maxsize=1024)(Query.align)

    def identical(self, chain: ReferenceChain, among: Collection[int] | None = None) -> Indices:
        """Count a chain's residues, or those `among` some positions, that are identical in each entry's best chain."""
        kind = _kind(chain)
        pool, query = self._pools[kind], self._query(chain.sequence, kind in _STRANDS)
        hits, counts = self._hits(query, kind)
        by_subject = np.zeros(len(pool.subjects.sequences), np.int64)
        by_subject[hits] = counts if among is None else query.count_identical(pool.subjects, hits, among)
        by_entry = np.zeros(len(self.entries), np.int64)
        np.maximum.at(by_entry, pool.entry, by_subject[pool.subject])
        return by_entry

    def alignment(self, chain: ReferenceChain, copy: Copy) -> Alignment | None:
        """Align a target's chain with a molecule of an entry; None if that is not like it."""
        theirs, is_nucleic = copy.molecule.chain, chain.type in _STRANDS
        if theirs is None or theirs.is_nucleic != is_nucleic:
            return None
        return self._align(self._query(chain.sequence, is_nucleic), theirs.sequence)

    def highest(self, similarities: Floats) -> Nearest:
        """The entry with the highest value, and the earliest of equals."""
        if not similarities.any():
            return Nearest(0.0, None)
        return Nearest(float(similarities.max()), self.entries[similarities.argmax()].label)

    def nearest(
        self,
        ceilings: Floats,
        measure: Callable[[Template, EntryStructure], float],
        is_long_shot: Callable[[Template], bool] = lambda _: False,
    ) -> Nearest:
        """Open and measure entries, those with the highest ceilings first, until no other can win."""
        similarities, best, unchecked = np.zeros(len(ceilings)), (0.0, 0), 0.0
        left = {False: MOST_OPENED, True: _MOST_LONG_SHOTS}
        candidates = np.flatnonzero(ceilings)
        for number in candidates[np.argsort(-ceilings[candidates], kind="stable")].tolist():
            if (ceilings[number], -number) < best:
                break
            long_shot = is_long_shot(self.entries[number])
            left[long_shot] -= 1
            if left[long_shot] >= 0 and (structure := self._open(number)):
                similarities[number] = min(measure(self.entries[number], structure), ceilings[number])
                best = max(best, (similarities[number], -number))
            elif not long_shot:
                unchecked = max(unchecked, ceilings[number])
        found = self.highest(similarities)
        return Nearest(found.similarity, found.entry, is_lower_bound=bool(unchecked > found.similarity))

    def _search(self, query: Query, kind: ChainType) -> tuple[Indices, Indices]:
        """The subjects that are like a query, and how many identical residues each has."""
        subjects = self._pools[kind].subjects
        candidates = query.search(subjects)
        counts = query.count_identical(subjects, candidates)
        return candidates[counts > 0], counts[counts > 0]

    def _open(self, number: int) -> EntryStructure | None:
        """Read an entry. The last ones are kept, by their size, since the cases of a target want the same."""
        kept = self._structures
        if (structure := kept.pop(number, None)) is None:
            if (coordinates := self._templates.structure(self.entries[number])) is None:
                return None
            structure = EntryStructure(coordinates)
            while kept and structure.n_atoms + sum(other.n_atoms for other in kept.values()) > _KEPT_ATOMS:
                del kept[next(iter(kept))]
        kept[number] = structure
        return structure


def _kind(chain: ReferenceChain) -> ChainType:
    return chain.type if chain.type in _STRANDS else ChainType.PROTEIN


def _sequences(template: Template) -> Iterator[tuple[ChainType, str]]:
    """Yield an entry's sequences, each with its kind. A strand that may be either DNA or RNA comes as both."""
    for sequence, is_nucleic in template.polymers:
        for polymer in [stated for stated in template.entities if stated.sequence == sequence] or [Polymer(sequence)]:
            # A letter for each residue, as a reference has it: the PDB spells a chromophore with three.
            spelt = _BRACKETED.sub(lambda residue: sequence_letter(residue[1]), polymer.bracketed or sequence)
            if not is_nucleic:
                yield ChainType.PROTEIN, spelt
                continue
            told = [kind for kind, letter in _STRANDS.items() if letter in spelt or polymer.type == PolymerType(kind)]
            yield from ((kind, spelt) for kind in told or _STRANDS)
