"""`cameo round inputs`: a period's targets as the input files of prediction programs."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from cameo_ops.cli.common.days import weeks_between
from cameo_ops.cli.common.home import open_home, server_named
from cameo_ops.cli.common.options import LastWeekArgument, MirrorOption, Stoichiometry
from cameo_ops.cli.common.output import describe_counts, naming_os_errors, progress
from cameo_ops.cli.common.rounds import recognise, stored_round
from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.domain.words import counted
from cameo_ops.participants.profile import Profile
from cameo_ops.participants.programs.cluster import CONSENT
from cameo_ops.steps.calls import cluster_inputs
from cameo_ops.steps.rounds.prerelease import week_named
from cameo_ops.steps.rounds.shortfalls import shortfalls
from cameo_ops.steps.services import now


def inputs(
    first: Annotated[str, typer.Argument(metavar="FROM", help="A day of the first week, or a round's name.")],
    out: Annotated[Path, typer.Option(help="A new folder, or one with earlier inputs.")],
    last: LastWeekArgument = None,
    archive: MirrorOption = "",
    server: Annotated[str | None, typer.Option(help="Only the targets that this registered server takes.")] = None,
    stoichiometry: Annotated[
        Stoichiometry,
        typer.Option(case_sensitive=False, help="reference gives the true numbers of chains, and marks the results."),
    ] = Stoichiometry.UNKNOWN,
) -> None:
    """Write the targets as input files of prediction programs.

    They serve AlphaFold 3, Boltz, Chai, ColabFold, OpenFold3 and Protenix, with a manifest and a Slurm example.
    """
    stoichiometry_given = stoichiometry == Stoichiometry.REFERENCE
    cluster_inputs.check_folder(out)
    jobs, names = [], []
    with open_home() as services:
        profile = Profile(**server_named(services, server).profile) if server else cluster_inputs.TAKES_ALL
        for name_or_day in _period(first, last):
            name = stored_round(services, name_or_day, archive)
            recognise(services, name)
            planned = cluster_inputs.plan_jobs(services, name, profile, stoichiometry_given)
            left_out = describe_counts(Counter(str(job.reason) for job in planned if job.reason))
            progress(f"{name}: {len(planned)} targets" + (f". Left out: {left_out}" if left_out else ""))
            jobs += planned
            names.append(name)
        lacks = shortfalls(services, filter(week_named, names), of_baselines=False)
    if not (count := sum(1 for job in jobs if job.query)):
        raise InputError("there is no target to write inputs for")
    with naming_os_errors(out):
        changed = cluster_inputs.write_inputs(out, jobs, stoichiometry_given)
    print(f"Wrote the inputs of {count} targets to {out}, listed in {cluster_inputs.MANIFEST}.")
    if changed:
        print(f"{counted(changed, 'target')} had to be changed for some programs; {cluster_inputs.CHANGES} says how.")
    print(f"{cluster_inputs.SCRIPT} shows how to run them, and `cameo submit NAME DIR` scores the output.")
    if private := sum(1 for job in jobs if job.query and job.is_private):
        print(f"It runs the unpublished jobs ({private}) without network, unless its last argument is {CONSENT}.")
    if lacks:
        raise CameoError("\n".join(f"{name}: {lack}" for name, lack in lacks.items()))


def _period(first: str, last: str | None) -> list[str]:
    if last is None or last == first:
        return [first]
    weeks = weeks_between(first, last)
    if weeks[-1] > now().date():
        raise InputError(f"{last} is in the future")
    return [str(week) for week in weeks]
