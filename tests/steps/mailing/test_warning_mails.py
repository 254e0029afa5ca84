"""Refusals and reminders, which come while a call is open."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from cameo_ops.steps.mailing import notices
from cameo_ops.steps.mailing.outbox import send_due_mails
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.services import now
from cameo_ops.store import tables
from tests.support.peers import part, reply
from tests.support.rounds import CYTOCHROME, TRYPSIN, open_round, register, request_of, rows, structure
from tests.support.stored_weeks import add, store_week


def open_week(services, scores, hours_open=47, hours_left=46, **call):
    for name in scores:
        if not rows(services, tables.server, name=name):
            register(services, name)
    moments = {"opens_at": now() - timedelta(hours=hours_open), "closes_at": now() + timedelta(hours=hours_left)}
    store_week(services, 1, scores, seal=None, closed_at=None, **moments, **call)


def checked_reply(services, server, reason, of_model=False):
    request = request_of(services, server).id
    with services.engine.begin() as db:
        file = services.files.put(db, str(now()).encode())
        message = add(db, tables.message, file=file, channel="smtp", received_at=now(), request=request)
        add(db, tables.message_check, message=message, reason=None if of_model else reason)
        if of_model:
            add(db, tables.model, message=message, part=1, request=request, rank=1, file_name="", reason=reason)
    return message


def sent(services, mailbox):
    send_due_mails(services)
    return [" ".join(part(mail).split()) for mail in mailbox.mails]


@pytest.mark.slow
def mail_refusal(services, message_id):
    with services.engine.begin() as db:
        notices.mail_refusal(services, message_id, db)


@pytest.mark.slow
def test_a_check_tells_the_owner_of_a_refusal_and_of_nothing_else(services, mailbox):
    open_round(services, [CYTOCHROME], ["one"])
    request = request_of(services, "one")
    absent = reply(subject="Out of office", body="Back soon.")
    absent["Auto-Submitted"] = "auto-replied"
    for mail in (
        absent,
        reply(subject="trial_00000001 - query received by one", body="Your query was received."),
        reply(subject="Job failed", body="The job failed with an error."),
        reply(("good.pdb", structure(CYTOCHROME)), ("<other>.pdb", structure(TRYPSIN))),
    ):
        intake.store_reply(services, request.id, mail.as_bytes(), "smtp")
    checks.check_call(services, rows(services, tables.call)[0])
    (text,) = sent(services, mailbox)
    for expected in ("Model 2, <other>.pdb", "wrong_target", request.token, "You have an accepted model 1", "deadline"):
        assert expected in text
    assert "<other>" not in part(mailbox.find("one@example.test", "Model refused: one, target trial_00000001"), "html")


@pytest.mark.slow
def test_refusals_are_bounded_for_each_cause_and_in_all(services, mailbox):
    open_week(services, {"one": [None], "two": [None]})
    flood = [checked_reply(services, "one", "wrong_target", of_model=True) for _ in range(5)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(mail_refusal, [services] * 10, flood * 2))
    assert ["last mail about this cause" in text for text in sent(services, mailbox)] == [False, False, True]
    for reason in ["no_model", "empty_file", "truncated_file", "no_polymer"] * 3:
        mail_refusal(services, checked_reply(services, "one", reason))
    mail_refusal(services, checked_reply(services, "two", "no_model"))
    assert "last mail about refusals" in sent(services, mailbox)[11]
    assert [mail["To"] for mail in mailbox.mails] == ["one@example.test"] * 12 + ["two@example.test"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "reasons"),
    [
        ({}, ["acknowledgement", "failure_notice", "bounce", "auto_reply", None]),
        ({"mails_participants": False}, ["unreadable_mail"]),
        ({"hours_left": -1}, ["unreadable_mail"]),
    ],
)
def test_what_is_never_answered(services, call, reasons):
    open_week(services, {"one": [None]}, **call)
    for reason in reasons:
        mail_refusal(services, checked_reply(services, "one", reason))
    assert rows(services, tables.outbox) == []


def test_a_silent_server_is_reminded_once(services, mailbox):
    register(services, "mute", owner="lab@example.test")
    register(services, "down", owner="LAB@example.test")
    silent = {name: [None] for name in ("mute", "down", "polite", "refused", "unchecked", "untried", "paused")}
    open_week(services, silent | {"busy": [0.5, None]})
    checked_reply(services, "polite", "acknowledgement")
    checked_reply(services, "refused", "wrong_target", of_model=True)
    checked_reply(services, "unchecked", None)
    with services.engine.begin() as db:
        for server, values in {"down": {"reason": "server_error", "detail": "HTTP 503"}, "untried": {}}.items():
            pending = sa.update(tables.request).filter_by(id=request_of(services, server).id)
            db.execute(pending.values(state="pending", **values))
        db.execute(sa.update(tables.server).filter_by(name="paused").values(is_paused=True))
    for _ in range(2):
        notices.mail_reminders(services)
    lab, polite = sent(services, mailbox)
    assert [mail["To"] for mail in mailbox.mails] == ["lab@example.test", "polite@example.test"]
    for expected in ("mute", "no_reply", "down", "server_error: HTTP 503"):
        assert expected in lab
    assert "acknowledged the request" in polite


def test_a_server_that_numbers_no_model_as_the_first_is_reminded(services, mailbox):
    open_week(services, {"second": [0.5], "first": [0.5]})
    with services.engine.begin() as db:
        db.execute(sa.update(tables.model).filter_by(request=request_of(services, "second").id).values(rank=2))
    notices.mail_reminders(services)
    (text,) = sent(services, mailbox)
    assert "no result from second" in text
    assert "none of them is numbered as model 1" in text


@pytest.mark.parametrize("call", [{"hours_open": 45}, {"hours_left": -1}, {"is_blind": False}])
def test_no_reminder_before_halfway_or_outside_a_blind_call(services, call):
    open_week(services, {"mute": [None]}, **call)
    notices.mail_reminders(services)
    assert rows(services, tables.outbox) == []
