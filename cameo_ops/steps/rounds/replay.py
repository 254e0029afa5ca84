"""A past week as a round: its stored pre-release, or one rebuilt from the entries that it released."""

import logging
from collections.abc import Sequence
from datetime import date

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.entries import Verdict
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id, target_name
from cameo_ops.domain.reasons import TargetReason, WorkerReason
from cameo_ops.domain.rounds import RequestState, RoundKind
from cameo_ops.domain.weeks import WEEK, week_start
from cameo_ops.reports.mails.troubles import missed_week_letter
from cameo_ops.selection import POLICIES
from cameo_ops.steps.mailing.outbox import send_now
from cameo_ops.steps.rounds.corrections.records import lock_target
from cameo_ops.steps.rounds.corrections.withdrawal import withdraw
from cameo_ops.steps.rounds.erasing import release_files
from cameo_ops.steps.rounds.library import finished_library, record_template_count
from cameo_ops.steps.rounds.prerelease import new_round, round_of_week, week_named
from cameo_ops.steps.rounds.references import prepare_references
from cameo_ops.steps.rounds.targets import (
    has_rebuilt_source,
    numbered_targets,
    select_from_files,
    select_targets,
    store_verdicts,
)
from cameo_ops.steps.services import Services, Wait, now
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.deleting import delete_rows
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.rows import Round
from cameo_ops.store.tables import correction, entry, request, round_, round_change, server_version, target
from cameo_ops.templates.library import TemplateLibrary
from cameo_ops.wwpdb.download import DownloadError
from cameo_ops.wwpdb.replay import extended_prerelease, rebuild_prerelease, released_in

log = logging.getLogger(__name__)

_RULED_OUT = "It was selected from an incomplete archive, and is no target by the whole one."
NOT_FETCHED = (TargetReason.NOT_RELEASED, TargetReason.NEVER_RELEASED, TargetReason.DOWNLOAD_FAILED, *WorkerReason)


def prepare_week(services: Services, week: date, archive: str | None = None, policy: str | None = None) -> str:
    """Store, select and fetch what a past week lacks, without Airflow. Returns its round's name."""
    name = round_of_week(services, week, policy)
    with services.engine.connect() as db:
        has_run = queries.find_round(db, week.isoformat()) is not None
    hours = services.settings.week
    if now() < (hours.moments(week).closes_at if has_run else hours.past_at(week)):
        raise InputError(f"the week of {week} is not over: its structures are released on Wednesday")
    wait = store_replay(services, name, archive, policy)
    if not wait.is_over or not (wait := select_targets(services, name)).is_over:
        raise InputError(f"the week of {week} cannot be replayed yet. {wait.note}")
    prepare_references(services, name)
    return name


def store_replay(services: Services, round_name: str, archive: str | None = None, policy: str | None = None) -> Wait:
    """Store a past week's source. A replay that has one gains what its archive, which may move, has gained since."""
    week = week_named(round_name)
    assert week
    this_replay = (round_.c.name == round_name) & (round_.c.kind == RoundKind.REPLAY)
    with services.engine.begin() as db:
        if archive:
            db.execute(sa.update(round_).where(this_replay).values(archive=archive))
        stored, first = queries.find_round(db, round_name), queries.find_round(db, week.isoformat())
        is_selected = queries.has_row(db, entry.c.round == round_name)
    if stored and stored.kind == RoundKind.REPLAY and stored.source_files:
        if not is_selected:  # an interrupted run has stored the source alone
            select_targets(services, round_name)
        _mend_replay(services, round_name)
    if stored and stored.source_files:
        return Wait(True, f"The source of round {round_name} is stored")
    if not first and week >= (services.settings.live_since or date.max):
        send_now(services, missed_week_letter(services.settings.smtp.operator, week))
    archive = archive or (stored.archive if stored else first and first.archive) or None
    if first and first.kind == RoundKind.LIVE:
        hashes, warnings, note = first.source_files, first.warnings, f"The pre-release of round {week} is used again"
    else:
        at_archive = services.at_archive(archive)
        ids = released_in(finished_library(at_archive), week)
        if not ids and now() < week_start(week + WEEK):
            return Wait(False, f"The archive has no entry of week {week} yet")
        files, warnings = rebuild_prerelease(at_archive.archive, ids) if ids else ({}, [])
        with services.engine.begin() as db:
            hashes = {name: services.files.put(db, data) for name, data in files.items()}
        note = f"The pre-release of {week} is rebuilt from the {len(ids)} entries released in that week"
    source = {"source_files": hashes, "warnings": list(map(storable, warnings))}
    row = new_round(services, round_name, RoundKind.REPLAY, week, policy) | source | {"archive": archive}
    with services.engine.begin() as db:
        db.execute(insert(round_).values(row).on_conflict_do_nothing())
        if hashes:
            db.execute(sa.update(round_).where(this_replay, round_.c.source_files == {}).values(source))
    return Wait(True, note)


def _mend_replay(services: Services, round_name: str) -> None:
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
    absent = absent_entries(services, stored, library)
    with services.engine.begin() as db:
        is_back = target.c.reason.in_(NOT_FETCHED), target.c.entry.in_(released_in(library, stored.day))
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
    verdicts, provenance = select_from_files(services, stored, files, templates)
    names = tuple(f"{short_pdb_id(pdb_id)} " for pdb_id in absent)
    warnings = [warning for warning in provenance["warnings"] if not warning.startswith(names)]
    with services.engine.begin() as db:
        hashes = {name: services.files.put(db, data) for name, data in files.items()}
        source = {"source_files": hashes, "warnings": [*warnings, *map(storable, left_out)]}
        db.execute(sa.update(round_).filter_by(name=stored.name).values(provenance | source))
        _replace_verdicts(db, stored, verdicts)
        record_template_count(db, stored.name, len(templates))
    log.warning("Round %s is selected again, since its archive holds more than it did", stored.name)


def absent_entries(services: Services, stored: Round, library: TemplateLibrary) -> list[str]:
    """Return the week's entries that a rebuilt pre-release lacks. One that wwPDB announced is whole as it is."""
    if not has_rebuilt_source(services, stored):
        return []
    with services.engine.connect() as db:
        known = set(db.scalars(sa.select(entry.c.name).filter_by(round=stored.name)))
    return [pdb_id for pdb_id in released_in(library, stored.day) if pdb_id not in known]


def _replace_verdicts(db: sa.Connection, stored: Round, verdicts: Sequence[Verdict]) -> None:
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
    db.execute(sa.insert(round_change).values(round=name))  # no trigger notes a deletion
    is_new = ~target.c.is_withdrawn & target.c.number.not_in(corrected.where(correction.c.reason == _RULED_OUT))
    for number in db.scalars(sa.select(target.c.number).where(is_former, is_new)).all():
        withdraw(db, lock_target(db, target_name(name, number)), _RULED_OUT, is_automatic=True)
    store_verdicts(db, name, verdicts, by_chain=by_chain)
