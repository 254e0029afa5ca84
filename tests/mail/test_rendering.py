from dataclasses import replace
from datetime import UTC, datetime
from email import message_from_bytes, policy

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cameo_ops.mail.letter import OPERATOR_KINDS, OWNER_KINDS, MailKind
from cameo_ops.mail.rendering import render
from cameo_ops.reports.mails.examples import example_letter
from cameo_ops.reports.mails.troubles import failure_letter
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


@pytest.mark.slow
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
