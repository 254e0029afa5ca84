"""Noticing that the PDB has revised or obsoleted a target's entry.

It reads wwPDB's two lists, and downloads only the entries that they show to have changed.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.corrections import CorrectionKind
from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.domain.ids import short_pdb_id, target_name
from cameo_ops.domain.reasons import OUR_FAULTS, ScoreReason, TargetReason
from cameo_ops.domain.weeks import WEEK
from cameo_ops.reports.mails.troubles import revisions_letter
from cameo_ops.steps.mailing.outbox import post, send_due_mails
from cameo_ops.steps.rounds.corrections.records import lock_target
from cameo_ops.steps.rounds.corrections.replacement import adopt_reference, announced, stored_files
from cameo_ops.steps.rounds.corrections.withdrawal import withdraw
from cameo_ops.steps.rounds.references import require_quality
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.job_types import Candidate
from cameo_ops.steps.workers.jobs import reference_jobs
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.rows import StoredTarget, read_all
from cameo_ops.store.tables import correction, entry_check, reference, round_, target
from cameo_ops.wwpdb.download import DownloadError

log = logging.getLogger(__name__)

_MOST_DOWNLOADS = 500  # from one archive in a day: now and then wwPDB touches thousands of entries at once
_OBSOLETE = "obsolete"
_DISQUALIFYING = (ScoreReason.NO_MATCHING_CHAIN, TargetReason.EXCLUDED_METHOD, TargetReason.LOW_RESOLUTION)

_CHECKED = (entry_check.c.round == target.c.round) & (entry_check.c.target == target.c.number)
# A custom round is frozen: its maker has chosen the structures.
_WATCHED = (
    queries.TARGETS.join(round_, round_.c.name == target.c.round)
    .join(reference, queries.TARGET_REFERENCE)
    .outerjoin(entry_check, _CHECKED)
    .add_columns(round_.c.archive, reference.c.stored_at, reference.c.release_date, entry_check.c.version)
    .where(round_.c.week.is_not(None), ~round_.c.is_offline)
    .order_by(round_.c.week.desc(), target.c.round, target.c.number)
)


@dataclass(frozen=True)
class _WatchedTarget(StoredTarget):
    pdb_id: str
    archive: str | None
    stored_at: datetime  # of its reference
    release_date: date | None
    version: str | None  # of its entry, when that was last dealt with


def follow_revisions(services: Services) -> None:
    """Replace the references of revised entries, withdraw the targets of obsolete ones, and tell the operator.

    Each change in the archive is acted on once, so whatever the operator decides afterwards stands. The models of a
    replaced reference are left owed.
    """
    by_archive = defaultdict(list)
    with services.engine.connect() as db:
        for row in read_all(db, _WatchedTarget, _WATCHED):
            by_archive[row.archive].append(row)
    outage = None
    for location, rows in by_archive.items():
        try:
            _follow_archive(services.at_archive(location), rows)
        except DownloadError as error:
            log.warning("Revisions are left for the next day: %s", error)
            outage = outage if location else error  # a replay's own mirror may be gone for good
    _tell_operator(services)
    if outage:
        raise outage


def _follow_archive(services: Services, rows: Sequence[_WatchedTarget]) -> None:
    versions, obsolete = services.archive.changes({row.pdb_id for row in rows})
    changed = []
    for row in rows:
        if row.pdb_id in obsolete:
            if row.version != _OBSOLETE:
                _follow_obsoletion(services, row, obsolete[row.pdb_id])
        elif (version := versions.get(row.pdb_id)) and version != row.version and not _is_already_stored(version, row):
            changed.append(row)
    due, failures = changed[:_MOST_DOWNLOADS], 0
    for row in due:
        services.archive.forget(row.pdb_id)
    with Worker(services.settings.scoring.time_limit_seconds) as worker:
        for row in due:
            try:
                _follow_revision(services, worker, row, versions[row.pdb_id])
            except (CameoError, OSError) as error:
                log.warning("%s is left for the next day: %s", short_pdb_id(row.pdb_id), error)
                if isinstance(error, DownloadError) and (failures := failures + 1) > max(1, min(10, len(due) / 2)):
                    raise
    log.info("Of %d targets, the entries of %d were compared with their references", len(rows), len(due))


def _modified_at(version: str) -> datetime | None:
    """When wwPDB modified the entry. A mirror's mark is no moment."""
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(version)).tzinfo:
            return moment
    return None


def _is_already_stored(version: str, row: _WatchedTarget) -> bool:
    """Tell without a download that the reference is of this version. wwPDB modifies days before it publishes."""
    modified = _modified_at(version)
    if row.version or not modified or modified > row.stored_at:
        return False
    return bool(modified + WEEK < row.stored_at or (row.release_date and modified.date() <= row.release_date))


def _follow_obsoletion(services: Services, row: _WatchedTarget, successors: Sequence[str]) -> None:
    cause = f"The PDB has made {short_pdb_id(row.pdb_id)} obsolete"
    cause += f", in favour of {', '.join(map(short_pdb_id, successors[:10]))}." if successors else "."
    with services.engine.begin() as db:
        target_ = lock_target(db, row.name)
        if target_.is_withdrawn:
            outcome = "The target was withdrawn already."
        elif _operators_files(db, row):
            outcome = "The target stays, with the reference that you gave it."
        else:
            withdraw(db, target_, cause, is_automatic=True)
            outcome = "The target is withdrawn."
        _record_check(db, row, _OBSOLETE, f"{cause} {outcome}")


def _follow_revision(services: Services, worker: Worker, row: _WatchedTarget, version: str) -> None:
    """Download a changed entry, and compare it with the target's reference."""
    name = short_pdb_id(row.pdb_id)
    if (data := services.archive.fetch(row.pdb_id)) is None:
        raise DownloadError(f"{services.archive.location} lists {name} but has no file of it")
    with services.engine.connect() as db:
        stored = stored_files(services, db, row, _from_the_archive(db, row))
    verdict: Candidate | InputError | None = None
    try:
        if not stored or worker.call(reference_jobs.is_newer_structure, data, stored[0], name, announced(row)):
            candidate = worker.call(reference_jobs.fit_reference, (data,), name, announced(row), stored)
            require_quality(candidate.deposit, services.settings.references)
            verdict = candidate
    except InputError as error:
        verdict = error
    with services.engine.begin() as db:
        target_ = lock_target(db, row.name)
        if verdict is None:
            is_awaited = stored and data == stored[0] and row.version and _is_recent(version)
            if not is_awaited:  # else the list may have come out before the file
                _record_check(db, row, version)
        elif isinstance(verdict, InputError) and verdict.reason in OUR_FAULTS:
            _record_check(db, row, row.version or "", f"The PDB has changed {name}, and reading it failed: {verdict}.")
        else:
            _record_check(db, row, version, _apply_revision(services, db, target_, verdict))


def _is_recent(version: str) -> bool:
    return bool((modified := _modified_at(version)) and modified + WEEK > now())


def _apply_revision(
    services: Services, db: sa.Connection, target_: StoredTarget, verdict: Candidate | InputError
) -> str | None:
    """Follow a revision, and return what the operator is to read."""
    cause = f"The PDB has revised {short_pdb_id(target_.entry)}"
    if _operators_files(db, target_):
        return f"{cause}. The reference that you gave the target stays."
    if isinstance(verdict, Candidate):
        is_new = adopt_reference(services, db, target_, verdict, f"{cause}.", is_automatic=True)
        return f"{cause}. It is the new reference, and the models are scored again." if is_new else None
    cause = storable(f"{cause}, and it cannot be the reference: {verdict}", 400) + "."
    is_reinstated = queries.has_row(db, _corrections(target_, CorrectionKind.REINSTATED))
    if target_.is_withdrawn or is_reinstated or verdict.reason not in _DISQUALIFYING:
        return f"{cause} The target stays as it was."
    withdraw(db, target_, cause, is_automatic=True)
    return f"{cause} The target is withdrawn."


def _corrections(row: StoredTarget, kind: CorrectionKind) -> sa.ColumnElement[bool]:
    return (correction.c.round == row.round) & (correction.c.target == row.number) & (correction.c.kind == kind)


def _operators_files(db: sa.Connection, row: StoredTarget) -> Sequence[str]:
    replacements = sa.select(correction.c.after).where(_corrections(row, CorrectionKind.REFERENCE_REPLACED))
    return db.scalars(replacements.where(~correction.c.is_automatic)).all()


def _from_the_archive(db: sa.Connection, row: _WatchedTarget) -> str | None:
    """Return the last reference that the operator did not choose."""
    if not (chosen := _operators_files(db, row)):
        return str(row.reference)
    others = sa.select(reference.c.file).filter_by(round=row.round, target=row.number)
    return db.scalar(others.where(reference.c.file.not_in(chosen)).order_by(reference.c.stored_at.desc()).limit(1))


def _record_check(db: sa.Connection, row: _WatchedTarget, version: str, untold: str | None = None) -> None:
    """Store the version that has been dealt with. What is untold waits here, so that a crash loses no mail."""
    values = {"version": version} | ({"untold": storable(untold, 1000)} if untold else {})
    new = insert(entry_check).values(round=row.round, target=row.number, **values)
    db.execute(new.on_conflict_do_update(constraint=entry_check.primary_key, set_=values))


def _tell_operator(services: Services) -> None:
    with services.engine.begin() as db:
        is_untold = entry_check.c.untold.is_not(None)
        rows = db.execute(sa.select(entry_check).where(is_untold).with_for_update()).all()
        if not rows:
            return
        changes = sorted((target_name(row.round, row.target), row.untold, row.version) for row in rows)
        post(services, revisions_letter(services.settings.smtp.operator, changes))
        db.execute(sa.update(entry_check).where(is_untold).values(untold=None))
    send_due_mails(services)
