"""`cameo backfill`: past weeks, through Airflow."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any

import typer

from cameo_ops.cli.common.days import weeks_between
from cameo_ops.cli.common.options import FirstWeekArgument, JsonOption, LastWeekArgument, MirrorOption, ServersOption
from cameo_ops.cli.common.output import print_json, print_table, progress
from cameo_ops.cli.common.templates import checked_mirror, checked_policy, library_at
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import spell_out
from cameo_ops.domain.weeks import WEEK, week_start
from cameo_ops.local.airflow.backfill import backfill
from cameo_ops.local.airflow.following import Outcome
from cameo_ops.local.airflow.on_demand import on_demand
from cameo_ops.local.postgres.database import local_services
from cameo_ops.local.processes import interruptible
from cameo_ops.reports.rounds.progress import funnel
from cameo_ops.settings import Settings, load_settings
from cameo_ops.steps.accounts.baselines import register_baselines
from cameo_ops.steps.calls.opening import servers_for
from cameo_ops.steps.rounds.prerelease import round_of_week
from cameo_ops.steps.rounds.shortfalls import shortfalls
from cameo_ops.steps.services import Services, now
from cameo_ops.store.queries import find_round
from cameo_ops.wwpdb.replay import released_in

_COUNTS = ("entries", "targets", "requests", "models", "scored")
_FIRST_WEEK = date(1972, 1, 1)  # the PDB's oldest release date is of that year


def command(
    first: FirstWeekArgument,
    last: LastWeekArgument = None,
    archive: MirrorOption = "",
    servers: ServersOption = None,
    policy: Annotated[
        str, typer.Option(metavar="NAME", help="complexes or single-chain. Default: a week's own, or selection.policy.")
    ] = "",
    as_json: JsonOption = False,
) -> None:
    """Replay past PDB weeks, with only the templates of their time.

    Asks the baselines and the servers named. A week that has run gets only what it lacks. Exits with 1 if one fails.
    """
    settings = load_settings()
    weeks = _past_weeks(settings, first, last or first)
    mirror, chosen_policy = checked_mirror(archive), checked_policy(policy)
    with interruptible(), local_services(settings) as services:
        register_baselines(services)
        with services.engine.connect() as db:
            named = servers_for(db, None, servers or ())
        _prepare_library(services, weeks, mirror or "")
        conf = {"servers": [server.name for server in named], "archive": mirror, "policy": chosen_policy}
        expects_mail = any(server.transport.is_remote for server in named)
        with on_demand(settings, progress, expects_mail=expects_mail) as scheduler:
            progress(f"Running {len(weeks)} week{'s' * (len(weeks) > 1)}. Watch them at {scheduler.airflow.url}")
            by_week = backfill(scheduler, weeks, conf, progress)
        outcomes = {round_of_week(services, week, chosen_policy or ""): by_week[week] for week in weeks}
        succeeded = [name for name, outcome in outcomes.items() if outcome.succeeded]
        outcomes |= {name: Outcome(False, lack) for name, lack in shortfalls(services, succeeded).items()}
        records = [_record(services, name, outcome) for name, outcome in outcomes.items()]
    if as_json:
        print_json(records)
    else:
        _print(records)
    raise typer.Exit(0 if all(outcome.succeeded for outcome in outcomes.values()) else 1)


def _past_weeks(settings: Settings, first: str, last: str) -> list[date]:
    weeks = weeks_between(first, last)
    if weeks[0] < _FIRST_WEEK:
        raise InputError(f"FROM: {first} is before the PDB's first release, in {_FIRST_WEEK.year}")
    is_to_come = week_start(weeks[-1]) > now()
    if is_to_come or settings.week.past_at(weeks[-1]) > now():
        cause = "is in the future" if is_to_come else "is in a week whose release is still in the future"
        raise InputError(f"{last} {cause}. Only a week whose structures are out can be replayed")
    return weeks


def _prepare_library(services: Services, weeks: Sequence[date], archive: str) -> None:
    """Open the templates now, since a task would hide its progress, and an unreadable archive, for long."""
    with services.engine.connect() as db:
        new = [week for week in weeks if not find_round(db, week.isoformat())]
    if new:
        library = library_at(archive, services.settings)
        if now() < week_start(new[-1] + WEEK) and not released_in(library, new[-1]):
            raise InputError(f"the archive has no entry of the week of {new[-1]} yet")


def _record(services: Services, name: str, outcome: Outcome) -> dict[str, Any]:
    record = {"round": name, "succeeded": outcome.succeeded, "error": outcome.cause or None, "kind": None}
    with services.engine.connect() as db:
        if not (stored := find_round(db, name)):
            return record | dict.fromkeys(_COUNTS, 0)
        reached = funnel(db, name)
    counts = reached.entries, reached.targets, reached.asked, reached.predicted, reached.scored
    return record | {"kind": stored.kind} | dict(zip(_COUNTS, counts, strict=True))


def _print(records: Sequence[dict[str, Any]]) -> None:
    rows = (
        [record["round"], record["kind"], "done" if record["succeeded"] else "failed", *map(record.get, _COUNTS)]
        for record in records
    )
    print_table(["Round", "Kind", "State"], rows, [name.capitalize() for name in _COUNTS])
    for record in records:
        if not record["succeeded"]:
            print(f"{record['round']}: {spell_out(record['error'] or 'its run was stopped')}")
    print(f"\n`cameo results {records[-1]['round']}` shows a week's scores, and `cameo compare` ranks the methods.")
