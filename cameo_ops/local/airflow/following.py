"""Watching Airflow's runs until they end, for a command that shows progress."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from cameo_ops.local.airflow.api import AirflowApi

Report = Callable[[str], None]

_WORTH_A_LINE = ("deferred", "success", "failed", "up_for_retry")


@dataclass(frozen=True)
class Outcome:
    succeeded: bool
    cause: str = ""  # of a failure: the task and its error


def follow(
    airflow: AirflowApi, dag: str, labels: dict[str, str], report: Report, check: Callable[[], None]
) -> dict[str, Outcome]:
    """`labels` has a prefix for the lines of each run, by its id. `check` raises if waiting has become pointless."""
    outcomes: dict[str, Outcome] = {}
    seen: set[tuple[Any, ...]] = set()
    while len(outcomes) < len(labels):
        time.sleep(1)
        check()
        states = {run["dag_run_id"]: run["state"] for run in airflow.runs(dag, ["queued", "running"])}
        for run in (run for run in labels if run not in outcomes and states.get(run) != "queued"):
            tasks = airflow.tasks(dag, run)
            for task in sorted(tasks, key=lambda task: task["end_date"] or "9"):
                key = run, task["task_id"], task["map_index"], task["try_number"], task["state"]
                if task["state"] in _WORTH_A_LINE and key not in seen:
                    seen.add(key)
                    report(f"  {labels[run]}{_line(airflow, task)}")
            if run not in states:
                causes = "; ".join(_line(airflow, task) for task in tasks if task["state"] == "failed")
                outcomes[run] = Outcome(airflow.run_state(dag, run) == "success", causes)
    return outcomes


def _line(airflow: AirflowApi, task: Any) -> str:
    batch = f" (batch {task['map_index'] + 1})" if task["map_index"] >= 0 else ""
    name, state = f"{task['task_id']}{batch}", task["state"]
    if state in ("success", "deferred"):
        return f"{name}: {'done' if state == 'success' else 'waiting'}"
    error = next(_errors(airflow.log(task)), "its log in Airflow has the cause")
    return f"{name} {'failed' if state == 'failed' else 'will be tried again'}: {error}"


def _errors(log: list[Any]) -> Iterator[str]:
    for line in reversed(log):
        for detail in line.get("error_detail") or ():
            yield str(detail["exc_value"])
