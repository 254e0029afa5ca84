"""What a custom round would be: its structures read, its cut-off and its targets. It needs no database."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Literal

from cameo_ops.domain.entries import Entry, Ligand, Target, Verdict
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.prerelease import PreRelease
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.pdb.archive import Archive, absolute_location
from cameo_ops.pdb.download import is_url
from cameo_ops.pdb.inhouse import Reading, read_inhouse
from cameo_ops.pdb.inhouse_shelf import Shelf
from cameo_ops.pdb.inhouse_sources import Source, find_sources, some, structure_files
from cameo_ops.pdb.inhouse_table import Row, read_rows, rows_by_source
from cameo_ops.pdb.library import open_library
from cameo_ops.selection import POLICIES, Engines, categorize, select
from cameo_ops.settings import Settings
from cameo_ops.steps.services import now
from cameo_ops.structure.components import component

EVERY_FILE = "all"  # the policy

_NAME = re.compile(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*")
_LONGEST_NAME = 40
_WEEK_NAME = re.compile(r"\d{4}-\d\d-\d\d(\..*)?")


@dataclass(frozen=True)
class Options:
    cutoff: date | Literal["earliest"] | None = None  # None for every template
    archive: str = ""  # empty for that of the settings
    table: Path | None = None
    policy: str = EVERY_FILE
    offline: bool = False


@dataclass(frozen=True)
class Member:
    source: Source
    rows: Sequence[Row]
    verdict: Verdict
    sha256: str | None = None  # None for a file that could not be had
    reading: Reading | None = None  # None for one that could not be used


@dataclass(frozen=True)
class Draft:
    name: str
    options: Options
    cutoff: date | None
    members: tuple[Member, ...]
    warnings: tuple[str, ...]  # those that belong to no structure
    content: Callable[[Source], bytes]  # read again when it is stored, so that memory does not grow with the round

    @property
    def all_warnings(self) -> list[str]:
        read = ((short_pdb_id(member.source.name), member.reading) for member in self.members)
        return [*(f"{name}: {text}" for name, reading in read if reading for text in reading.warnings), *self.warnings]


def draft_round(
    settings: Settings,
    name: str,
    paths: Sequence[str | Path],
    options: Options,
    read: Callable[[bytes, str, Sequence[Row]], Reading] = read_inhouse,
    progress: Callable[[list[Source]], Iterable[Source]] = iter,
) -> Draft:
    """A bad structure gets a reason. Other bad input raises InputError before any structure is read."""
    _check_name(name)
    options = _checked(options)
    sources, warnings = find_sources(paths)
    rows, table_warnings = read_rows(options.table) if options.table else ([], [])
    warnings += table_warnings
    rows_of = rows_by_source(rows, sources, options.table, warnings) if options.table else {}
    location = options.archive or settings.wwpdb.archive_url
    shelf = Shelf(Archive(location, settings.wwpdb.timeout_seconds, settings.home / "cache"), options.offline)
    shelf.prepare([source.name for source in sources if not source.path])

    members = []
    for place, source in enumerate(progress(sources), 1):
        sha256, pdb_id, own_rows = None, None if source.path else source.name, rows_of.get(source, [])
        try:
            data = shelf.content(source)
            sha256 = hashlib.sha256(data).hexdigest()
            reading = read(data, source.name, own_rows)
        except InputError as error:
            entry = Entry(source.name, pdb_id, ())
            members.append(
                Member(
                    source,
                    own_rows,
                    Verdict(entry, error.reason or ScoreReason.UNREADABLE_FILE, error.message),
                    sha256,
                )
            )
        else:
            reading = _with_identity(reading, source, shelf)
            entry = reading.deposit.entry
            target = Target(tuple(range(len(entry.polymers))), categorize(entry), priority=place)
            members.append(Member(source, own_rows, Verdict(entry, targets=(target,)), sha256, reading))

    cutoff = _cutoff(options, members, warnings)
    _refuse_own_templates(members, location, cutoff)
    if options.policy != EVERY_FILE:
        members = _selected(members, settings, location, cutoff, options, warnings)
    return Draft(name, options, cutoff, tuple(members), tuple(warnings), shelf.content)


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        rule = f"up to {_LONGEST_NAME} letters and digits, with single . - or _ between them"
        raise InputError(f"{name[:60]!r} cannot name a round: a name has {rule}")
    if _WEEK_NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a custom round, since dates name weeks; try set-{name}")


def _checked(options: Options) -> Options:
    if options.policy not in (EVERY_FILE, *POLICIES):
        raise InputError(f"--policy: {options.policy!r} is none of {', '.join((EVERY_FILE, *POLICIES))}")
    if isinstance(options.cutoff, date) and options.cutoff > now().date() + timedelta(days=1):
        raise InputError(f"--cutoff: {options.cutoff} is in the future, so the round's templates would keep changing")
    location = absolute_location(options.archive)
    if location and not (is_url(location) or Archive(location).is_mirror or structure_files(Path(location))):
        raise InputError(f"--archive: {options.archive} is no PDB mirror, and holds no PDB or mmCIF file")
    return replace(options, archive=location)


def _with_identity(reading: Reading, source: Source, shelf: Shelf) -> Reading:
    """A stripped copy of a released entry gets its id and date back, so that the entry is no template for it."""
    entry, earliest = reading.deposit.entry, reading.earliest
    if not source.path:
        entry = replace(entry, pdb_id=source.name)
    elif not (entry.pdb_id and earliest) and (original := shelf.original_of(entry)):
        entry, earliest = replace(entry, pdb_id=original.entry.name), earliest or original.release_date
    return replace(reading, deposit=replace(reading.deposit, entry=entry), earliest=earliest)


def _cutoff(options: Options, members: Sequence[Member], warnings: list[str]) -> date | None:
    days = {short_pdb_id(member.source.name): member.reading.earliest for member in members if member.reading}
    if ahead := [name for name, day in days.items() if day and day > now().date() + timedelta(days=1)]:
        warnings.append(f"dated in the future, and so taken as unpublished: {some(ahead)}")
    if options.cutoff == "earliest":
        if undated := [name for name, day in days.items() if not day]:
            warnings.append(
                f"taken as unpublished, for want of a date: {some(undated)}."
                " If the PDB has any of them, give its date in a table or set --cutoff, or the answer may be a template"
            )
        return min([now().date(), *filter(None, days.values())])
    if older := [name for name, day in days.items() if day and day < (options.cutoff or date.max)]:
        warnings.append(f"templates may be newer than {some(older)}, and may give the answer away")
    return options.cutoff


def _refuse_own_templates(members: Sequence[Member], location: str, cutoff: date | None) -> None:
    """The round's own entries are kept out of its templates by their ids, which in-house files lack."""
    if is_url(location):
        return
    folder = Path(location).expanduser().resolve()
    for member in members:
        path, reading = member.source.path, member.reading
        is_older = reading and (cutoff is None or (reading.deposit.release_date or date.max) < cutoff)
        if path and is_older and not member.verdict.entry.pdb_id and path.resolve().is_relative_to(folder):
            raise InputError(f"{path} lies in the archive {location}, so it would be its own template")


def _selected(
    members: Sequence[Member],
    settings: Settings,
    location: str,
    cutoff: date | None,
    options: Options,
    warnings: list[str],
) -> list[Member]:
    """The policy's verdicts, without its weekly cap."""
    wwpdb, entries = settings.wwpdb, [member.verdict.entry for member in members if member.reading]
    library = open_library(
        location, settings.home / "cache", wwpdb.timeout_seconds, rcsb_url=wwpdb.rcsb_url, offline=options.offline
    )
    warnings += library.warnings
    verdicts = select(
        PreRelease(tuple(replace(entry, ligands=tuple(map(_identified, entry.ligands))) for entry in entries)),
        library.before(cutoff, without=[entry.pdb_id for entry in entries if entry.pdb_id]),
        policy=options.policy,
        max_targets=2 * sum(len(entry.polymers) for entry in entries),
        engines=Engines(**settings.engines.model_dump()),
    )
    judged = {
        entry.name: replace(verdict, entry=replace(verdict.entry, ligands=entry.ligands))
        for entry, verdict in zip(entries, verdicts, strict=True)
    }
    return [replace(member, verdict=judged.get(member.source.name, member.verdict)) for member in members]


def _identified(ligand: Ligand) -> Ligand:
    """Policies compare component ids, so a molecule that is not the dictionary's goes by its structure."""
    from cameo_ops.pdb.descriptors import described  # slow to import

    is_listed = (
        described(ligand.component_id, b"").inchi == ligand.inchi
        if component(ligand.component_id)
        else len(ligand.component_id) == 5
    )
    return ligand if is_listed else replace(ligand, component_id=ligand.inchi or str(ligand.smiles))
