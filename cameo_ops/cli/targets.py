"""`cameo targets`: selection alone, with no service."""

import io
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from cameo_ops.cli.common.days import day_of
from cameo_ops.cli.common.options import ArchiveOption, JsonOption
from cameo_ops.cli.common.output import describe_counts, print_json, warn
from cameo_ops.cli.common.templates import checked_engines, checked_policy, library_at
from cameo_ops.domain.entries import Target, TemplateClass, Verdict
from cameo_ops.domain.errors import CameoError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.reasons import EntryReason, in_words
from cameo_ops.domain.weeks import week_of
from cameo_ops.selection import POLICIES, select
from cameo_ops.settings import Settings, load_settings
from cameo_ops.wwpdb.announcement import LIGANDS
from cameo_ops.wwpdb.prerelease import parse_prerelease, read_prerelease_folder


def command(
    prerelease_dir: Annotated[Path, typer.Argument(help="A folder with wwPDB's pre-release files.")],
    week: Annotated[str, typer.Option(help="Any day of the week, as YYYY-MM-DD. Templates predate its Saturday.")],
    archive: ArchiveOption = "",
    policy: Annotated[str, typer.Option(help=f"{' or '.join(POLICIES)}. Default: selection.policy.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Show which entries of a pre-release become targets, and why."""
    saturday, settings = week_of(day_of(week, "--week")), load_settings()
    policy = checked_policy(policy) or settings.selection.policy
    engines = checked_engines(settings)
    files = read_prerelease_folder(prerelease_dir)
    prerelease = parse_prerelease(files)
    if LIGANDS not in files and prerelease.entries and policy == "complexes":
        warn(f"{prerelease_dir} has no {LIGANDS}, so there are no ligand targets")
    warn(*prerelease.warnings)
    templates = library_at(archive, settings).before(saturday)

    cap = settings.selection.cap_of(policy)
    verdicts = select(prerelease, templates, policy=policy, max_targets=cap, engines=engines)
    withdrawn = _withdrawn(settings, saturday, policy)
    if as_json:
        print_json(_record(verdict) | {"withdrawn": withdrawn.get(verdict.entry.name, {})} for verdict in verdicts)
    elif verdicts:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a detail quotes the user's text, whatever the locale
            sys.stdout.reconfigure(errors="backslashreplace")
        Console(markup=False, emoji=False, highlight=False).print(_table(verdicts, withdrawn))
    counts = describe_counts(Counter(verdict.reason or "selected" for verdict in verdicts))
    library = f"{len(templates)} template{'s' * (len(templates) != 1)}"
    summary = f"Week of {saturday}, {len(verdicts)} entries, {library}: {counts or 'the pre-release is empty'}."
    print(summary, file=sys.stderr if as_json else sys.stdout)


def _withdrawn(settings: Settings, saturday: date, policy: str) -> dict[str, dict[str, str]]:
    """Return what the home has withdrawn of this week, if it stores rounds. Selection itself needs no database."""
    from cameo_ops.local.postgres.database import has_database, local_services
    from cameo_ops.reports.rounds.progress import withdrawn_by_entry

    if has_database(settings):
        with suppress(CameoError), local_services(settings) as services, services.engine.connect() as db:
            return withdrawn_by_entry(db, saturday, policy)
    return {}


def _record(verdict: Verdict) -> dict[str, Any]:
    entry = verdict.entry
    unselected = TemplateClass.CLOSE if verdict.reason == EntryReason.CLOSE_TEMPLATE else None
    return {
        "pdb_id": short_pdb_id(entry.name),
        "selected": verdict.selected,
        "reason": verdict.reason,
        "detail": verdict.detail,
        "categories": verdict.categories,
        "template_class": verdict.targets[0].template_class if verdict.targets else unselected,
        "targets": [asdict(target) for target in verdict.targets],
        "polymers": [
            {key: getattr(polymer, key) for key in ("type", "sequence", "bracketed", "cluster")}
            for polymer in entry.polymers
        ],
        "ligands": [ligand.component_id for ligand in entry.ligands],
        "ph": entry.ph,
    }


def _table(verdicts: list[Verdict], withdrawn: dict[str, dict[str, str]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in ("Entry", "Polymers", "Verdict", "Detail"):
        table.add_column(heading, overflow="fold", no_wrap=heading in ("Entry", "Verdict"))
    for verdict in verdicts:
        types = Counter(polymer.type or "untyped" for polymer in verdict.entry.polymers)
        notes = (f"{name} is withdrawn: {why}" for name, why in withdrawn.get(verdict.entry.name, {}).items())
        table.add_row(
            short_pdb_id(verdict.entry.name),
            "\n".join(f"{count} {kind}" for kind, count in types.items()),
            in_words(verdict.reason or "selected"),
            "\n".join([*([verdict.detail] if verdict.detail else map(_describe, verdict.targets)), *notes]),
        )
    return table


def _describe(target: Target) -> str:
    template = f"{target.template_class} template {target.template}" if target.template else "no template"
    if hits := ", ".join(dict.fromkeys(filter(None, target.other_partners))):
        template += f" (with other partners: {hits})"
    return f"{', '.join(target.categories).replace('_', ' ')}; {template}"
