"""Join the hits of single chains into templates of whole complexes (Robin et al. 2021)."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache
from typing import Self

from cameo_ops.domain.entries import Polymer, PolymerType
from cameo_ops.templates.library import Template, TemplatePolymer, TemplateView

MIN_COVERAGE = 0.70  # of the target, by a close or a remote template


@dataclass(frozen=True)
class ProteinHits:
    """What one search engine found for some proteins. A candidate is tested only if it could decide something."""

    candidates: Mapping[str, Iterable[str]]  # for each protein, sequences of the library, the likeliest first
    strength: Callable[[str, str], float]  # of a protein and a candidate: identity or coverage, and 0 for no hit

    @classmethod
    def with_strengths(cls, hits: Mapping[str, Mapping[str, float]]) -> Self:
        """For an engine that has tested every candidate already."""
        return cls(hits, lambda protein, subject: hits[protein][subject])


@dataclass(frozen=True)
class TemplateMatch:
    template: Template
    strength: float  # the lowest among the polymers


class TemplateSearch:
    """Finds templates among the hits of some engines. A peptide or a nucleic acid matches only its own sequence."""

    def __init__(self, templates: TemplateView, *hits: ProteinHits) -> None:
        self._templates = templates
        self._hits = hits
        self._candidates = cache(self._list_candidates)

    def of_complex(self, polymers: Sequence[Polymer], ligands: Set[str] = frozenset()) -> TemplateMatch | None:
        """Find a template that has all these ligands, and whose polymers match these one to one with none left over."""
        queries = list(dict.fromkeys(Polymer(polymer.sequence, polymer.type) for polymer in polymers))
        rarest = min(map(self._candidates, queries), key=len, default={})
        for template in dict.fromkeys(holder for subject in rarest for holder in self._templates.holding(subject)):
            if (
                len(template.polymers) == len(queries)
                and ligands <= template.ligands
                and not any(_is_other_nucleic_acid(query, template) for query in queries)
                and _match_one_to_one(queries, template.polymers, self._is_candidate)  # which needs no alignment
                and (pairs := _match_one_to_one(queries, template.polymers, self._strength))
            ):
                return TemplateMatch(template, min(self._strength(query, subject) for subject, query in pairs.items()))
        return None

    def of_chain(self, polymer: Polymer) -> TemplateMatch | None:
        """Find a template with a chain that matches, whatever else it holds."""
        query = Polymer(polymer.sequence, polymer.type)
        for subject in self._candidates(query):
            holders = (held for held in self._templates.holding(subject) if not _is_other_nucleic_acid(query, held))
            if (template := next(holders, None)) and (strength := self._strength(query, subject)):
                return TemplateMatch(template, strength)
        return None

    def _list_candidates(self, query: Polymer) -> dict[TemplatePolymer, ProteinHits | None]:
        """Each candidate with the first engine that proposed it, or None if it is the query's own sequence."""
        if query.type != PolymerType.PROTEIN:
            return {TemplatePolymer(query.sequence, is_nucleic=query.type != PolymerType.PEPTIDE): None}
        candidates: dict[TemplatePolymer, ProteinHits | None] = {}
        for hits in self._hits:
            for sequence in hits.candidates[query.sequence]:
                candidates.setdefault(TemplatePolymer(sequence, is_nucleic=False), hits)
        return candidates

    def _is_candidate(self, query: Polymer, subject: TemplatePolymer) -> bool:
        return subject in self._candidates(query)

    def _strength(self, query: Polymer, subject: TemplatePolymer) -> float:
        if subject not in (candidates := self._candidates(query)):
            return 0
        hits = candidates[subject]
        return hits.strength(query.sequence, subject.sequence) if hits else 1


def _is_other_nucleic_acid(query: Polymer, template: Template) -> bool:
    """Whether the template has as DNA what the query is as RNA, or the reverse. Without T or U they read the same."""
    stated = {polymer.type for polymer in template.entities if polymer.sequence == query.sequence}
    return query.type in (PolymerType.DNA, PolymerType.RNA) and bool(stated) and query.type not in stated


def _match_one_to_one(
    queries: Sequence[Polymer], subjects: Sequence[TemplatePolymer], fits: Callable[[Polymer, TemplatePolymer], float]
) -> dict[TemplatePolymer, Polymer]:
    """Bipartite matching by augmenting paths. It is empty unless every query gets a subject."""
    query_of: dict[TemplatePolymer, Polymer] = {}

    def augment(query: Polymer, tried: set[TemplatePolymer]) -> bool:
        for subject in subjects:
            if subject not in tried and fits(query, subject):
                tried.add(subject)
                if subject not in query_of or augment(query_of[subject], tried):
                    query_of[subject] = query
                    return True
        return False

    return query_of if all(augment(query, set()) for query in queries) else {}
