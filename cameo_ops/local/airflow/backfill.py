"""Past weeks through Airflow's own backfill."""

import time
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

from cameo_ops.domain.rounds import WEEK_DAG
from cameo_ops.domain.weeks import WEEK, week_of, week_start
from cameo_ops.local.airflow.api import AirflowApi
from cameo_ops.local.airflow.following import Outcome, Report, follow
from cameo_ops.local.airflow.on_demand import Scheduler

WEEKS_AT_ONCE = 2  # one can score while the other waits for its servers


def backfill(scheduler: Scheduler, weeks: Sequence[date], conf: dict[str, Any], report: Report) -> dict[date, Outcome]:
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
    runs = {run["dag_run_id"]: _week(run) for run in _active(airflow) if _week(run) in weeks}
    outcomes = follow(airflow, WEEK_DAG, {run: f"{week} " for run, week in runs.items()}, report, scheduler.check)
    by_week = {runs[run]: outcome for run, outcome in outcomes.items()}
    return {week: by_week.get(week, Outcome(False, "Airflow started no run for it")) for week in weeks}


def _make_way(scheduler: Scheduler, weeks: Sequence[date], report: Report) -> None:
    """Airflow allows one backfill at a time, and passes over a week that is running."""
    airflow = scheduler.airflow
    if scheduler.is_ours:  # so whatever it finds was interrupted
        for run in _active(airflow):
            if run["run_type"] == "backfill":
                airflow.stop(WEEK_DAG, run["dag_run_id"])
    said = None
    while busy := sorted({str(_week(r)) for r in _active(airflow) if r["run_type"] == "backfill" or _week(r) in weeks}):
        if busy != said:
            report(f"Waiting for the runs that are under way, of {', '.join(said := busy)}")
        scheduler.check()
        time.sleep(2)
    airflow.end_backfills(WEEK_DAG)  # Airflow itself notices their end only half a minute later


def _active(airflow: AirflowApi) -> list[Any]:
    return airflow.runs(WEEK_DAG, ["queued", "running"])


def _week(run: Any) -> date:
    return week_of(datetime.fromisoformat(run["logical_date"] or run["run_after"]))
