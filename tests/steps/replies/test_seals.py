"""A live week's seal under the default hours, in time and late."""

from datetime import timedelta

import pytest
from fastapi.testclient import TestClient

from cameo_ops.domain.weeks import week_of, week_start
from cameo_ops.mail.letter import MailKind
from cameo_ops.reports.rounds.progress import funnel
from cameo_ops.site.app import build_app
from cameo_ops.steps.calls import closing, opening
from cameo_ops.steps.evaluation.result_mails import mail_results
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.replies.receiving.intake import Channel
from cameo_ops.steps.rounds.prerelease import prerelease_wait, store_prerelease
from cameo_ops.steps.rounds.targets import select_targets
from cameo_ops.steps.services import now
from cameo_ops.steps.upkeep.overdue import overdue_stages
from cameo_ops.store import tables
from tests.support.clock import MONDAY
from tests.support.peers import eventually, part
from tests.support.rounds import CYTOCHROME, answer, changed, register, rows, structure
from tests.support.wwpdb import StandIn, demo_file, prerelease_files

WEEK = week_of(MONDAY)
NAME = str(WEEK)
RELEASE = week_start(WEEK) + timedelta(days=4)  # wwPDB releases on Wednesday at 00:00 UTC


@pytest.fixture
def live(clock, services):
    """With a blind call, and one punctual model that is not checked yet."""
    with StandIn() as wwpdb:
        wwpdb.release({"1zz1": demo_file("1ceq")}, WEEK - timedelta(days=3))
        wwpdb.announce(prerelease_files({"9zz1": demo_file(CYTOCHROME)}))
        live = changed(services, wwpdb=wwpdb.settings)
        live.settings.live_since = WEEK
        for name in ("first", "second"):
            register(live, name)
        store_prerelease(live, NAME)
        select_targets(live, NAME)
        opening.open_call(live, NAME)
        answer(live, "first", structure(CYTOCHROME))
        yield live


def published(services):
    """Each document's entry in the site's list, with its content."""
    site = TestClient(build_app(services))
    return [(listed, site.get(listed["url"]).json()) for listed in site.get("/seals").json()]


def places_that_say_late(services, mailbox):
    site = TestClient(build_app(services))
    mail_results(services, NAME, MailKind.DIGEST)
    with services.engine.connect() as db:
        texts = {"status": " ".join(funnel(db, NAME).lines())}
    texts |= {"page": site.get(f"/rounds/{NAME}").text, "digest": part(mailbox.find("operator@localhost", "Digest"))}
    return {place for place, text in texts.items() if "was written late" in " ".join(text.split())}


@pytest.mark.slow
def test_the_seal_is_public_before_the_release(clock, live, mailbox):
    clock.set(RELEASE - timedelta(hours=2))
    closing.close_due_calls(live, NAME)
    ((listed, seal),) = published(live)
    assert (listed["late"], seal["late"], len(seal["models"]), seal["unchecked"]) == (False, False, 1, [])
    assert seal["closed_at"] < seal["written_at"] < seal["release_at"] == RELEASE.isoformat()
    assert places_that_say_late(live, mailbox) == set()


@pytest.mark.slow
def test_a_late_seal_says_so_and_its_models_count(clock, live, mailbox):
    clock.set(RELEASE + timedelta(hours=9))
    closing.close_due_calls(live, NAME)
    ((listed, seal),) = published(live)
    assert (listed["late"], seal["late"], len(seal["models"])) == (True, True, 1)
    assert places_that_say_late(live, mailbox) == {"status", "page", "digest"}


@pytest.mark.slow
def test_slow_checks_do_not_hold_the_seal_past_the_release(clock, live, monkeypatch):
    def slow_check(*arguments, check=checks.check, **options):
        if rows(live, tables.model):  # the second reply hangs
            clock.advance(hours=2)
            eventually(lambda: rows(live, tables.call)[0].seal)
        check(*arguments, **options)

    answer(live, "second", structure(CYTOCHROME))
    monkeypatch.setattr(checks, "check", slow_check)
    clock.set(RELEASE - timedelta(hours=2.9))
    closing.close_due_calls(live, NAME)
    (_, seal), (_, supplement) = published(live)
    assert (seal["late"], [model["server"] for model in seal["models"]]) == (False, ["server1"])
    assert [reply["sha256"] for reply in seal["unchecked"]] == [rows(live, tables.message)[1].file]
    assert [model["server"] for model in supplement["models"]] == ["server2"]


@pytest.mark.slow
def test_a_supplement_after_the_release_is_late_and_leaves_the_seal_as_it_is(clock, live, mailbox):
    clock.set(RELEASE - timedelta(hours=2))
    closing.close_due_calls(live, NAME)
    (before,) = published(live)
    clock.set(RELEASE + timedelta(hours=1))
    mail = live.files.get(rows(live, tables.message)[0].file)
    intake.store_reply(
        live, rows(live, tables.request)[1].id, mail, Channel.IMAP, received_at=MONDAY + timedelta(hours=1)
    )
    checks.check_call(live, *rows(live, tables.call))
    seal, (listed, supplement) = published(live)
    assert (seal, listed["late"], supplement["late"]) == (before, True, True)
    assert places_that_say_late(live, mailbox) == {"status", "page", "digest"}


@pytest.mark.slow
def test_the_operator_hears_of_a_missing_seal_before_the_release(clock, live):
    def overdue(hours_left):
        clock.set(RELEASE - timedelta(hours=hours_left))
        return [trouble.name for trouble in overdue_stages(live, MONDAY, swept_at=now())]

    assert (overdue(2.5), overdue(0.9)) == ([], [f"closing of {NAME}"])


def test_a_missed_week_waits_for_the_release_and_not_only_for_its_deadline(clock, services):
    clock.set(RELEASE - timedelta(hours=1))
    assert not prerelease_wait(services, NAME).is_over
    clock.set(RELEASE)
    assert prerelease_wait(services, NAME).is_over
