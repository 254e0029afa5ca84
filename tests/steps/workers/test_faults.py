"""Faults that one step must contain."""

import threading
from datetime import timedelta
from email.utils import format_datetime

import pytest
import sqlalchemy as sa

from cameo_ops.domain.weeks import week_start
from cameo_ops.steps.calls import closing, dispatch, opening
from cameo_ops.steps.mailing import notices, outbox
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.rounds import references
from cameo_ops.steps.rounds.prerelease import store_prerelease
from cameo_ops.steps.rounds.targets import select_targets
from cameo_ops.steps.services import now
from cameo_ops.store import tables
from tests.support.peers import WebServer
from tests.support.rounds import (
    CYTOCHROME,
    DIMER,
    ROUND,
    TRYPSIN,
    answer,
    changed,
    open_hours,
    open_round,
    register,
    rows,
    this_week,
)
from tests.support.wwpdb import StandIn, demo_file, prerelease_files

WEEK = this_week()
NAME = WEEK.isoformat()
NEW = {"9zz1": demo_file(CYTOCHROME), "9zz2": demo_file(TRYPSIN), "9zz3": demo_file(DIMER)}


@pytest.fixture
def wwpdb():
    with StandIn() as stand_in:
        stand_in.release({"1zz1": demo_file("2pcb")}, WEEK - timedelta(days=3))
        stand_in.announce(prerelease_files(NEW))
        yield stand_in


@pytest.fixture
def live(services, wwpdb):
    """With its blind call open, and one server that is down."""
    live = changed(services, wwpdb=wwpdb.settings, week=open_hours(WEEK))
    register(live, "one")
    store_prerelease(live, NAME)
    select_targets(live, NAME)
    opening.open_call(live, NAME)
    return live


def retry(services, times):
    for _ in range(times):
        with services.engine.begin() as db:
            db.execute(sa.update(tables.request).filter_by(state="pending").values(next_attempt_at=now()))
        dispatch.send_due_requests(services)


@pytest.mark.slow
def test_an_entry_that_came_out_before_the_deadline_is_no_blind_target(live, wwpdb):
    """The deadline is the very moment of a punctual release: Wednesday 00:00 UTC."""
    wednesday = WEEK - timedelta(days=3)
    with live.engine.begin() as db:
        db.execute(sa.update(tables.call).values(closes_at=week_start(WEEK) - timedelta(days=3)))
    closing.close_call(live, NAME)
    for days, pdb_id in enumerate(NEW, -1):
        wwpdb.release({pdb_id: NEW[pdb_id]}, wednesday + timedelta(days))
    references.prepare_references(live, NAME)
    found = [(target.reason, bool(target.reference)) for target in rows(live, tables.target)]
    assert found == [("released_early", False), (None, True), (None, True)]
    assert references.rounds_awaiting_references(live) == []


@pytest.mark.slow
def test_references_are_downloaded_side_by_side_and_once(live, wwpdb):
    wwpdb.release(NEW)
    all_asked = threading.Barrier(len(NEW))
    wwpdb.before_answer = lambda: all_asked.wait(20)
    wwpdb.requests.clear()
    references.prepare_references(live, NAME)
    assert (all_asked.broken, len(wwpdb.requests)) == (False, len(NEW))
    assert all(target.reference for target in rows(live, tables.target))


@pytest.mark.slow
@pytest.mark.parametrize(("status", "is_given_up"), [(None, True), (503, True), (404, True), (429, False)])
def test_a_replay_does_not_wait_a_day_for_a_server_that_keeps_failing(services, status, is_given_up):
    with WebServer(lambda *_: status) as server:
        register(services, "one", status and server.url)
        open_round(services, [CYTOCHROME, TRYPSIN], ["one"])
        retry(services, 5)
        assert not closing.closing_wait(services, ROUND).is_over
        retry(services, 1)
    assert closing.closing_wait(services, ROUND).is_over == is_given_up
    if is_given_up:
        closing.close_due_calls(services, ROUND)
        assert {request.state for request in rows(services, tables.request)} == {"failed"}
        assert opening.open_call(services, ROUND, ["one"]) == 2, "it can be asked again"
        assert not closing.closing_wait(services, ROUND).is_over, "and is tried before it is given up again"


@pytest.mark.slow
def test_a_blind_call_waits_for_a_dead_server_to_the_end(live):
    retry(live, 7)
    assert closing.closing_wait(live, NAME).note.startswith("0 of 3")


def test_a_server_may_name_the_time_at_which_to_come_back(services):
    later = (now() + timedelta(hours=2)).replace(microsecond=0)

    def busy(handler, fields):
        handler.send_response(503)
        handler.send_header("Retry-After", format_datetime(later, usegmt=True))
        handler.end_headers()

    with WebServer(busy) as server:
        register(services, "busy", server.url)
        open_round(services, [CYTOCHROME], ["busy"])
        dispatch.send_due_requests(services)
    assert later <= rows(services, tables.request)[0].next_attempt_at < later + timedelta(minutes=1)


@pytest.mark.slow
@pytest.mark.parametrize("is_written", [False, True])
def test_a_kill_around_the_mail_of_a_refusal_neither_loses_nor_repeats_it(services, mailbox, monkeypatch, is_written):
    def killed(*arguments):
        if is_written:
            outbox.post(*arguments)
        raise SystemExit

    open_round(services, [CYTOCHROME], ["one"])
    answer(services, "one", b"Traceback (most recent call last)")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(notices, "post", killed)
        checks.check_call(services, *rows(services, tables.call))
    checks.check_call(services, *rows(services, tables.call))
    outbox.send_due_mails(services)
    assert mailbox.find("one@example.test", "Model refused")


def test_a_mail_that_cannot_be_written_does_not_keep_a_call_open(services, monkeypatch):
    open_round(services, [CYTOCHROME], ["one"])
    answer(services, "one", b"Traceback (most recent call last)")
    monkeypatch.setattr(outbox, "render", lambda *_: 1 / 0)
    closing.close_call(services, ROUND)
    assert rows(services, tables.call)[0].seal
    assert [model.reason for model in rows(services, tables.model)] == ["unreadable_file"]
