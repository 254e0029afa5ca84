import csv
import io
from dataclasses import replace
from datetime import UTC, datetime
from email import message_from_bytes, policy

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cameo_ops.mail.letter import OPERATOR_KINDS, OWNER_KINDS, MailKind
from cameo_ops.mail.rendering import render
from cameo_ops.reports.display.tables import as_text
from cameo_ops.reports.mails.alert import alert_letters
from cameo_ops.reports.mails.call_results import CallResults, Participant
from cameo_ops.reports.mails.estimation import Estimation
from cameo_ops.reports.mails.examples import example_letter
from cameo_ops.reports.mails.summary import summary_letters
from cameo_ops.reports.mails.troubles import failure_letter
from cameo_ops.reports.mails.week import ScoredWeek
from cameo_ops.reports.quality.estimates import Alert, Estimator, Problem
from cameo_ops.reports.quality.ranking import Pairing
from cameo_ops.settings import Smtp, load_settings
from tests.support.peers import part

LINK = "https://cameo.example.test/mails/" + "x" * 120
HEADERS = [
    *("From", "To", "Reply-To", "Subject", "Date", "Message-ID", "Auto-Submitted", "X-Auto-Response-Suppress"),
    *("List-Unsubscribe", "List-Unsubscribe-Post", "MIME-Version", "Content-Type"),
]


def as_bytes(letter, link=LINK):
    return render(letter, Smtp(), link, datetime.now(UTC)).as_bytes()


def received(letter, link=LINK):
    return message_from_bytes(as_bytes(letter, link), policy=policy.default)


@given(st.text(st.characters(), max_size=120))
@example("x\r\nBcc: other@example.test")
@example("x\x0bBcc: other@example.test\u2028\x85\ud800")
@example("=?utf-8?q?x=0D=0ABcc:_other@example.test?=")
def test_no_text_adds_a_header(text):
    letter = replace(failure_letter("a@b.test", text, text, text, 1, text, text), tables={f"{text}.csv": b"a"})
    mail = received(letter, LINK + text.encode(errors="replace").decode()[:20])
    assert (mail.keys(), mail.defects) == (HEADERS, [])
    assert not any("Bcc" in section for section in mail.walk())
    assert "\n" not in mail["Subject"]


def test_an_address_is_never_decoded():
    address = "=?utf-8?q?x=0ABcc=3Aother?=@example.test"
    assert f"\r\nTo: {address}\r\n".encode() in as_bytes(failure_letter(address, "", "", "", 1, "", ""))


def test_the_link_in_the_header_is_whole_and_one_click_needs_https():
    letter = failure_letter("a@b.test", "dag", "run", "task", 1, "Å" * 2000, "")
    assert f"\r\nList-Unsubscribe: <{LINK}>, <mailto:operator@localhost?".encode() in as_bytes(letter)
    assert max(map(len, as_bytes(letter).decode("ascii").splitlines())) <= 998
    assert "List-Unsubscribe-Post" not in received(letter, "http://127.0.0.1/mails/x")


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "a;=1", 'a;"=1"', "a\n=1"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_cell_is_a_formula(cell, separator):
    stream = io.StringIO()
    csv.writer(stream).writerow(["first", as_text(cell)])
    for row in csv.reader(io.StringIO(stream.getvalue()), delimiter=separator):
        assert not any(found.strip().startswith(("=", "+", "-", "@")) for found in row)
    assert as_text(cell).replace("'", "") == cell


def test_every_mail_can_be_switched_and_fits_a_phone(home, browser):
    assert {*OWNER_KINDS, *OPERATOR_KINDS} == set(MailKind) - {MailKind.ACCOUNT}
    page = browser.new_page(viewport={"width": 320, "height": 700})
    for kind in MailKind:
        mail = received(example_letter(kind, load_settings()))
        html = part(mail, "html")
        for content in (html, html.replace("Public-Method", "W" * 64).replace("Example-Fold", "M" * 64)):
            page.set_content(content)
            assert page.evaluate("document.documentElement.scrollWidth") <= 320, kind
        assert page.get_by_role("link", name="Choose which mails").get_attribute("href") == LINK
        assert "Unpublished-Method" not in html + part(mail) or kind == MailKind.DIGEST


@pytest.mark.parametrize("is_by_title", [False, True])
def test_a_refusal_asks_for_the_title_only_where_that_routes_the_mail(home, is_by_title):
    intake = {"by_title_only": True, "reply_address": "cameo@example.test"} if is_by_title else {}
    text = " ".join(part(received(example_letter(MailKind.REFUSAL, load_settings().changed(intake=intake)))).split())
    assert ("title as the subject" in text, text.count("model_1.cif")) == (is_by_title, 1)


def test_the_owner_of_a_quality_server_hears_of_it_and_of_no_development_server():
    names = {1: "Own", 2: "Secret", 3: "Open"}
    servers = {n: Participant(n, name, f"{n}@example.test", n == 3, False, False) for n, name in names.items()}
    problems = [
        Problem("round_00000001", 77, "coordinates_changed", "atom 5 moved"),
        Problem("round_00000003", 79, "crashed", ""),
    ]
    pairings = {1: [Pairing(3, 9, 0.6, 0.8), Pairing(2, 4, 0.7, 0.65)]}
    estimators = [
        Estimator(name, n, 9, 8, 900, {"roc_auc": n / 4, "pr_auc": 0.5}, None, {}, problems, alerts)
        for n, name in names.items()
        for alerts in [[Alert("round_00000002", 78, 0.2, 0.9)] * (n == 1)]
    ]
    results = CallResults(
        "round", 1, True, servers, [], ScoredWeek("round"), estimation=Estimation(estimators, pairings=pairings)
    )
    (summary, _, _), (alert,) = summary_letters(results), alert_letters(results, {}, 0.1)
    text = " ".join(part(received(summary)).split())
    assert "Open 9 0.600 0.800 -0.200 server2 4 0.700 0.650 +0.050" in text
    assert "the ROC AUC is 0.250" in text
    assert "(model 79)" in text.partition("and no miss")[2]
    assert "round_00000001 (model 77): atom 5 moved" in text
    assert "Model 78 round_00000002 0.200 0.900" in " ".join(part(received(alert)).split())
    assert not list(received(summary).iter_attachments())
