"""naivePSIBLAST (Haas et al. 2018): the more conserved a position, the smaller its estimated error.

Conservation is the information at each position of a sequence profile, after three rounds of search.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np
from pyhmmer import easel, plan7

from cameo_ops.domain.errors import CameoError
from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.polymers import Polymers
from cameo_ops.templates.alignment import AlignedPairs, align
from cameo_ops.templates.homologs import ALPHABET, digitize, searchable_block
from cameo_ops.templates.programs import run_program, write_fasta

InformationContent = Callable[[str], Floats]  # from a protein's sequence to the bits at each of its positions

ITERATIONS = 3
E_VALUE = 1e-10

_PSSM_COLUMNS = 44  # position, letter, 20 scores, 20 percentages, information, weight
_LARGEST_ERROR = 15.0  # Å
_FULL_INFORMATION = 2.42  # bits
_LEAST_IDENTITY = 0.7  # as for chains in scoring


def conservation_errors(polymers: Polymers, sequences: Sequence[str], information: InformationContent) -> Floats:
    """Estimate each residue's error in Å. It is NaN for one that is in none of `sequences`, the target's proteins."""
    errors = np.full(polymers.n_residues, np.nan)
    for chain in np.flatnonzero(~polymers.chain_is_nucleic).tolist():
        residues = polymers.residues_of(chain)
        if aligned := _align_to_target(polymers.sequence(chain), polymers.residue_number[residues].tolist(), sequences):
            sequence, pairs = aligned
            in_chain, in_target = np.array(pairs).T
            bits = information(sequence)[in_target]
            errors[residues.start + in_chain] = (_LARGEST_ERROR * (1 - bits / _FULL_INFORMATION)).clip(min=0)
    return errors


def _align_to_target(letters: str, numbers: list[int], sequences: Sequence[str]) -> tuple[str, AlignedPairs] | None:
    """A chain's target sequence, and pairs of positions in the two: by residue number if that fits."""
    for sequence in sequences:
        if "".join(sequence[number - 1] for number in numbers if 0 < number <= len(sequence)) == letters:
            return sequence, tuple((index, number - 1) for index, number in enumerate(numbers))
    alignments = {sequence: align(letters, sequence) for sequence in sequences}
    best = max(alignments, key=lambda sequence: alignments[sequence].identical)
    pairs = alignments[best].pairs
    return (best, pairs) if pairs and alignments[best].identical >= _LEAST_IDENTITY * len(pairs) else None


@contextmanager
def open_search(engine: str, database: Path | Sequence[str]) -> Iterator[InformationContent]:
    """Open a database for searches by pyhmmer or psiblast, and yield the function that does them.

    database : a FASTA file, for psiblast also a BLAST database, or else the sequences themselves.
    """
    if engine == "pyhmmer":
        proteins = _read_fasta(database) if isinstance(database, Path) else database
        yield cache(partial(_by_jackhmmer, searchable_block(proteins)))
        return
    with tempfile.TemporaryDirectory() as folder:
        yield cache(partial(_by_psiblast, _blast_database(database, Path(folder)), Path(folder)))


def _read_fasta(path: Path) -> Iterator[str]:
    try:
        with easel.SequenceFile(path, "fasta") as file:
            yield from (record.sequence.upper() for record in file)
    except (OSError, ValueError, EOFError) as error:
        raise CameoError(f"conservation_sequences under [quality]: {path} is no readable FASTA file: {error}") from None


def _by_jackhmmer(block: "easel.DigitalSequenceBlock[easel.AA]", sequence: str) -> Floats:
    """The relative entropy of each match state. As with PSI-BLAST, the profile is that of the last round."""
    pipeline = plan7.Pipeline(ALPHABET, E=E_VALUE, incE=E_VALUE, incdomE=1e-3)
    *_, last = islice(pipeline.iterate_seq(digitize("query", sequence), block), ITERATIONS)
    emissions = np.asarray(last.hmm.match_emissions, np.float64)[1:]  # type: ignore[attr-defined]
    return np.sum(emissions * np.log2(emissions / np.asarray(pipeline.background.residue_frequencies)), axis=1)


def _blast_database(database: Path | Sequence[str], folder: Path) -> Path | None:
    if isinstance(database, Path) and any(Path(f"{database}.{suffix}").exists() for suffix in ("pin", "pal")):
        return database
    fasta = write_fasta(folder / "sequences", _read_fasta(database) if isinstance(database, Path) else database)
    if not fasta.stat().st_size:
        return None
    run_program("makeblastdb", "-in", fasta, "-dbtype", "prot")
    return fasta


def _by_psiblast(database: Path | None, folder: Path, sequence: str) -> Floats:
    pssm = folder / "pssm"
    pssm.unlink(missing_ok=True)
    if database:
        files = ("-query", write_fasta(folder / "query", [sequence]), "-out", folder / "hits", "-out_ascii_pssm", pssm)
        limits = ("-num_iterations", ITERATIONS, "-evalue", E_VALUE)
        run_program("psiblast", *files, "-db", database, *limits, "-outfmt", 6)
    if not pssm.exists():  # no hit, so no profile
        return np.zeros(len(sequence))
    rows = [line.split() for line in pssm.read_text().splitlines()]
    return np.array([float(row[-2]) for row in rows if len(row) > _PSSM_COLUMNS / 2 and row[0].isdigit()])
