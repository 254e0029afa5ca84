"""`cameo up`: start the live service."""

from contextlib import suppress
from typing import Annotated

import typer

from cameo_ops.cli.common.output import progress
from cameo_ops.cli.common.places import print_places
from cameo_ops.domain.errors import CameoError
from cameo_ops.local import daemon
from cameo_ops.local.processes import interruptible
from cameo_ops.local.service import running
from cameo_ops.local.state import State
from cameo_ops.settings import load_settings
from cameo_ops.steps.services import now


def command(
    foreground: Annotated[bool, typer.Option("--foreground", help="Stay attached, until Ctrl-C or SIGTERM.")] = False,
) -> None:
    """Start the live service, which runs a round every week.

    From now on every Saturday starts a week, until `cameo down`.
    """
    settings = load_settings()
    if foreground:
        first_week = None if settings.live_since else daemon.first_live_week(settings, now())
        with suppress(KeyboardInterrupt), interruptible(), running(settings, progress, first_week) as service:
            _print_overview(service.airflow.url, service.settings.site.url)
            service.watch()
    elif state := State.of_running(settings.home):
        if state.is_on_demand:
            raise CameoError("another command runs a service here, which is not live. Let it end, then `cameo up`")
        print("The service is already running.")
        print_places(settings, state.airflow_url, state.site_url)
    else:
        state = daemon.start_in_background(settings, progress)
        _print_overview(state.airflow_url, state.site_url)


def _print_overview(airflow_url: str, site_url: str) -> None:
    settings = load_settings()  # anew, since the start may have set live_since
    print(f"The service is up. Its first live week is that of Saturday {settings.live_since}.")
    print_places(settings, airflow_url, site_url)
