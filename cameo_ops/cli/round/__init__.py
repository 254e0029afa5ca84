"""`cameo round`: rounds on the operator's own structures."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from datetime import date
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from rich.console import Console
from rich.progress import track

from cameo_ops.cli.common.days import day_of
from cameo_ops.cli.common.output import JsonOption, print_json, print_table, progress
from cameo_ops.cli.round import corrections
from cameo_ops.cli.round.inputs import inputs
from cameo_ops.cli.round.run import run
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.inhouse.sources import Source
from cameo_ops.local.demo.home import ROUND as DEMO
from cameo_ops.local.postgres.database import has_database, local_services
from cameo_ops.reports.rounds.listing import list_rounds
from cameo_ops.settings import load_settings
from cameo_ops.steps.rounds.custom import publish_round, require_targets, store_round
from cameo_ops.steps.rounds.custom_draft import EVERY_FILE, Draft, Member, Options, draft_round
from cameo_ops.steps.workers.isolation import Worker

command = typer.Typer(no_args_is_help=True, help="Create, run, list and correct rounds.")


@command.command("create")
def create(
    name: Annotated[str, typer.Argument(help="Letters and digits, with . - _ between them. Not a date.")],
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Folders, PDB or mmCIF files, PDB ids, or text files of ids.")
    ],
    cutoff: Annotated[
        str,
        typer.Option(
            metavar="DATE",
            help="Templates were released before this day; none allows all. Default: the structures' earliest date.",
        ),
    ] = "",
    archive: Annotated[
        str,
        typer.Option(
            metavar="DIR", help="Of templates and ids: a PDB mirror, a folder or an address. Default: the setting."
        ),
    ] = "",
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="CSV or TSV: file, sequence, copies, smiles, sdf, date.")
    ] = None,
    policy: Annotated[
        str, typer.Option(help="all keeps every file. complexes or single-chain cluster and filter as in a week.")
    ] = EVERY_FILE,
    offline: Annotated[bool, typer.Option("--offline", help="Open no connection, now or when it runs.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what was understood, and store nothing.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Make a round of your own structures, or of PDB entries. Each is a target under its own name."""
    if name.lower() == DEMO:
        raise InputError(f"{name!r} is the name of the demo's round; choose another")
    settings = load_settings()
    options = Options(_cutoff(cutoff), archive, table, policy.strip().lower(), offline)
    with Worker("cameo_ops.inhouse.reading", settings.scoring.time_limit_seconds) as worker:
        draft = draft_round(settings, name, paths, options, partial(worker.call, "read_inhouse"), _bar)

    if dry_run:
        outcome = "Nothing is stored."
    else:
        require_targets(draft)
        with local_services(settings) as services:
            is_new = store_round(services, draft)
        outcome = (
            f"{'Created' if is_new else 'It was there already, and nothing changed'}. Next: cameo round run {name}"
        )
    if as_json:
        print_json(_as_json(draft, member) for member in draft.members)
    else:
        print_table(["Entry", "Polymers", "Ligands", "Assembly", "Date", "Verdict"], map(_as_row, draft.members))
    for warning in draft.all_warnings:
        progress(f"cameo: warning: {warning}")
    require_targets(draft)
    (progress if as_json else print)(f"{_summary(draft)} {outcome}")


command.command("run")(run)
command.command("inputs")(inputs)
command.command("withdraw")(corrections.withdraw)
command.command("reinstate")(corrections.reinstate)
command.command("replace-reference")(corrections.replace_reference)
command.command("delete")(corrections.delete)


@command.command("publish")
def publish(
    name: Annotated[str, typer.Argument(help="A custom round.")],
    revoke: Annotated[bool, typer.Option("--revoke", help="Make it private again.")] = False,
) -> None:
    """Show a custom round on the site, with its structures and models, to everyone."""
    with local_services(load_settings()) as services:
        publish_round(services, name, not revoke)
    print(f"Round {name} is {'private' if revoke else 'public'}.")


@command.command("list")
def list_(as_json: JsonOption = False) -> None:
    """List the stored rounds, oldest first."""
    settings, rounds = load_settings(), []
    if has_database(settings):
        with local_services(settings) as services, services.engine.connect() as db:
            rounds = list_rounds(db)
    if as_json:
        print_json(rounds)
    elif not rounds:
        print(f"No round is stored in {settings.home}. `cameo round create` and `cameo backfill` make one.")
    else:
        columns = ("round", "kind", "policy", "cutoff", "entries", "targets", "calls")
        rows = (["none" if found[key] is None else str(found[key]) for key in columns] for found in rounds)
        print_table(["Round", "Kind", "Policy", "Cut-off"], rows, ["Entries", "Targets", "Calls"])


def _cutoff(text: str) -> date | Literal["earliest"] | None:
    if text.strip().lower() == "none":
        return None
    return day_of(text, "--cutoff") if text else "earliest"


def _bar(sources: list[Source]) -> Iterable[Source]:
    console = Console(stderr=True)
    return track(sources, "Reading structures", console=console, transient=True) if console.is_terminal else sources


def _as_json(draft: Draft, member: Member) -> dict[str, Any]:
    verdict, reading = member.verdict, member.reading
    entry, day = verdict.entry, reading and reading.earliest
    polymers = zip(entry.polymers, reading.polymer_copies if reading else (), strict=True)
    ligands = zip(entry.ligands, reading.ligand_copies if reading else (), strict=True)
    return {
        "entry": short_pdb_id(entry.name),
        "file": member.source.path and str(member.source.path),
        "pdb_id": entry.pdb_id and short_pdb_id(entry.pdb_id),
        "selected": verdict.selected,
        "reason": verdict.reason,
        "detail": verdict.detail,
        "categories": verdict.categories,
        "polymers": [
            {"type": p.type, "sequence": p.sequence, "bracketed": p.bracketed, "copies": n} for p, n in polymers
        ],
        "ligands": [asdict(ligand) | {"copies": copies} for ligand, copies in ligands],
        "assemblies": reading.assemblies if reading else (),
        "date": day and day.isoformat(),
        "cutoff": draft.cutoff and draft.cutoff.isoformat(),
        "warnings": reading.warnings if reading else (),
    }


def _as_row(member: Member) -> list[str]:
    verdict, reading, name = member.verdict, member.reading, short_pdb_id(member.source.name)
    targets = "target" if len(verdict.targets) == 1 else f"{len(verdict.targets)} targets"
    outcome = targets if verdict.selected else f"{verdict.reason}: {verdict.detail}".removesuffix(": ")
    if not reading:
        return [name, "", "", "", "", outcome]
    polymers = [f"{polymer.type or 'untyped'} {len(polymer.sequence)}" for polymer in verdict.entry.polymers]
    return [
        name,
        _counted(polymers, reading.polymer_copies),
        _counted([ligand.component_id for ligand in verdict.entry.ligands], reading.ligand_copies),
        ", ".join(reading.assemblies) or "coordinates",
        str(reading.earliest or ""),
        outcome,
    ]


def _counted(names: list[str], copies: tuple[int | None, ...]) -> str:
    return ", ".join(f"{name} x{n}" if n else name for name, n in zip(names, copies, strict=True))


def _summary(draft: Draft) -> str:
    targets = sum(len(member.verdict.targets) for member in draft.members)
    reasons = Counter(member.verdict.reason for member in draft.members if member.verdict.reason)
    counts = [f"{targets} target{'s' * (targets != 1)}", *(f"{count} {reason}" for reason, count in reasons.items())]
    templates = f"Templates from before {draft.cutoff}" if draft.cutoff else "Every template counts"
    return f"Round {draft.name}: {', '.join(counts)}. {templates}."
