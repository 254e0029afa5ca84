import gzip
import json

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from cameo_ops.cli import inbox
from cameo_ops.domain.errors import InputError
from cameo_ops.steps.calls import closing
from cameo_ops.steps.replies.receiving.mails import receive_mail
from cameo_ops.store import tables
from cameo_ops.store.tables.replies import supplement, unrouted
from tests.support.peers import reply
from tests.support.replies import atom_lines, casp
from tests.support.rounds import CYTOCHROME, ROUND, TRYPSIN, open_round, register, request_of, rows, structure

MODEL = structure(CYTOCHROME)
TITLE, OTHER_TITLE = "trial_00000001_full_1", "trial_00000002_full_1"


def sent_by(sender, mail, **header):
    mail.replace_header("From", sender)
    for name, value in header.items():
        mail[name.replace("_", "-")] = value
    return bytes(mail)


def ask(services, targets, servers):
    open_round(services, targets, servers)
    with services.engine.begin() as db:
        db.execute(sa.update(tables.request).values(state="sent", next_attempt_at=None))


def run_inbox(*arguments):
    done = CliRunner().invoke(inbox.command, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def test_a_valid_token_in_any_recipient_header_is_enough(services):
    ask(services, [CYTOCHROME], ["one"])
    asked = request_of(services, "one")
    names = ("Delivered-To", "X-Original-To", "To", "Cc")
    for name in names:
        mail = f"{name}: cameo+{'0' * 32}@x.test,\r\n <CAMEO+{asked.token.upper()}@x.test>\r\n\r\n"
        receive_mail(services, mail.encode(), "imap")
    assert [row.request for row in rows(services, tables.message)] == [asked.id] * len(names)


@pytest.mark.slow
def test_a_title_routes_mail_from_the_registered_sender_alone(services):
    register(services, "one", senders=["Robot@example.test"])
    ask(services, [CYTOCHROME, TRYPSIN], ["one", "two"])
    owner, packed = (
        "Lab <ONE@example.test>",
        gzip.compress(casp((1, atom_lines(MODEL)), header=f"TARGET {TITLE}\n".encode())),
    )
    mails = {
        sent_by(owner, reply(subject=f"Résultats ({TITLE})", body=f"Next is {OTHER_TITLE}.")): None,
        sent_by("robot@example.test", reply(body=f"Job{TITLE.upper()}.")): None,
        sent_by(owner, reply((f"{TITLE}_2.pdb", MODEL))): None,
        sent_by(owner, reply(("m.gz", packed))): None,
        sent_by("stranger@example.test", reply(subject=TITLE)): "unknown_sender",
        sent_by("two@example.test", reply(subject=TITLE)): "unknown_sender",
        sent_by("two@example.test", reply(subject="trial_00000001_full_2")): "token_required",
        sent_by(owner, reply(subject=f"{TITLE}2 other_00000001_full_1")): "no_title",
        sent_by(owner, reply(body=f"{TITLE} {OTHER_TITLE}")): "several_titles",
        sent_by("MAILER-DAEMON@example.test", reply(subject=TITLE)): "bounce",
        sent_by(owner, reply(), Auto_Submitted="auto-replied"): "auto_reply",
    }
    for mail in [*mails, *mails]:
        receive_mail(services, mail, "smtp", ["cameo@localhost"])
    closing.close_call(services, ROUND)
    kept = rows(services, unrouted)
    assert [row.reason for row in kept] == list(mails.values())
    assert [row.is_waiting for row in kept] == [False] * 4 + [True] * 5 + [False] * 2
    routed = [(row.request, row.received_at) for row in rows(services, tables.message)]
    assert routed == [(request_of(services, "one").id, row.received_at) for row in kept[:4]]
    assert [(row.rank, row.reason) for row in rows(services, tables.model)] == [(2, None), (1, None)]


@pytest.mark.slow
def test_mail_that_is_assigned_after_the_seal_goes_into_a_supplement(services):
    ask(services, [CYTOCHROME], ["one"])
    punctual = bytes(reply(("m.pdb", MODEL), subject="[bold]ours"))
    receive_mail(services, punctual, "imap")
    closing.close_call(services, ROUND)
    receive_mail(services, bytes(reply(("m.pdb", MODEL))), "imap")
    (before,) = rows(services, tables.call)

    assert "[bold]ours" in run_inbox().stdout
    first, second = (json.loads(line)["mail"] for line in run_inbox("list", "--json").stdout.splitlines())
    assert run_inbox("show", first).stdout_bytes == punctual
    for arguments in [(first, "trial_00000009", "one"), (first, "xtrial_00000001", "one"), (99, TITLE, "one")]:
        with pytest.raises(InputError):
            run_inbox("assign", *arguments)
    for _ in range(2):
        assert json.loads(run_inbox("assign", first, "trial_00000001", "one", "--json").stdout)["accepted"]
    run_inbox("dismiss", second)
    assert run_inbox("list", "--json").stdout == ""
    assert "after the call had closed" in run_inbox("assign", second, TITLE, "server1").stdout

    closing.close_call(services, ROUND)
    assert rows(services, tables.call) == [before]
    (added,) = (json.loads(services.files.get(row.file)) for row in rows(services, supplement))
    assert (added["supplement"], added["follows_sha256"]) == (1, before.seal)
    assert [services.files.get(model["sha256"]) for model in added["models"]] == [MODEL]
    assert added["models"][0]["received_at"] < added["closed_at"] < added["written_at"]
