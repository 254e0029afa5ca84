"""A service that comes back. The timetable says which weeks are due, and their tasks run without a scheduler."""

from datetime import timedelta

import pytest
import sqlalchemy as sa
from airflow.sdk import DAG
from airflow.sdk.definitions.mappedoperator import MappedOperator
from airflow.sdk.exceptions import TaskDeferred
from airflow.timetables.base import TimeRestriction
from airflow.utils.types import DagRunType

from cameo_ops.domain.weeks import WEEK, week_of, week_start
from cameo_ops.local.home import set_live_since
from cameo_ops.orchestration import operators, sweep
from cameo_ops.orchestration.graph import build_round
from cameo_ops.orchestration.timetable import PdbWeekTimetable, scheduled_run_id
from cameo_ops.settings import load_settings
from cameo_ops.steps.rounds.prerelease import recent_openings
from cameo_ops.steps.services import now, open_services
from cameo_ops.store import tables
from tests.support.clock import MONDAY
from tests.support.peers import WebServer
from tests.support.rounds import (
    CYTOCHROME,
    TRYPSIN,
    answer,
    cameo,
    configure,
    hours_into,
    json_lines,
    register,
    rows,
    structure,
)
from tests.support.wwpdb import StandIn, demo_file, prerelease_files

pytestmark = pytest.mark.usefixtures("clock")

NOW = week_of(MONDAY)
FOUR_DAYS = timedelta(days=4)


@pytest.fixture
def wwpdb(services, home):
    with StandIn() as stand_in:
        stand_in.release({"1zz1": demo_file("2pcb")}, NOW - 10 * WEEK)
        configure(home, wwpdb=stand_in.settings, quality={"max_models": 0})
        yield stand_in


def run(week):
    """The task that waits, or None if the run has ended."""
    with DAG("week") as dag:
        build_round(str(week), "default_pool")
    returned, context = {}, {"params": {}}
    for task in dag.topological_sort():
        if isinstance(task, MappedOperator):
            for batch in returned[next(iter(task.upstream_task_ids))]:
                task.operator_class(task_id="batch", **{"round_name": str(week)} | batch).execute(context)
            continue
        try:
            returned[task.task_id] = type(task)(task_id="one", round_name=str(week)).execute(context)
        except TaskDeferred:
            return task.task_id
    return None


def due_runs(last=None):
    timetable = PdbWeekTimetable.from_settings(load_settings())
    while True:
        due = timetable.next_dagrun_info(
            last_automated_data_interval=last, restriction=TimeRestriction(None, None, False)
        )
        if due.run_after > now():
            return
        last = due.data_interval
        yield due


def results(week):
    lines = json_lines(cameo("results", week, "--json", "--missing"))
    return {(line["pdb_id"], line["server"]): (line["blind"], line["reason"]) for line in lines}


@pytest.mark.slow
def test_after_a_weekend_the_call_is_blind_and_models_have_time_to_come_before_the_harvest(services, home, wwpdb):
    """It is Monday 00:00, in effect: the harvest was due 18 hours ago, and the deadline is 48 hours off."""
    week = NOW - WEEK
    hours = hours_into(week)
    configure(home, week={"opens_hours": hours - 45, "harvest_hours": hours - 18, "closes_hours": hours + 48})
    wwpdb.announce(prerelease_files({"9zz2": demo_file(TRYPSIN)}))
    with WebServer() as server:
        register(services, "one", server.url)
        assert run(week) == "call.wait_for_models"
    (call,) = rows(services, tables.call)
    assert (call.is_blind, len(server.requests)) == (True, 1)
    assert call.opens_at + timedelta(hours=12) < call.harvest_at < call.closes_at - timedelta(hours=24)


@pytest.mark.slow
def test_after_three_weeks_every_week_is_made_up_and_only_what_was_blind_says_so(services, home, wwpdb, mailbox):
    first, second, third = (NOW - ago * WEEK for ago in (3, 2, 1))
    punctual, postponed = {"9zz1": demo_file(CYTOCHROME)}, {"9zz2": demo_file(TRYPSIN)}
    set_live_since(home, first)
    with WebServer() as server:
        # The last Saturday on which the service ran. One model came in time.
        configure(home, week={"opens_hours": 0, "closes_hours": hours_into(first) + 25})
        register(services, "one", server.url)
        register(services, "two", server.url)
        wwpdb.announce(prerelease_files(punctual | postponed))
        assert run(first) == "call.wait_for_models"
        answer(services, "one", structure(CYTOCHROME), target=1)
        answer(services, "one", structure(TRYPSIN), target=2)
        with services.engine.begin() as db:
            db.execute(sa.update(tables.message).values(received_at=week_start(first) + timedelta(days=1)))
            db.execute(sa.update(tables.call).values(closes_at=week_start(first) + FOUR_DAYS))

        # The PDB goes on. Once the service is back, a relay delivers what it has kept.
        wwpdb.release(punctual, first + FOUR_DAYS)
        wwpdb.release({"9zz3": demo_file("1cih")}, second + FOUR_DAYS)
        wwpdb.release({"9zz4": demo_file("1npm")}, third + FOUR_DAYS)
        wwpdb.announce(prerelease_files({"9zz5": demo_file("1ceq")}))
        answer(services, "two", structure(CYTOCHROME), target=1)
        configure(home, week={"harvest_hours": hours_into(NOW) + 20, "closes_hours": hours_into(NOW) + 25})
        server.requests.clear()
        weeks = [week_of(due.run_after) for due in due_runs()]
        assert weeks == [first, second, third, NOW]
        assert [run(week) for week in weeks] == [None, None, None, "call.wait_for_models"]

    assert [(row.week, row.kind) for row in rows(services, tables.round_)] == list(
        zip(weeks, ("live", "replay", "replay", "live"), strict=True)
    )
    assert [call.is_blind for call in rows(services, tables.call)] == [True, False, False, True]
    assert {fields["title"][0][:10] for fields in server.requests} == {str(NOW)}
    assert {blind for blind, _ in results(second).values()} == {False}
    told = [mail["Subject"] for mail in mailbox.mails if "no blind call" in mail["Subject"]]
    assert [subject.split()[2] for subject in told] == [str(second), str(third)]
    assert mailbox.find("one@example.test", f"Summary of round {first}")

    # The postponed entry comes at last, and the sweep scores the model that was blind.
    assert [target.reason for target in rows(services, tables.target, round=str(first))] == [None, "not_released"]
    wwpdb.release(postponed, NOW)
    sweep.LateReferencesOperator(task_id="late").execute({})
    for batch in sweep.PlanOwedOperator(task_id="plan").execute({}):
        operators.ScoreOperator(task_id="score", **batch).execute({})
    found = results(first)
    assert (found["9ZZ1", "one"], found["9ZZ2", "one"]) == ((True, None), (True, None))
    assert found["9ZZ1", "two"] == (True, "late")


def test_the_sweep_knows_the_names_of_the_schedulers_runs(services, home):
    set_live_since(home, NOW - 2 * WEEK)
    configure(home, week={"opens_hours": 1e-4})
    timetable = PdbWeekTimetable.from_settings(load_settings())
    named = [
        timetable.generate_run_id(run_type=DagRunType.SCHEDULED, run_after=due.run_after, data_interval=None)
        for due in due_runs()
    ]
    with open_services() as reloaded:
        assert list(map(scheduled_run_id, recent_openings(reloaded))) == named
    assert len(named) == 3
