"""Closing a call once it is due: the last mail is fetched and checked, and what counts is sealed."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from threading import Event

import sqlalchemy as sa

from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.steps.calls.withheld_requests import blame_answers_ahead
from cameo_ops.steps.replies import routing, seals
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.replies.receiving import intake, mailbox
from cameo_ops.steps.services import Services, Wait, now
from cameo_ops.store import queries
from cameo_ops.store.queries import of_call
from cameo_ops.store.rows import Call, read_all, read_one
from cameo_ops.store.tables import call, request, server

log = logging.getLogger(__name__)

_HOPELESS_FAILURES = 6  # half an hour of retries, by default
_ITS_SERVERS_OUTAGES = sa.select(server.c.outages).where(server.c.id == request.c.server).scalar_subquery()
# Of a `request`. A server that answers 429 is alive, and has asked us to wait.
_IS_HOPELESS = sa.and_(
    request.c.state == RequestState.PENDING,
    request.c.reason.is_not(None),
    ~request.c.detail.startswith("HTTP 429"),
    sa.func.greatest(queries.ATTEMPTS, _ITS_SERVERS_OUTAGES) >= _HOPELESS_FAILURES,
)


def closing_wait(services: Services, round_name: str) -> Wait:
    """Look whether every open call of a round is due to close."""
    with services.engine.connect() as db:
        waits = [call_wait(db, unsealed) for unsealed in unsealed_calls(db, call.c.round == round_name)]
    return Wait(all(wait.is_over for wait in waits), "; ".join(wait.note for wait in waits) or "No call is open")


def call_wait(db: sa.Connection, current: Call) -> Wait:
    """Look whether a call is due to close.

    A blind call runs to its deadline, since a server may replace a model until then. Any other ends once it is
    answered, and does not wait for a server that keeps failing: that can be asked again later.
    """
    is_answered = intake.IS_ANSWERED | (request.c.state == RequestState.FAILED)
    if not current.is_blind:
        is_answered |= _IS_HOPELESS
    asked, answered = db.execute(
        sa.select(sa.func.count(), sa.func.count().filter(is_answered))
        .select_from(request)
        .where(of_call(current), request.c.state != RequestState.SKIPPED)
    ).one()
    is_over = bool(current.closed_at) or now() >= current.closes_at or (not current.is_blind and answered == asked)
    return Wait(is_over, f"{answered} of {asked} requests are answered; deadline {current.closes_at:%F %T} UTC")


def close_due_calls(services: Services, round_name: str) -> None:
    """Close and seal those of a round's calls whose wait is over."""
    with services.engine.connect() as db:
        unsealed = unsealed_calls(db, call.c.round == round_name)
        due = [current.number for current in unsealed if call_wait(db, current).is_over]
    for number in due:
        close_call(services, round_name, number)


def unsealed_calls(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Call]:
    """Return the calls that meet the conditions and have no seal yet, a round's oldest first."""
    return read_all(db, Call, sa.select(call).where(call.c.seal.is_(None), *conditions).order_by(call.c.number))


def close_call(services: Services, round_name: str, number: int = 1) -> None:
    """Close and seal a call. Punctual mail that is not checked in time for the seal goes into a supplement."""
    this_call = (call.c.round == round_name) & (call.c.number == number)
    with services.engine.begin() as db:
        # Intake takes its time of receipt under a shared lock on this row, so no punctual reply is still on its way in.
        current = read_one(db, Call, sa.select(call).where(this_call).with_for_update())
        closed_at = min(now(), current.closes_at)
        db.execute(sa.update(call).where(this_call, call.c.closed_at.is_(None)).values(closed_at=closed_at))
        blame_answers_ahead(db, current)
        pending = sa.update(request).where(of_call(current), request.c.state == RequestState.PENDING)
        pending = pending.values(next_attempt_at=None)
        db.execute(pending.where(request.c.reason.is_not(None)).values(state=RequestState.FAILED))
        db.execute(pending.values(state=RequestState.SKIPPED, reason=RequestReason.NOT_SENT))
        awaits_mail = queries.has_row(db, of_call(current), queries.REQUEST_VERSION, queries.IS_REMOTE)
        release_at = seals.release_of(db, current)
    with _sealing_in_time(services, current, release_at):
        if awaits_mail:
            _drain_mailbox(services)
            routing.route_all(services)
        checks.check_call(services, current)
    seal = seals.seal(services, current)
    log.info("Closed call %d at %s, with the seal %s", number, current.closed_at or closed_at, seal)


@contextmanager
def _sealing_in_time(services: Services, closed: Call, release_at: datetime | None) -> Iterator[None]:
    """Seal from another thread if the block takes half of the time to the release: a check can hang for hours."""
    if not release_at or release_at <= now():
        yield
        return
    moment, is_done = now() + (release_at - now()) / 2, Event()

    def watch() -> None:
        while not is_done.wait(1):
            if now() >= moment:
                seals.seal(services, closed)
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
    """Fetch the last mail. A mailbox that is down must not hold the seal back until the structures are out."""
    if services.settings.imap.host:
        try:
            mailbox.fetch_mail(services)
        except OSError as error:
            log.warning("The mailbox was not drained; its punctual mail will go into a supplement: %s", error)
