"""Closing a call: the last mail is fetched and checked, and the models that count are sealed."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from threading import Event

import sqlalchemy as sa

from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.steps.calls import seals
from cameo_ops.steps.calls.held_requests import blame_answers_ahead
from cameo_ops.steps.replies import intake, mailbox, routing
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.queries import Row, of_call
from cameo_ops.store.tables import call, request

log = logging.getLogger(__name__)


def close_call(services: Services, round_name: str, number: int = 1) -> None:
    """Close and seal a call. Punctual mail that is not checked in time for the seal goes into a supplement."""
    this_call = (call.c.round == round_name) & (call.c.number == number)
    with services.engine.begin() as db:
        # Intake takes its time of receipt under a shared lock on this row, so no punctual reply is still on its way in.
        current = db.execute(sa.select(call).where(this_call).with_for_update()).one()
        closed_at = min(now(), current.closes_at)
        db.execute(sa.update(call).where(this_call, call.c.closed_at.is_(None)).values(closed_at=closed_at))
        blame_answers_ahead(db, current)
        pending = sa.update(request).where(of_call(current), request.c.state == RequestState.PENDING)
        pending = pending.values(next_attempt_at=None)
        db.execute(pending.where(request.c.reason.is_not(None)).values(state=RequestState.FAILED))
        db.execute(pending.values(state=RequestState.SKIPPED, reason=RequestReason.NOT_SENT))
        asked = sa.exists().where(of_call(current), queries.REQUEST_VERSION, queries.IS_REMOTE)
        awaits_mail = db.scalar(sa.select(asked))
        release_at = seals.release_of(db, current)
    with _sealing_in_time(services, current, release_at):
        if awaits_mail:
            _drain_mailbox(services)
            routing.route_all(services)
        intake.check_call(services, current)
    seal = _seal(services, current)
    log.info("Closed call %d at %s, with the seal %s", number, current.closed_at or closed_at, seal)


def _seal(services: Services, closed: Row) -> str:
    with services.engine.begin() as db:
        return seals.seal(db, services.files, closed.round, closed.number)


@contextmanager
def _sealing_in_time(services: Services, closed: Row, release_at: datetime | None) -> Iterator[None]:
    """Seal from another thread if the block takes half of the time to the release: a check can hang for hours."""
    if not release_at or release_at <= now():
        yield
        return
    moment, is_done = now() + (release_at - now()) / 2, Event()

    def watch() -> None:
        while not is_done.wait(1):
            if now() >= moment:
                _seal(services, closed)
                log.warning("The release is near, so the call is sealed before its last mail is checked")
                return

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            yield
        finally:
            is_done.set()
    watching.result()


def _drain_mailbox(services: Services) -> None:
    """The seal must be out before the structures are, so it does not wait for a mailbox that is down."""
    if services.settings.imap.host:
        try:
            mailbox.fetch_mail(services)
        except OSError as error:
            log.warning("The mailbox was not drained; its punctual mail will go into a supplement: %s", error)
