"""Whose fault it is when scoring fails, and what that costs."""

import gzip

import pytest
import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ligands import Relevance
from cameo_ops.reports.rounds.results import round_results
from cameo_ops.steps.calls import closing, opening
from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.rounds import references
from cameo_ops.steps.rounds.custom.creation import create_custom_round
from cameo_ops.steps.services import now
from cameo_ops.steps.tasks import evaluate_round
from cameo_ops.steps.workers import faults, scoring_jobs
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.job_types import ReferenceFiles
from cameo_ops.store import tables
from tests.scoring.antibodies import ANTIGEN, HEAVY, LIGHT, sheet
from tests.support.rounds import (
    CYTOCHROME,
    DIMER,
    ROUND,
    TRYPSIN,
    WITH_PEPTIDE,
    answer,
    cameo,
    changed,
    close_and_score,
    json_lines,
    open_round,
    register,
    request_of,
    rows,
    structure,
)
from tests.support.traps import CRASH, HANG, ONCE, damage

WHOLE = structure(CYTOCHROME)
WITH_LIGANDS = "1i0z"
BREAKS = {
    b"REMARK LIGANDS": ("cameo_ops.scoring.ligands.evaluation", "LigandScorer"),
    b"REMARK INTERFACES": ("cameo_ops.scoring.evaluation", "score_interfaces"),
    b"REMARK ONE SCORE": ("cameo_ops.scoring.polymers.noncanonical", "_with_modifications"),
}


def reasons(services):
    return [row.reason for row in sorted(rows(services, tables.evaluation, is_current=True), key=lambda row: row.model)]


def told(services):
    return sorted(row.key.split(":")[3] for row in rows(services, tables.outbox) if row.key.startswith("fault:"))


def let_time_pass(services):
    with services.engine.begin() as db:
        db.execute(sa.update(tables.evaluation).where(tables.evaluation.c.retry_at > now()).values(retry_at=now()))


@pytest.mark.slow
@pytest.mark.parametrize("name", [CYTOCHROME, DIMER, WITH_PEPTIDE, WITH_LIGANDS])
def test_the_control_is_a_perfect_model(name):
    reference = ReferenceFiles((structure(name),), ())
    result = scoring_jobs.score_model(scoring_jobs.reference_as_model(reference), reference)
    assert result.scores["lddt_no_stereo"] == pytest.approx(1)
    assert result.scores.get("ligand_success", 1) == result.scores.get("qs_global", 1) == 1
    assert "score_failed" not in result.unscored.values()


def test_a_file_gets_more_time_where_the_control_itself_is_slow(monkeypatch):
    monkeypatch.setattr(faults.time, "monotonic", iter([0, 100]).__next__)
    limits = []

    class Slow:
        def call(self, function, least_seconds=0):
            limits.append(least_seconds)
            if least_seconds < 300:
                raise InputError("limit 120 s", "time_limit")
            return "scored"

    call = faults.controlled(Slow(), lambda: None, "breaks_scorer")
    found = call(print)
    monkeypatch.undo()
    assert (found, limits) == ("scored", [0, 500])


def test_an_error_of_a_parser_is_a_crash_and_not_the_machines():
    with Worker(60) as worker, pytest.raises(InputError, match="BadGzipFile") as caught:
        worker.call(gzip.decompress, b"no gzip")
    assert caught.value.reason == "crashed"


@pytest.mark.slow
def test_a_model_that_crashes_or_hangs_a_working_scorer_is_a_miss(services, trap):
    open_round(services, [CYTOCHROME], ["one"])
    answer(services, "one", CRASH + WHOLE, HANG + WHOLE, ONCE + WHOLE, WHOLE)
    closing.close_call(services, ROUND)
    trap(at="score_model")
    close_and_score(services)
    assert (reasons(services), told(services)) == (["breaks_scorer", "breaks_scorer", None, None], ["breaks_scorer"])
    let_time_pass(services)
    assert scoring.plan_batches(services, ROUND) == []
    assert cameo("rescore", ROUND).stdout == "2 scored\n", "as after an upgrade"


@pytest.mark.slow
def test_a_scorer_that_fails_on_the_reference_too_is_our_fault_and_is_tried_again(services, trap):
    open_round(services, [CYTOCHROME], ["one"])
    answer(services, "one", WHOLE)
    closing.close_call(services, ROUND)
    trap(always="score_model")
    pauses = []
    for _ in range(2):
        close_and_score(services)
        assert (reasons(services), scoring.plan_batches(services, ROUND)) == (["crashed"], [])
        (failed,) = rows(services, tables.evaluation)
        pauses.append(failed.retry_at - failed.scored_at)
        let_time_pass(services)
    assert (told(services), pauses[1] > 2 * pauses[0]) == (["crashed"], True)
    with services.engine.connect() as db:
        assert not scoring.has_owed(db, ROUND), "the week is not held up"
    assert f"Models of {ROUND} that we failed at (crashed): 1." in cameo("doctor", "--quick", status=1).stdout
    trap()
    close_and_score(services)
    (scored,) = rows(services, tables.evaluation)
    assert (scored.reason, scored.retry_at, scored.lddt) == (None, None, 1)


def test_a_reference_that_is_refused_after_an_upgrade_is_no_fault_of_the_model():
    with pytest.raises(InputError) as caught:
        scoring_jobs.score_model((WHOLE,), ReferenceFiles((b"no structure",), ()))
    assert caught.value.reason == "crashed"


@pytest.mark.slow
def test_single_scores_that_a_model_breaks_count_as_misses(services, trap):
    open_round(services, [WITH_LIGANDS], ["one"])
    answer(services, "one", *(word + b"\n" + structure(WITH_LIGANDS) for word in BREAKS), structure(WITH_LIGANDS))
    closing.close_call(services, ROUND)
    trap(breaks=BREAKS)
    close_and_score(services)
    with services.engine.connect() as db:
        ligands, interfaces, single, sound = round_results(db, ROUND, Relevance())
    assert (ligands.scores["ligand_success"], sound.scores["ligand_success"]) == (0, 1)
    assert {ligand.unscored["bisyrmsd"] for ligand in ligands.ligands if ligand.relevant} == {"breaks_scorer"}
    lost = rows(services, tables.interface, evaluation=interfaces.evaluation_id)
    assert {(row.capri_class, row.unscored["dockq"]) for row in lost} == {(None, "breaks_scorer")}
    assert single.unscored["lddt_noncanonical"] == "breaks_scorer"
    assert {found.scores["lddt"] for found in (ligands, interfaces, single)} == {sound.scores["lddt"]}
    assert not any(row.retry_at for row in rows(services, tables.evaluation))


@pytest.mark.slow
def test_to_break_the_scores_of_an_antibody_is_a_failure_and_costs_no_rival_the_case(services, trap, tmp_path):
    bound = sheet(H=[(HEAVY, 0)], L=[(LIGHT, 1)], A=[(ANTIGEN, 2)]).encode()
    (tmp_path / "fab.pdb").write_bytes(bound)
    create_custom_round(services, ROUND, [tmp_path / "fab.pdb"])
    for name in ("breaks", "sound"):
        register(services, name, "http://127.0.0.1:9")
    opening.open_call(services, ROUND, ["breaks", "sound"])
    answer(services, "breaks", b"REMARK ANTIBODY\n" + bound)
    answer(services, "sound", bound)
    closing.close_call(services, ROUND)
    trap(breaks={b"REMARK ANTIBODY": ("cameo_ops.scoring.evaluation", "score_antibody_interfaces")})
    close_and_score(services)
    evaluate_round(services, ROUND)
    lines = json_lines(cameo("compare", "--kinds", "--json"))
    assert {line["server"]: line["first"]["success"]["mean"] for line in lines} == {"breaks": 0, "sound": 1}


@pytest.mark.slow
def test_a_single_score_that_fails_on_the_reference_too_is_tried_again(services, trap):
    open_round(services, [DIMER], ["one"])
    answer(services, "one", structure(DIMER))
    closing.close_call(services, ROUND)
    trap(breaks={b"ATOM": BREAKS[b"REMARK INTERFACES"]})
    close_and_score(services)
    assert (rows(services, tables.interface), told(services)) == ([], ["score_failed"])
    trap()
    let_time_pass(services)
    close_and_score(services)
    assert {row.capri_class for row in rows(services, tables.interface)} == {"high"}
    assert rows(services, tables.evaluation)[0].retry_at is None


@pytest.mark.slow
@pytest.mark.parametrize("lose", [False, True])
def test_a_damaged_model_or_reference_costs_only_itself_until_it_is_repaired(services, lose):
    open_round(services, [CYTOCHROME, TRYPSIN], ["one", "two"])
    answer(services, "one", b"REMARK ONE\n" + WHOLE)
    answer(services, "two", WHOLE)
    answer(services, "two", b"REMARK TWO\n" + structure(TRYPSIN), target=2)
    closing.close_call(services, ROUND)
    references.prepare_references(services, ROUND)
    model, reference = rows(services, tables.model)[0].file, rows(services, tables.target)[1].reference
    observed = services.files.get(reference)
    damage(services, model, lose=lose)
    damage(services, reference, lose=lose)
    close_and_score(services)
    assert (reasons(services), told(services)) == (["damaged_file", None, "damaged_file"], ["damaged_file"])

    found = [line["seen"] for line in json_lines(cameo("doctor", "--json", status=1)) if line["subject"] == "files"]
    copy = rows(services, tables.model)[0].anonymous_file  # a delta against the model
    assert set(found) == {
        f"{model} is missing or damaged: a model of server1 for {ROUND}_00000001.",
        f"{copy} is missing or damaged: the public copy of a model of server1 for {ROUND}_00000001.",
        f"{reference} is missing or damaged: the reference of {ROUND}_00000002.",
    }
    cameo("inbox", "recheck")  # which takes the model from its mail again
    assert reasons(services) == [None, None, "damaged_file"]
    with services.engine.begin() as db:
        services.files.put(db, observed)
    close_and_score(services)
    assert reasons(services) == [None, None, None]
    assert "all match their hashes" in cameo("doctor", status=1).stdout


def test_a_reference_that_we_fail_at_or_have_damaged_is_prepared_later(services):
    open_round(services, [CYTOCHROME, TRYPSIN], ["one"])
    closing.close_call(services, ROUND)
    with services.engine.begin() as db:
        db.execute(sa.update(tables.target).values(reference=None))
    content = services.files.get(sha256 := rows(services, tables.reference)[0].file)
    damage(services, sha256)
    references.prepare_references(changed(services, scoring={"time_limit_seconds": 1e-6}), ROUND)
    assert [row.reason for row in rows(services, tables.target)] == told(services) == ["damaged_file", "time_limit"]
    assert references.rounds_awaiting_references(services) == [ROUND]
    with services.engine.begin() as db:
        services.files.put(db, content)
    references.prepare_references(services, ROUND)
    assert all(row.reference for row in rows(services, tables.target))


@pytest.mark.slow
def test_rankings_count_what_a_participant_broke_as_a_miss_and_nothing_that_we_did(services, trap):
    servers = ["sound", "breaks-checker", "breaks-scorer", "damaged-reply", "damaged-model"]
    open_round(services, [CYTOCHROME, TRYPSIN], servers)
    for name in servers:
        answer(services, name, f"REMARK {name}\n".encode() + WHOLE)
    for name in servers:
        answer(services, name, structure(TRYPSIN), target=2)
    damage(services, rows(services, tables.message)[3].file)
    trap(breaks={b"breaks-checker": ("cameo_ops.participants.replies.models", "clean_polymers")})
    closing.close_call(services, ROUND)
    damage(services, rows(services, tables.model, request=request_of(services, "damaged-model").id)[0].file)
    trap(breaks={b"breaks-scorer": ("cameo_ops.scoring.evaluation", "read_model")})
    close_and_score(services)
    lines = json_lines(cameo("compare", "--round", ROUND, "--json"))
    scores = {line["server"]: line["scores"]["lddt"] for line in lines}
    found = [(scores[name]["misses_as_zero"]["targets"], scores[name]["coverage"]) for name in servers]
    assert found == [(2, 1), (2, 0.5), (2, 0.5), (1, 1), (1, 1)]
