"""The identity of sequences, against Biotite's aligner and BLAST."""

import os
import random
import shutil
import subprocess

import numpy as np
import pytest
from biotite.sequence import NucleotideSequence, ProteinSequence
from biotite.sequence.align import SubstitutionMatrix, align_optimal

from cameo_ops.baselines.similarity.identity import Query, Subjects
from tests.support.wwpdb import demo_sequences

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
pytestmark = pytest.mark.slow  # the first one compiles the kernels


def counts(query, sequences, is_nucleic=False, among=None):
    subjects, query = Subjects(sequences, is_nucleic), Query(query, is_nucleic)
    chosen = query.search(subjects)
    found = dict(zip(chosen.tolist(), query.count_identical(subjects, chosen, among).tolist(), strict=True))
    return [found.get(subjects.sequences.index(sequence), 0) for sequence in sequences]


def mutant(sequence, letters, rng):
    """With substitutions, insertions, deletions and foreign ends."""
    rate = rng.uniform(0, 0.2)
    changes = ([letter, rng.choice(letters), "", letter + rng.choice(letters) * 2] for letter in sequence)
    core = "".join(rng.choices(change, [1, rate, rate / 10, rate / 10])[0] for change in changes)
    return "".join(rng.choices(letters, k=rng.randrange(30))) + core[rng.randrange(15) :]


def identical_by_biotite(query, subject, is_nucleic):
    """The most identical pairs that a local alignment with the best of BLAST's scores can have."""
    if is_nucleic:
        pair, table, gap = map(NucleotideSequence, (query, subject)), 5 * np.eye(4, dtype=int) - 3, (-7, -2)
    else:
        pair, gap = map(ProteinSequence, (query, subject)), (-12, -1)
        table = SubstitutionMatrix.std_protein_matrix().score_matrix()
    first, second = pair

    def best(weight, bonus):
        matrix = SubstitutionMatrix(
            first.alphabet, first.alphabet, weight * table + bonus * np.eye(len(table), dtype=int)
        )
        return align_optimal(first, second, matrix, (weight * gap[0], weight * gap[1]), local=True, max_number=1)[
            0
        ].score

    return best(1000, 1) - best(1000, 0)


@pytest.mark.parametrize("letters", [AMINO_ACIDS, "ACGT"])
def test_counts_and_traced_alignments_agree_with_biotite(letters):
    rng, is_nucleic = random.Random(1), letters == "ACGT"
    query = "".join(rng.choices(letters, k=100))
    subjects = [mutant(query, letters, rng) for _ in range(70)]  # more than are aligned side by side
    expected = [identical_by_biotite(query, subject, is_nucleic) for subject in subjects]
    assert counts(query, subjects, is_nucleic) == expected
    assert [len(Query(query, is_nucleic).align(subject).identical) for subject in subjects] == expected


@pytest.mark.skipif(not shutil.which("blastp"), reason="BLAST+ is not installed")
@pytest.mark.parametrize(
    ("target", "template"), [("1cet", "1ceq"), ("1i0z", "9ldb"), ("3d5t", "1bmd"), ("1lfm", "2pcb")]
)
def test_homologues_have_the_identical_residues_that_blast_counts(target, template, tmp_path):
    query, subject = demo_sequences(target)[0], demo_sequences(template)[0]
    for name, sequence in (("query", query), ("subject", subject)):
        (tmp_path / name).write_text(f">{name}\n{sequence}\n")
    command = ["blastp", "-query", "query", "-subject", "subject", "-comp_based_stats", "0", "-outfmt", "6 nident"]
    environment = {"PATH": os.environ["PATH"], "BLAST_USAGE_REPORT": "false"}
    table = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert counts(query, [subject]) == [int(table.split()[0])]


@pytest.mark.parametrize("letters", [AMINO_ACIDS, "ACGT"])
def test_unrelated_sequences_have_nothing_in_common(letters):
    rng = random.Random(2)
    query, *subjects = ("".join(rng.choices(letters, k=200)) for _ in range(300))
    assert not any(counts(query, subjects, letters == "ACGT"))
    assert Query(query, letters == "ACGT").align(subjects[0]) is None


def test_a_short_chain_needs_over_half_of_its_residues_wherever_they_lie():
    subjects = ["MSDETFSDLWKLLPEN", "EAFSDLWKAL", "ETFSDAAAAA", "ETFSDGLWKLL", ""]
    assert counts("ETFSDLWKLL", subjects) == [10, 8, 0, 10, 0]


def test_only_the_positions_asked_for_are_counted():
    query = demo_sequences("1cet")[0]
    changed = query[:50] + "WW" + query[52:]
    assert counts(query, [query, changed], among=[3, 50, 51, 200]) == [4, 2]


@pytest.mark.parametrize("sequence", ["G", "XAVLXX", "PPG" * 12, "X" + "ACDEFGHIKL" * 4 + "UOX", "ACDEFGHIKLé?" * 3])
def test_any_sequence_is_identical_to_itself(sequence):
    assert counts(sequence, [sequence]) == [len(sequence)]


def test_a_giant_chain_does_not_overflow():
    sequence = "W" * 14_000
    assert counts(sequence, [sequence]) == [14_000]
