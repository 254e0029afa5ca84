"""Mending a replay that was made from an incomplete archive, and saying what it still lacks."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import sqlalchemy as sa

from cameo_ops.domain.entries import Verdict
from cameo_ops.domain.ids import short_pdb_id, target_name
from cameo_ops.domain.reasons import RequestReason, TargetReason, WorkerReason
from cameo_ops.domain.rounds import RequestState, RoundKind
from cameo_ops.domain.tasks import TaskName
from cameo_ops.selection import POLICIES
from cameo_ops.steps.rounds.corrections.withdrawal import find_target, withdraw
from cameo_ops.steps.rounds.library import finished_library, note_templates
from cameo_ops.steps.rounds.targets import decide, has_rebuilt_source, numbered_targets, store_verdicts
from cameo_ops.steps.services import Services
from cameo_ops.steps.upkeep.pruning import release_files
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.deleting import delete_rows
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import correction, entry, request, round_, server_version, target
from cameo_ops.templates.library import TemplateLibrary
from cameo_ops.wwpdb.archive import Archive
from cameo_ops.wwpdb.download import DownloadError
from cameo_ops.wwpdb.replay import extended_prerelease, rebuild_prerelease, released_in

log = logging.getLogger(__name__)

_NAMED = 3  # in a message
_RULED_OUT = "It was selected from an incomplete archive, and is no target by the whole one."
_NOT_FETCHED = (TargetReason.NOT_RELEASED, TargetReason.NEVER_RELEASED, TargetReason.DOWNLOAD_FAILED, *WorkerReason)


def mend_replay(services: Services, round_name: str) -> None:
    """Select a replay's targets again if its archive has gained entries of its week, or templates.

    New entries come last, so every target keeps its name. A replay whose archive cannot be read stays as it is.
    """
    with services.engine.connect() as db:
        stored = queries.get_round(db, round_name)
    services = services.at_archive(stored.archive)
    try:
        library = finished_library(services)
    except DownloadError as error:
        log.warning("Round %s cannot be held against its archive: %s", stored.name, error)
        return
    absent = _absent_entries(services, stored, library)
    with services.engine.begin() as db:
        is_back = target.c.reason.in_(_NOT_FETCHED), target.c.entry.in_(released_in(library, stored.week))
        db.execute(sa.update(target).where(target.c.round == stored.name, *is_back).values(reason=None, detail=""))
    try:
        before = {name: services.files.get(sha256) for name, sha256 in stored.source_files.items()}
    except DamagedFileError as error:
        log.warning("Round %s keeps its targets, since its pre-release cannot be read: %s", stored.name, error)
        return
    added, left_out = rebuild_prerelease(services.archive, absent, may_lose_most=True)
    files, templates = extended_prerelease(before, added), library.before(stored.template_cutoff)
    if files == before and stored.template_count is not None and len(templates) <= stored.template_count:
        return
    verdicts, decided_by = decide(services, stored, files, templates)
    names = tuple(f"{short_pdb_id(pdb_id)} " for pdb_id in absent)
    warnings = [warning for warning in decided_by["warnings"] if not warning.startswith(names)]
    with services.engine.begin() as db:
        hashes = {name: services.files.put(db, data) for name, data in files.items()}
        source = {"source_files": hashes, "warnings": [*warnings, *map(storable, left_out)]}
        db.execute(sa.update(round_).filter_by(name=stored.name).values(decided_by | source))
        _replace_verdicts(db, stored, verdicts)
        note_templates(db, stored.name, len(templates))
    log.warning("Round %s is selected again, since its archive holds more than it did", stored.name)


def _absent_entries(services: Services, stored: Row, library: TemplateLibrary) -> list[str]:
    """The week's entries that a rebuilt pre-release lacks. One that wwPDB announced is whole as it is."""
    if not has_rebuilt_source(services, stored):
        return []
    with services.engine.connect() as db:
        known = set(db.scalars(sa.select(entry.c.name).filter_by(round=stored.name)))
    return [pdb_id for pdb_id in released_in(library, stored.week) if pdb_id not in known]


def _replace_verdicts(db: sa.Connection, stored: Row, verdicts: Sequence[Verdict]) -> None:
    """Store the verdicts, and delete the targets that they rule out.

    One that a participant or a correction has touched is withdrawn instead, and stays if it is then reinstated.
    """
    by_chain, name = POLICIES[stored.policy].is_by_chain, stored.name
    kept = [number for number, _, _ in numbered_targets(verdicts, by_chain=by_chain)]
    is_former = (target.c.round == name) & target.c.number.not_in(kept)
    asked = sa.select(request.c.target).join(server_version, queries.REQUEST_VERSION)
    asked = asked.where(request.c.round == name, request.c.state != RequestState.SKIPPED, ~queries.IS_BUILT_IN)
    corrected = sa.select(correction.c.target).where(correction.c.round == name, correction.c.target.is_not(None))
    is_untouched = target.c.number.not_in(asked) & target.c.number.not_in(corrected)
    release_files(db, delete_rows(db, target, is_former & is_untouched))
    is_new = ~target.c.is_withdrawn & target.c.number.not_in(corrected.where(correction.c.reason == _RULED_OUT))
    for number in db.scalars(sa.select(target.c.number).where(is_former, is_new)).all():
        withdraw(db, find_target(db, target_name(name, number)), _RULED_OUT, is_automatic=True)
    store_verdicts(db, name, verdicts, by_chain=by_chain)


def shortfalls(services: Services, round_names: Iterable[str], *, of_baselines: bool = True) -> dict[str, str]:
    """Say in a sentence what each round lacks through a fault of its archive. Whole rounds are left out."""

    @cache
    def examine(location: str | None) -> tuple[TemplateLibrary | None, set[str], str]:
        return _examine(services.at_archive(location))

    def lacks(db: sa.Connection, stored: Row) -> Iterator[str]:
        archive = services.at_archive(stored.archive).archive
        if stored.kind == RoundKind.REPLAY or (stored.kind == RoundKind.CUSTOM and archive.is_mirror):
            library, lost, error = examine(stored.archive)
            if library and stored.week:
                lost = lost | _unreadable(archive, _absent_entries(services, stored, library))
            if error or lost:
                yield error or f"the archive gives no whole file of {_listed(lost)}"
        if stored.week and (entries := _without_reference(db, stored, has_rebuilt_source(services, stored))):
            yield f"there is no reference for {_listed(entries)}"
        if of_baselines and (cause := _cause_of_missing_baselines(db, stored)):
            yield f"the baselines could not run on every target, since {cause}"

    with services.engine.connect() as db:
        rounds = filter(None, (queries.find_round(db, name) for name in round_names))
        found = {stored.name: "; ".join(lacks(db, stored)) for stored in rounds}
    remedy = "The same command mends it once the archive is whole"
    return {name: f"the round is incomplete: {causes}. {remedy}" for name, causes in found.items() if causes}


def _examine(services: Services) -> tuple[TemplateLibrary | None, set[str], str]:
    """The archive's library and the entries that it lacks, or why it has none. One out of reach tells nothing."""
    archive = services.archive
    try:
        listed = archive.released_ids()
    except DownloadError:
        return None, set(), ""
    try:
        library = finished_library(services)
        unread = listed - {template.name for template in library.templates}
        return library, archive.unmirrored() | _unreadable(archive, unread), ""
    except DownloadError as error:
        return None, set(), str(error)


def _unreadable(archive: Archive, pdb_ids: Iterable[str]) -> set[str]:
    """Those whose file is missing or damaged. One that is whole, and that we cannot use, is no fault of the archive."""

    def is_whole(pdb_id: str) -> bool:
        try:
            return archive.fetch(pdb_id, or_obsolete=True) is not None
        except DownloadError:
            return False

    return {pdb_id for pdb_id in pdb_ids if not is_whole(pdb_id)}


def _without_reference(db: sa.Connection, stored: Row, is_rebuilt: bool) -> Sequence[str]:
    reasons = _NOT_FETCHED if is_rebuilt else (TargetReason.DOWNLOAD_FAILED,)  # an announced entry may be postponed
    unfetched = sa.select(target.c.entry).where(target.c.reason.in_(reasons), ~target.c.is_withdrawn)
    return db.scalars(unfetched.filter_by(round=stored.name)).all()


def _cause_of_missing_baselines(db: sa.Connection, stored: Row) -> str | None:
    asked = (
        sa.select(request.c.server, request.c.target, request.c.reason, request.c.detail)
        .join(server_version, queries.REQUEST_VERSION)
        .where(request.c.round == stored.name, queries.of_task(TaskName.STRUCTURE), queries.IS_BUILT_IN)
        .order_by(request.c.call)
    )
    latest = {(row.server, row.target): row for row in db.execute(asked)}.values()
    return next((row.detail for row in latest if row.reason == RequestReason.NOT_SENT and row.detail), None)


def _listed(pdb_ids: Iterable[str]) -> str:
    names = sorted(set(map(short_pdb_id, pdb_ids)))
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")
