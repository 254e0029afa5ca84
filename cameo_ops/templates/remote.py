"""Find remote templates: by phmmer, or by HHblits with the operator's databases as in Robin et al. 2021."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from Bio import Align

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import long_pdb_id
from cameo_ops.templates.alignment import align
from cameo_ops.templates.complexes import MIN_COVERAGE, ProteinHits
from cameo_ops.templates.library import TemplateView
from cameo_ops.templates.programs import run_program, write_fasta

MIN_PROBABILITY = 70  # HHblits', in percent
_MOST_HITS = 10_000


def phmmer_hits(proteins: Sequence[str], templates: TemplateView) -> ProteinHits:
    """Search the library with phmmer. The strength of a hit is its coverage."""

    def covering(protein: str) -> dict[str, float]:
        homologs = templates.homologs.search(protein)
        return {hit.sequence: hit.coverage for hit in homologs if hit.coverage >= MIN_COVERAGE}

    return ProteinHits.with_strengths({protein: covering(protein) for protein in proteins})


def hhblits_hits(proteins: Sequence[str], templates: TemplateView, sequence_db: str, structure_db: str) -> ProteinHits:
    """Search `structure_db`, which names its chains as `1abc_A`, with profiles from `sequence_db` if that is set.

    A hit counts only if its entry is among the templates, so the database may be newer than the cut-off.
    """
    hits: dict[str, dict[str, float]] = {protein: {} for protein in proteins}
    for protein in proteins:
        for chain, residues, coverage in _run_hhblits(protein, sequence_db, structure_db):
            with suppress(InputError):  # not a chain of the PDB
                template = templates.named(long_pdb_id(chain.rpartition("_")[0]))
                polymers = template.polymers if template else ()
                if sequences := [polymer.sequence for polymer in polymers if not polymer.is_nucleic]:
                    hits[protein].setdefault(_sequence_with(residues, sequences), coverage)
    return ProteinHits.with_strengths(hits)


def _sequence_with(residues: str, sequences: list[str]) -> str:
    """Which of an entry's sequences a hit's residues are from. The library has no chain names to tell by."""
    exact = next((sequence for sequence in sequences if residues in sequence), None)
    return exact or max(sequences, key=lambda sequence: align(residues, sequence).identical)


def _run_hhblits(protein: str, sequence_db: str, structure_db: str) -> Iterator[tuple[str, str, float]]:
    """Yield the chain, the aligned residues and the coverage of each hit that is good enough."""
    with tempfile.TemporaryDirectory() as folder:
        query, report = write_fasta(Path(folder, "query"), [protein]), Path(folder, "report")
        common = ("-n", 1, "-cpu", 1, "-v", 1, "-o", report, "-maxres", max(len(protein) + 2, 20_001))
        if sequence_db:
            run_program("hhblits", "-i", query, "-d", sequence_db, "-oa3m", query := Path(folder, "profile"), *common)
        limits = ("-p", MIN_PROBABILITY, "-E", 1e6, "-z", 0, "-b", 0, "-Z", _MOST_HITS, "-B", _MOST_HITS)
        run_program("hhblits", "-i", query, "-d", structure_db, *limits, *common)
        with report.open() as stream:
            for hit in Align.parse(stream, "hhr"):
                (hit_start, hit_end), (query_start, query_end) = hit.coordinates[:, [0, -1]].tolist()
                coverage = (query_end - query_start) / len(protein)
                if hit.annotations["Probab"] >= MIN_PROBABILITY and coverage >= MIN_COVERAGE:
                    yield hit.target.id, str(hit.target.seq[hit_start:hit_end]), coverage
