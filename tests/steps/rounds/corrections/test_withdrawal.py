"""Withdrawing a target, and putting it back."""

import csv
import json

import pytest

from cameo_ops.domain.errors import InputError
from cameo_ops.mail.letter import MailKind
from cameo_ops.steps.calls import dispatch, opening
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.evaluation.result_mails import mail_results
from cameo_ops.steps.mailing import notices
from cameo_ops.steps.mailing.outbox import send_due_mails
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.rounds.corrections.withdrawal import reinstate_target, withdraw_target
from cameo_ops.store import tables
from tests.support.corrections import (
    FIRST,
    NAME,
    SECOND,
    unpacked,
    written,
)
from tests.support.peers import WebServer, part, reply
from tests.support.rounds import (
    CYTOCHROME,
    ROUND,
    cameo,
    changed,
    json_lines,
    open_round,
    register,
    request_of,
    rows,
    snapshot,
)
from tests.support.site import client_for, words
from tests.support.wwpdb import demo_file, prerelease_files

REASON = "=Wrong <b>register</b> in 'A'"
TARGET = f"{ROUND}_00000001"


@pytest.mark.slow
def test_a_withdrawal_is_recorded_shown_and_undone(week, tmp_path):
    with client_for(week) as client:
        seal, ranking = client.get(f"/seals/{NAME}/1").content, client.get("/api/v1/rankings").json()
        cameo("round", "withdraw", FIRST, "--reason", REASON)
        assert "already" in cameo("round", "withdraw", FIRST, "--reason", REASON).stdout
        assert [line["asked"] for line in ranking] == [2, 2]
        assert [line["asked"] for line in client.get("/api/v1/rankings").json()] == [1, 1]

        for path in ("/rounds", f"/rounds/{NAME}", f"/targets/{FIRST}"):
            page = client.get(path)
            assert (REASON in words(page), "<b>register" in page.text) == (True, False), path
        assert REASON not in words(client.get(f"/targets/{SECOND}"))
        first, second = client.get(f"/api/v1/rounds/{NAME}").json()
        assert (first["withdrawn"], first["withdrawal_reason"], second["withdrawn"]) == (True, REASON, False)
        (correction,) = client.get(f"/api/v1/targets/{FIRST}").json()["corrections"]
        assert (correction["kind"], correction["by"], correction["reason"]) == ("withdrawn", "operator", REASON)
        assert client.get("/api/v1/corrections").json() == [correction]
        archive = unpacked(client.get(f"/downloads/{NAME}.tar"))
        assert json.loads(archive["manifest.json"])["corrections"] == [correction]
        targets = csv.DictReader(archive["targets.csv"].decode("utf-8-sig").splitlines())
        assert [(row["withdrawn"], row["withdrawal_reason"]) for row in targets] == [
            ("true", f"'{REASON}"),
            ("false", ""),
        ]
        assert (FIRST.encode() in archive["pairs.tsv"], SECOND.encode() in archive["pairs.tsv"]) == (False, True)
        assert f"withdrawn: {FIRST}: {REASON}" in cameo("status", status=1).stdout

        for name, data in prerelease_files({"9zz1": demo_file(CYTOCHROME)}).items():
            written(tmp_path / name, data)
        listed = cameo("targets", tmp_path, "--week", NAME, "--archive", demo_file("1ceq").parent, "--json")
        assert json_lines(listed)[0]["withdrawn"] == {FIRST: REASON}

        cameo("round", "reinstate", FIRST)
        assert "nothing changed" in cameo("round", "reinstate", FIRST).stdout
        assert [found["kind"] for found in client.get("/api/v1/corrections").json()] == ["withdrawn", "reinstated"]
        assert (client.get(f"/seals/{NAME}/1").content, client.get("/api/v1/rankings").json()) == (seal, ranking)


@pytest.mark.slow
def test_statistics_and_an_empty_comparison_tell_withdrawn_targets_apart(week):
    def table(name):
        return list(csv.DictReader(client.get(f"/statistics?csv={name}").content.decode("utf-8-sig").splitlines()))

    withdraw_target(week, FIRST, REASON)
    with client_for(week) as client:
        (line,) = table("rounds")
        assert [line[key] for key in ("entries", "targets", "references", "withdrawn")] == ["2", "1", "1", "1"]
        for name in ("categories", "states", "methods"):
            assert [line["targets"] for line in table(name)] == ["1"]
    withdraw_target(week, SECOND, REASON)
    assert "Every target there is withdrawn" in cameo("compare", "--round", NAME).stdout


def test_bad_input_changes_nothing(services):
    open_round(services, [CYTOCHROME], ["one"])
    before = snapshot(services)
    for name, reason, cause in [
        ("1lfm", "Twinned", "not a target's name"),
        ("other_00000001", "Twinned", "no round named"),
        (f"{ROUND}_00000002", "Twinned", "has no target 2"),
        (TARGET, " \n", "say why"),
        (TARGET, "x" * 501, "may have 500"),
    ]:
        with pytest.raises(InputError, match=cause):
            withdraw_target(services, name, reason)
    assert snapshot(services) == before


@pytest.mark.slow
def test_a_withdrawn_target_is_not_sent_until_it_is_reinstated(selected):
    with WebServer() as peer:
        register(selected, "listening", peer.url)
        withdraw_target(selected, FIRST, "Before the call")
        opening.open_call(selected, NAME)
        withdraw_target(selected, SECOND, "During the call")
        dispatch.send_due_requests(selected)
        assert peer.requests == []
        assert {(row.state, row.reason) for row in rows(selected, tables.request)} == {("skipped", "withdrawn")}

        reinstate_target(selected, FIRST)
        dispatch.send_due_requests(selected)
        assert [fields["title"] for fields in peer.requests] == [[f"{FIRST}_full_4"]]


@pytest.mark.slow
def test_a_late_reinstatement_makes_no_miss(selected, clock):
    opening.open_call(selected, NAME)
    withdraw_target(selected, FIRST, "In doubt")
    clock.advance(hours=20)
    reinstate_target(selected, FIRST)
    assert {(row.state, row.reason) for row in rows(selected, tables.request, target=1)} == {("skipped", "not_sent")}


@pytest.mark.slow
def test_nobody_is_reminded_of_a_withdrawn_target_or_told_of_its_refused_model(selected, clock, mailbox):
    with WebServer() as peer:
        register(selected, "silent", peer.url)
        opening.open_call(selected, NAME)
        dispatch.send_due_requests(selected)
    for name in (FIRST, SECOND):
        withdraw_target(selected, name, "Retracted")
    intake.store_reply(selected, request_of(selected, "Exact").id, reply(("model_1.pdb", b"ATOM  ")).as_bytes(), "smtp")
    checks.check_call(selected, *rows(selected, tables.call))
    clock.advance(hours=20)
    notices.mail_reminders(selected)
    assert rows(selected, tables.outbox) == []

    reinstate_target(selected, FIRST)
    notices.mail_reminders(selected)
    send_due_mails(selected)
    assert mailbox.find("silent@example.test", "Reminder")


@pytest.mark.slow
def test_no_alert_is_about_a_withdrawn_target(week, mailbox):
    withdraw_target(week, FIRST, "Retracted")
    aggregate(week)
    mail_results(changed(week, alerts={"margin": 0.01}), NAME, MailKind.ALERT)
    alert = part(mailbox.find("skunkworks-lab@example.test", "Performance alert"))
    assert (FIRST in alert, SECOND in alert) == (False, True)
