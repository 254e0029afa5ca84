"""A whole round on bundled structures, through the real scheduler."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pydantic import SecretStr

from cameo_ops import bundled
from cameo_ops.baselines import DEMO_PREDICTORS
from cameo_ops.domain.errors import CameoError
from cameo_ops.local import Report
from cameo_ops.local.airflow.on_demand import Scheduler, run_round
from cameo_ops.local.demo.home import ROUND
from cameo_ops.local.demo.predictors import serving
from cameo_ops.local.ports import LOOPBACK, free_port
from cameo_ops.local.service import Service, running
from cameo_ops.participants.profile import Registration
from cameo_ops.settings import Settings
from cameo_ops.steps.accounts.baselines import profile_of
from cameo_ops.steps.accounts.servers import add_server, update_profile
from cameo_ops.steps.rounds.custom.creation import create_custom_round, publish_round
from cameo_ops.steps.rounds.library import set_template_source
from cameo_ops.steps.services import Services
from cameo_ops.store.queries import current_servers
from cameo_ops.wwpdb.library import open_library

PATIENCE_SECONDS = 1800
IN_DEVELOPMENT = "backbone-only"  # so the others' mails call it serverN, and its models are not harvested


@contextmanager
def demo_service(settings: Settings, report: Report) -> Iterator[Service]:
    """Run the service on loopback for the block, with the mail catcher and with short waits."""
    settings = settings.changed(
        smtp={"host": ""},
        airflow={"host": LOOPBACK, "url": "", "password": SecretStr("")},
        site={"host": LOOPBACK, "public_url": ""},
        intake={"host": LOOPBACK, "port": free_port()},
        # An interrupted demo goes on with the same call, however much later.
        dispatch={"interval_seconds": 0, "retry_seconds": 1, "timeout_seconds": 30, "non_blind_hours": 24 * 3650},
        week={"poll_seconds": 2},
        scoring={"batch_size": 40},
        quality={"max_models": 30},
    )
    with running(settings, report) as service:
        yield service


def play(service: Service, report: Report) -> None:
    """Run the demo's round to its end. One that has run before is only checked, and nothing is sent again."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    logs = service.settings.home / "airflow" / "logs"

    def check() -> None:
        service.check_parts()
        if time.monotonic() > deadline:
            raise CameoError(f"the demo's run is stuck. Its logs are in {logs}")

    with ExitStack() as stack:
        names = list(_start_predictors(service.services, stack))
        create_custom_round(service.services, ROUND, sorted(bundled.TARGETS.glob("*.gz")))
        publish_round(service.services, ROUND)
        set_template_source(service.services, ROUND, str(bundled.TEMPLATES), is_offline=False)
        report(f"Running the round with the baselines and {', '.join(names)}. Watch it at {service.airflow.url}")
        conf = {"round": ROUND, "servers": names, "mail_owners": True}
        outcome = run_round(Scheduler(service.airflow, True, check), conf, report)
    if not outcome.succeeded:
        raise CameoError(f"the demo's run failed, and its logs are in {logs}. {outcome.cause}")


def _start_predictors(services: Services, stack: ExitStack) -> Iterator[str]:
    """Serve each of the demo's predictors until `stack` closes, register it, and yield its name."""
    templates = open_library(str(bundled.TEMPLATES), services.settings.home / "cache").before(None)
    with services.engine.connect() as db:
        registered = {(server.name, server.owner): server.id for server in db.execute(current_servers())}
    for name, predictor in DEMO_PREDICTORS.items():
        owner = f"{name}@demo.invalid"
        url = stack.enter_context(serving(predictor, templates, owner, services.settings.intake.port))
        profile = profile_of(predictor, url=url)
        if (name, owner) in registered:
            update_profile(services, registered[name, owner], profile)
        else:  # paused, so that a live week in this home does not ask them
            public = name != IN_DEVELOPMENT
            add_server(
                services, Registration(name=name, owner=owner, is_public=public, is_paused=True, profile=profile)
            )
        yield name
