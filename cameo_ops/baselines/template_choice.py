"""Put the templates in the order in which a predictor tries them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import NamedTuple

from cameo_ops.baselines.compounds import Compound, read_compound, tanimoto
from cameo_ops.baselines.sequences import is_nucleic
from cameo_ops.domain.entries import Ligand
from cameo_ops.domain.ligands import ADDITIVES
from cameo_ops.domain.prerelease import SHORTEST_PROTEIN
from cameo_ops.templates.alignment import align
from cameo_ops.templates.library import Template, TemplatePolymer, TemplateView
from cameo_ops.templates.words import sharing_words

NEARLY_AS_GOOD = 0.9  # of the best score
_STRANDS_ALIGNED = 50  # of the library's, for each of the target's
_LEAST_STRAND_SCORE = 1.0  # for each nucleotide of the target; an identical one scores 2
_CHANCE_STRAND_SCORE = 40  # what unrelated strands rarely reach


@dataclass
class Candidate:
    template: Template
    hits: dict[str, str] = field(default_factory=dict)  # the template's sequence for each target, best first
    score: float = 0  # the sum over these


class _Hit(NamedTuple):
    score: float
    target: str
    polymer: TemplatePolymer


def rank_templates(targets: Sequence[str], templates: TemplateView) -> list[Candidate]:
    """Rank the templates by the summed scores of their hits. Nucleic acids count only if nothing else has a hit."""
    candidates: dict[Template, Candidate] = {}
    hits = _protein_hits(targets, templates) or _strand_hits(targets, templates)
    for hit in sorted(hits, key=lambda hit: -hit.score):
        for template in templates.holding(hit.polymer):
            candidate = candidates.setdefault(template, Candidate(template))
            if hit.target not in candidate.hits and hit.polymer.sequence not in candidate.hits.values():
                candidate.hits[hit.target] = hit.polymer.sequence
                candidate.score += hit.score
    # The oldest of equals, so that the choice stays as the library grows.
    oldest_first = sorted(candidates, key=lambda template: (template.release_date or date.max, template.name))
    return sorted((candidates[template] for template in oldest_first), key=lambda candidate: -candidate.score)


def prefer_partners(ranked: list[Candidate], targets: Sequence[str], compounds: Sequence[Compound]) -> list[Candidate]:
    """Of those nearly as good as the first, prefer one with nucleic acids, peptides and ligands like the target's."""
    kinds = {_kind(target, is_nucleic(target)) for target in targets}
    relevant = [compound for compound in compounds if compound.name.upper() not in ADDITIVES]

    @cache
    def similarities(component: str) -> list[float]:
        ligand = read_compound(Ligand(component))
        return [tanimoto(compound, ligand) if ligand else 0 for compound in relevant]

    def merit(candidate: Candidate) -> tuple[int, float]:
        template = candidate.template
        by_compound = zip(*map(similarities, template.ligands), strict=True) if relevant else ()
        # By size, so that a matching ion does not outweigh a similar inhibitor.
        atoms = sum(max(row) * compound.n_atoms for row, compound in zip(by_compound, relevant, strict=False))
        return len(kinds & {_kind(*polymer) for polymer in template.polymers}), atoms

    near = [candidate for candidate in ranked if candidate.score >= NEARLY_AS_GOOD * ranked[0].score]
    return sorted(near, key=merit, reverse=True) + ranked[len(near) :]


def _kind(sequence: str, nucleic: bool) -> str:
    return "nucleic" if nucleic else "peptide" if len(sequence) < SHORTEST_PROTEIN else "protein"


def _protein_hits(targets: Sequence[str], templates: TemplateView) -> list[_Hit]:
    """The hits of the target's proteins, in bits; if it has only peptides, of those."""
    chains = [target for target in targets if not is_nucleic(target)]
    proteins = [target for target in chains if len(target) >= SHORTEST_PROTEIN]
    hits = [
        _Hit(homolog.bits, target, TemplatePolymer(homolog.sequence, is_nucleic=False))
        for target in proteins or chains
        for homolog in templates.homologs.search(target)
    ]
    if not proteins:  # even an identical peptide may be too short for a significant hit
        hits += [_Hit(len(peptide), peptide, TemplatePolymer(peptide, is_nucleic=False)) for peptide in chains]
    return [hit for hit in hits if templates.holding(hit.polymer)]


def _strand_hits(targets: Sequence[str], templates: TemplateView) -> list[_Hit]:
    strands, known = [target for target in targets if is_nucleic(target)], templates.nucleic_acids
    hits = []
    for strand, indices in zip(strands, sharing_words(strands, known, [1] * len(strands)), strict=True):
        # Long strands share many words by chance, so the nearest in length are aligned too.
        nearest = sorted(indices, key=lambda index: abs(len(known[index]) - len(strand)))
        for index in dict.fromkeys(indices[:_STRANDS_ALIGNED] + nearest[:_STRANDS_ALIGNED]):
            score = align(strand, known[index], nucleic=True).score
            if score >= min(_LEAST_STRAND_SCORE * len(strand), _CHANCE_STRAND_SCORE + 0.3 * len(strand)):
                hits.append(_Hit(score, strand, TemplatePolymer(known[index], is_nucleic=True)))
    return hits
