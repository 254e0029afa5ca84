import re
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Event
from urllib.parse import urlsplit

import pytest
import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.profile import Profile
from cameo_ops.steps.accounts.servers import set_flags, update_as_owner, update_profile
from cameo_ops.steps.calls import closing, opening
from cameo_ops.steps.calls.dispatch import send_due_requests, send_to_server
from cameo_ops.steps.rounds.custom.creation import create_custom_round
from cameo_ops.steps.services import now
from cameo_ops.store import tables
from tests.support.peers import WebServer, dead_url, eventually, hang
from tests.support.rounds import (
    CYTOCHROME,
    DIMER,
    ROUND,
    TRYPSIN,
    WITH_PEPTIDE,
    answer,
    changed,
    open_round,
    register,
    request_of,
    rows,
    structure,
)
from tests.support.site import client_for, submit
from tests.support.wwpdb import demo_file


def states(services, server_id):
    return [(row.state, row.reason) for row in rows(services, tables.request, server=server_id)]


@pytest.mark.slow
def test_each_target_goes_out_once_with_its_own_reply_address(services):
    with WebServer() as server:
        number = register(services, "good", server.url)
        open_round(services, [CYTOCHROME, TRYPSIN], ["good"])
        with ThreadPoolExecutor() as pool:  # the task and the courier at once
            list(pool.map(send_due_requests, [services] * 3))
        opening.open_call(services, ROUND, ["good"])
        send_due_requests(services)
    first, second = sorted(server.requests, key=lambda fields: fields["title"])
    assert first["title"] == [f"trial_00000001_full_{number}"]
    assert first["sequence"][0].startswith("GDVAKGKKTFVQKCAQCHTVENGGKHKVGPNLWGLFGRKTGQAEGYSYTDANKSKGIVWN")  # tuna's
    assert re.fullmatch(r"cameo\+[0-9a-f]{32}@localhost", first["email"][0])
    assert first["email"] != second["email"]
    assert states(services, number) == [("sent", None)] * 2


def test_a_server_gets_only_what_it_takes(services):
    with WebServer() as server:
        everything = register(services, "everything", server.url, takes=("protein", "peptide", "heteromer"))
        single = register(services, "single", server.url, takes=("protein", "peptide"), max_length=150)
        open_round(services, [CYTOCHROME, TRYPSIN, WITH_PEPTIDE], ["everything", "single"])
        send_due_requests(services)
    assert states(services, everything) == [("sent", None)] * 3
    assert states(services, single) == [("sent", None), ("skipped", "too_long"), ("skipped", "not_opted_in")]
    assert sorted(len(fields["sequence"]) for fields in server.requests) == [1, 1, 1, 2]


@pytest.mark.slow
def test_bad_servers_cost_only_their_own_requests(services):
    services = changed(services, dispatch={"timeout_seconds": 2})
    with WebServer() as good, WebServer(hang) as slow, WebServer(lambda *_: 500) as broken:
        urls = {"dead": dead_url(), "slow": slow.url, "broken": broken.url, "good": good.url}
        numbers = {name: register(services, name, url) for name, url in urls.items()}
        open_round(services, [CYTOCHROME, TRYPSIN], list(urls))
        send_due_requests(services)
    assert len(slow.requests) == 1, "a server that is down is not tried for each target"
    closing.close_call(services, ROUND)
    assert {name: states(services, number) for name, number in numbers.items()} == {
        "dead": [("failed", "server_unreachable")] * 2,
        "slow": [("failed", "server_timed_out")] * 2,
        "broken": [("failed", "server_error")] * 2,
        "good": [("sent", None)] * 2,
    }
    assert request_of(services, "broken").detail.startswith("HTTP 500")


@pytest.mark.slow
@pytest.mark.parametrize("mended_by", ["restart", "new address"])
def test_a_request_is_retried_until_the_server_is_back(services, mended_by):
    services = changed(services, dispatch={"retry_seconds": 0.2})
    url = dead_url()
    number = register(services, "flaky", url)
    open_round(services, [CYTOCHROME], ["flaky"])
    send_due_requests(services)
    assert states(services, number) == [("pending", "server_unreachable")]
    with WebServer(port=urlsplit(url).port if mended_by == "restart" else 0) as server:
        update_profile(services, number, Profile(url=server.url))
        eventually(lambda: send_due_requests(services) or server.requests)
    attempts = rows(services, tables.attempt)
    assert states(services, number) == [("sent", None)]
    assert (attempts[0].reason, attempts[-1].http_status) == ("server_unreachable", 200)


def test_a_reply_ends_the_retries(services):
    open_round(services, [CYTOCHROME], ["mute"])
    send_due_requests(services)
    answer(services, "mute", structure(CYTOCHROME))
    request = request_of(services, "mute")
    assert (request.state, request.reason, request.next_attempt_at) == ("sent", None, None)


def test_our_own_failure_to_send_is_no_miss(services):
    with WebServer() as server:
        number = register(services, "good", server.url)
        open_round(changed(services, dispatch={"non_blind_hours": 1e-9}), [CYTOCHROME], ["good"])
        send_due_requests(services)
    closing.close_call(services, ROUND)
    assert (server.requests, states(services, number)) == ([], [("skipped", "not_sent")])


def test_a_custom_call_needs_known_servers(services):
    create_custom_round(services, ROUND, [demo_file(CYTOCHROME)])
    with pytest.raises(InputError, match="registered as nobody"):
        opening.open_call(services, ROUND, ["nobody"])
    assert rows(services, tables.call) == []


@pytest.mark.slow
def test_the_pace_holds_however_many_send(services):
    busy, overlaps = Event(), []

    def behaviour(handler, fields):
        overlaps.append(busy.is_set())
        busy.set()
        time.sleep(0.05)
        busy.clear()
        return 200

    with WebServer(behaviour) as server:
        register(services, "paced", server.url, interval_seconds=0.3, takes=("protein", "peptide", "heteromer"))
        open_round(services, [CYTOCHROME, TRYPSIN, WITH_PEPTIDE], ["paced"])
        with ThreadPoolExecutor() as pool:
            list(pool.map(send_due_requests, [services] * 3))
    starts = sorted(row.started_at for row in rows(services, tables.attempt))
    assert overlaps == [False] * 3
    assert all((later - earlier).total_seconds() >= 0.3 for earlier, later in pairwise(starts))


@pytest.mark.slow
def test_a_slow_pace_is_left_to_the_courier(services):
    with WebServer() as server:
        number = register(services, "slow", server.url, interval_seconds=3600)
        open_round(services, [CYTOCHROME, TRYPSIN], ["slow"])
        send_due_requests(services)
        send_due_requests(services)
        assert len(server.requests) == 1
        stop = Event()
        with ThreadPoolExecutor() as pool:
            courier = pool.submit(send_to_server, services, number, stop)
            execute(services, sa.update(tables.server).values(next_request_at=now()))
            try:
                eventually(lambda: len(server.requests) == 2)
            finally:
                stop.set()
            courier.result()


def execute(services, statement):
    with services.engine.begin() as db:
        db.execute(statement)


def waits(services):
    """In whole minutes, for each pending request."""
    pending = rows(services, tables.request, state="pending")
    return [round((row.next_attempt_at - now()).total_seconds() / 60) for row in pending]


def test_the_wait_for_a_dead_server_doubles_whichever_target_is_tried(services):
    number = register(services, "dead", interval_seconds=0)
    open_round(services, [CYTOCHROME, TRYPSIN], ["dead"])
    seen = []
    for _ in range(3):
        execute(services, sa.update(tables.request).values(next_attempt_at=now()))
        send_due_requests(services)
        seen.append(waits(services))
    assert seen == [[1, 1], [2, 2], [4, 4]]
    with WebServer() as mended:
        update_profile(services, number, Profile(url=mended.url, interval_seconds=0))
        send_due_requests(services)
    assert states(services, number) == [("sent", None)] * 2


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(services):
    def busy(handler, fields):
        handler.send_response(429)
        handler.send_header("Retry-After", "1800")
        handler.end_headers()

    with WebServer(busy) as server:
        register(services, "busy", server.url)
        open_round(services, [CYTOCHROME, TRYPSIN], ["busy"])
        send_due_requests(services)
    assert (len(server.requests), waits(services)) == (1, [30, 30])


def test_a_request_cut_off_by_a_crash_is_repeated_with_its_reply_address(services, monkeypatch):
    with WebServer() as server:
        register(services, "good", server.url)
        open_round(services, [CYTOCHROME], ["good"])
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr("cameo_ops.steps.calls.dispatch._record", lambda *_: 1 / 0)
            send_due_requests(services)
        send_due_requests(services)
        assert len(server.requests) == 1, "the lease still holds"
        execute(services, sa.update(tables.request).values(next_attempt_at=now()))
        execute(services, sa.update(tables.server).values(next_request_at=now()))
        send_due_requests(services)
    first, second = server.requests
    assert first == second


def test_a_pause_holds_back_a_blind_call(services):
    with WebServer() as server:
        number = register(services, "resting", server.url)
        open_round(services, [CYTOCHROME], ["resting"])
        execute(services, sa.update(tables.call).values(is_blind=True))
        set_flags(services, number, is_paused=True)
        send_due_requests(services)
        assert server.requests == []
        set_flags(services, number, is_paused=False)
        send_due_requests(services)
    assert len(server.requests) == 1


def test_no_answer_makes_a_request_count_as_unsent(services):
    def refuse(handler, fields):
        handler.send_response(400)
        handler.end_headers()
        handler.wfile.write(b"&#" + b"9" * 5000 + b";")  # more digits than Python converts

    with WebServer(refuse) as server:
        number = register(services, "odd", server.url, interval_seconds=0)
        open_round(services, [CYTOCHROME, TRYPSIN], ["odd"])
        send_due_requests(services)
    closing.close_call(services, ROUND)
    assert states(services, number) == [("failed", "server_error")] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("act", "rest"),
    [
        ("nothing", ("skipped", "not_sent")),
        ("the operator pauses", ("skipped", "not_sent")),
        ("the owner edits", ("skipped", "not_sent")),
        ("the owner pauses", ("failed", "held_by_owner")),
        ("the owner slows down", ("failed", "held_by_owner")),
        ("the owner answers ahead", ("failed", "held_by_owner")),
    ],
)
def test_an_owner_cannot_choose_targets_once_a_blind_call_is_open(services, act, rest):
    with WebServer() as server:
        number = register(services, "picky", server.url, interval_seconds=3600)
        open_round(services, [CYTOCHROME, TRYPSIN, DIMER], ["picky"])
        execute(services, sa.update(tables.call).values(is_blind=True))
        send_due_requests(services)
    unsent = [row.target for row in rows(services, tables.request, state="pending")]
    if act == "the operator pauses":
        set_flags(services, number, is_paused=True)
    elif act == "the owner pauses":
        with client_for(services, "picky@example.test") as site:
            for action in ("pause", "resume"):  # the second just before the call closes
                submit(site, "/account/picky", f"/account/picky/{action}")
    elif act == "the owner answers ahead":
        answer(services, "picky", structure(CYTOCHROME), target=unsent.pop())
    elif act != "nothing":
        pace = 86_400 if act == "the owner slows down" else 3600
        update_as_owner(services, number, Profile(url=server.url, method_version="2", interval_seconds=pace))
    closing.close_call(services, ROUND)
    assert {(row.state, row.reason) for row in rows(services, tables.request) if row.target in unsent} == {rest}


def test_a_request_that_its_owner_held_back_is_sent_after_all(services):
    with WebServer() as server, client_for(services, "resting@example.test") as site:
        number = register(services, "resting", server.url)
        open_round(services, [CYTOCHROME], ["resting"])
        execute(services, sa.update(tables.call).values(is_blind=True))
        for action in ("pause", "resume"):
            submit(site, "/account/resting", f"/account/resting/{action}")
        send_due_requests(services)
    assert states(services, number) == [("sent", None)]
