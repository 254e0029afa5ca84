"""Stages of live weeks that should have happened by now. Stored facts decide, so a dead scheduler shows too."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import sqlalchemy as sa

from cameo_ops.domain.troubles import Trouble
from cameo_ops.domain.weeks import WEEK, week_of
from cameo_ops.mail.letter import MailKind
from cameo_ops.reports.mails.digest import digest_key
from cameo_ops.steps.evaluation.scoring import has_owed
from cameo_ops.steps.mailing.subscriptions import switched_off
from cameo_ops.steps.replies.seals import release_of
from cameo_ops.steps.services import Services, now
from cameo_ops.store.queries import calls_of, find_round, has_row, of_call
from cameo_ops.store.rows import Call, read_all
from cameo_ops.store.tables import call, evaluation, model, outbox, reference, request, target

_RECENT = 4 * WEEK


def overdue_stages(services: Services, live_at: datetime, swept_at: datetime | None) -> Iterator[Trouble]:
    """Yield a trouble for each stage that is late. Nothing was due before `live_at`, when the service went live."""
    settings = services.settings
    cutoff = now() - timedelta(hours=settings.monitor.overdue_hours)
    if not settings.live_since or live_at > cutoff:
        return
    week = week_of(now())
    with services.engine.connect() as db:
        is_due = week >= week_of(settings.live_since) and settings.week.moments(week).opens_at < cutoff
        if is_due and now() < settings.week.last_chance(week) and not calls_of(db, str(week)):
            what = "has no call" if find_round(db, str(week)) else "has no pre-release"
            yield _late(str(week), "opening", what)
        recent = sa.select(call).where(call.c.is_blind, call.c.closes_at.between(now() - _RECENT, now()))
        for due in read_all(db, Call, recent):
            if stage := _after_the_deadline(services, db, due, cutoff):
                yield _late(due.round, *stage)
    if (swept_at or live_at) + timedelta(days=1) < cutoff:
        yield Trouble("sweep", "The daily sweep has not run for over a day.", "See cameo_sweep in Airflow.")


def _after_the_deadline(services: Services, db: sa.Connection, due: Call, cutoff: datetime) -> tuple[str, str] | None:
    """Return the stage at which a blind call has stood since before `cutoff`, and what to say of it."""
    if not due.seal:
        release_at = release_of(db, due)  # the operator must hear while the seal can still be in time
        is_urgent = release_at and now() > release_at - (release_at - due.closes_at) / 3
        is_overdue = is_urgent or due.closes_at <= cutoff
        return ("closing", "is past its deadline, and its call is not sealed") if is_overdue else None
    if due.closes_at > cutoff or has_row(db, outbox.c.key == digest_key(due.round, due.number)):
        return None
    stored_at = db.scalar(sa.select(sa.func.max(reference.c.stored_at)).filter_by(round=due.round))
    release_by = due.closes_at + timedelta(hours=services.settings.week.release_wait_hours)
    of_round = model.c.id == evaluation.c.model, request.c.id == model.c.request, request.c.round == due.round
    scored_at = db.scalar(sa.select(sa.func.max(evaluation.c.scored_at)).where(*of_round))
    if max(stored_at or release_by, scored_at or due.closes_at) > cutoff:
        return None
    if has_row(db, target.c.round == due.round, target.c.reference.is_(None), target.c.reason.is_(None)):
        return "references", "still waits for its references"
    if has_owed(db, due.round):
        return "scoring", "has models to score, and scoring stands still"
    has_digest = due.mails_participants and has_row(db, of_call(due))
    if has_digest and MailKind.DIGEST not in switched_off(services, services.settings.smtp.operator):
        return "mails", "is scored, but its mails are not written"
    return None


def _late(round_name: str, stage: str, what: str) -> Trouble:
    remedy = "See its run of cameo_week in Airflow, whose Dag Docs say what to do."
    return Trouble(f"{stage} of {round_name}", f"Week {round_name} {what}.", remedy)
