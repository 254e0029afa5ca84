import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Event

import pytest

from cameo_ops.domain.ligands import Relevance
from cameo_ops.domain.transports import COMMAND
from cameo_ops.reports.rounds.results import round_results
from cameo_ops.scoring import score
from cameo_ops.steps.calls import closing, opening
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.rounds.custom.creation import create_custom_round
from cameo_ops.store import tables
from tests.support.peers import reply
from tests.support.rounds import (
    CYTOCHROME,
    ROUND,
    answer,
    backbone,
    changed,
    close_and_score,
    open_round,
    register,
    request_of,
    rows,
    snapshot,
    structure,
)

WHOLE = structure(CYTOCHROME)
BACKBONE = backbone(WHOLE)


def sealed(services):
    (call,) = rows(services, tables.call)
    seal = json.loads(services.files.get(call.seal))
    return [(model["server"], model["model"], model["sha256"]) for model in seal["models"]]


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@pytest.mark.slow
def test_the_last_accepted_punctual_model_of_a_rank_is_sealed(services):
    open_round(services, [CYTOCHROME], ["one"])
    answer(services, "one", BACKBONE, BACKBONE)
    answer(services, "one", WHOLE)
    answer(services, "one", b"not a structure")
    closing.close_call(services, ROUND)
    expected = [("server1", 1, sha256(WHOLE)), ("server1", 2, sha256(BACKBONE))]
    assert sealed(services) == expected

    before = snapshot(services)
    closing.close_call(services, ROUND)
    assert snapshot(services) == before

    answer(services, "one", BACKBONE)
    closing.close_call(services, ROUND)
    assert rows(services, tables.model)[-1].reason == "late"
    assert sealed(services) == expected


def test_a_missing_first_model_is_not_called_silence(services):
    open_round(services, [CYTOCHROME], ["second", "seventh"])
    for server, name in {"second": "model_2.pdb", "seventh": "model_7.pdb"}.items():
        intake.store_reply(services, request_of(services, server).id, bytes(reply((name, BACKBONE))), "smtp")
    closing.close_call(services, ROUND)
    with services.engine.connect() as db:
        reasons = [prediction.reason for prediction in round_results(db, ROUND) if prediction.model == 1]
    assert reasons == ["no_first_model", "too_many_models"]


def test_lateness_goes_by_our_clock_and_the_deadline(services):
    open_round(changed(services, dispatch={"non_blind_hours": 1e-9}), [CYTOCHROME], ["one"])
    mail = reply(("model.pdb", WHOLE))
    mail["Date"] = "Sat, 01 Jan 2000 00:00:00 +0000"
    start = datetime.now(UTC)
    intake.store_reply(services, request_of(services, "one").id, mail.as_bytes(), "smtp")
    closing.close_call(services, ROUND)
    assert rows(services, tables.message)[0].received_at >= start
    assert sealed(services) == []
    with services.engine.connect() as db:
        assert [prediction.reason for prediction in round_results(db, ROUND)] == ["late"]


@pytest.mark.slow
def test_a_reply_on_its_way_in_is_not_shut_out(services, monkeypatch):
    open_round(services, [CYTOCHROME], ["one"])
    stamped, go_on, put = Event(), Event(), services.files.put

    def slow_disk(*arguments):
        if not stamped.is_set():
            stamped.set()
            go_on.wait(1)
        return put(*arguments)

    monkeypatch.setattr(services.files, "put", slow_disk)
    with ThreadPoolExecutor() as pool:
        arriving = pool.submit(answer, services, "one", WHOLE)
        assert stamped.wait(30)
        closing.close_call(services, ROUND)
        go_on.set()
        arriving.result()
    assert sealed(services) == [("server1", 1, sha256(WHOLE))]


def test_a_call_that_is_not_blind_ends_when_all_have_answered(services):
    open_round(services, [CYTOCHROME], ["one", "two"])
    answer(services, "one", WHOLE)
    two = request_of(services, "two").id
    intake.store_reply(services, two, bytes(reply(subject="T1 - query received by two")), "smtp")
    assert closing.closing_wait(services, ROUND).note.startswith("0 of 2")
    checks.check_call(services, rows(services, tables.call)[0])
    wait = closing.closing_wait(services, ROUND)
    assert (wait.is_over, wait.note.startswith("1 of 2")) == (False, True)
    note = "No template: 'ä' =?x?q?y?= " + "long " * 40 + "end"
    intake.receive_files(services, two, {}, COMMAND, failure=note)
    assert closing.closing_wait(services, ROUND).is_over
    closing.close_call(services, ROUND)
    assert [(row.reason, row.detail) for row in rows(services, tables.message_check)][-1] == ("failure_notice", note)


@pytest.mark.slow
def test_a_model_mailed_with_an_sdf_gets_openstructures_bisyrmsd(services, test_data, tmp_path):
    case = test_data / "scoring-cases" / "cameo_13jk"
    (recorded,) = json.loads((case / "expected.json").read_text())["openstructure_ligands"]["values"]["bisyrmsd"]
    register(services, "one", takes=("protein", "ligand"))
    create_custom_round(services, ROUND, [case / "reference.cif.gz"])
    opening.open_call(services, ROUND, ["one"])
    mail = reply(*((name, (case / name).read_bytes()) for name in ("model.pdb.gz", "model_ligand_1.sdf")))
    intake.store_reply(services, request_of(services, "one").id, bytes(mail), "smtp")
    close_and_score(services)
    with services.engine.connect() as db:
        (prediction,) = round_results(db, ROUND, Relevance())
    found = {ligand.reference: ligand.scores.get("bisyrmsd") for ligand in prediction.ligands}
    assert found[recorded["reference_ligand"]] == pytest.approx(recorded["bisyrmsd"], abs=0.001)

    (listed,) = json.loads(services.files.get(rows(services, tables.call)[0].seal))["models"]
    assert listed["ligands_sha256"] == [sha256((case / "model_ligand_1.sdf").read_bytes())]
    for name in ("anonymous_sha256", "anonymous_ligands_sha256"):
        (tmp_path / name).write_bytes(services.files.get(listed[name]))
    ligands = [tmp_path / "anonymous_ligands_sha256"]
    copy = score(tmp_path / "anonymous_sha256", case / "reference.cif.gz", scores=["bisyrmsd"], model_ligands=ligands)
    assert copy.scores["bisyrmsd"] == pytest.approx(recorded["bisyrmsd"], abs=0.001)
