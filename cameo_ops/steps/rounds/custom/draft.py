"""What a custom round would be: its structures read, its cut-off and its targets. It needs no database."""

import hashlib
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any, Literal

from cameo_ops.domain.entries import Category, Entry, Ligand, Target, Verdict
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.prerelease import PreRelease
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.rounds import TRIAL_ROUND
from cameo_ops.domain.words import first_few
from cameo_ops.inhouse.reading import InhouseStructure, have_same_atoms, read_inhouse
from cameo_ops.inhouse.sources import GivenStructure, find_structures, structure_files
from cameo_ops.inhouse.structure_source import StructureSource
from cameo_ops.inhouse.table import InhouseRow, rows_by_structure, with_ligand_files
from cameo_ops.inhouse.twins import find_twins, first_released, twin_warning
from cameo_ops.selection import POLICIES, Engines, categorize, select
from cameo_ops.selection.categories import binds_ligand
from cameo_ops.settings import Settings
from cameo_ops.steps.services import now
from cameo_ops.steps.workers.isolation import Caller
from cameo_ops.structure.components import component
from cameo_ops.templates.library import Template, TemplateLibrary
from cameo_ops.wwpdb.archive import Archive, absolute_location
from cameo_ops.wwpdb.download import DownloadError, is_url
from cameo_ops.wwpdb.index import index_path
from cameo_ops.wwpdb.library import open_library

EVERY_FILE = "all"  # the policy

_NAME = re.compile(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*")
_LONGEST_NAME = 40
_LOOKED_FOR_LATER = " They are looked for in the archive when the round runs, or its inputs are written"
_WEEK_NAME = re.compile(r"\d{4}-\d\d-\d\d(\..*)?")


@dataclass(frozen=True)
class Options:
    """The options of `cameo round create`."""

    cutoff: date | Literal["earliest"] | None = None  # None for every template
    archive: str = ""  # empty for that of the settings
    table: Path | None = None
    policy: str = EVERY_FILE
    offline: bool = False


@dataclass(frozen=True)
class Member:
    """A structure of the round, and what has become of it."""

    given: GivenStructure
    rows: Sequence[InhouseRow]
    verdict: Verdict
    sha256: str | None = None  # None for a file that could not be had
    structure: InhouseStructure | None = None  # None for one that could not be used
    same_as: tuple[str, ...] = ()  # the templates that are this structure


@dataclass(frozen=True)
class Draft:
    """A custom round before it is stored."""

    name: str
    options: Options
    cutoff: date | None
    members: tuple[Member, ...]
    warnings: tuple[str, ...]  # those that belong to no structure
    content: Callable[[GivenStructure], bytes]  # files are read again when stored, so memory does not grow
    compared_with: str | None = None  # the archive, if its in-house structures were looked for there

    @property
    def all_warnings(self) -> list[str]:
        read = ((short_pdb_id(member.given.name), member.structure) for member in self.members)
        of_structures = (f"{name}: {text}" for name, structure in read if structure for text in structure.warnings)
        return [*of_structures, *self.warnings]


def draft_round(
    settings: Settings,
    name: str,
    paths: Sequence[str | Path],
    options: Options,
    call: Caller = operator.call,
    progress: Callable[[list[Any]], Iterable[Any]] = iter,
    jobs: int = 1,
) -> Draft:
    """Read the structures, and work out the round's cut-off and targets.

    `call` runs the reading of each file, as in a worker, for `jobs` files at once. A bad structure gets a reason.
    Other bad input raises InputError before any structure is read.
    """
    _check_name(name)
    options = _checked(options)
    warnings: list[str] = []
    structures = find_structures(paths, warnings, partial(_are_same, call))
    rows_of = rows_by_structure(options.table, structures, warnings) if options.table else {}
    wwpdb, cache_folder = settings.wwpdb, settings.home / "cache"
    location = options.archive or wwpdb.archive_url
    source = StructureSource(Archive(location, wwpdb.timeout_seconds, cache_folder), options.offline)
    source.prepare([given.name for given in structures if not given.path])

    def read(place: int, given: GivenStructure) -> Member:
        return _read_member(given, rows_of.get(given, []), place, source, call)

    with ThreadPoolExecutor(jobs) as pool:
        in_turn = pool.map(read, count(1), structures)
        try:
            members = [next(in_turn) for _ in progress(structures)]
        finally:
            pool.shutdown(cancel_futures=True)  # as on Ctrl-C

    @cache
    def library() -> TemplateLibrary:
        return open_library(
            location, cache_folder, wwpdb.timeout_seconds, progress, wwpdb.rcsb_url, offline=options.offline
        )

    # A server's library takes long to build, which only a policy is worth. `round run` then makes up for it.
    is_at_hand = not is_url(location) or index_path(cache_folder, location).with_suffix(".snapshot").exists()
    compared_with = None
    try:
        if (is_at_hand and name != TRIAL_ROUND) or options.policy != EVERY_FILE:
            members, compared_with = _recognised(members, source, library), location
    except (InputError, DownloadError):
        if options.policy != EVERY_FILE:
            raise
    cutoff = _cutoff(options, members, warnings, is_compared=bool(compared_with))
    _refuse_own_templates(members, location, cutoff)
    if options.policy != EVERY_FILE:
        warnings += library().warnings
        members = _selected(members, settings, library(), cutoff, options)
    return Draft(name, options, cutoff, tuple(members), tuple(warnings), source.content, compared_with)


def _are_same(call: Caller, first: Path, second: Path) -> bool:
    try:
        return call(have_same_atoms, first, second)
    except InputError:
        return False  # the broken one gets its reason when it is read


def _read_member(
    given: GivenStructure, rows: Sequence[InhouseRow], place: int, source: StructureSource, call: Caller
) -> Member:
    sha256 = None
    try:
        data = source.content(given)
        sha256 = hashlib.sha256(data).hexdigest()
        rows = with_ligand_files(given, rows)
        structure = call(read_inhouse, data, given.name, rows)
    except InputError as error:
        entry = Entry(given.name, None if given.path else given.name, ())
        return Member(given, rows, Verdict(entry, error.reason or ScoreReason.UNREADABLE_FILE, error.message), sha256)
    structure = _with_identity(structure, given, source)
    entry = structure.deposit.entry
    categories = (*categorize(entry), *[Category.LIGAND.value] * binds_ligand(entry))
    target = Target(tuple(range(len(entry.polymers))), categories, priority=place)
    return Member(given, rows, Verdict(entry, targets=(target,)), sha256, structure)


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


def _with_identity(structure: InhouseStructure, given: GivenStructure, source: StructureSource) -> InhouseStructure:
    """Give a file that is named after a released entry its id and date, so that the entry is no template for it."""
    entry, released, earliest = structure.deposit.entry, structure.deposit.release_date, structure.earliest
    if not given.path:
        entry = replace(entry, pdb_id=given.name)
    elif not (entry.pdb_id and earliest) and (original := source.original_of(entry)):
        entry, earliest = replace(entry, pdb_id=original.entry.name), earliest or original.release_date
        if entry.pdb_id == given.stated_id:  # any other name may be that of a relative, such as the search model
            released = released or original.release_date
    entry = replace(entry, pdb_id=entry.pdb_id or given.stated_id)
    return replace(structure, deposit=replace(structure.deposit, entry=entry, release_date=released), earliest=earliest)


def _recognised(
    members: Sequence[Member], source: StructureSource, library: Callable[[], TemplateLibrary]
) -> list[Member]:
    """Look among the templates for the files that do not say which released entry they are."""
    unknown = [
        member
        for member in members
        if member.given.path
        and member.structure
        and not (member.verdict.entry.pdb_id and member.structure.deposit.release_date)
    ]
    if not unknown:
        return list(members)
    twins = find_twins(
        [[polymer.sequence for polymer in member.verdict.entry.polymers] for member in unknown],
        lambda i: source.content(unknown[i].given),
        library().whole(),
    )
    twins_of = {member.given: its_twins for member, its_twins in zip(unknown, twins, strict=True) if its_twins}
    return [_as_twin(member, twins_of[member.given]) if member.given in twins_of else member for member in members]


def _as_twin(member: Member, twins: Sequence[Template]) -> Member:
    """Give a structure the id and the date of the first released of its twins, the entries that are the same."""
    first, structure = first_released(twins), member.structure
    assert structure
    entry = replace(structure.deposit.entry, pdb_id=first.pdb_id or structure.deposit.entry.pdb_id)
    released = _earlier(structure.deposit.release_date, first.release_date)
    structure = replace(
        structure,
        deposit=replace(structure.deposit, entry=entry, release_date=released),
        earliest=_earlier(structure.earliest, first.release_date),
        warnings=(*structure.warnings, twin_warning(twins)),
    )
    same_as = tuple(sorted(twin.name for twin in twins))
    return replace(member, structure=structure, verdict=replace(member.verdict, entry=entry), same_as=same_as)


def _earlier(*days: date | None) -> date | None:
    return min(filter(None, days), default=None)


def _cutoff(options: Options, members: Sequence[Member], warnings: list[str], is_compared: bool) -> date | None:
    """The day from which entries are no templates. Adds a warning for each date that makes it doubtful."""
    days = {short_pdb_id(member.given.name): member.structure.earliest for member in members if member.structure}
    if ahead := [name for name, day in days.items() if day and day > now().date() + timedelta(days=1)]:
        warnings.append(f"dated in the future, and so taken as unpublished: {first_few(ahead)}")
    if options.cutoff == "earliest":
        if undated := [name for name, day in days.items() if not day]:
            later = "" if is_compared else _LOOKED_FOR_LATER
            warnings.append(f"taken as unpublished, for want of a date: {first_few(undated)}.{later}")
        return min([now().date(), *filter(None, days.values())])
    if older := [name for name, day in days.items() if day and day < (options.cutoff or date.max)]:
        warnings.append(f"templates may be newer than {first_few(older)}, and may give the answer away")
    return options.cutoff


def _refuse_own_templates(members: Sequence[Member], location: str, cutoff: date | None) -> None:
    """Refuse a file in the archive's own folder. Entries are kept out of the templates by ids, which it lacks."""
    if is_url(location):
        return
    folder = Path(location).expanduser().resolve()
    for member in members:
        path, structure = member.given.path, member.structure
        is_older = structure and (cutoff is None or (structure.deposit.release_date or date.max) < cutoff)
        lacks_id = not member.verdict.entry.pdb_id or member.given.stated_id  # which only its name has
        if path and is_older and lacks_id and path.resolve().is_relative_to(folder):
            raise InputError(f"{path} lies in the archive {location}, so it would be its own template")


def _selected(
    members: Sequence[Member], settings: Settings, library: TemplateLibrary, cutoff: date | None, options: Options
) -> list[Member]:
    """Give the members the policy's verdicts, without its weekly cap."""
    entries = [member.verdict.entry for member in members if member.structure]
    twins = {name for member in members for name in member.same_as}
    verdicts = select(
        PreRelease(tuple(replace(entry, ligands=tuple(map(_identified, entry.ligands))) for entry in entries)),
        library.before(cutoff, [entry.pdb_id for entry in entries if entry.pdb_id], twins),
        policy=options.policy,
        max_targets=2 * sum(len(entry.polymers) for entry in entries),
        engines=Engines(**settings.engines.model_dump()),
    )
    judged = {
        entry.name: replace(verdict, entry=replace(verdict.entry, ligands=entry.ligands))
        for entry, verdict in zip(entries, verdicts, strict=True)
    }
    return [replace(member, verdict=judged.get(member.given.name, member.verdict)) for member in members]


def _identified(ligand: Ligand) -> Ligand:
    """Name a molecule that is not the dictionary's by its structure, since policies compare component ids."""
    from cameo_ops.wwpdb.descriptors import describe_ligand  # slow to import

    is_listed = (
        describe_ligand(ligand.component_id).inchi == ligand.inchi
        if component(ligand.component_id)
        else len(ligand.component_id) == 5  # an id of the new kind, which is newer than our dictionary
    )
    return ligand if is_listed else replace(ligand, component_id=ligand.inchi or str(ligand.smiles))
