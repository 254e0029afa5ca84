"""Past weeks through Airflow's own backfill."""

import time
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

from cameo_ops.domain.rounds import WEEK_DAG
from cameo_ops.domain.weeks import WEEK, week_start
from cameo_ops.local import Report
from cameo_ops.local.airflow.following import Outcome, follow
from cameo_ops.local.airflow.on_demand import Scheduler

WEEKS_AT_ONCE = 2  # one can score while the other waits for its servers


def backfill(scheduler: Scheduler, weeks: Sequence[date], conf: dict[str, Any], report: Report) -> dict[date, Outcome]:
    """Run these consecutive weeks with the DAG's parameters `conf`, and wait until all have ended."""
    airflow = scheduler.airflow
    _make_way(scheduler, weeks, report)
    body = {
        "dag_id": WEEK_DAG,
        "from_date": week_start(weeks[0]).isoformat(),
        "to_date": (week_start(weeks[-1] + WEEK) - datetime.resolution).isoformat(),
        "dag_run_conf": conf,  # always sent: without one, a week that has run keeps its old one
        "reprocess_behavior": "completed",  # every step does only what is missing
        "max_active_runs": WEEKS_AT_ONCE,
    }
    airflow.call("POST", "/backfills", body)
    runs = {run.id: run.week for run in airflow.active_runs(WEEK_DAG) if run.week in weeks}
    outcomes = follow(airflow, WEEK_DAG, {run: f"{week} " for run, week in runs.items()}, report, scheduler.check)
    by_week = {runs[run]: outcome for run, outcome in outcomes.items()}
    return {week: by_week.get(week, Outcome(False, "Airflow started no run for it")) for week in weeks}


def _make_way(scheduler: Scheduler, weeks: Sequence[date], report: Report) -> None:
    """Wait for other runs, since Airflow allows one backfill at a time and passes over a week that is running."""
    airflow = scheduler.airflow
    if scheduler.is_ours:  # so whatever it finds was interrupted
        for run in airflow.active_runs(WEEK_DAG):
            if run.type == "backfill":
                airflow.stop(WEEK_DAG, run.id)
    reported = None
    while busy := {run.week for run in airflow.active_runs(WEEK_DAG) if run.type == "backfill" or run.week in weeks}:
        if busy != reported:
            report(f"Waiting for the runs that are under way, of {', '.join(map(str, sorted(busy)))}")
            reported = busy
        scheduler.check()
        time.sleep(2)
    airflow.end_backfills(WEEK_DAG)  # Airflow itself notices their end only half a minute later
