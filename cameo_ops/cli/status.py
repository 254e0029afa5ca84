"""`cameo status`: whether the service is well, and how far the latest round is."""

from dataclasses import asdict, dataclass, field
from typing import Any

import typer

from cameo_ops.cli.common.options import JsonOption
from cameo_ops.cli.common.output import print_json
from cameo_ops.cli.common.places import print_places
from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.domain.troubles import Trouble
from cameo_ops.local import ports
from cameo_ops.local.postgres.database import has_database, local_services
from cameo_ops.local.state import State
from cameo_ops.reports.rounds.progress import Funnel, funnel, latest_round, waiting_mails
from cameo_ops.settings import Settings, load_settings
from cameo_ops.steps.services import Services
from cameo_ops.steps.upkeep.disks import Disk, read_disks
from cameo_ops.steps.upkeep.health import has_courier, silent_part, troubles
from cameo_ops.store.database import public_url


@dataclass
class _Status:
    is_running: bool
    troubles: dict[str, Trouble] = field(default_factory=dict)
    disks: list[Disk] = field(default_factory=list)
    database: str | None = None
    round: str | None = None
    funnel: Funnel | None = None
    mail_errors: list[str] = field(default_factory=list)

    @property
    def is_healthy(self) -> bool:
        return self.is_running and not self.troubles


def command(as_json: JsonOption = False) -> None:
    """Show the service's health, its disks and the latest round.

    Exits with 1 unless the service runs and is healthy.
    """
    settings = load_settings()
    state = State.of_running(settings.home)
    if state and state.is_on_demand and settings.live_since:  # a command's own, beside which the live weeks wait
        state = None
    status = _Status(is_running=state is not None)
    if state:
        settings = settings.changed(airflow={"url": state.airflow_url}, monitor={"site_url": state.own_site_url})
        dead = state.parts.keys() - state.living_parts().keys()
        if not ports.answers(*state.intake):
            dead.add("courier")
        status.troubles = {name: silent_part(name) for name in sorted(dead)}
    if has_database(settings):  # looking must not create one
        try:
            with local_services(settings) as services:
                _read(services, status)
        except InputError:
            raise
        except CameoError as error:
            status.troubles["database"] = Trouble("database", f"{error}.", "`cameo doctor` tests the connection.")
    if as_json:
        print_json([_record(settings, status)])
    else:
        _print(settings, state, status)
    raise typer.Exit(0 if status.is_healthy else 1)


def _read(services: Services, status: _Status) -> None:
    if services.settings.airflow.url and not State.read(services.settings.home):  # as in containers
        status.is_running = has_courier(services)
    status.disks = read_disks(services)
    status.database = public_url(services.engine)
    if status.is_running:
        status.troubles |= {trouble.name: trouble for trouble in troubles(services, status.disks)}
    with services.engine.connect() as db:
        status.mail_errors = waiting_mails(db)
        status.round = latest_round(db)
        status.funnel = funnel(db, status.round) if status.round else None


def _record(settings: Settings, status: _Status) -> dict[str, Any]:
    return {
        "running": status.is_running,
        "healthy": status.is_healthy,
        "unhealthy": list(status.troubles),
        "troubles": list(map(asdict, status.troubles.values())),
        "disks": [asdict(disk) | {"full_on": disk.full_on and str(disk.full_on)} for disk in status.disks],
        "airflow_url": settings.airflow.url or None,
        "database": status.database,
        "live_since": settings.live_since and str(settings.live_since),
        "round": status.round,
        "withdrawn": status.funnel.withdrawn if status.funnel else {},
        "waiting_mails": len(status.mail_errors),
    }


def _print(settings: Settings, state: State | None, status: _Status) -> None:
    if status.is_running:
        print(f"The service {'is healthy' if status.is_healthy else 'runs, but is not healthy'}.")
    else:
        print("The service is not running." + " `cameo up` starts it." * (not settings.airflow.url))
    for trouble in status.troubles.values():
        print(f"  ! {trouble.seen} {trouble.remedy}")
    if state:
        print_places(load_settings(), state.airflow_url, state.site_url)
    if status.is_running and status.database:
        print(f"  Database  {status.database}")
    print(*status.disks, f"Live since {settings.live_since}." if settings.live_since else "No week is live.", sep="\n")
    if status.funnel:
        print(f"Round {status.round}:", "\n  ".join(status.funnel.lines()))
    elif "database" not in status.troubles:
        print("No round is stored yet.")
    if status.mail_errors:
        print(f"Mails waiting to be sent: {len(status.mail_errors)}. {max(status.mail_errors, key=len)}".strip())
