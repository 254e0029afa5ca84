"""Airflow for one command: the service that is up, the operator's own, or else one of the command's own."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx

from cameo_ops.domain.errors import CameoError
from cameo_ops.domain.rounds import ROUND_DAG
from cameo_ops.local import Report, ports
from cameo_ops.local.airflow.api import AirflowApi
from cameo_ops.local.airflow.following import Outcome, follow
from cameo_ops.local.postgres.database import local_services
from cameo_ops.local.service import running
from cameo_ops.local.state import State
from cameo_ops.settings import Settings
from cameo_ops.steps.upkeep.health import has_courier


@dataclass(frozen=True)
class Scheduler:
    """An Airflow that is ready to run DAGs."""

    airflow: AirflowApi
    is_ours: bool  # started by this command
    check: Callable[[], None]  # raises once the service has stopped


@contextmanager
def on_demand(settings: Settings, report: Report, *, expects_mail: bool) -> Iterator[Scheduler]:
    """Yield a running Airflow, which is started for the block if there is none.

    Unless it `expects_mail`, a service of our own may listen for replies on any port.
    """
    while (state := State.of_running(settings.home)) and not state.is_ready:
        time.sleep(1)
    try:
        if state:
            yield Scheduler(AirflowApi(state.airflow_url, settings), False, lambda: _require_running(settings))
            return
        if settings.airflow.url:
            _require_courier(settings)
            yield Scheduler(AirflowApi(settings.airflow.url, settings), False, lambda: None)
            return
        if not (expects_mail or settings.live_since or ports.is_free(settings.intake.host, settings.intake.port)):
            settings = settings.changed(intake={"port": ports.free_port(settings.intake.host)})
        if settings.live_since:
            report("The live service is down, and stays so: its weeks, requests and mails wait for `cameo up`")
            settings = settings.model_copy(update={"holds_live_work": True})
        with running(settings, report, is_on_demand=True) as service:
            yield Scheduler(service.airflow, True, service.check_parts)
    except httpx.HTTPError as error:
        answer = f": {error.response.text}" if isinstance(error, httpx.HTTPStatusError) else ""
        raise CameoError(f"Airflow did not do as asked ({str(error).splitlines()[0]}){answer}") from error


def run_round(scheduler: Scheduler, conf: dict[str, Any], report: Report) -> Outcome:
    """Run `cameo_round` once, and wait for its end. The run takes the place of an interrupted one."""
    airflow = scheduler.airflow
    for earlier in airflow.active_runs(ROUND_DAG):
        if earlier.conf.get("round") == conf["round"]:
            if scheduler.is_ours:
                airflow.stop(ROUND_DAG, earlier.id)
            else:
                report("Waiting for the run of this round that is under way")
                follow(airflow, ROUND_DAG, {earlier.id: ""}, report, scheduler.check)
    run = airflow.trigger(ROUND_DAG, conf)
    return follow(airflow, ROUND_DAG, {run: ""}, report, scheduler.check)[run]


def _require_running(settings: Settings) -> None:
    if not State.of_running(settings.home):
        raise CameoError("the service has stopped. The same command goes on where this one ended")


def _require_courier(settings: Settings) -> None:
    with local_services(settings) as services:
        if not has_courier(services):
            raise CameoError(f"no courier runs beside the Airflow at {settings.airflow.url}. `cameo up` starts one")
