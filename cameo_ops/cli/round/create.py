"""`cameo round create`: a round of one's own structures."""

from collections import Counter
from dataclasses import asdict
from datetime import date
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from cameo_ops.cli.common.days import day_of
from cameo_ops.cli.common.options import ArchiveOption, JsonOption
from cameo_ops.cli.common.output import (
    describe_counts,
    print_json,
    print_table,
    progress,
    progress_bar,
    warn,
)
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.reasons import describe_reason
from cameo_ops.local.demo.home import ROUND as DEMO_ROUND
from cameo_ops.local.postgres.database import local_services
from cameo_ops.settings import load_settings
from cameo_ops.steps.rounds.custom.creation import require_targets, store_round
from cameo_ops.steps.rounds.custom.draft import EVERY_FILE, Draft, Member, Options, draft_round
from cameo_ops.steps.workers.isolation import Worker


def create(
    name: Annotated[str, typer.Argument(help="Its name: letters and digits, with . - _ between them. Not a date.")],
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
    archive: ArchiveOption = "",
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
    """Make a round of your own structures, or of PDB entries.

    Each is a target under its own name. Templates, and entries given by id, come from --archive.
    """
    if name.lower() == DEMO_ROUND:
        raise InputError(f"{name!r} is the name of the demo's round; choose another")
    settings = load_settings()
    options = Options(_cutoff(cutoff), archive, table, policy.strip().lower(), offline)
    with_bar = partial(progress_bar, title="Reading structures")
    with Worker(settings.scoring.time_limit_seconds) as worker:
        draft = draft_round(settings, name, paths, options, worker.call, with_bar)

    outcome = "Nothing is stored."
    if not dry_run:
        require_targets(draft)
        with local_services(settings) as services:
            outcome = "Created" if store_round(services, draft) else "It was there already, and nothing changed"
        outcome += f".\nNext: `cameo submit METHOD FOLDER --round {name}`, or `cameo round run {name}` to ask servers."
    if as_json:
        print_json(_record(draft, member) for member in draft.members)
    else:
        print_table(["Entry", "Polymers", "Ligands", "Assembly", "Date", "Verdict"], map(_row, draft.members))
    warn(*draft.all_warnings)
    require_targets(draft)
    (progress if as_json else print)(f"{_summary(draft)} {outcome}")


def _cutoff(text: str) -> date | Literal["earliest"] | None:
    if text.strip().lower() == "none":
        return None
    return day_of(text, "--cutoff") if text else "earliest"


def _record(draft: Draft, member: Member) -> dict[str, Any]:
    verdict, structure = member.verdict, member.structure
    entry, day = verdict.entry, structure and structure.earliest
    polymers = zip(entry.polymers, structure.polymer_copies if structure else (), strict=True)
    ligands = zip(entry.ligands, structure.ligand_copies if structure else (), strict=True)
    return {
        "entry": short_pdb_id(entry.name),
        "file": member.given.path and str(member.given.path),
        "pdb_id": entry.pdb_id and short_pdb_id(entry.pdb_id),
        "selected": verdict.selected,
        "reason": verdict.reason,
        "detail": verdict.detail,
        "categories": verdict.categories,
        "polymers": [
            {"type": polymer.type, "sequence": polymer.sequence, "bracketed": polymer.bracketed, "copies": copies}
            for polymer, copies in polymers
        ],
        "ligands": [asdict(ligand) | {"copies": copies} for ligand, copies in ligands],
        "assemblies": structure.assemblies if structure else (),
        "date": day and day.isoformat(),
        "cutoff": draft.cutoff and draft.cutoff.isoformat(),
        "warnings": structure.warnings if structure else (),
    }


def _row(member: Member) -> list[str]:
    verdict, structure, name = member.verdict, member.structure, short_pdb_id(member.given.name)
    targets = "target" if len(verdict.targets) == 1 else f"{len(verdict.targets)} targets"
    outcome = describe_reason(verdict.reason, verdict.detail) if verdict.reason else targets
    if not structure:
        return [name, "", "", "", "", outcome]
    polymers = [f"{polymer.type or 'untyped'} {len(polymer.sequence)}" for polymer in verdict.entry.polymers]
    return [
        name,
        _with_copies(polymers, structure.polymer_copies),
        _with_copies([ligand.component_id for ligand in verdict.entry.ligands], structure.ligand_copies),
        ", ".join(structure.assemblies) or "coordinates",
        str(structure.earliest or ""),
        outcome,
    ]


def _with_copies(names: list[str], copies: tuple[int | None, ...]) -> str:
    return ", ".join(f"{name} x{count}" if count else name for name, count in zip(names, copies, strict=True))


def _summary(draft: Draft) -> str:
    targets = sum(len(member.verdict.targets) for member in draft.members)
    reasons: Counter[str] = Counter(member.verdict.reason for member in draft.members if member.verdict.reason)
    left_out = f". Left out: {describe_counts(reasons)}" if reasons else ""
    templates = f"Templates from before {draft.cutoff}" if draft.cutoff else "Every template counts"
    return f"Round {draft.name}: {targets} target{'s' * (targets != 1)}{left_out}. {templates}."
