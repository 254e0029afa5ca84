import shutil
from collections import namedtuple
from datetime import timedelta

import pytest
import sqlalchemy as sa
from pydantic import SecretStr

from cameo_ops.courier.loops import working
from cameo_ops.domain.weeks import WEEK
from cameo_ops.local.ports import free_port
from cameo_ops.mail.letter import MailKind
from cameo_ops.reports.mails.troubles import missed_week_letter
from cameo_ops.steps.calls import closing
from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.evaluation.result_mails import mail_results
from cameo_ops.steps.mailing import outbox, subscriptions
from cameo_ops.steps.rounds import references
from cameo_ops.steps.services import now
from cameo_ops.steps.upkeep import heartbeats, monitor
from cameo_ops.steps.upkeep.disks import read_disks
from cameo_ops.steps.upkeep.health import has_courier, troubles
from cameo_ops.store import tables
from cameo_ops.store.tables import Heartbeat
from tests.support.peers import WebServer, dead_url, eventually, part
from tests.support.rounds import (
    CYTOCHROME,
    ROUND,
    answer,
    cameo,
    changed,
    configure,
    hours_into,
    json_lines,
    open_round,
    rows,
    structure,
    this_week,
)

GB = 10**9
Usage = namedtuple("Usage", "used free")


def found(services):
    heartbeats.beat(services, Heartbeat.COURIER)
    return [trouble.name for trouble in troubles(services, [])]


def age(services, column, **span):
    with services.engine.begin() as db:
        db.execute(sa.update(column.table).values({column: column - timedelta(**span)}))


@pytest.fixture
def live(clock, services):
    """Live for a month and swept today. This week's call is not due yet."""
    services.settings.live_since = this_week() - 4 * WEEK
    heartbeats.beat_once(services, Heartbeat.LIVE)
    age(services, tables.pulse.c.beat_at, days=30)
    heartbeats.beat(services, Heartbeat.SWEEP)
    return changed(services, week={"opens_hours": 500, "closes_hours": 600})


def test_a_week_without_a_call_is_overdue_only_while_one_can_still_open(live):
    def with_opening(hours_ago, closes_hours=600):
        return changed(live, week={"opens_hours": hours_into(this_week()) - hours_ago, "closes_hours": closes_hours})

    assert found(with_opening(5)) == []
    assert found(with_opening(7)) == [f"opening of {this_week()}"]
    assert found(with_opening(7, closes_hours=hours_into(this_week()) + 23)) == [], "the missed week has its own mail"
    heartbeats.beat(live, Heartbeat.LIVE)
    assert found(with_opening(7)) == [], "it has only just gone live"


@pytest.mark.slow
def test_each_stage_after_the_deadline_is_overdue_in_turn(live):
    open_round(live, [CYTOCHROME], ["one"])
    answer(live, "one", structure(CYTOCHROME))
    with live.engine.begin() as db:
        db.execute(sa.update(tables.call).values(is_blind=True, closes_at=now()))
    age(live, tables.message.c.received_at, days=9)
    age(live, tables.reference.c.stored_at, days=9)
    assert found(live) == []
    age(live, tables.call.c.closes_at, hours=7)
    assert found(live) == [f"closing of {ROUND}"]
    closing.close_call(live, ROUND, 1)
    assert found(live) == [f"references of {ROUND}"]
    references.prepare_references(live, ROUND)
    assert found(live) == [f"scoring of {ROUND}"]
    scoring.score_batch(live, ROUND, *scoring.plan_batches(live, ROUND))
    assert found(live) == []
    age(live, tables.evaluation.c.scored_at, hours=7)
    assert found(live) == [f"mails of {ROUND}"]
    subscriptions.switch(live, live.settings.smtp.operator, off=[MailKind.DIGEST])
    assert found(live) == []
    subscriptions.switch(live, live.settings.smtp.operator, on=[MailKind.DIGEST])
    mail_results(live, ROUND, MailKind.DIGEST)
    assert found(live) == []


def test_a_sweep_that_stays_away_is_noticed(live):
    age(live, tables.pulse.c.beat_at, hours=29)
    assert found(live) == []
    age(live, tables.pulse.c.beat_at, hours=2)
    assert found(live) == ["sweep"]


def test_a_stuck_outbox_and_unchecked_replies(services):
    down = changed(services, smtp={"port": free_port()})
    outbox.send_now(down, missed_week_letter(down.settings.smtp.operator, this_week()))
    open_round(services, [CYTOCHROME], ["one"])
    answer(services, "one", structure(CYTOCHROME))
    assert found(services) == []
    age(services, tables.outbox.c.created_at, minutes=61)
    age(services, tables.message_check.c.next_attempt_at, minutes=61)
    assert found(services) == ["outbox", "intake"]
    outbox.send_now(services, missed_week_letter(services.settings.smtp.operator, this_week() - WEEK))
    assert found(services) == ["intake"], "a later mail has left"


def test_the_courier_beats_and_notes_a_failing_mailbox(services):
    services = changed(services, imap={"host": "127.0.0.1", "port": free_port(), "security": "none"})
    with working(services):
        eventually(lambda: has_courier(services) and rows(services, tables.pulse, name="mailbox"))
    assert not has_courier(services)
    assert found(services) == []
    age(services, tables.pulse.c.beat_at, minutes=61)
    assert found(services) == ["mailbox"]
    heartbeats.beat(services, Heartbeat.MAILBOX)
    assert found(services) == []


def test_the_forecast_follows_the_weekly_trend_and_not_one_large_copy(clock, services, monkeypatch):
    today = now().date()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: Usage(500 * GB, 70 * GB))
    assert "after a week" in str(*read_disks(services))
    # 7 GB come on one day of each week, and 300 GB came once.
    used = {today - timedelta(days=ago): (500 - 7 * (ago // 7) - 300 * (ago > 20)) * GB for ago in range(1, 56)}
    with services.engine.begin() as db:
        db.execute(sa.insert(tables.disk_sample), [{"place": "home", "day": d, "used_bytes": used[d]} for d in used])
    (disk,) = read_disks(services)
    assert (disk.full_on, disk.trouble(5)) == (today + 10 * WEEK, None)
    assert disk.trouble(71).name == "disk of home"
    monkeypatch.setattr(shutil, "disk_usage", lambda _: Usage(500 * GB, 13 * GB))
    assert f"full on {today + timedelta(days=13)}" in read_disks(services)[0].trouble(5).seen


def test_lasting_trouble_is_mailed_once_a_week_and_silences_the_heartbeat(services, mailbox):
    def watch(low_gigabytes):
        monitor.watch(changed(services, monitor={"low_disk_gigabytes": low_gigabytes}))
        outbox.send_due_mails(services)
        return len(outside.requests), len(mailbox.mails)

    with WebServer() as outside:
        services = changed(services, monitor={"heartbeat_url": SecretStr(outside.url)})
        assert watch(0) == (1, 0)
        assert watch(1e9) == (1, 0)
        age(services, tables.trouble.c.since, minutes=11)
        assert watch(0) == (2, 0)
        assert watch(1e9) == (2, 0), "it had ended in between"
        age(services, tables.trouble.c.since, minutes=11)
        assert [watch(1e9), watch(1e9), watch(0), watch(1e9)] == [(2, 1), (2, 1), (3, 1), (3, 1)]
        age(services, tables.trouble.c.since, days=7)
        assert watch(1e9) == (3, 2)
    assert mailbox.mails[0]["To"] == services.settings.smtp.operator
    assert "GB free" in part(mailbox.mails[0])


@pytest.mark.slow
def test_status_of_a_service_that_runs_elsewhere(services, home):
    def status():
        (line,) = json_lines(cameo("status", "--json", status=1))
        return line["running"], line["unhealthy"]

    configure(home, airflow={"url": dead_url()}, monitor={"site_url": dead_url(), "low_disk_gigabytes": 0})
    assert status() == (False, [])
    heartbeats.beat(services, Heartbeat.COURIER)
    assert status() == (True, ["api-server", "site"])
    url = f"postgresql://cameo:hunter2@127.0.0.1:{free_port()}/cameo"
    configure(home, database={"url": url, "airflow_url": url})
    assert status() == (False, ["database"])
    assert "hunter2" not in cameo("status", status=1).stdout
