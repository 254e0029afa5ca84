"""`cameo backfill`: past weeks, through Airflow."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any

import typer

from cameo_ops.cli.common.days import weeks_between
from cameo_ops.cli.common.output import JsonOption, print_json, print_table, progress
from cameo_ops.cli.library import library_at
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.weeks import WEEK, week_start
from cameo_ops.local.airflow.backfill import backfill
from cameo_ops.local.airflow.following import Outcome
from cameo_ops.local.airflow.on_demand import on_demand
from cameo_ops.local.postgres.database import local_services
from cameo_ops.local.processes import interruptible
from cameo_ops.reports.rounds.progress import funnel
from cameo_ops.selection import POLICIES
from cameo_ops.settings import Settings, load_settings
from cameo_ops.steps.calls.opening import servers_for
from cameo_ops.steps.rounds.mending import shortfalls
from cameo_ops.steps.rounds.prerelease import round_of_week
from cameo_ops.steps.runners.baselines import register_baselines
from cameo_ops.steps.services import Services, now
from cameo_ops.store.queries import find_round
from cameo_ops.wwpdb.archive import Archive, absolute_location
from cameo_ops.wwpdb.download import is_url
from cameo_ops.wwpdb.replay import released_in

ServerOption = Annotated[
    list[str] | None, typer.Option("--server", metavar="NAME", help="Ask this server too. May be repeated.")
]
_COUNTS = ("entries", "targets", "requests", "models", "scored")
_FIRST_WEEK = date(1972, 1, 1)  # the PDB's oldest release date is of that year


def command(
    first: Annotated[str, typer.Argument(metavar="FROM", help="Any day of the first week, as YYYY-MM-DD.")],
    last: Annotated[str | None, typer.Argument(metavar="[TO]", help="Any day of the last week.")] = None,
    archive: Annotated[str, typer.Option(metavar="DIR", help="A mirror of the PDB. Default: [wwpdb].")] = "",
    servers: ServerOption = None,
    policy: Annotated[str, typer.Option(metavar="NAME", help="Default: a week's own, or [selection].")] = "",
    as_json: JsonOption = False,
) -> None:
    """Replay past weeks with the baselines and the servers named. A week that has run gets only what it lacks."""
    settings = load_settings()
    weeks, archive = _weeks(settings, first, last or first), mirror_of(archive)
    if (policy := policy.strip().lower()) and policy not in POLICIES:
        raise InputError(f"--policy: {policy!r} is none of {', '.join(POLICIES)}")
    with interruptible(), local_services(settings) as services:
        register_baselines(services)
        with services.engine.connect() as db:
            named = servers_for(db, None, servers or ())
        _prepare_library(services, weeks, archive)
        conf = {"servers": [server.name for server in named], "archive": archive or None, "policy": policy or None}
        expects_mail = any(server.profile["transport"] == "http" for server in named)
        with on_demand(settings, progress, expects_mail=expects_mail) as scheduler:
            progress(f"Running {len(weeks)} week{'s' * (len(weeks) > 1)}. Watch them at {scheduler.airflow.url}")
            outcomes = backfill(scheduler, weeks, conf, progress)
        by_round = {round_of_week(services, week, policy): outcomes[week] for week in weeks}
        for name, lack in shortfalls(services, [name for name, end in by_round.items() if end.succeeded]).items():
            by_round[name] = Outcome(False, lack)
        lines = [_line(services, name, outcome) for name, outcome in by_round.items()]
    print_json(lines) if as_json else _print(lines)
    raise typer.Exit(0 if all(outcome.succeeded for outcome in by_round.values()) else 1)


def _weeks(settings: Settings, first: str, last: str) -> list[date]:
    weeks = weeks_between(first, last)
    start, end = weeks[0], weeks[-1]
    if start < _FIRST_WEEK:
        raise InputError(f"FROM: {first} is before the PDB's first release, in {_FIRST_WEEK.year}")
    if week_start(end) > now() or settings.week.past_at(end) > now():
        cause = "is in the future" if week_start(end) > now() else "is in a week whose release is still in the future"
        raise InputError(f"{last} {cause}. Only a week whose structures are out can be replayed")
    return weeks


def mirror_of(archive: str) -> str:
    location = absolute_location(archive)
    if location and not (is_url(location) or Archive(location).is_mirror):
        raise InputError(f"--archive: {archive} is no mirror of the PDB, which has pub/pdb/data/structures below it")
    return location


def _prepare_library(services: Services, weeks: Sequence[date], archive: str) -> None:
    """Here and not in a task, where its progress, and an archive that cannot be read, would be hidden for long."""
    with services.engine.connect() as db:
        new = [week for week in weeks if not find_round(db, week.isoformat())]
    if new:
        library = library_at(archive, services.settings)
        if now() < week_start(new[-1] + WEEK) and not released_in(library, new[-1]):
            raise InputError(f"the archive has no entry of the week of {new[-1]} yet")


def _line(services: Services, name: str, outcome: Outcome) -> dict[str, Any]:
    line = {"round": name, "succeeded": outcome.succeeded, "error": outcome.cause or None, "kind": None}
    with services.engine.connect() as db:
        if not (stored := find_round(db, name)):
            return line | dict.fromkeys(_COUNTS, 0)
        found = funnel(db, name)
    counts = found.entries, found.targets, found.asked, found.predicted, found.scored
    return line | {"kind": stored.kind} | dict(zip(_COUNTS, counts, strict=True))


def _print(lines: Sequence[dict[str, Any]]) -> None:
    rows = (
        [line["round"], line["kind"] or "", "done" if line["succeeded"] else "failed", *(str(line[n]) for n in _COUNTS)]
        for line in lines
    )
    print_table(["Round", "Kind", "State"], rows, [name.capitalize() for name in _COUNTS])
    for line in lines:
        if not line["succeeded"]:
            print(f"{line['round']}: {line['error'] or 'its run was stopped'}")
    print(f"\n`cameo results {lines[-1]['round']}` shows a week's scores, and `cameo compare` ranks the methods.")
