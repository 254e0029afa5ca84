"""Find close templates, which make a target trivial to model (Robin et al. 2021): by our own search, or by BLAST+."""

import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from cameo_ops.templates.alignment import align
from cameo_ops.templates.complexes import MIN_COVERAGE, ProteinHits
from cameo_ops.templates.library import TemplateView
from cameo_ops.templates.programs import run_program, write_fasta
from cameo_ops.templates.words import WORD, sharing_words

CLOSE_IDENTITY = 0.85  # to be exceeded
_BLAST_COLUMNS = "6 qseqid stitle nident length qstart qend"


def is_close(identity: float, coverage: float) -> bool:
    """Whether an alignment of this identity, over this share of the target, makes a close template."""
    return identity > CLOSE_IDENTITY and coverage >= MIN_COVERAGE


def close_hits(proteins: Sequence[str], templates: TemplateView) -> ProteinHits:
    """Filter the library by shared words, in one pass for all proteins. A candidate is aligned once it matters."""
    sharing = sharing_words(proteins, templates.proteins, [_fewest_shared_words(len(protein)) for protein in proteins])
    candidates = ([templates.proteins[i] for i in indices] for indices in sharing)
    return ProteinHits(dict(zip(proteins, candidates, strict=True)), cache(_identity_if_close))


def blast_hits(proteins: Sequence[str], templates: TemplateView) -> ProteinHits:
    """Search the library with blastp, as the papers do."""
    hits: dict[str, dict[str, float]] = {protein: {} for protein in proteins}
    if not proteins or not templates.proteins:
        return ProteinHits.with_strengths(hits)
    with tempfile.TemporaryDirectory() as folder:
        database = write_fasta(Path(folder, "templates"), templates.proteins)
        run_program("makeblastdb", "-in", database, "-dbtype", "prot")
        table = Path(folder, "hits")
        files = ("-query", write_fasta(Path(folder, "queries"), proteins), "-db", database, "-out", table)
        # Every hit: the one template with the right partners or ligands may be the last of thousands.
        limits = ("-evalue", 1e-3, "-max_target_seqs", len(templates.proteins))
        run_program("blastp", *files, "-outfmt", _BLAST_COLUMNS, *limits)
        with table.open() as lines:
            for line in lines:
                query, subject, identical, columns, start, end = (int(cell.lstrip("s")) for cell in line.split())
                if is_close(identical / columns, (end - start + 1) / len(proteins[query])):
                    hits[proteins[query]].setdefault(templates.proteins[subject], identical / columns)
    return ProteinHits.with_strengths(hits)


def _fewest_shared_words(length: int) -> float:
    """How many words a close template must share with a protein: each column that differs spoils at most WORD."""
    return MIN_COVERAGE * length * (1 - WORD * (1 - CLOSE_IDENTITY)) - (WORD - 1)


def _identity_if_close(query: str, subject: str) -> float:
    if query in subject:
        return 1.0
    alignment = align(query, subject)
    return alignment.identity if is_close(alignment.identity, alignment.coverage) else 0
