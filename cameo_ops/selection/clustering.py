"""Cluster a week's sequences: proteins as CD-HIT does at 99%, the others by exact match."""

import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from cameo_ops.domain.entries import Polymer, PolymerType
from cameo_ops.templates.alignment import align
from cameo_ops.templates.programs import run_program, write_fasta
from cameo_ops.templates.words import WORD, sharing_words

PERCENT_IDENTITY = 99  # of the shorter sequence
_SHARED_WORDS = 0.8  # 1% of differences spoils 5% of the words; the rest is room for insertions

Representatives = dict[str, str]  # for each protein, the one that stands for its cluster


def cluster(
    candidates: Sequence[Polymer], polymers: Sequence[Polymer], engine: Callable[[list[str]], Representatives]
) -> dict[Polymer, int]:
    """Number the cluster of each polymer, from 1. The candidates come first, so that no other ties two of them."""
    ordered = [*_longest_first(candidates), *_longest_first(polymers)]
    # cd-hit sorts its input, so the candidates are clustered again alone.
    representatives = engine(distinct_proteins(ordered)) | engine(distinct_proteins(_longest_first(candidates)))
    numbers: dict[tuple[str, PolymerType | None], int] = {}
    clusters = {}
    for polymer in ordered:
        representative = representatives.get(polymer.sequence, polymer.sequence)
        clusters[polymer] = numbers.setdefault((representative, polymer.type), len(numbers) + 1)
    return clusters


def distinct_proteins(polymers: Iterable[Polymer]) -> list[str]:
    """The sequences of the proteins among these polymers, each once and in order."""
    return list(dict.fromkeys(polymer.sequence for polymer in polymers if polymer.type == PolymerType.PROTEIN))


def cluster_by_cd_hit(proteins: list[str]) -> Representatives:
    """Cluster with the program CD-HIT, as the papers do."""
    if not proteins:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        files = ("-i", write_fasta(Path(folder, "proteins"), proteins), "-o", Path(folder, "out"))
        run_program("cd-hit", *files, "-c", PERCENT_IDENTITY / 100, "-M", 0)
        listings = Path(folder, "out.clstr").read_text().split(">Cluster")
    clusters = [[proteins[int(i)] for i in re.findall(r">s(\d+)", listing)] for listing in listings]
    return {protein: max(members, key=len) for members in clusters for protein in members}


def cluster_greedily(proteins: list[str]) -> Representatives:
    """Let each protein in turn join the first representative that it matches, or start a cluster."""
    earlier_alike: list[set[int]] = [set() for _ in proteins]
    for i, alike in enumerate(sharing_words(proteins, proteins, list(map(_fewest_shared_words, proteins)))):
        for j in alike:
            if i != j:
                earlier_alike[max(i, j)].add(min(i, j))
    representatives: Representatives = {}
    for protein, alike_indices in zip(proteins, earlier_alike, strict=True):
        candidates = (proteins[j] for j in sorted(alike_indices) if representatives[proteins[j]] == proteins[j])
        representatives[protein] = next((other for other in candidates if _is_same_protein(protein, other)), protein)
    return representatives


def join_known_clusters(proteins: list[str], known: list[str]) -> Representatives:
    """Give each protein the earliest known representative that it matches. One that matches none is left out."""
    # The representative may be the shorter; one of under half the length is left to be a cluster of its own.
    needed = [_fewest_shared_words(protein) / 2 for protein in proteins]
    representatives = {}
    for protein, alike in zip(proteins, sharing_words(proteins, known, needed), strict=True):
        if match := next((known[j] for j in sorted(alike) if _is_same_protein(protein, known[j])), None):
            representatives[protein] = match
    return representatives


def _longest_first(polymers: Sequence[Polymer]) -> list[Polymer]:
    return sorted(polymers, key=lambda polymer: -len(polymer.sequence))


def _fewest_shared_words(protein: str) -> float:
    return _SHARED_WORDS * (len(protein) - WORD + 1)


def _is_same_protein(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=len)
    return shorter in longer or 100 * align(shorter, longer).identical >= PERCENT_IDENTITY * len(shorter)
