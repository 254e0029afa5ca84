"""A past week as a round: its stored pre-release, or one rebuilt from the entries that it released."""

from datetime import date

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.rounds import RoundKind
from cameo_ops.domain.weeks import WEEK, week_start
from cameo_ops.steps.mailing.notices import mail_missed_week
from cameo_ops.steps.rounds.library import finished_library
from cameo_ops.steps.rounds.mending import mend_replay
from cameo_ops.steps.rounds.prerelease import new_round, round_of_week, week_named
from cameo_ops.steps.rounds.references import prepare_references
from cameo_ops.steps.rounds.targets import select_targets
from cameo_ops.steps.services import Services, Wait, now
from cameo_ops.store.database import storable
from cameo_ops.store.queries import find_round
from cameo_ops.store.tables import entry, round_
from cameo_ops.wwpdb.replay import rebuild_prerelease, released_in


def prepare_week(services: Services, week: date, archive: str | None = None, policy: str | None = None) -> str:
    """Stores, selects and fetches what a past week lacks, without Airflow. Returns its round's name."""
    name = round_of_week(services, week, policy)
    with services.engine.connect() as db:
        has_run = find_round(db, week.isoformat()) is not None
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
        stored, first = find_round(db, round_name), find_round(db, week.isoformat())
        is_selected = db.scalar(sa.select(sa.exists().where(entry.c.round == round_name)))
    if stored and stored.kind == RoundKind.REPLAY and stored.source_files:
        if not is_selected:  # an interrupted run has stored the source alone
            select_targets(services, round_name)
        mend_replay(services, round_name)
    if stored and stored.source_files:
        return Wait(True, f"The source of round {round_name} is stored")
    if not first and week >= (services.settings.live_since or date.max):
        mail_missed_week(services, week)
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
