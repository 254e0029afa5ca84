"""Against a real Dovecot."""

import gzip
import json
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
import sqlalchemy as sa
from pydantic import SecretStr

from cameo_ops.courier.loops import working
from cameo_ops.domain.errors import CameoError
from cameo_ops.local.mail_probe import send_probe
from cameo_ops.local.ports import free_port
from cameo_ops.mail import imap, oauth, transport
from cameo_ops.reports.mails.troubles import failure_letter
from cameo_ops.reports.rounds.results import round_results
from cameo_ops.settings import Imap, load_settings
from cameo_ops.steps.calls import closing, opening
from cameo_ops.steps.mailing.outbox import send_now
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.replies.receiving.mailbox import fetch_mail
from cameo_ops.steps.rounds.prerelease import store_prerelease
from cameo_ops.steps.rounds.targets import select_targets
from cameo_ops.store import tables
from cameo_ops.store.tables.replies import supplement, unrouted
from tests.support.dovecot import JUNK, PASSWORD, dovecot_server
from tests.support.peers import WebServer, eventually, reply
from tests.support.replies import atom_lines, casp
from tests.support.rounds import (
    CYTOCHROME,
    ROUND,
    TRYPSIN,
    backbone,
    changed,
    close_and_score,
    configure,
    open_hours,
    open_round,
    register,
    request_of,
    rows,
    structure,
    this_week,
)
from tests.support.wwpdb import StandIn, demo_file, prerelease_files

MODEL = structure(CYTOCHROME)


@pytest.fixture
def dovecot(monkeypatch):
    with dovecot_server() as server:
        monkeypatch.setenv("SSL_CERT_FILE", str(server.authority_file))
        yield server


@pytest.fixture
def services(services, dovecot, home):
    configure(home, imap=dovecot.settings(poll_seconds=0.2), intake={"port": free_port()})
    return type(services)(load_settings(), services.engine, services.files)


def to_request(services, *attachments, **more):
    return reply(*attachments, to=f"cameo+{request_of(services, 'one').token}@localhost", **more)


def token_server(*answers):
    waiting = iter(answers)

    def answer(handler, fields):
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(json.dumps(next(waiting)).encode())

    return WebServer(answer)


def log_in(home, **settings):
    with imap.connect(Imap(**settings), home) as mailbox:
        return mailbox.folders(("inbox", "Nowhere"))


@pytest.mark.slow
def test_every_way_to_log_in(dovecot, tmp_path, monkeypatch):
    found = (["INBOX", "Unerwünscht"], ["Nowhere"])
    secured = [dovecot.settings(security="starttls"), dovecot.settings(security="tls", port=dovecot.tls_port)]
    for settings in secured:
        assert log_in(tmp_path, **settings) == found
    with pytest.raises(OSError, match="AUTHENTICATIONFAILED"):
        log_in(tmp_path, **dovecot.settings(password="wröng"))

    with token_server({"access_token": PASSWORD}, {"access_token": "expired"}, {"error": "invalid_client"}) as provider:
        by_token = secured[1] | {"password": "", "oauth_token_url": provider.url, "oauth_client_id": "us"}
        assert log_in(tmp_path, **by_token) == found
        for words in ("AUTHENTICATIONFAILED", "invalid_client"):
            with pytest.raises(OSError, match=words):
                log_in(tmp_path, **by_token)
    assert provider.requests[0] == {"grant_type": ["client_credentials"], "client_id": ["us"]}

    monkeypatch.delenv("SSL_CERT_FILE")
    for settings in secured:
        with pytest.raises(OSError, match="certificate"):
            log_in(tmp_path, **settings)


def test_an_access_token_is_kept_and_so_is_a_renewed_refresh_token(tmp_path):
    answers = {"access_token": "a", "refresh_token": "second"}, {"access_token": "b", "expires_in": 3600}
    with token_server(*answers) as provider:
        login = Imap(
            user="u", oauth_token_url=provider.url, oauth_client_id="us", oauth_refresh_token=SecretStr("first")
        )
        assert [oauth.access_token(login, tmp_path) for _ in range(3)] == ["a", "b", "b"]
    assert [request["refresh_token"] for request in provider.requests] == [["first"], ["second"]]
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600]


def count_fetched(services):
    """Fetch the new mail, and return how many mails were read from the mailbox."""
    with mock.patch.object(imap.Mailbox, "read", autospec=True, side_effect=imap.Mailbox.read) as read:
        fetch_mail(services)
    return read.call_count


@pytest.mark.slow
def test_mail_is_fetched_once_with_the_mailboxs_time_and_left_as_it_is(services, dovecot):
    open_round(services, [CYTOCHROME], ["one"])
    services = changed(services, imap={"folders": ("INBOX", "Models")}, intake={"max_megabytes": 0.1})
    then = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=3)
    dovecot.put(reply(subject="Of another year"), received_at=then - timedelta(days=400))
    dovecot.put(to_request(services, subject="Junk"), JUNK, then)
    dovecot.put(to_request(services, subject="Unread folder"), "Private")
    with pytest.raises(OSError, match="no folder 'Models'"):
        fetch_mail(services)
    assert [row.received_at for row in rows(services, tables.message)] == [then]

    dovecot.put(to_request(services, ("m.pdb", bytes(100_000))), "Models")
    send_now(services, failure_letter(services.settings.smtp.operator, "dag", "run", "task", 1, "", ""))
    dovecot.put(gzip.decompress(rows(services, tables.outbox)[0].content))
    assert [count_fetched(services), count_fetched(services)] == [2, 0]
    with dovecot.client() as client:  # the folder is numbered anew
        client.rename("Models", "Old")
        client.create("Models")
        client.select("Old")
        client.copy("1", "Models")
        assert client.search(None, "SEEN")[1] == [b""]
    assert count_fetched(services) == 1
    checks.check_call(services, rows(services, tables.call)[0])
    assert [row.reason for row in rows(services, tables.message_check)] == ["no_model", "mail_too_large"]
    assert rows(services, unrouted) == []


@pytest.mark.slow
def test_a_mailbox_that_is_down_at_closing_costs_no_model(services, dovecot):
    open_round(services, [CYTOCHROME], ["one"])
    dovecot.put(to_request(services, ("m.pdb", MODEL)))
    closing.close_call(changed(services, imap={"port": free_port()}), ROUND)
    (call,) = rows(services, tables.call)
    assert json.loads(services.files.get(call.seal))["models"] == []
    fetch_mail(services)
    checks.check_call(services, call)
    (added,) = rows(services, supplement)
    assert len(json.loads(services.files.get(added.file))["models"]) == 1


@pytest.mark.slow
def test_the_doctors_mail_goes_through_the_mailbox_or_the_receiver(services, dovecot):
    assert "came by IMAP" in send_probe(changed(services, smtp={"port": dovecot.smtp_port}), 60)
    assert "came by SMTP" in send_probe(changed(services, smtp={"host": ""}, imap={"host": ""}), 60)
    with pytest.raises(CameoError, match="has not arrived"):
        send_probe(services, 0)
    assert rows(services, unrouted) == []


@pytest.mark.slow
def test_a_title_replaces_a_model_only_on_the_mailboxs_word(services, dovecot):
    register(services, "one", senders=["server@example.test"])
    open_round(services, [CYTOCHROME], ["one"])
    with services.engine.begin() as db:
        db.execute(sa.update(tables.request).values(state="sent", next_attempt_at=None))
    for name, results in {"first": [], "forged": ["fail", "pass"], "verified": ["pass"]}.items():
        mail = reply((f"{name}.pdb", MODEL), subject=f"{ROUND}_00000001_full_1")
        for result in results:
            mail["Authentication-Results"] = f"mx.example.test; dmarc={result} header.from=example.test"
        dovecot.put(mail)
    closing.close_call(changed(services, imap={"authserv_id": "mx.example.test"}), ROUND)
    verdicts = {row.file_name: row.reason for row in rows(services, tables.model)}
    assert verdicts == {"first.pdb": None, "forged.pdb": "not_replacing", "verified.pdb": None}


@pytest.mark.slow
def test_a_live_call_on_imap_alone(services, dovecot, mailbox):
    week, entries = this_week(), {"9zz1": demo_file(CYTOCHROME), "9zz2": demo_file(TRYPSIN)}

    def post(mail):
        with transport.connect(services.settings.changed(smtp={"port": dovecot.smtp_port}).smtp) as client:
            client.send_message(mail)

    with StandIn() as wwpdb, WebServer() as server:
        wwpdb.release({"1zz1": demo_file("1ceq")}, week - timedelta(days=3))
        wwpdb.announce(prerelease_files(entries))
        live = changed(services, wwpdb=wwpdb.settings, week=open_hours(week))
        register(live, "one", server.url, senders=["one@example.test"])
        assert store_prerelease(live, str(week)).is_over
        assert select_targets(live, str(week)).is_over
        opening.open_call(live, str(week))
        with working(live):
            eventually(lambda: len(server.requests) == 2)
            first, second = sorted(server.requests, key=lambda fields: fields["title"])
            post(reply(to=first["email"][0], subject=f"{first['title'][0]} - query received by one"))
            post(reply(("model.pdb", structure(TRYPSIN)), to=first["email"][0]))
            (refusal,) = eventually(lambda: [mail for mail in mailbox.mails if "refused" in mail["Subject"]])
            assert refusal["To"] == "one@example.test"

        # The courier is down from here on, so closing has to fetch these.
        post(reply(body=casp((1, atom_lines(MODEL))).decode(), to=first["email"][0]))
        by_title = reply(("model.pdb", structure(TRYPSIN)), subject=second["title"][0])
        by_title.replace_header("From", "one@example.test")
        dovecot.put(by_title, JUNK)
        deadline = datetime.now(UTC)
        with live.engine.begin() as db:
            db.execute(sa.update(tables.call).values(closes_at=deadline))
        eventually(lambda: datetime.now(UTC) > deadline + timedelta(seconds=1))
        late = reply(("model.pdb", backbone(MODEL)), to=first["email"][0])
        late["Date"] = deadline - timedelta(hours=1)
        post(late)
        wwpdb.release(entries)
        close_and_score(live, str(week))

    assert {row.channel for row in rows(live, tables.message)} == {"imap"}
    assert sorted(str(row.reason) for row in rows(live, tables.model)) == ["None", "None", "late", "wrong_target"]
    assert len(json.loads(live.files.get(rows(live, tables.call)[0].seal))["models"]) == 2
    with live.engine.connect() as db:
        results = [(each.blind, each.scores["lddt_no_stereo"]) for each in round_results(db, str(week))]
    assert results == [(True, pytest.approx(1))] * 2
