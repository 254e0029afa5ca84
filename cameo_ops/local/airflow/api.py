"""Airflow's REST API, which answers at once where each `airflow` command takes seconds."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from cameo_ops.local.airflow.setup import login_of
from cameo_ops.settings import Settings
from cameo_ops.steps.upkeep.health import silent_airflow_parts

_PAGE = 100  # the most that Airflow gives at once
_LOGIN_SECONDS = 3600  # a token lasts a day, and a backfill may last longer


class AirflowApi:
    """Raises httpx.HTTPError."""

    def __init__(self, url: str, settings: Settings) -> None:
        self.url = url
        self._settings = settings
        self._login_due = time.monotonic()
        fresh = httpx.Limits(max_keepalive_connections=0)  # the server may drop an idle one just as we use it
        self._client = httpx.Client(base_url=url, timeout=60, limits=fresh, trust_env=False)  # never through a proxy

    def call(self, method: str, path: str, body: Any = None) -> Any:
        if time.monotonic() >= self._login_due:
            login = self._client.post("/auth/token", json=login_of(self._settings))
            self._client.headers["Authorization"] = f"Bearer {login.raise_for_status().json()['access_token']}"
            self._login_due = time.monotonic() + _LOGIN_SECONDS
        return self._client.request(method, f"/api/v2{path}", json=body).raise_for_status().json()

    def unhealthy(self) -> list[str]:
        return silent_airflow_parts(self.url)

    def dags(self) -> dict[str, Any]:
        return {dag["dag_id"]: dag for dag in self._all("/dags?tags=cameo-ops", "dags")}

    def import_errors(self) -> list[str]:
        return [error["stack_trace"] for error in self.call("GET", "/importErrors")["import_errors"]]

    def set_pools(self, slots: dict[str, int]) -> None:
        pools = [{"name": name, "slots": count} for name, count in slots.items()]
        self.call(
            "PATCH",
            "/pools",
            {"actions": [{"action": "create", "entities": pools, "action_on_existence": "overwrite"}]},
        )

    def trigger(self, dag: str, conf: dict[str, Any]) -> str:
        """Returns the run's id."""
        return str(self.call("POST", f"/dags/{dag}/dagRuns", {"logical_date": None, "conf": conf})["dag_run_id"])

    def stop(self, dag: str, run: str) -> None:
        self.call("PATCH", _run_path(dag, run), {"state": "failed"})

    def end_backfills(self, dag: str) -> None:
        for backfill in self._all(f"/backfills?dag_id={dag}", "backfills"):
            if not backfill["completed_at"]:
                with suppress(httpx.HTTPStatusError):  # it has just ended by itself
                    self.call("PUT", f"/backfills/{backfill['id']}/cancel")

    def runs(self, dag: str, states: Sequence[str] = ()) -> list[Any]:
        """The latest first."""
        query = urlencode({"order_by": "-run_after", "state": states}, doseq=True)
        return self._all(f"/dags/{dag}/dagRuns?{query}", "dag_runs")

    def run_state(self, dag: str, run: str) -> str:
        return str(self.call("GET", _run_path(dag, run))["state"])

    def tasks(self, dag: str, run: str) -> list[Any]:
        return self._all(f"{_run_path(dag, run)}/taskInstances?order_by=id", "task_instances")

    def log(self, task: Any) -> list[Any]:
        """The lines of a task's latest try."""
        path = f"{_run_path(task['dag_id'], task['dag_run_id'])}/taskInstances/{task['task_id']}"
        query = f"full_content=true&map_index={task['map_index']}"
        with suppress(httpx.HTTPStatusError):  # a task that was killed may have left none
            return list(self.call("GET", f"{path}/logs/{task['try_number']}?{query}")["content"])
        return []

    def _all(self, path: str, key: str) -> list[Any]:
        found: list[Any] = []
        while True:
            page = self.call("GET", f"{path}&limit={_PAGE}&offset={len(found)}")[key]
            found += page
            if len(page) < _PAGE:
                return found


def _run_path(dag: str, run: str) -> str:
    return f"/dags/{dag}/dagRuns/{quote(run)}"
