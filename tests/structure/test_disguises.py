"""Bundled structures, written in random combinations of the ways that real tools have, give their plain scores.

The suite tries one seed for each disguise. `DISGUISE_SEEDS=0:5000 pytest tests/structure/test_disguises.py` tries more.
"""

import os

import pytest

from tests.support.disguises.checks import Checker
from tests.support.disguises.combinations import DISGUISES, draw
from tests.support.disguises.subjects import bundled_subjects

pytestmark = pytest.mark.slow

SEEDS = range(*map(int, os.environ.get("DISGUISE_SEEDS", f"0:{len(DISGUISES)}").split(":")))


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
