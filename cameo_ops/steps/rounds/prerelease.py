"""Waiting for a week's pre-release, and storing it. Storing it in its own time is what makes a round live."""

import logging
from datetime import date, datetime
from typing import Any

from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.rounds import RoundKind
from cameo_ops.domain.weeks import WEEK, week_of
from cameo_ops.settings import Week
from cameo_ops.steps.services import Services, Wait, now
from cameo_ops.store import tables
from cameo_ops.store.queries import find_round, get_round
from cameo_ops.wwpdb.download import DownloadError
from cameo_ops.wwpdb.prerelease import fetch_prerelease, why_refused

log = logging.getLogger(__name__)

_RECENT_WEEKS = 13


def round_of_week(services: Services, week: date, policy: str | None = None) -> str:
    """Return the name of a week's round: the bare date for its first, and `date.policy` for one by another policy."""
    with services.engine.connect() as db:
        first = find_round(db, week.isoformat())
    return f"{week}.{policy}" if first and policy and policy != first.policy else week.isoformat()


def week_named(round_name: str) -> date | None:
    """Return the Saturday that a round's name stands for, or None for a custom round."""
    saturday = round_name.partition(".")[0]
    try:
        day = date.fromisoformat(saturday)
    except ValueError:
        return None
    return day if week_of(day).isoformat() == saturday else None


def is_past(services: Services, round_name: str) -> bool:
    """Whether the name is that of a week whose structures are out, so that only a replay can give it a source."""
    week = week_named(round_name)
    return week is not None and now() >= services.settings.week.past_at(week)


def recent_openings(services: Services) -> list[datetime]:
    """Return when the latest weeks since `live_since` opened, by the present settings and by those they ran under."""
    openings = set()
    with services.engine.connect() as db:
        for week in (week_of(now()) - ago * WEEK for ago in range(_RECENT_WEEKS)):
            if services.settings.live_since and week >= week_of(services.settings.live_since):
                stored = find_round(db, week.isoformat())
                then = Week(**stored.settings["week"]) if stored else services.settings.week
                openings |= {hours.moments(week).opens_at for hours in (then, services.settings.week)}
    return sorted(openings)


def prerelease_wait(services: Services, round_name: str) -> Wait:
    """Tell whether the wait for a pre-release is over. It only reads, so a trigger may call it."""
    return Wait(True, "The week is past") if is_past(services, round_name) else _fetch_if_due(services, round_name)[0]


def store_prerelease(services: Services, round_name: str) -> Wait:
    """Store the week's pre-release as a live round if it is out, and tell whether the wait is over."""
    wait, files = _fetch_if_due(services, round_name)
    if files:
        row = new_round(services, round_name, RoundKind.LIVE, date.fromisoformat(round_name))
        with services.engine.begin() as db:
            hashes = {name: services.files.put(db, data) for name, data in files.items()}
            db.execute(insert(tables.round_).values(**row, source_files=hashes).on_conflict_do_nothing())
        for name, sha256 in hashes.items():
            log.info("Stored %s: %d bytes, SHA-256 %s", name, len(files[name]), sha256)
    return wait


def new_round(services: Services, name: str, kind: RoundKind, week: date, policy: str | None = None) -> dict[str, Any]:
    """Return the columns of a week's new round, all but its source."""
    return {
        "name": name,
        "kind": kind,
        "week": week,
        "policy": name.partition(".")[2] or policy or services.settings.selection.policy,
        "template_cutoff": week,
        "settings": services.settings.model_dump(mode="json", include={"week", "wwpdb"}),
        "created_at": now(),
    }


def _fetch_if_due(services: Services, round_name: str) -> tuple[Wait, dict[str, bytes]]:
    """How the wait stands, and the pre-release's files if they are new and sound."""
    week = week_named(round_name)
    with services.engine.connect() as db:
        if find_round(db, round_name) if week else get_round(db, round_name):
            return Wait(True, f"The source of round {round_name} is stored"), {}
    assert week
    settings = services.settings
    moments = settings.week.moments(week)
    if now() > settings.week.last_chance(week) or round_name != week.isoformat():
        return Wait(False, f"Week {week} can have no blind call any more, and is replayed after the release"), {}
    if now() < moments.opens_at:
        return Wait(False, f"Week {week} opens at {moments.opens_at:%Y-%m-%d %H:%M} UTC"), {}
    try:
        files = fetch_prerelease(settings.wwpdb.prerelease_url, settings.wwpdb.timeout_seconds)
        problem = why_refused(files, services.archive.released_ids())
    except DownloadError as error:
        return Wait(False, f"wwPDB cannot be read: {error}"), {}
    if problem:
        return Wait(False, f"Pre-release refused: {problem}"), {}
    return Wait(True, f"The pre-release of {week} is out"), files
