import re

import httpx
import pytest
from typer.testing import CliRunner

from cameo_ops.cli.mail import command
from cameo_ops.mail.letter import MailKind
from cameo_ops.steps.evaluation.result_mails import mail_results
from cameo_ops.steps.mailing.subscriptions import switched_off
from tests.support.peers import part
from tests.support.rounds import cameo, json_lines, register
from tests.support.site import serving
from tests.support.stored_weeks import store_week

pytestmark = pytest.mark.slow

OWNER = "Lab@example.test"


def run(*arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


@pytest.fixture
def site(services):
    with serving(services) as served:
        yield served


@pytest.fixture
def link(site, mailbox):
    register(site, "one", owner=OWNER)
    mail_results(site, store_week(site, 1, {"one": [0.5]}), MailKind.SUMMARY)
    (mail,) = mailbox.mails
    url = re.match(r"<(.*?)>", mail["List-Unsubscribe"])[1]
    assert url in part(mail) and url in part(mail, "html")
    return url


def test_one_click_stops_that_kind_of_mail_and_a_look_stops_none(site, link, mailbox):
    assert httpx.get(link).status_code == 200
    assert switched_off(site, OWNER) == set()
    assert httpx.post(link, files={"List-Unsubscribe": (None, "One-Click")}).status_code == 200
    assert switched_off(site, OWNER) == {"summary"}
    mail_results(site, store_week(site, 2, {"one": [0.5]}), MailKind.SUMMARY)
    assert len(mailbox.mails) == 1

    assert httpx.post(link, content=b"is_form=true&" * 1000).status_code == 413
    start, token = link.rsplit("/", 1)
    for bad in (token[:-5], "X" + token[1:], "preview", "%C3%A9.%00"):
        assert httpx.post(f"{start}/{bad}", data={"is_form": "true"}).status_code == 404
    assert switched_off(site, OWNER) == {"summary"}


def test_the_page_and_the_command_switch_each_mail(site, link, browser):
    assert "for lab@example.test: alert, summary." in run("off", " LAB@example.test", "Summary", "alert").stdout
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto(link)
    assert [box.is_checked() for box in page.get_by_role("checkbox").all()] == [False, False, True, True, True]
    page.get_by_label("Alerts").check()
    page.get_by_label("reminder").uncheck()
    page.get_by_role("button", name="Save").click()
    assert "saved" in page.get_by_role("status").inner_text()
    assert json_lines(run("list", "--json")) == [
        {"address": "lab@example.test", "off": ["reminder", "summary"], "waiting": 0, "error": ""},
        {"address": "operator@localhost", "off": [], "waiting": 0, "error": ""},
    ]
    assert "nothing" in run("on", OWNER).stdout
    assert "neither a server's owner" in cameo("mail", "off", "lba@example.test", status=2).stderr
