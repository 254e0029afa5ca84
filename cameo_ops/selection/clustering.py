"""Groups a week's sequences: proteins as CD-HIT does at 99%, the others by exact match."""

import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from cameo_ops.domain.entries import Polymer, PolymerType
from cameo_ops.templates.alignment import align
from cameo_ops.templates.programs import run, write_fasta
from cameo_ops.templates.words import WORD, sharing_words

PERCENT_IDENTITY = 99  # of the shorter sequence
_SHARED_WORDS = 0.8  # 1% of differences spoils 5% of the words; the rest is room for insertions

Key = tuple[str, PolymerType | None]


def cluster(*groups: Sequence[Polymer], founders: Callable[[list[str]], dict[str, str]]) -> dict[Key, int]:
    """The cluster of each sequence and type, numbered from 1. A later group never changes an earlier one's."""
    longest_first = (sorted(group, key=lambda polymer: -len(polymer.sequence)) for group in groups)
    keys = list(dict.fromkeys((polymer.sequence, polymer.type) for group in longest_first for polymer in group))
    founder_of: dict[str, str] = {}
    for end in range(len(groups), 0, -1):  # cd-hit sorts its input, so the earlier groups are clustered again alone
        members = {polymer.sequence for group in groups[:end] for polymer in group}
        founder_of |= founders([s for s, kind in keys if kind == PolymerType.PROTEIN and s in members])
    numbers: dict[Key, int] = {}
    return {
        (sequence, kind): numbers.setdefault((founder_of.get(sequence, sequence), kind), len(numbers) + 1)
        for sequence, kind in keys
    }


def cd_hit_founders(proteins: list[str]) -> dict[str, str]:
    if not proteins:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        files = ("-i", write_fasta(Path(folder, "proteins"), proteins), "-o", Path(folder, "out"))
        run("cd-hit", *files, "-c", PERCENT_IDENTITY / 100, "-M", 0)
        clusters = Path(folder, "out.clstr").read_text().split(">Cluster")
    members = [[proteins[int(i)] for i in re.findall(r">s(\d+)", lines)] for lines in clusters]
    return {protein: max(group, key=len) for group in members for protein in group}


def greedy_founders(proteins: list[str]) -> dict[str, str]:
    """Greedy: a protein joins the first earlier founder that it matches, or founds a cluster."""
    needed = [_SHARED_WORDS * (len(protein) - WORD + 1) for protein in proteins]
    earlier: list[set[int]] = [set() for _ in proteins]
    for i, similar in enumerate(sharing_words(proteins, proteins, needed)):
        for j in similar:
            if i != j:
                earlier[max(i, j)].add(min(i, j))
    founders: dict[str, str] = {}
    for protein, similar_earlier in zip(proteins, earlier, strict=True):
        candidates = (proteins[j] for j in sorted(similar_earlier) if founders[proteins[j]] == proteins[j])
        founders[protein] = next((other for other in candidates if _match(protein, other)), protein)
    return founders


def known_founders(proteins: list[str], founders: list[str]) -> dict[str, str]:
    """For each protein that matches one of these founders, the earliest such."""
    # A founder may be the shorter of the two; one of under half the length is left to be a cluster of its own.
    needed = [_SHARED_WORDS * (len(protein) - WORD + 1) / 2 for protein in proteins]
    found = {}
    for protein, similar in zip(proteins, sharing_words(proteins, founders, needed), strict=True):
        if founder := next((founders[j] for j in sorted(similar) if _match(protein, founders[j])), None):
            found[protein] = founder
    return found


def _match(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=len)
    return shorter in longer or 100 * align(shorter, longer).identical >= PERCENT_IDENTITY * len(shorter)
