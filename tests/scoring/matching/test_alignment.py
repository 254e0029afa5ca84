"""Pairing residues, and giving chains to groups."""

from itertools import pairwise

import pytest
from Bio import Align
from hypothesis import given
from hypothesis import strategies as st

from cameo_ops.scoring.matching.alignment import Alignment, ChainSequence, pair_residues
from cameo_ops.scoring.matching.groups import fits_sequence

BLOSUM62 = Align.substitution_matrices.load("BLOSUM62")
TARGET = "GDVAKGKKTFVQKCAQCHTVENGGKHKVGPNLWGLFGRKTGQAEGYSYTD"
pieces = st.text("ACDEFGHIKLMNPQRSTVWY", max_size=8)


@given(pieces, pieces, pieces, st.integers(6, 20), st.integers(20, 40))
def test_an_alignment_scores_as_high_as_biopythons(head, insert, tail, cut, resume):
    first, second = TARGET + tail, head + TARGET[:cut] + insert + TARGET[resume:]
    pairing = pair_residues(
        *(ChainSequence.numbered_from_one(text, False) for text in (first, second)), Alignment.SEQUENCE
    )
    total = sum(BLOSUM62[first[i]][second[j]] for i, j in zip(pairing.first, pairing.second, strict=True))
    total -= sum(9 + b - a for side in (pairing.first, pairing.second) for a, b in pairwise(side) if b - a > 1)
    aligner = Align.PairwiseAligner(substitution_matrix=BLOSUM62, open_gap_score=-11, extend_gap_score=-1)
    aligner.end_gap_score = 0
    assert total >= aligner.score(first, second)  # above it only where a gap that was paid for lies next to an end


def test_of_equally_good_gaps_the_one_of_parasail_is_taken():
    """OpenStructure's builds align with parasail. Its version 1.3.4 gives MKTAYIAK--QISF, not MKTAYIAKQ--ISF."""
    whole, cut = (ChainSequence.numbered_from_one(f"MKTAYIAK{middle}ISFVKSHFSRQ", False) for middle in ("QRQ", "Q"))
    assert pair_residues(whole, cut, False).first[7:9].tolist() == [7, 10]
    assert pair_residues(cut, whole, False).second[7:9].tolist() == [7, 10]


@pytest.mark.parametrize(
    ("chain", "target", "nucleic", "fits"),
    [
        (TARGET[10:30], TARGET, False, True),
        ("MHHHHHH" + TARGET, TARGET, False, True),
        ("".join("A" if i % 4 == 1 else letter for i, letter in enumerate(TARGET)), TARGET, False, True),
        ("".join("A" if i % 2 else letter for i, letter in enumerate(TARGET)), TARGET, False, False),
        (TARGET[::-1], TARGET, False, False),
        (TARGET[:4], TARGET, False, False),
        ("AVLQ", "AVLQ", False, True),
        ("AVLQ", "AVLE", False, False),
        ("GGAUCC", "AAGGAUCCAA", True, True),
        ("", TARGET, False, False),
    ],
)
def test_which_sequences_fit(chain, target, nucleic, fits):
    assert fits_sequence(*(ChainSequence.numbered_from_one(text, nucleic) for text in (chain, target))) is fits
