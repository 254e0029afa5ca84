"""One contract for every entry of the catalogue, so that a new score is held to it without a test of its own."""

import math
import re

import numpy as np
import pytest

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.scores import (
    CATALOGUE,
    INTERFACE_SCORES,
    LIGAND_SCORES,
    MODEL_SCORES,
    RANKED_SCORES,
)
from cameo_ops.scoring import prepare_reference, score
from cameo_ops.store.tables import evaluation, interface, ligand
from tests.scoring.structures import assemble, bend, entry, keep_atoms, writer

every_entry = pytest.mark.parametrize("entry_", CATALOGUE.values(), ids=CATALOGUE)
every_model_score = pytest.mark.parametrize("entry_", MODEL_SCORES, ids=lambda entry_: entry_.name)


@pytest.fixture(scope="module")
def dimer(tmp_path_factory):
    """A prepared reference, and the files of its own copy, of a distorted one, and of odd models."""
    write, native = writer(tmp_path_factory.mktemp("catalogue")), entry("3d5t", residues=slice(70))
    models = {
        "copy": native,
        "bent": bend(native.clone(), 1.5),
        "one chain": assemble({"A": native[0]["A"]}),
        "trace": keep_atoms(native.clone(), ["CA"]),
        "fragment": entry("3d5t", residues=slice(7)),
    }
    return prepare_reference(write(native)), {name: write(model) for name, model in models.items()}


@pytest.fixture(scope="module")
def results(dimer):
    reference, models = dimer
    return {name: score(model, reference) for name, model in models.items()}


def test_no_two_scores_share_a_name_or_a_label():
    assert all(CATALOGUE[entry_.name] is entry_ for entry_ in (*MODEL_SCORES, *LIGAND_SCORES, *INTERFACE_SCORES))
    assert len({entry_.label for entry_ in CATALOGUE.values()}) == len(CATALOGUE)


@every_entry
def test_an_entry_is_complete_and_names_only_what_exists(entry_):
    assert re.fullmatch(r"[a-z][a-z0-9_]*", entry_.name)
    assert entry_.label and entry_.description.endswith(".") and entry_.unit != ""
    assert entry_.version == CATALOGUE[entry_.basis].version >= 1
    assert {entry_.coverage, entry_.ordered_by} <= {None, *RANKED_SCORES}
    assert (entry_.module is not None) == (entry_ in MODEL_SCORES)


@every_entry
def test_a_miss_never_counts_as_better_than_an_answer(entry_):
    assert entry_.miss is None or entry_.higher_is_better
    assert entry_.miss in (0, None) or entry_.name not in RANKED_SCORES  # rankings know no other rule


def test_every_stored_score_has_its_column():
    for table, entries in ((evaluation, MODEL_SCORES), (interface, INTERFACE_SCORES), (ligand, LIGAND_SCORES)):
        assert {entry_.name for entry_ in entries} <= {*table.c.keys()}


@every_model_score
def test_any_model_gets_a_value_in_range_or_a_reason(results, entry_):
    for result in results.values():
        assert result.versions[entry_.name] == entry_.version
        if (value := result.scores.get(entry_.name)) is None:
            assert ScoreReason(result.unscored[entry_.name]) is not ScoreReason.SCORE_FAILED
            continue
        assert type(value) is float and math.isfinite(value)
        assert entry_.unit or 0 <= value <= 1
        assert entry_.miss is None or value >= entry_.miss


@every_model_score
def test_the_reference_itself_does_no_worse_than_a_distorted_copy(results, entry_):
    if entry_.name in results["copy"].scores:
        lead = results["copy"].scores[entry_.name] - results["bent"].scores[entry_.name]
        assert lead >= 0 if entry_.higher_is_better else lead <= 0


@every_model_score
def test_a_score_alone_gives_the_same_and_leaves_the_reference_untouched(dimer, results, entry_):
    reference, models = dimer
    before = reference.assemblies[0].polymers.xyz.copy()
    alone = score(models["bent"], reference, scores=[entry_.name])
    assert alone.scores.get(entry_.name) == results["bent"].scores.get(entry_.name)
    assert np.array_equal(reference.assemblies[0].polymers.xyz, before)
