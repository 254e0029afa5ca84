"""Bundled structures, written in random combinations of the ways that real tools have, give their plain scores.

The suite tries one seed for each disguise. `DISGUISE_SEEDS=0:5000 pytest tests/structure/test_disguises.py` tries more.
"""

import os

import pytest

from tests.support.disguises.checks import Checker
from tests.support.disguises.combinations import DISGUISES, Combination, draw
from tests.support.disguises.subjects import bundled_subjects

pytestmark = pytest.mark.slow

SEEDS = range(*map(int, os.environ.get("DISGUISE_SEEDS", f"0:{len(DISGUISES)}").split(":")))

# Hard combinations, which the suite's seeds do not draw. The seed says where a chain is cut or renumbered.
RARE = [
    (4645, "dimer with unresolved loops", "model", "split_in_two"),
    (100, "dimer with unresolved loops", "reference", "numbers_from_one"),
    (4883, "tetramer", "model", "shifted_insertion_codes"),
    (4715, "symmetric dimer", "reference", "numbers_with_an_offset blank_ids_with_segments"),
    (4714, "heteromer with unresolved loops", "reference", "numbers_with_an_offset one_id_with_segments"),
    (1, "tetramer", "reference", "chains_as_models"),
    (112, "drug", "model", "four_letter_residues shifted_columns"),
    (219, "drug", "reference", "mmcif_of_gemmi ligands_first"),
    (2215, "tetramer", "model", "mmcif_of_biopython joined_by_an_index_gap solvent ligands_first"),
    (442, "monomer", "model", "four_letter_residues unknown_residues_as_hetatm hetatm_records_last"),
    (4448, "monomer", "model", "mmcif_of_pymol hetatm_records_last missing_columns"),
]


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    return Checker(tmp_path_factory.mktemp("disguises"))


def test_the_plain_pairs_have_scores_to_lose(checker):
    plain = {subject.name: checker.plain(subject)[2] for subject in bundled_subjects()}
    assert [name for name, scores in plain.items() if not 0.7 < scores["lddt"] < 0.99] == []
    assert [name for name, scores in plain.items() if scores["coverage"] * scores["stoichiometry_match"] != 1] == []
    assert plain["haem, nucleotide and ion"]["ligand_success"] == plain["drug"]["ligand_success"] == 1
    assert plain["protein, DNA and RNA"]["ics"] > 0.5


@pytest.mark.parametrize("seed", SEEDS)
def test_a_disguised_file_and_its_anonymous_copy_give_the_plain_scores(checker, seed):
    combination = draw(seed, bundled_subjects())
    if checker.fault(combination):
        pytest.fail(checker.report(combination), pytrace=False)


@pytest.mark.parametrize(("seed", "name", "side", "listed"), RARE)
def test_a_rare_combination_gives_the_plain_scores(checker, seed, name, side, listed):
    (subject,) = (subject for subject in bundled_subjects() if subject.name == name)
    disguises = frozenset(disguise for disguise in DISGUISES if disguise.__name__ in listed.split())
    assert len(disguises) == len(listed.split())
    assert checker.fault(Combination(seed, subject, side, disguises)) is None
