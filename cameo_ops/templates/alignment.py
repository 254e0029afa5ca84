"""Local alignment of two sequences. The baselines build on it, so a change here needs new versions of them."""

import re
from dataclasses import dataclass

from Bio.Align import PairwiseAligner

AlignedPairs = tuple[tuple[int, int], ...]  # positions in the query and in the subject, from 0

_PROTEINS = PairwiseAligner("blastp", mode="local")
_NUCLEIC_ACIDS = PairwiseAligner(mode="local", match_score=2, mismatch_score=-2, open_gap_score=-7, extend_gap_score=-1)
_NONSTANDARD = re.compile("[^ACDEFGHIKLMNPQRSTVWY]")


@dataclass(frozen=True)
class LocalAlignment:
    """The best local alignment of a query and a subject. It is empty if they have nothing in common."""

    pairs: AlignedPairs = ()
    score: float = 0
    identical: int = 0  # pairs with the same letter
    identity: float = 0  # their share of the alignment's columns, gaps included
    coverage: float = 0  # the share of the query that the alignment spans


def standard_letters(protein: str) -> str:
    """Spell all but the 20 amino acids as X."""
    return _NONSTANDARD.sub("X", protein)


def align(query: str, subject: str, nucleic: bool = False) -> LocalAlignment:
    """Align two proteins with blastp's default scores, or two nucleic acids, in which U counts as T."""
    if nucleic:
        query, subject = query.replace("U", "T"), subject.replace("U", "T")
    aligner, spell = (_NUCLEIC_ACIDS, str) if nucleic else (_PROTEINS, standard_letters)
    best = next(iter(aligner.align(spell(query), spell(subject))), None) if query and subject else None
    if best is None:
        return LocalAlignment()
    pairs = tuple(
        pair
        for query_block, subject_block in zip(*best.aligned.tolist(), strict=True)
        for pair in zip(range(*query_block), range(*subject_block), strict=True)
    )
    query_span, subject_span = (last - first + 1 for first, last in zip(pairs[0], pairs[-1], strict=True))
    identical, columns = sum(query[i] == subject[j] for i, j in pairs), query_span + subject_span - len(pairs)
    return LocalAlignment(pairs, best.score, identical, identical / columns, query_span / len(query))
