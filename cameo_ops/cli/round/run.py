"""`cameo round run`: a stored round, through Airflow."""

from typing import Annotated

import typer

from cameo_ops.cli.common.home import stored_settings
from cameo_ops.cli.common.options import JsonOption, ServersOption
from cameo_ops.cli.common.output import progress, warn
from cameo_ops.cli.common.round_tables import print_round, print_round_json
from cameo_ops.cli.common.rounds import recognise
from cameo_ops.cli.common.templates import reading_bar
from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.domain.rounds import RoundKind
from cameo_ops.local.airflow.on_demand import on_demand, run_round
from cameo_ops.local.postgres.database import local_services
from cameo_ops.local.processes import interruptible
from cameo_ops.steps.accounts.baselines import has_active_baseline, register_baselines
from cameo_ops.steps.calls.opening import servers_for
from cameo_ops.steps.rounds.library import record_template_count, set_template_source, template_source
from cameo_ops.steps.rounds.shortfalls import shortfalls
from cameo_ops.steps.runners.network_access import describe_access, private_targets
from cameo_ops.steps.services import Services
from cameo_ops.steps.tasks import TASKS
from cameo_ops.store.queries import get_round
from cameo_ops.wwpdb.archive import absolute_location


def run(
    name: Annotated[str, typer.Argument(help="A round of `cameo round create`.")],
    servers: ServersOption = None,
    archive: Annotated[str, typer.Option(metavar="DIR", help="Where its templates are, from now on.")] = "",
    offline: Annotated[bool, typer.Option("--offline", help="Open no connection for it, from now on.")] = False,
    mail: Annotated[bool, typer.Option("--mail", help="Send the servers' owners summaries and alerts.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Ask the baselines and the servers named, and score their models.

    A second run does only what is missing.
    """
    settings = stored_settings(name)
    with interruptible(), local_services(settings) as services:
        with services.engine.connect() as db:
            if get_round(db, name).kind != RoundKind.CUSTOM:
                raise InputError(f"{name} is a week, which `cameo backfill` runs")
        set_template_source(services, name, absolute_location(archive), offline)
        register_baselines(services)
        with services.engine.connect() as db:
            stored = get_round(db, name)
            named, private = servers_for(db, stored, servers or ()), private_targets(db, stored)
        for server in named:
            if server.transport.runs_command and (private or TASKS[server.task].is_about_models):
                progress(describe_access(server, is_offline=stored.is_offline))
        recognise(services, name)
        has_templates = _prepare_library(services, name, is_needed=not named)
        conf = {"round": name, "servers": [server.name for server in named], "mail_owners": mail}
        expects_mail = any(server.transport.is_remote for server in named)
        with on_demand(settings, progress, expects_mail=expects_mail) as scheduler:
            progress(f"Running the round. Watch it at {scheduler.airflow.url}")
            outcome = run_round(scheduler, conf, progress)
        (print_round_json if as_json else print_round)(services, name)
        lack = shortfalls(services, [name]).get(name) if has_templates else None
    if not outcome.succeeded:
        raise CameoError(outcome.cause or "the run was stopped")
    if lack:
        raise CameoError(lack)


def _prepare_library(services: Services, name: str, is_needed: bool) -> bool:
    """Open the templates, and say whether the baselines can run. In a task, progress and errors would be hidden."""
    if not has_active_baseline(services):
        return False
    try:
        count = len(template_source(services, name).view(reading_bar))
    except InputError as error:
        if is_needed:
            raise InputError(f"the baselines need templates, which --archive DIR can name. {error}") from error
        warn(f"the baselines cannot run. {error}")
        return False
    progress(f"The baselines see {count:,} templates")
    with services.engine.begin() as db:
        record_template_count(db, name, count)
    return True
