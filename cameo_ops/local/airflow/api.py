"""Airflow's REST API, which answers at once where each `airflow` command takes seconds."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import date, datetime
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from cameo_ops.domain.weeks import week_of
from cameo_ops.local.airflow.setup import login_of
from cameo_ops.settings import Settings
from cameo_ops.steps.upkeep.health import silent_airflow_parts

_PAGE = 100  # the most that Airflow gives at once
_LOGIN_SECONDS = 3600  # a token lasts a day, and a backfill may last longer


@dataclass(frozen=True)
class Run:
    """A run of a DAG."""

    id: str
    state: str
    type: str  # scheduled, backfill or manual
    week: date
    conf: dict[str, Any]


@dataclass(frozen=True)
class TaskInstance:
    """The latest try of a run's task, or of one batch of it."""

    dag_id: str
    dag_run_id: str
    task_id: str
    map_index: int  # the batch, from 0; Airflow gives -1 for a task that has no batches
    try_number: int
    max_tries: int
    state: str | None
    end_date: str | None


class AirflowApi:
    """A client that logs in by itself. Its methods raise httpx.HTTPError."""

    def __init__(self, url: str, settings: Settings) -> None:
        self.url = url
        self._settings = settings
        self._login_due = time.monotonic()
        fresh = httpx.Limits(max_keepalive_connections=0)  # the server may drop an idle one just as we use it
        self._client = httpx.Client(base_url=url, timeout=60, limits=fresh, trust_env=False)  # never through a proxy

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """Make a request below /api/v2, and return its JSON."""
        if time.monotonic() >= self._login_due:
            login = self._client.post("/auth/token", json=login_of(self._settings))
            self._client.headers["Authorization"] = f"Bearer {login.raise_for_status().json()['access_token']}"
            self._login_due = time.monotonic() + _LOGIN_SECONDS
        return self._client.request(method, f"/api/v2{path}", json=body).raise_for_status().json()

    def unhealthy(self) -> list[str]:
        """Return the names of Airflow's parts that give no sign of life."""
        return silent_airflow_parts(self.url)

    def dags(self) -> dict[str, bool]:
        """Return for each of our DAGs whether it is paused."""
        return {dag["dag_id"]: dag["is_paused"] for dag in self._all("/dags?tags=cameo-ops", "dags")}

    def import_errors(self) -> list[str]:
        return [error["stack_trace"] for error in self.call("GET", "/importErrors")["import_errors"]]

    def set_pools(self, slots: dict[str, int]) -> None:
        pools = [{"name": name, "slots": count} for name, count in slots.items()]
        action = {"action": "create", "entities": pools, "action_on_existence": "overwrite"}
        self.call("PATCH", "/pools", {"actions": [action]})

    def trigger(self, dag: str, conf: dict[str, Any]) -> str:
        """Start a run, and return its id."""
        return str(self.call("POST", f"/dags/{dag}/dagRuns", {"logical_date": None, "conf": conf})["dag_run_id"])

    def stop(self, dag: str, run: str) -> None:
        self.call("PATCH", _run_path(dag, run), {"state": "failed"})

    def end_backfills(self, dag: str) -> None:
        for backfill in self._all(f"/backfills?dag_id={dag}", "backfills"):
            if not backfill["completed_at"]:
                with suppress(httpx.HTTPStatusError):  # it has just ended by itself
                    self.call("PUT", f"/backfills/{backfill['id']}/cancel")

    def runs(self, dag: str, states: Sequence[str] = ()) -> list[Run]:
        """Return a DAG's runs, or those in these states, the latest first."""
        query = urlencode({"order_by": "-run_after", "state": states}, doseq=True)
        return [
            Run(run["dag_run_id"], run["state"], run["run_type"], _week(run), run["conf"])
            for run in self._all(f"/dags/{dag}/dagRuns?{query}", "dag_runs")
        ]

    def active_runs(self, dag: str) -> list[Run]:
        return self.runs(dag, ["queued", "running"])

    def run_state(self, dag: str, run: str) -> str:
        return str(self.call("GET", _run_path(dag, run))["state"])

    def tasks(self, dag: str, run: str) -> list[TaskInstance]:
        tasks = self._all(f"{_run_path(dag, run)}/taskInstances?order_by=id", "task_instances")
        return [TaskInstance(*(task[field.name] for field in fields(TaskInstance))) for task in tasks]

    def last_error(self, task: TaskInstance) -> str | None:
        """Return the message of the last exception in a task's log."""
        path = f"{_run_path(task.dag_id, task.dag_run_id)}/taskInstances/{task.task_id}/logs/{task.try_number}"
        with suppress(httpx.HTTPStatusError):  # a task that was killed may have left no log
            for line in reversed(self.call("GET", f"{path}?full_content=true&map_index={task.map_index}")["content"]):
                if details := line.get("error_detail"):
                    return str(details[0]["exc_value"])
        return None

    def _all(self, path: str, key: str) -> list[Any]:
        items: list[Any] = []
        while True:
            page = self.call("GET", f"{path}&limit={_PAGE}&offset={len(items)}")[key]
            items += page
            if len(page) < _PAGE:
                return items


def _week(run: dict[str, Any]) -> date:
    return week_of(datetime.fromisoformat(run["logical_date"] or run["run_after"]))


def _run_path(dag: str, run: str) -> str:
    return f"/dags/{dag}/dagRuns/{quote(run)}"
