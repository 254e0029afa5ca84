"""Watching Airflow's runs until they end, for a command that shows progress."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cameo_ops.local import Report
from cameo_ops.local.airflow.api import AirflowApi, TaskInstance

_WORTH_A_LINE = ("deferred", "success", "failed", "up_for_retry")


@dataclass(frozen=True)
class Outcome:
    """How a run ended."""

    succeeded: bool
    cause: str = ""  # of a failure: the task and its error


def follow(
    airflow: AirflowApi, dag: str, labels: dict[str, str], report: Report, check: Callable[[], None]
) -> dict[str, Outcome]:
    """Report the progress of some runs until all have ended, and return their outcomes by id.

    `labels` has a prefix for the lines of each run, by its id. `check` raises if waiting has become pointless.
    """
    outcomes: dict[str, Outcome] = {}
    seen: set[tuple[Any, ...]] = set()
    while len(outcomes) < len(labels):
        time.sleep(1)
        check()
        states = {run.id: run.state for run in airflow.active_runs(dag)}
        for run in (run for run in labels if run not in outcomes and states.get(run) != "queued"):
            tasks = airflow.tasks(dag, run)
            for task in sorted(tasks, key=lambda task: (task.end_date is None, task.end_date)):
                key = run, task.task_id, task.map_index, task.try_number, task.state
                if task.state in _WORTH_A_LINE and key not in seen:
                    seen.add(key)
                    report(f"  {labels[run]}{_line(airflow, task)}")
            if run not in states:
                causes = "; ".join(_line(airflow, task) for task in tasks if task.state == "failed")
                outcomes[run] = Outcome(airflow.run_state(dag, run) == "success", causes)
    return outcomes


def _line(airflow: AirflowApi, task: TaskInstance) -> str:
    name = task.task_id + (f" (batch {task.map_index + 1})" if task.map_index >= 0 else "")
    if task.state in ("success", "deferred"):
        return f"{name}: {'done' if task.state == 'success' else 'waiting'}"
    error = airflow.last_error(task) or "its log in Airflow has the cause"
    return f"{name} {'failed' if task.state == 'failed' else 'will be tried again'}: {error}"
