import itertools
import smtplib
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import trustme

from cameo_ops.courier import receiver
from cameo_ops.courier.loops import working
from cameo_ops.courier.receiver import receiving
from cameo_ops.local.ports import answers, free_port
from cameo_ops.reports.mails.troubles import failure_letter
from cameo_ops.steps.calls import closing
from cameo_ops.steps.mailing.outbox import send_now
from cameo_ops.store import tables
from cameo_ops.store.tables.replies import unrouted
from tests.support.peers import WebServer, eventually, hang, reply
from tests.support.rounds import (
    CYTOCHROME,
    ROUND,
    changed,
    configure,
    open_round,
    register,
    request_of,
    rows,
    structure,
)


@pytest.fixture
def client(services):
    port = free_port()
    open_round(services, [CYTOCHROME], ["one"])
    limited = receiving(changed(services, intake={"port": port, "max_megabytes": 1}))
    with limited, smtplib.SMTP("127.0.0.1", port, "localhost") as client:
        yield client


def address(services):
    return f"cameo+{request_of(services, 'one').token}@localhost"


def test_a_reply_is_routed_by_its_envelope_and_stored_as_it_came(services, client):
    mail = reply(("model.pdb", structure(CYTOCHROME)), to="someone@example.test").as_bytes().replace(b"\n", b"\r\n")
    for _ in range(2):  # a sender that missed our answer delivers again
        client.sendmail("server@example.test", [address(services).upper()], mail)
    (message,) = rows(services, tables.message)
    assert (message.request, services.files.get(message.file)) == (request_of(services, "one").id, mail)


@pytest.mark.parametrize(("header", "stored"), [(b"Subject: model", 3), (b"Message-ID: <a@example.test>", 2)])
def test_going_back_to_an_earlier_model_counts_and_a_repeated_delivery_does_not(services, client, header, stored):
    first, second = header + b"\r\n\r\nA\r\n", b"\r\nB\r\n"
    for mail in (first, second, first):
        client.sendmail("server@example.test", [address(services)], mail)
    mails = [services.files.get(row.file) for row in rows(services, tables.message)]
    assert [mail[-3:-2] for mail in mails] == [b"A", b"B", b"A"][:stored]


@pytest.mark.parametrize("recipient", [f"cameo+{'0' * 32}@localhost", "someone@example.test"])
def test_other_recipients_are_refused(services, client, recipient):
    with pytest.raises(smtplib.SMTPRecipientsRefused, match="550"):
        client.send_message(reply(to=recipient))
    assert rows(services, tables.message) == []


def test_an_oversized_mail_is_refused_and_a_long_line_is_not(services, client, caplog):
    with pytest.raises(smtplib.SMTPSenderRefused, match="552"):
        client.send_message(reply(("big.pdb", bytes(1_000_000)), to=address(services)))
    assert "announced over 1000000 bytes" in caplog.text
    client.sendmail("server@example.test", [address(services)], b"Subject: sequence\r\n\r\n" + b"A" * 5000)
    assert len(rows(services, tables.message)) == 1


def test_a_mail_that_cannot_be_stored_is_not_acknowledged(services, client, home):
    (home / "files").rename(home / "away")
    (home / "files").touch()
    with pytest.raises(smtplib.SMTPDataError, match="451"):
        client.send_message(reply(to=address(services)))
    assert rows(services, tables.message) == []


@pytest.mark.slow
def test_the_chores_go_on_beside_a_hanging_server(services, mailbox):
    port = free_port()
    services = changed(services, intake={"port": port}, dispatch={"retry_seconds": 0.2, "timeout_seconds": 60})
    statuses = iter([503, 200])
    mailbox.refusal = "451 4.3.0 Later"
    send_now(services, failure_letter(services.settings.smtp.operator, "dag", "run", "task", 1, "", ""))
    mailbox.refusal = None
    with receiving(services), working(services), WebServer(hang) as slow, WebServer(lambda *_: next(statuses)) as flaky:
        register(services, "slow", slow.url)
        register(services, "one", flaky.url)
        open_round(services, [CYTOCHROME], ["slow", "one"])
        eventually(lambda: request_of(services, "one").state == "sent")
        with smtplib.SMTP("127.0.0.1", port, "localhost") as client:
            client.send_message(reply(("model.pdb", structure(CYTOCHROME)), to=flaky.requests[-1]["email"][0]))
        (model,) = eventually(lambda: rows(services, tables.model))
        assert (model.rank, model.reason) == (1, None)
        assert eventually(lambda: mailbox.mails)
        assert (len(slow.requests), request_of(services, "slow").reason) == (1, None), "it still hangs"


def test_dots_and_bare_line_ends_come_through(services, client):
    mails = [b".\r\n..\r\nend.\r\n.x\r\n", b"Subject: unix\n\n" + b"ATOM\n" * 100_000 + b"\r\n"]
    for mail in mails:
        client.sendmail("server@example.test", [address(services)], mail)
    assert [services.files.get(row.file) for row in rows(services, tables.message)] == mails


def test_a_script_that_does_not_wait_for_answers_loses_no_mail(services, client):
    dialogue = f"MAIL FROM:<server@example.test>\r\nRCPT TO:<{address(services)}>\r\nDATA\r\n"
    client.ehlo()
    client.send(f"{dialogue}first\r\n.\r\n{dialogue}second\r\n.\r\n")
    assert [client.getreply()[0] for _ in range(8)] == [250, 250, 354, 250] * 2
    assert [services.files.get(row.file) for row in rows(services, tables.message)] == [b"first\r\n", b"second\r\n"]


def test_a_mail_that_hides_its_size_is_refused_and_the_next_is_taken(services, client):
    client.ehlo()
    client.mail("server@example.test")
    client.rcpt(address(services))
    assert client.data(b"x" * 1_000_001)[0] == 552
    client.send_message(reply(to=address(services)))
    assert len(rows(services, tables.message)) == 1


def test_floods_are_refused_and_logged(services, caplog, monkeypatch):
    port = free_port()
    open_round(services, [CYTOCHROME], ["one"])
    limited = changed(services, intake={"port": port, "max_replies": 2, "max_unrouted": 2})
    with receiving(limited), smtplib.SMTP("127.0.0.1", port, "localhost") as client:
        for recipient in (address(services), "cameo@localhost"):
            for number in range(2):
                client.send_message(reply(to=recipient, subject=str(number)))
            with pytest.raises(smtplib.SMTPDataError, match="552"):
                client.send_message(reply(to=recipient, subject="one more"))
        client.sendmail("x@example.test", ["cameo@localhost"], b"From: one@example.test\r\n\r\nSpam costs us nothing.")

        monkeypatch.setattr(receiver, "MAX_CONNECTIONS", 1)
        with pytest.raises(smtplib.SMTPConnectError, match="421"):
            smtplib.SMTP("127.0.0.1", port, "localhost")
        client.mail("x@example.test")
        assert [client.rcpt(f"cameo+{n:032}@localhost")[0] for n in range(21)] == [550] * 20 + [421]
        client.close()
    assert (len(rows(services, tables.message)), len(rows(services, unrouted))) == (2, 3)
    for words in ("a reply to request", "mail without a token", "a connection", "names no request"):
        assert words in caplog.text


def test_starttls_is_offered_with_a_certificate(services, tmp_path):
    port, authority, context = free_port(), trustme.CA(), ssl.create_default_context()
    authority.configure_trust(context)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    secured = changed(services, intake={"port": port, "certificate_file": str(tmp_path / "server.pem")})
    with receiving(secured), smtplib.SMTP("127.0.0.1", port, "localhost") as client:
        client.starttls(context=context)
        client.send_message(reply())
    assert len(rows(services, unrouted)) == 1


@pytest.mark.slow
def test_a_killed_courier_loses_no_acknowledged_mail(services, home):
    port, acknowledged = free_port(), []
    configure(home, intake={"port": port, "max_replies": 100_000})
    open_round(services, [CYTOCHROME], ["one"])
    recipient = address(services)

    def send(sender):
        with suppress(OSError), smtplib.SMTP("127.0.0.1", port, "localhost") as client:
            for number in itertools.count():
                mail = b"Subject: %d %d\r\n\r\n%b\r\n" % (sender, number, b"x" * 100_000)
                client.sendmail("server@example.test", [recipient], mail)
                acknowledged.append(mail)

    courier = subprocess.Popen([sys.executable, "-m", "cameo_ops.courier"])
    with ThreadPoolExecutor() as pool:
        try:
            eventually(lambda: answers("127.0.0.1", port))
            senders = [pool.submit(send, sender) for sender in range(4)]
            eventually(lambda: len(acknowledged) >= 20, pause=0.01)
            assert not any(sender.done() for sender in senders)
        finally:
            courier.kill()
            courier.wait()
    assert set(acknowledged) <= {services.files.get(row.file) for row in rows(services, tables.message)}
    closing.close_call(services, ROUND)
    assert {row.reason for row in rows(services, tables.message_check)} == {"no_model"}
