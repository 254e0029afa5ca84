from dataclasses import replace

import pytest
import sqlalchemy as sa

from cameo_ops.domain.ligands import Relevance
from cameo_ops.domain.scores import LIGAND_MEANS, MODEL_SCORES
from cameo_ops.reports.rounds.results import round_results
from cameo_ops.scoring import score
from cameo_ops.steps.calls import closing
from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.rounds import references
from cameo_ops.store import tables
from cameo_ops.store.packing import unpack
from tests.scoring.ligands.complexes import CHLOROQUINE, anonymised, bound, pdb
from tests.support.rounds import (
    CYTOCHROME,
    DIMER,
    ROUND,
    TRYPSIN,
    answer,
    atoms_only,
    backbone,
    cameo,
    changed,
    close_and_score,
    configure,
    json_lines,
    open_round,
    rows,
    snapshot,
    structure,
)
from tests.support.wwpdb import demo_file

pytestmark = pytest.mark.slow


def results(services):
    with services.engine.connect() as db:
        return round_results(db, ROUND, Relevance())


def test_what_is_stored_is_what_the_scorer_gives(services, tmp_path):
    whole = structure(DIMER)
    models = [whole, backbone(whole), atoms_only(whole, lambda line: line[21:22] == b"A")]
    open_round(services, [DIMER], ["one"])
    answer(services, "one", *models)
    close_and_score(services)

    perfect, _, half = stored = results(services)
    assert (perfect.scores["oligo_lddt"], perfect.scores["qs_global"]) == (1, 1)
    assert (half.scores["chain_lddt"], half.scores["qs_global"]) == (1, 0)
    for prediction, detail, model in zip(stored, rows(services, tables.evaluation_detail), models, strict=True):
        (tmp_path / "model").write_bytes(model)
        direct = score(tmp_path / "model", demo_file(DIMER))
        assert prediction.scores == pytest.approx(direct.scores, abs=1e-5)
        assert prediction.unscored == direct.unscored
        assert prediction.scores.keys() | prediction.unscored.keys() == {
            score.name for score in MODEL_SCORES + LIGAND_MEANS
        }
        assert unpack(detail.residues, detail.local_lddt) == pytest.approx(direct.local_lddt, abs=1e-4)
        assert unpack(detail.residues, detail.local_cad_lt) == pytest.approx(direct.local_cad_lt, abs=1e-4)
        assert detail.chain_mapping == direct.chain_mapping
        interfaces = rows(services, tables.interface, evaluation=detail.evaluation)
        for row, found in zip(interfaces, direct.interfaces, strict=True):
            assert {name: getattr(row, name) for name in found.scores} == pytest.approx(found.scores, abs=1e-5)
            assert (row.unscored, row.capri_class) == (found.unscored, found.capri_class)

    before = snapshot(services)
    close_and_score(services)
    scoring.score_batch(services, ROUND, [row.id for row in before["model"]])
    assert snapshot(services) == before


def test_each_ligand_is_stored_and_relevance_applies_when_reading(services, tmp_path):
    model = tmp_path / "model"
    model.write_text(pdb(anonymised(bound("1cet"))))
    open_round(services, ["1cet"], ["one"])
    with services.engine.begin() as db:
        announced = [{"component_id": "CLQ", "inchi": "InChI=1S/wrong", "smiles": CHLOROQUINE}]
        db.execute(sa.update(tables.entry).values(ligands=announced))
    answer(services, "one", model.read_bytes())
    close_and_score(services)

    direct = score(model, demo_file("1cet"), compounds=[CHLOROQUINE])
    assert "InChI=1S/wrong" in rows(services, tables.evaluation_detail)[0].warnings[-1]
    (line,) = json_lines(cameo("results", ROUND, "--json"))
    (ligand,) = line["ligands"]
    assert (ligand["component"], ligand["model"], ligand["relevant"]) == ("CLQ", "Z.1.", True)
    assert ligand["scores"] == pytest.approx(direct.ligands[0].scores, abs=1e-5)
    assert ligand["binding_site"] == list(direct.ligands[0].binding_site)
    assert line["scores"]["ligand_success"] == line["scores"]["lddt_bs"] == 1
    assert "CLQ A.1001." in cameo("results", ROUND, "--ligands").stdout

    configure(services.settings.home, scoring={"irrelevant_ligands": ["CLQ"]})
    (line,) = json_lines(cameo("results", ROUND, "--json"))
    assert line["unscored"]["ligand_success"] == "no_relevant_ligand"
    assert (line["ligands"][0]["relevant"], line["ligands"][0]["scores"]) == (False, ligand["scores"])


def test_nothing_is_scored_before_the_seal_and_batches_keep_targets_together(services):
    open_round(services, [CYTOCHROME, TRYPSIN], ["one", "two"])
    for server in ("one", "two"):
        answer(services, server, structure(CYTOCHROME), target=1)
        answer(services, server, structure(TRYPSIN), target=2)
    checks.check_call(services, rows(services, tables.call)[0])
    references.prepare_references(services, ROUND)
    assert scoring.plan_batches(services, ROUND) == []
    closing.close_call(services, ROUND)
    assert {prediction.reason for prediction in results(services)} == {"not_scored_yet"}

    target_of = {
        row.id: rows(services, tables.request, id=row.request)[0].target for row in rows(services, tables.model)
    }
    for size, expected in [(100, [[1, 1, 2, 2]]), (1, [[1, 1], [2], [2]])]:
        batches = scoring.plan_batches(changed(services, scoring={"batch_size": size}), ROUND)
        assert [[target_of[model] for model in batch] for batch in batches] == expected


def test_a_model_past_the_time_limit_has_that_reason_until_it_is_rescored(services):
    open_round(services, [CYTOCHROME], ["one"])
    answer(services, "one", structure(CYTOCHROME))
    closing.close_call(services, ROUND)
    references.prepare_references(services, ROUND)
    (batch,) = scoring.plan_batches(services, ROUND)
    scoring.score_batch(changed(services, scoring={"time_limit_seconds": 1e-4}), ROUND, batch)
    (prediction,) = results(services)
    assert (prediction.scores, set(prediction.unscored.values())) == ({}, {"time_limit"})
    assert scoring.plan_batches(services, ROUND) == [], "the sweep must not run into it every day"

    assert cameo("rescore", ROUND).stdout == "1 scored\n"
    assert results(services)[0].scores["lddt"] == 1


def test_an_old_round_is_brought_up_to_a_new_version_and_never_shown_mixed(services, monkeypatch):
    open_round(services, [CYTOCHROME], ["one", "two"])
    answer(services, "one", structure(CYTOCHROME))
    answer(services, "two", structure(CYTOCHROME))
    with monkeypatch.context() as patch:
        older = [replace(score, version=score.version - (score.name == "lddt")) for score in MODEL_SCORES]
        patch.setattr(scoring, "MODEL_SCORES", older)
        close_and_score(services)
    assert [prediction.scores["lddt"] for prediction in results(services)] == [1, 1], "old values stay readable"

    ((first, _),) = scoring.plan_batches(services, ROUND)
    scoring.score_batch(services, ROUND, [first])
    renewed, waiting = results(services)
    assert (renewed.scores["lddt"], waiting.unscored["lddt"], waiting.scores["chain_lddt"]) == (1, "outdated", 1)

    assert cameo("rescore").stdout == "1 scored\n"
    assert results(services)[1].scores == renewed.scores
    assert [row.is_current for row in rows(services, tables.evaluation)] == [False, False, True, True]
    assert cameo("rescore").stdout == "All scores are up to date.\n"
