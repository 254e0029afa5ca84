"""The service on one machine: PostgreSQL, Airflow's four parts, the courier, the site, and perhaps a mail catcher."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from functools import partial
from pathlib import Path

import httpx
import psutil
from filelock import FileLock, Timeout

from cameo_ops.domain.errors import CameoError
from cameo_ops.domain.rounds import ROUND_DAG, SWEEP_DAG, WEEK_DAG
from cameo_ops.local import Report, logs, ports, processes
from cameo_ops.local.airflow import setup, spare_schema
from cameo_ops.local.airflow.api import AirflowApi
from cameo_ops.local.catcher import catching
from cameo_ops.local.home import revealed, set_live_since, subfolder
from cameo_ops.local.parts import BackOff, Part, marked
from cameo_ops.local.postgres.database import local_services
from cameo_ops.local.postgres.server import Cluster
from cameo_ops.local.state import State, state_file
from cameo_ops.settings import Intake, Settings, Site, load_settings
from cameo_ops.settings.base import Section
from cameo_ops.steps.services import Services

DAGS = {WEEK_DAG, ROUND_DAG, SWEEP_DAG}
OWN_PARTS = {name: (sys.executable, "-P", "-m", f"cameo_ops.{name}") for name in ("courier", "site")}
START_SECONDS = 600
WATCH_SECONDS = 2
LISTEN_SECONDS = 60
SILENT_SECONDS = 900  # far more than a busy machine delays a heartbeat


class Service:
    """Starts, watches and stops the parts. `running` makes one."""

    def __init__(self, services: Services, cluster: Cluster | None, report: Report, is_on_demand: bool = False) -> None:
        self._is_on_demand = is_on_demand
        self.services = services
        self.settings = services.settings
        self.airflow = AirflowApi(setup.base_url(self.settings), self.settings)
        self._cluster = cluster
        self._cluster_back_off = BackOff()
        self._report = report
        self._site_url = ports.http_url(self.settings.site.host, self.settings.site.port)
        self._environment = _environment(self.settings)
        self._environment |= {"CAMEO_AIRFLOW__URL": self.airflow.url, "CAMEO_MONITOR__SITE_URL": self._site_url}
        self._parts: dict[str, Part] = {}
        self._written: State | None = None
        self._listened_at = time.monotonic()

    def start(self, first_week: date | None) -> None:
        """Start the parts and wait until they answer. With `first_week` the home goes live."""
        if self.settings.airflow.url:
            self._report(f"Starting the courier and the site, beside the Airflow at {self.airflow.url}")
        else:
            self._start_airflow()
        if first_week:  # they read the settings only once
            self._environment["CAMEO_LIVE_SINCE"] = first_week.isoformat()
        for name, command in OWN_PARTS.items():
            self._add(name, command)
        deadline = time.monotonic() + START_SECONDS
        while waiting := self._not_ready():
            self.check_parts()
            if time.monotonic() > deadline:
                raise CameoError(f"{waiting} did not come up in {START_SECONDS} s. See {self.settings.home / 'logs'}")
            time.sleep(0.5)
        self.airflow.set_pools(setup.pools(self.settings))
        if first_week:  # only now, so that a start that fails begins no week
            set_live_since(self.settings.home, first_week)
            if not self.settings.airflow.url:
                self._parts["dag-processor"].restart()
        self._write_state(is_ready=True)

    def _start_airflow(self) -> None:
        self._report("Preparing Airflow's database")
        migration = self._add("migrate", setup.MIGRATE)
        if migration.process.wait():
            raise migration.failure()
        del self._parts["migrate"]
        self._report("Starting Airflow, the courier and the site")
        for name, command in setup.PARTS.items():
            self._add(name, command)

    def check_parts(self) -> None:
        """Raise if a part has ended."""
        for part in self._parts.values():
            if part.has_ended():
                raise part.failure()

    def watch(self) -> None:
        """Start again whatever dies or hangs, until interrupted."""
        while True:
            time.sleep(WATCH_SECONDS)
            self._attempt("rotate the logs", lambda: logs.rotate(self.settings.home / "logs"))
            self._attempt("start PostgreSQL", self._revive_database)
            self._attempt("check the parts", self._end_silent_parts)
            for part in self._parts.values():
                self._attempt(f"start {part.name}", partial(self._revive, part))
            self._attempt("record the parts", lambda: self._write_state(is_ready=True))

    def stop(self) -> None:
        self._say("Stopping")
        # Running tasks report their end to the API server, so it goes last.
        api_server = [self._parts.pop("api-server").process] if "api-server" in self._parts else []
        processes.end(part.process for part in self._parts.values())
        processes.end(api_server)
        processes.kill(marked(self.settings.home))

    def _attempt(self, what: str, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:  # a full disk, say, must not end the parts that still work
            self._say(f"Could not {what}: {error}")

    def _say(self, text: str) -> None:
        with suppress(OSError):  # our own log may be on that disk
            self._report(text)

    def _revive_database(self) -> None:
        if self._cluster and self._cluster_back_off.is_due(time.monotonic()) and not self._cluster.answers():
            self._cluster_back_off.note_attempt(time.monotonic())
            self._say("PostgreSQL does not answer; starting it again")
            self._cluster.ensure_running()

    def _revive(self, part: Part) -> None:
        if part.has_ended() and part.back_off.is_due(time.monotonic()):
            part.back_off.note_attempt(time.monotonic())
            self._say(f"{part.name} ended with status {part.process.returncode}; starting it again")
            part.restart()

    def _end_silent_parts(self) -> None:
        if time.monotonic() < self._listened_at + LISTEN_SECONDS:
            return
        silent = {*self.airflow.unhealthy(), *self._own_silent()}
        self._listened_at = time.monotonic()
        for name, part in self._parts.items():
            if name not in silent or "metadatabase" in silent:  # without the database no heartbeat is recorded
                part.heard_at = self._listened_at
            elif self._listened_at > part.heard_at + SILENT_SECONDS and not part.has_ended():
                self._say(f"{name} has given no sign of life for {SILENT_SECONDS} s; ending it")
                processes.end([part.process])

    def _add(self, name: str, command: Sequence[str]) -> Part:
        self._parts[name] = Part(self.settings.home, name, command, self._environment)
        self._write_state(is_ready=False)
        return self._parts[name]

    def _write_state(self, is_ready: bool) -> None:
        state = State(
            supervisor=self._written.supervisor if self._written else processes.identify(psutil.Process()),
            parts={name: part.identity for name, part in self._parts.items()},
            airflow_url=self.airflow.url,
            intake=(self.settings.intake.host, self.settings.intake.port),
            is_ready=is_ready,
            site_url=self.settings.site.url,
            own_site_url=self._site_url,
            is_on_demand=self._is_on_demand,
        )
        if state != self._written:
            state.write(self.settings.home)
            self._written = state

    def _not_ready(self) -> str:
        """Name what is still starting."""
        if unhealthy := self.airflow.unhealthy():
            return ", ".join(unhealthy)
        try:
            has_dags = self.airflow.dags().keys() >= DAGS
        except httpx.TransportError:
            has_dags = False
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            raise CameoError(f"Airflow answers with HTTP {status}. Check user and password under [airflow]") from None
        return ", ".join(self._own_silent()) if has_dags else "the DAGs"

    def _own_silent(self) -> list[str]:
        listeners: dict[str, Intake | Site] = {"courier": self.settings.intake, "site": self.settings.site}
        return [name for name, part in listeners.items() if not ports.answers(part.host, part.port)]


@contextmanager
def running(
    settings: Settings, report: Report, first_week: date | None = None, *, is_on_demand: bool = False
) -> Iterator[Service]:
    """Run the service for the block, and leave nothing behind. With `first_week` the home goes live."""
    with ExitStack() as stack:
        stack.enter_context(only_service(settings.home))
        if not ports.is_free(settings.intake.host, settings.intake.port):
            address = f"{settings.intake.host}:{settings.intake.port}"
            raise CameoError(f"the courier cannot listen on {address}. Free it, or set another port under [intake]")
        if not ports.is_free(settings.airflow.host, settings.airflow.port):
            settings = settings.changed(airflow={"port": ports.free_port(settings.airflow.host)})
        if not ports.is_free(settings.site.host, settings.site.port):
            if settings.site.public_url:  # a proxy expects it on that port
                address = f"{settings.site.host}:{settings.site.port}"
                raise CameoError(f"the site cannot listen on {address}. Free it, or set another port under [site]")
            settings = settings.changed(site={"port": ports.free_port(settings.site.host)})
        if not settings.smtp.host:
            port = stack.enter_context(catching(subfolder(settings.home, "mail")))
            settings = settings.changed(smtp={"host": ports.LOOPBACK, "port": port, "security": "none", "user": ""})
        cluster = None if settings.database.url else Cluster(settings)
        report("Starting PostgreSQL" if cluster else "Connecting to PostgreSQL")
        services = stack.enter_context(local_services(settings))
        if settings.holds_live_work:  # the usual scheduler would start the weeks that are due, and go on with others
            stack.enter_context(spare_schema.created(services.settings.database.airflow_url.get_secret_value()))
        service = Service(services, cluster, report, is_on_demand)
        stack.callback(service.stop)
        service.start(first_week)
        yield service


@contextmanager
def only_service(home: Path) -> Iterator[None]:
    """Hold the home against a second service, having ended the parts that a killed one left."""
    lock = FileLock(subfolder(home, "run") / "service.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise CameoError(
            f"a service is already running in {home}. `cameo down` stops it, with that as CAMEO_HOME"
        ) from None
    try:
        processes.kill(marked(home))
        logs.rotate(home / "logs")
        yield
    finally:
        state_file(home).unlink(missing_ok=True)
        lock.release()


def _environment(settings: Settings) -> dict[str, str]:
    """Return the parts' variables. They read the settings file themselves, so these add what was decided at start."""
    airflow = {} if settings.airflow.url else setup.environment(settings)
    environment = {**os.environ, **airflow, "CAMEO_HOME": str(settings.home)}
    if settings.holds_live_work:
        environment |= spare_schema.ENVIRONMENT | {"CAMEO_HOLDS_LIVE_WORK": "true"}
    on_disk = load_settings(settings.home)
    for name, section in settings:
        if isinstance(section, Section):
            for key, value in section:
                if value != getattr(getattr(on_disk, name), key):
                    environment[f"CAMEO_{name}__{key}".upper()] = str(revealed(value))
    own_hosts = ["localhost", ports.LOOPBACK, ports.reachable(settings.airflow.host)]
    bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    environment["no_proxy"] = "*" if bypassed == "*" else ",".join(filter(None, [bypassed, *own_hosts]))
    return environment
