"""Replies on which the check fails, and replies that are judged again."""

import json
import operator
from datetime import timedelta

import pytest
import sqlalchemy as sa
from alembic import command

from cameo_ops.domain.entries import Polymer, PolymerType
from cameo_ops.participants.replies.control import control_model
from cameo_ops.steps.calls import closing
from cameo_ops.steps.mailing import outbox
from cameo_ops.steps.replies.checking import checks, rechecks
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.services import now
from cameo_ops.steps.tasks.models import check_reply
from cameo_ops.store import tables
from cameo_ops.store.database import alembic_config, connect, migrate
from cameo_ops.store.seals import seal_documents
from tests.support.replies import bundled
from tests.support.rounds import (
    CYTOCHROME,
    ROUND,
    TRYPSIN,
    answer,
    cameo,
    changed,
    close_and_score,
    json_lines,
    open_round,
    rows,
    snapshot,
    structure,
)
from tests.support.traps import CRASH, HANG, ONCE, damage

WHOLE = structure(CYTOCHROME)


def reasons(services):
    return [row.reason for row in rows(services, tables.model)]


def mails(services, kind):
    return [row.key.split(":")[1:-1] for row in rows(services, tables.outbox) if row.key.startswith(f"{kind}:")]


def run_courier(services):
    with services.engine.begin() as db:
        due = sa.update(tables.message_check).where(tables.message_check.c.retry_at.is_not(None))
        db.execute(due.values(retry_at=now()))
    with checks.reply_checker(services) as checker:
        while checks.check_next(services, checker):
            pass


def test_the_control_reply_passes_for_every_kind_of_polymer():
    polymers = [
        Polymer("MKTAYIAKQRXUQISFVKSHFSRQ" * 30, PolymerType.PROTEIN),
        Polymer("GSH", PolymerType.PEPTIDE),
        Polymer("ACGTTGCAAC", PolymerType.DNA),
        Polymer("GGCUNAGCCA", PolymerType.RNA),
    ]
    (part,) = check_reply(bundled({"model_1.cif": control_model(polymers)}), polymers, operator.call)
    assert (part.reason, part.warnings) == (None, ())
    assert [len(sequence) for _, sequence in part.chains] == [720, 3, 10, 10]


@pytest.mark.slow
def test_a_reply_that_breaks_a_working_checker_is_a_miss_until_an_upgrade_reads_it(services, trap, mailbox):
    open_round(services, [CYTOCHROME], ["one"])
    answer(services, "one", CRASH + WHOLE, HANG + WHOLE, ONCE + WHOLE, WHOLE)
    trap(at="check_model")
    closing.close_call(services, ROUND)
    trap()
    assert reasons(services) == ["breaks_checker", "breaks_checker", None, None]
    assert rows(services, tables.message_check)[0].retry_at is None
    outbox.send_due_mails(services)
    assert mailbox.find(services.settings.smtp.operator, "breaks_checker")

    close_and_score(services)
    (sealed,), arrived, passed = (
        rows(services, tables.call),
        rows(services, tables.message),
        rows(services, tables.model),
    )
    lines = json_lines(cameo("inbox", "recheck", "--json"))
    assert [(line["accepted"], line["changed"]) for line in lines] == [(True, True)] * 2 + [(True, False)] * 2
    assert (rows(services, tables.call), rows(services, tables.message)) == ([sealed], arrived)
    assert rows(services, tables.model)[2:] == passed[2:]
    with services.engine.connect() as db:
        seal, supplement = (json.loads(services.files.get(stored.sha256)) for stored in seal_documents(db, sealed))
    assert [[item["model"] for item in document["models"]] for document in (seal, supplement)] == [[3, 4], [1, 2]]
    assert [line["scores"]["lddt"] for line in json_lines(cameo("results", ROUND, "--json"))] == [1] * 4

    before = snapshot(services)
    assert "Verdicts changed: 0" in cameo("inbox", "recheck", ROUND).stderr
    assert snapshot(services) == before
    assert "no round named" in cameo("inbox", "recheck", "other", status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("job", ["read_reply", "check_model"])
def test_a_checker_that_fails_on_everything_is_our_fault_and_is_tried_again(services, trap, job):
    open_round(services, [CYTOCHROME], ["one"])
    answer(services, "one", WHOLE)
    trap(always=job)
    checks.check_call(services, *rows(services, tables.call))
    run_courier(services)
    (check,) = rows(services, tables.message_check)
    assert {check.reason, *reasons(services)} - {None} == {"crashed"}
    assert (check.failures, check.retry_at > now()) == (2, True)
    assert (mails(services, "fault"), mails(services, "refusal")) == ([[ROUND, "check of a reply", "crashed"]], [])
    trap()
    run_courier(services)
    (check,) = rows(services, tables.message_check)
    assert (check.reason, check.retry_at, reasons(services)) == (None, None, [None])


def test_a_late_reply_stays_late_whatever_becomes_of_its_check(services):
    open_round(services, [CYTOCHROME], ["one"])
    closing.close_call(services, ROUND)
    answer(services, "one", WHOLE)
    run_courier(changed(services, scoring={"time_limit_seconds": 1e-6}))
    assert list(rechecks.recheck(services)) == []
    (check,) = rows(services, tables.message_check)
    assert ({check.reason, *reasons(services)} - {None}, check.retry_at) == ({"late"}, None)


@pytest.mark.slow
def test_a_failure_of_ours_does_not_undo_a_refusal(services, trap):
    open_round(services, [CYTOCHROME], ["one", "two"])
    answer(services, "one", structure(TRYPSIN))
    answer(services, "two")
    closing.close_call(services, ROUND)
    before = rows(services, tables.model), rows(services, tables.message_check)
    assert (reasons(services), before[1][1].reason) == (["wrong_target"], "no_model")
    for job in (None, "read_reply", "check_model"):
        trap(always=job)
        assert len(list(rechecks.recheck(services))) == 2
        assert (rows(services, tables.model), rows(services, tables.message_check)) == before


@pytest.mark.slow
def test_a_damaged_reply_keeps_no_call_open_and_is_checked_once_it_is_sent_again(services):
    open_round(services, [CYTOCHROME], ["one", "two"])
    answer(services, "one", WHOLE)
    answer(services, "two", WHOLE)
    first, _ = rows(services, tables.message)
    mail = services.files.get(first.file)
    damage(services, first.file)
    closing.close_call(services, ROUND)
    assert rows(services, tables.call)[0].seal
    assert [row.reason for row in rows(services, tables.message_check)] == ["damaged_file", None]
    assert intake.store_reply(services, first.request, mail, "smtp") == first.id
    run_courier(services)
    assert reasons(services) == [None, None]


@pytest.mark.slow
def test_a_damaged_seal_holds_back_only_the_reply_that_would_add_to_it(services, trap):
    open_round(services, [CYTOCHROME], ["one"])
    answer(services, "one", WHOLE)
    trap(always="read_reply")
    closing.close_call(services, ROUND)
    trap()
    seal = services.files.get(sha256 := rows(services, tables.call)[0].seal)
    damage(services, sha256)
    closing.close_call(services, ROUND)
    run_courier(services)
    assert (rows(services, tables.message_check)[0].reason, reasons(services)) == ("damaged_file", [])
    with services.engine.begin() as db:
        services.files.put(db, seal)
    run_courier(services)
    assert (reasons(services), len(rows(services, tables.metadata.tables["supplement"]))) == ([None], 1)


@pytest.mark.slow
def test_what_the_release_failed_to_check_is_due_after_the_upgrade_unless_it_was_late(services, new_database):
    open_round(services, [CYTOCHROME], ["punctual", "late"])
    answer(services, "punctual", WHOLE)
    closing.close_call(services, ROUND)
    answer(services, "late", WHOLE)
    engine = connect(new_database())
    with engine.begin() as db:
        command.upgrade(alembic_config(db), "0003")
        db.execute(sa.text("SET LOCAL session_replication_role = replica"))  # rows may come in any order
        (old := sa.MetaData()).reflect(db)
        for name in old.tables.keys() - {"cameo_version", "round_change"}:
            for row in rows(services, tables.metadata.tables[name]):
                db.execute(sa.insert(old.tables[name]), {c.name: row._mapping[c.name] for c in old.tables[name].c})
        db.execute(sa.text("UPDATE model SET reason = 'time_limit', anonymous_file = NULL"))
        db.execute(sa.text("UPDATE message_check SET reason = 'crashed', next_attempt_at = NULL WHERE message = 2"))
    migrate(engine)
    upgraded = type(services)(services.settings, engine, services.files)
    punctual, late = rows(upgraded, tables.message_check)
    assert (punctual.retry_at < now() + timedelta(seconds=1), late.retry_at, late.reason) == (True, None, "late")
    assert [found.server for found in rechecks.recheck(upgraded)] == ["punctual"]
    assert reasons(upgraded) == [None]
    engine.dispose()
