"""Find a protein's homologs, remote ones too, with HMMER's phmmer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pyhmmer import easel, plan7

from cameo_ops.templates.alignment import standard_letters

MAX_E_VALUE = 1e-3
_LONGEST_SEQUENCE = 100_000  # HMMER's own limit
ALPHABET = easel.Alphabet.amino()


@dataclass(frozen=True)
class Homolog:
    sequence: str
    bits: float
    coverage: float  # of the query


class HomologSearch:
    """Searches a fixed set of proteins. `search(query)` gives the homologs, best first."""

    def __init__(self, proteins: Sequence[str]) -> None:
        self._proteins = proteins
        self._block = searchable_block(proteins)
        self.search = lru_cache(maxsize=256)(self._search)  # several predictors ask about the same target

    def _search(self, query: str) -> tuple[Homolog, ...]:
        if not (self._block and _is_searchable(query)):
            return ()
        pipeline = plan7.Pipeline(ALPHABET, E=MAX_E_VALUE)  # not shared: it holds the state of one search
        hits = pipeline.search_seq(digitize("query", query), self._block).reported
        return tuple(Homolog(self._proteins[int(hit.name)], hit.score, _covered(hit) / len(query)) for hit in hits)


def _covered(hit: plan7.Hit) -> int:
    """Count the query's residues in the hit's significant domains, or else in its best one."""
    alignments = [domain.alignment for domain in list(hit.domains.included) or [hit.best_domain]]
    return len(set().union(*(range(alignment.hmm_from, alignment.hmm_to + 1) for alignment in alignments)))


def searchable_block(proteins: Iterable[str]) -> "easel.DigitalSequenceBlock[easel.AA]":
    """Put proteins into the form that HMMER searches. Each is named by its index."""
    return easel.DigitalSequenceBlock(
        ALPHABET, (digitize(str(i), protein) for i, protein in enumerate(proteins) if _is_searchable(protein))
    )


def _is_searchable(sequence: str) -> bool:
    return 0 < len(sequence) <= _LONGEST_SEQUENCE


def digitize(name: str, sequence: str) -> "easel.DigitalSequence[Any]":
    """Put one protein into HMMER's form."""
    return easel.TextSequence(name=name, sequence=standard_letters(sequence)).digitize(ALPHABET)
