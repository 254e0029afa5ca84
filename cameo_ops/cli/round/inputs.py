"""`cameo round inputs`: a period's targets as the input files of prediction programs."""

import re
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cameo_ops.cli.backfill import mirror_of
from cameo_ops.cli.common.days import weeks_between
from cameo_ops.cli.common.output import progress
from cameo_ops.cli.library import reading_bar
from cameo_ops.domain.days import read_day
from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.domain.weeks import week_of
from cameo_ops.local.postgres.database import local_services
from cameo_ops.participants.profile import Profile
from cameo_ops.participants.programs.slurm import CONSENT
from cameo_ops.settings import load_settings
from cameo_ops.steps.calls import cluster_inputs
from cameo_ops.steps.rounds.mending import shortfalls
from cameo_ops.steps.rounds.prerelease import week_named
from cameo_ops.steps.rounds.recognition import recognise_round
from cameo_ops.steps.rounds.replay import prepare_week
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries


class Stoichiometry(StrEnum):
    UNKNOWN = "unknown"
    REFERENCE = "reference"


def inputs(
    first: Annotated[str, typer.Argument(metavar="FROM", help="A day of the first week, or a round's name.")],
    out: Annotated[Path, typer.Option(help="A new folder, or one with earlier inputs.")],
    last: Annotated[str | None, typer.Argument(metavar="[TO]", help="A day of the last week.")] = None,
    archive: Annotated[str | None, typer.Option(help="A copy of the PDB archive, in place of wwPDB's.")] = None,
    server: Annotated[str | None, typer.Option(help="Only what this registered server takes.")] = None,
    stoichiometry: Annotated[
        Stoichiometry,
        typer.Option(case_sensitive=False, help="reference gives the true counts, and marks the results."),
    ] = Stoichiometry.UNKNOWN,
) -> None:
    """Write input files for Boltz, AlphaFold 3, Chai and ColabFold, with a manifest and a Slurm example."""
    given = stoichiometry == Stoichiometry.REFERENCE
    cluster_inputs.check_folder(out)
    jobs, names = [], []
    with local_services(load_settings()) as services:
        with services.engine.connect() as db:
            profile = Profile(**queries.servers_named(db, [server])[0].profile) if server else cluster_inputs.TAKES_ALL
        for asked in _period(first, last):
            name = stored_round(services, asked, archive)
            recognise(services, name)
            planned = cluster_inputs.plan_jobs(services, name, profile, given)
            left_out = Counter(str(job.reason) for job in planned if job.reason)
            notes = "".join(f", {count} left out as {reason}" for reason, count in left_out.items())
            progress(f"{name}: {len(planned)} targets{notes}")
            jobs += planned
            names.append(name)
        lacks = shortfalls(services, filter(week_named, names), of_baselines=False)
    if not (count := sum(1 for job in jobs if job.query)):
        raise InputError("there is no target to write inputs for")
    try:
        cluster_inputs.write_inputs(out, jobs, given)
    except OSError as error:
        raise InputError(f"{error.filename or out}: {error.strerror}") from None
    print(f"Wrote the inputs of {count} targets to {out}, listed in {cluster_inputs.MANIFEST}.")
    print(f"{cluster_inputs.SCRIPT} shows how to run them, and `cameo submit NAME DIR` scores the output.")
    if private := sum(1 for job in jobs if job.query and job.is_private):
        print(f"It runs the unpublished jobs ({private}) without network, unless its last argument is {CONSENT}.")
    if lacks:
        raise CameoError("\n".join(f"{name}: {lack}" for name, lack in lacks.items()))


def recognise(services: Services, round_name: str) -> None:
    """Before a program is told the last day for templates. Only an outage, which will pass, stops the command."""
    try:
        warnings = recognise_round(services, round_name, reading_bar, again=True)
    except InputError as error:
        warnings = [f"the round's structures cannot be looked for among the templates. {error}"]
    for warning in warnings:
        progress(f"cameo: warning: {warning}")


def stored_round(services: Services, asked: str, archive: str | None = None) -> str:
    """The round of that name, or of that day's week. A past week is stored and selected if need be."""
    with services.engine.connect() as db:
        stored = queries.find_round(db, asked)
        try:
            week = stored.week if stored else week_of(read_day(asked))
        except InputError:
            if re.fullmatch(r"[\d\s./-]+", asked):
                raise
            return queries.get_round(db, asked).name  # raises, with the names of those that there are
        stored = stored or queries.find_round(db, week.isoformat())
        if stored and (stored.name != str(week) or cluster_inputs.is_blind_now(db, stored)):
            return stored.name
    return prepare_week(services, week, mirror_of(archive or "") or None)


def _period(first: str, last: str | None) -> list[str]:
    if last is None or last == first:
        return [first]
    weeks = weeks_between(first, last)
    if weeks[-1] > now().date():
        raise InputError(f"{last} is in the future")
    return [str(week) for week in weeks]
