"""Large but ordinary inputs cost no more than their size, or are refused with advice."""

import tracemalloc
from random import Random

import numpy as np
import pytest

from cameo_ops.domain.errors import InputError
from cameo_ops.scoring import prepare_reference, score
from cameo_ops.scoring.matching import alignment
from cameo_ops.structure import plausibility
from cameo_ops.structure.files import open_structure
from cameo_ops.structure.names.force_fields import AMINO_ACIDS


def traces(sequences, chain_ids):
    """Straight chains of CA atoms, side by side, each numbered from 1 and closed by a TER."""
    return "".join(
        "".join(
            f"ATOM      1  CA  {name} {chain_id}{number:4}    "
            f"{3.8 * number:8.3f}{row % 50 * 6:8.3f}{row // 50 * 6:8.3f}\n"
            for number, name in enumerate(sequence, 1)
        )
        + "TER\n"
        for row, (sequence, chain_id) in enumerate(zip(sequences, chain_ids, strict=True))
    )


def proteins(count, length):
    return [Random(seed).choices(AMINO_ACIDS, k=length) for seed in range(count)]


@pytest.mark.slow
def test_a_heteromer_is_not_aligned_all_with_all(write):
    sequences, ids = proteins(20, 100), "ABCDEFGHIJKLMNOPQRST"
    reference = write(traces([sequence[3:] for sequence in sequences], ids))
    alignment._align.cache_clear()
    result = score(write(traces(sequences[::-1], ids)), reference, scores=["coverage"])
    assert result.chain_mapping == dict(zip(ids, ids[::-1], strict=True))
    assert result.scores == {"coverage": 1.0}
    assert alignment._align.cache_info().misses <= 3 * len(ids)


@pytest.mark.slow
def test_a_homologue_without_six_equal_residues_in_a_row_still_finds_its_chain(write):
    first, second = proteins(2, 100)
    mutant = [("GLY" if name == "ALA" else "ALA") if at % 5 == 2 else name for at, name in enumerate(second)]
    result = score(write(traces([mutant], "M")), write(traces([first, second], "AB")), scores=["coverage"])
    assert result.chain_mapping == {"B": "M"}


@pytest.mark.slow
def test_a_reference_of_thousands_of_chains_is_refused_without_a_table_of_their_pairs(write):
    count = 3000
    file = open_structure(write(traces([["GLY", "ALA"]] * count, "A" * count)))
    with pytest.raises(InputError, match="3,000 chains"):  # the first call also loads the dictionary
        prepare_reference(file)
    tracemalloc.start()
    try:
        with pytest.raises(InputError):
            prepare_reference(file)
        assert tracemalloc.get_traced_memory()[1] < count**2 * np.dtype(float).itemsize
    finally:
        tracemalloc.stop()


def test_the_refusal_of_a_long_chain_names_it_and_says_what_to_do(write, monkeypatch):
    monkeypatch.setattr(plausibility, "MAX_CHAIN_RESIDUES", 15)
    with pytest.raises(InputError, match=r"chain B has 20 residues.*give each a chain id"):
        prepare_reference(write(traces([["GLY"] * 10, ["ALA"] * 20], "AB")))
