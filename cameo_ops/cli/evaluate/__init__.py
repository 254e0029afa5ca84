"""`cameo evaluate`: from references and methods' output folders to the tables of a paper.

It is a custom round: `handing_in` stores the folders as `cameo submit` does, and `reporting` reads the results.
"""

from pathlib import Path
from typing import Annotated

import typer

from cameo_ops.cli.common.home import stored_settings
from cameo_ops.cli.common.options import ArchiveOption, JsonOption
from cameo_ops.cli.common.output import progress, warn
from cameo_ops.cli.common.rounds import recognise
from cameo_ops.cli.common.scoring import score_new_models, working
from cameo_ops.cli.evaluate.arguments import given_methods, split_arguments
from cameo_ops.cli.evaluate.handing_in import hand_in
from cameo_ops.cli.evaluate.reporting import Wishes, report
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.rounds import RoundKind
from cameo_ops.domain.words import counted
from cameo_ops.inhouse.sources import find_structures
from cameo_ops.local.demo.home import ROUND as DEMO_ROUND
from cameo_ops.local.postgres.database import local_services
from cameo_ops.reports.rankings.filters import RankingFilter
from cameo_ops.settings import load_settings
from cameo_ops.steps.calls.opening import is_blind_now
from cameo_ops.steps.rounds.custom.draft import Options
from cameo_ops.steps.rounds.custom.fingerprints import round_of_references
from cameo_ops.steps.rounds.library import set_template_source
from cameo_ops.store import queries
from cameo_ops.wwpdb.archive import absolute_location

_EXAMPLE = "as in: cameo evaluate references/ af3=out/af3 mine=out/mine"


def command(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="REFERENCES NAME=FOLDER...",
            help="Files, folders or PDB ids; then each method, or NAME@VERSION, with its folder, zip or table.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the report. Default: a folder in the home.")
    ] = None,
    round_name: Annotated[
        str | None, typer.Option("--round", help="The round's name. A stored round needs no references or folders.")
    ] = None,
    targets: Annotated[
        list[Path] | None,
        typer.Option(metavar="TABLE", help="The cases to count, as FoldBench lists them, or a folder of such tables."),
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Also group the cases by this column of --targets.")
    ] = None,
    cutoffs: Annotated[
        list[str] | None,
        typer.Option(
            "--training-cutoff",
            metavar="[NAME=]DATE",
            help="A method's training data is from before this day; none clears it.",
        ),
    ] = None,
    training: Annotated[
        bool, typer.Option("--include-training", help="Also targets from before a method's training cut-off.")
    ] = False,
    archive: ArchiveOption = "",
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The references' sequences, ligands and dates, as for a round.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="How many cores to use. Default: all.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Score methods' output folders, and write the tables of a paper.

    Run it again after a kill, or with another method or more samples, and it does only the new work.
    """
    references, folders = split_arguments(arguments or ())
    if not (references or round_name):
        raise InputError(f"name the references first, {_EXAMPLE}")
    if references and not folders:
        raise InputError(f"name each method with its folder, {_EXAMPLE}")
    if table and not references:
        raise InputError("--table describes the references, so name those too")
    if references and (round_name or "").lower() == DEMO_ROUND:
        raise InputError(f"{round_name!r} is the name of the demo's round; choose another")
    settings, warnings = load_settings() if references else stored_settings(round_name), list[str]()
    find_structures(references, warnings)
    wishes = Wishes.read(targets or (), by or (), out, as_json)
    methods = given_methods(folders, cutoffs or (), settings.smtp.operator)
    warn(*warnings)
    with local_services(settings) as home, working(home, jobs) as services:
        is_new = False
        if references:
            round_name, is_new = round_of_references(
                services, references, round_name, Options("earliest", archive, table)
            )
        with services.engine.connect() as db:
            stored = queries.get_round(db, round_name or "")
            if is_blind_now(db, stored):
                raise InputError(f"round {stored.name} is still blind. `cameo submit` hands models in to it")
            progress(f"Round {stored.name}: {counted(len(queries.targets_of(db, stored.name)), 'target')}")
        if archive and not is_new:
            if stored.kind != RoundKind.CUSTOM:
                raise InputError(f"--archive: round {stored.name} is a week of the PDB, and keeps its archive")
            set_template_source(services, stored.name, absolute_location(archive), is_offline=False)
            recognise(services, stored.name)
        names, problems = hand_in(services, stored.name, methods)
        score_new_models(services, stored.name)
        report(
            services, RankingFilter((stored.name,), servers=tuple(names), include_training=training), wishes, problems
        )
