"""What a round lacks through a fault of its archive, in words for the operator."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import sqlalchemy as sa

from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.reasons import RequestReason, TargetReason
from cameo_ops.domain.rounds import RoundKind
from cameo_ops.domain.tasks import TaskName
from cameo_ops.domain.words import first_few
from cameo_ops.steps.rounds.library import finished_library
from cameo_ops.steps.rounds.replay import NOT_FETCHED, absent_entries
from cameo_ops.steps.rounds.targets import has_rebuilt_source
from cameo_ops.steps.services import Services
from cameo_ops.store import queries
from cameo_ops.store.rows import Round
from cameo_ops.store.tables import request, server_version, target
from cameo_ops.templates.library import TemplateLibrary
from cameo_ops.wwpdb.archive import Archive
from cameo_ops.wwpdb.download import DownloadError


def shortfalls(services: Services, round_names: Iterable[str], *, of_baselines: bool = True) -> dict[str, str]:
    """Say in a sentence what each round lacks through a fault of its archive. Whole rounds are left out."""

    @cache
    def examine(location: str | None) -> tuple[TemplateLibrary | None, set[str], str]:
        return _examine(services.at_archive(location))

    def lacks(db: sa.Connection, stored: Round) -> Iterator[str]:
        archive = services.at_archive(stored.archive).archive
        if stored.kind == RoundKind.REPLAY or (stored.kind == RoundKind.CUSTOM and archive.is_mirror):
            library, lost, error = examine(stored.archive)
            if library and stored.week:
                lost = lost | _unreadable(archive, absent_entries(services, stored, library))
            if error or lost:
                yield error or f"the archive gives no whole file of {_listed(lost)}"
        if stored.week and (entries := _without_reference(db, stored, has_rebuilt_source(services, stored))):
            yield f"there is no reference for {_listed(entries)}"
        if of_baselines and (cause := _cause_of_missing_baselines(db, stored)):
            yield f"the baselines could not run on every target, since {cause}"

    with services.engine.connect() as db:
        rounds = filter(None, (queries.find_round(db, name) for name in round_names))
        causes_of = {stored.name: "; ".join(lacks(db, stored)) for stored in rounds}
    remedy = "The same command mends it once the archive is whole"
    return {name: f"the round is incomplete: {causes}. {remedy}" for name, causes in causes_of.items() if causes}


def _examine(services: Services) -> tuple[TemplateLibrary | None, set[str], str]:
    """The archive's library, the entries that it lacks, and why it has no library. One out of reach tells nothing."""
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
    """The entries whose file is missing or damaged. A whole one that we cannot use is no fault of the archive."""

    def is_whole(pdb_id: str) -> bool:
        try:
            return archive.fetch(pdb_id, or_obsolete=True) is not None
        except DownloadError:
            return False

    return {pdb_id for pdb_id in pdb_ids if not is_whole(pdb_id)}


def _without_reference(db: sa.Connection, stored: Round, is_rebuilt: bool) -> Sequence[str]:
    reasons = NOT_FETCHED if is_rebuilt else (TargetReason.DOWNLOAD_FAILED,)  # an announced entry may be postponed
    unfetched = sa.select(target.c.entry).where(target.c.reason.in_(reasons), ~target.c.is_withdrawn)
    return db.scalars(unfetched.filter_by(round=stored.name)).all()


def _cause_of_missing_baselines(db: sa.Connection, stored: Round) -> str | None:
    asked = (
        sa.select(request.c.server, request.c.target, request.c.reason, request.c.detail)
        .join(server_version, queries.REQUEST_VERSION)
        .where(request.c.round == stored.name, queries.of_task(TaskName.STRUCTURE), queries.IS_BUILT_IN)
        .order_by(request.c.call)
    )
    latest = {(row.server, row.target): row for row in db.execute(asked)}.values()
    return next((row.detail for row in latest if row.reason == RequestReason.NOT_SENT and row.detail), None)


def _listed(pdb_ids: Iterable[str]) -> str:
    return first_few(sorted(set(map(short_pdb_id, pdb_ids))))
