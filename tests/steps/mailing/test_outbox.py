from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from cameo_ops.local.ports import free_port
from cameo_ops.reports.mails.troubles import failure_letter
from cameo_ops.steps.mailing.outbox import post, send_due_mails, send_next, send_now
from cameo_ops.steps.services import now
from cameo_ops.store import tables
from tests.support.peers import mail_server, part
from tests.support.rounds import changed, rows


def fail(services, task="call.dispatch", error="It broke"):
    operator = services.settings.smtp.operator
    send_now(services, failure_letter(operator, "cameo_week", "run", task, 5, error, "http://127.0.0.1/log"))


def test_a_key_is_mailed_once(services, mailbox):
    with ThreadPoolExecutor() as pool:
        list(pool.map(fail, [services] * 4))
    fail(services)
    (mail,) = mailbox.mails
    assert (mail["To"], mail["Subject"]) == (
        "operator@localhost",
        "[cameo-ops] Task call.dispatch of cameo_week failed",
    )
    assert "It broke" in part(mail)
    assert 'href="http://127.0.0.1/log"' in part(mail, "html")


def test_mails_outlast_a_mail_server_that_is_down_for_a_day(services):
    port = free_port()
    services = changed(services, smtp={"port": port})
    fail(services, task="first")
    fail(services, task="second")
    down = timedelta()
    while down < timedelta(days=1):
        pause = max(row.next_attempt_at for row in rows(services, tables.outbox)) - now()
        assert timedelta() < pause <= timedelta(minutes=64)
        down += pause
        let_pass(services, pause)
        while send_next(services):
            pass
    waiting = rows(services, tables.outbox)
    assert [(row.sent_at, "ConnectionRefusedError" in row.error) for row in waiting] == [(None, True)] * 2
    with mail_server(port) as mailbox:
        let_pass(services, timedelta(minutes=64))
        send_due_mails(services)
    assert [mail["Message-ID"] for mail in mailbox.mails] == [row.message_id for row in waiting]


def test_a_task_tries_a_dead_mail_server_once_and_not_for_every_mail(services):
    services = changed(services, smtp={"port": free_port()})
    for number in range(3):
        post(services, failure_letter("a@example.test", "dag", "run", "task", number, "", ""))
    send_due_mails(services)
    assert [row.attempts for row in rows(services, tables.outbox)] == [1, 0, 0]


def let_pass(services, time):
    with services.engine.begin() as db:
        db.execute(sa.update(tables.outbox).values(next_attempt_at=tables.outbox.c.next_attempt_at - time))


@pytest.mark.parametrize(
    ("refusal", "is_retried"),
    [
        ("550 5.1.1 No such user", False),
        ("554 5.7.1 Relay access denied", True),
        ("450 4.2.0 Greylisted", True),
        ("553 5.1.8 Unknown sender domain", True),
    ],
)
def test_only_an_unknown_recipient_is_final(services, mailbox, refusal, is_retried):
    mailbox.refusal = refusal
    fail(services)
    (row,) = rows(services, tables.outbox)
    assert (row.next_attempt_at is not None, row.sent_at, refusal[4:] in row.error) == (is_retried, None, True)


def test_text_stays_text(services, mailbox):
    fail(services, task="x\r\nBcc: other@example.test", error="<script>{{ 7 * 7 }} Å</script>")
    (mail,) = mailbox.mails
    assert mail["Bcc"] is None
    assert "&lt;script&gt;{{ 7 * 7 }} Å" in part(mail, "html")
