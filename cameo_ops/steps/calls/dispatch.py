"""Sending the requests that are due. The dispatch task and the courier both do it, through the same claims."""

import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from threading import Event
from typing import NamedTuple

import sqlalchemy as sa

from cameo_ops.domain.rounds import RequestState
from cameo_ops.participants.profile import Profile
from cameo_ops.participants.requests.http import Fields, Outcome, request_fields, send
from cameo_ops.participants.requests.tokens import reply_address
from cameo_ops.steps.runners.open_requests import give_up_damaged
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.tasks import TASKS
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.rows import Request, Server, StoredRequest
from cameo_ops.store.tables import attempt, call, request, server

log = logging.getLogger(__name__)

_MAX_SERVERS_AT_ONCE = 500
_LEASE_MARGIN = timedelta(seconds=30)
_LONGEST_NAP_SECONDS = 1.0  # the other sender's lease usually ends long before its time
_TASK_PATIENCE = timedelta(seconds=5)

_ATTEMPTS = queries.ATTEMPTS.label("attempts")
_DUE = (
    sa.select(request.c.id)
    .join(call, queries.REQUEST_CALL)
    .join(server, server.c.id == request.c.server)
    .where(request.c.next_attempt_at <= sa.bindparam("now"), call.c.closes_at > sa.bindparam("now"))
    .where(~(server.c.is_paused & call.c.is_blind))  # any other call has asked for the server by name
    .where(~(sa.bindparam("holds_live_work", type_=sa.Boolean) & call.c.is_blind))
)
_DUE_FOR_SERVER = _DUE.where(request.c.server == sa.bindparam("server_id"))
_UNCLAIMED = _DUE_FOR_SERVER.with_for_update(of=request, skip_locked=True)
# A target that hangs the server goes to the back.
_NEXT = _UNCLAIMED.add_columns(_ATTEMPTS).order_by(_ATTEMPTS, request.c.id).limit(1)


class Attempt(NamedTuple):
    """What was sent, what came of it, and when the server may be asked next."""

    fields: Fields
    outcome: Outcome
    next_turn: datetime


class _Turn(NamedTuple):
    server: Server  # with its latest profile, so that a mended address serves the retries
    request: StoredRequest
    failures: int


def send_due_requests(services: Services) -> None:
    """Send what is due, in a thread for each server. Slow paces and retries are left to the courier."""
    with ThreadPoolExecutor(_MAX_SERVERS_AT_ONCE) as pool:
        for future in [pool.submit(send_to_server, services, server_id) for server_id in servers_due(services)]:
            future.result()


def servers_due(services: Services) -> list[int]:
    """Return the ids of the web servers that have a request due."""
    with services.engine.connect() as db:
        due = db.scalars(_DUE.with_only_columns(request.c.server).distinct(), _conditions(services)).all()
        servers = queries.read_servers(db, server.c.id.in_(due))
        return [recipient.id for recipient in servers if recipient.transport.is_remote]


def send_to_server(services: Services, server_id: int, stop: Event | None = None) -> None:
    """Send a server its due requests, one at a time and at its pace, however many processes send.

    Only a sender that can be stopped stays for a server whose pace is slow.
    """
    nap = (stop or Event()).wait
    while not (stop and stop.is_set()):
        turn = _claim(services, server_id)
        if turn is None:
            return
        if isinstance(turn, datetime):
            if not stop and turn > _lease_end(services):
                return
            nap(min((turn - now()).total_seconds(), _LONGEST_NAP_SECONDS))
            continue
        try:
            next_turn = _attempt(services, turn.server, turn.request, turn.failures).next_turn
        except DamagedFileError as error:
            give_up_damaged(services, turn.request, error)
            with services.engine.begin() as db:
                db.execute(sa.update(server).where(server.c.id == server_id).values(next_request_at=now()))
            continue
        if not stop and next_turn - now() > _TASK_PATIENCE:
            return
        if not _has_due(services, server_id):
            return
        nap((next_turn - now()).total_seconds())


def send_at_once(services: Services, recipient: Server, request_id: int) -> Attempt:
    """Send the request of a held call, ahead of any queue."""
    with services.engine.connect() as db:
        asked = queries.get_request(db, request_id)
    return _attempt(services, recipient, asked, failures=0)


def _conditions(services: Services, server_id: int | None = None) -> dict[str, object]:
    """The parameters of the queries for what is due."""
    return {"now": now(), "holds_live_work": services.settings.holds_live_work, "server_id": server_id}


def _lease_end(services: Services) -> datetime:
    return now() + timedelta(seconds=services.settings.dispatch.timeout_seconds) + _LEASE_MARGIN


def _has_due(services: Services, server_id: int) -> bool:
    with services.engine.connect() as db:
        return db.scalar(_DUE_FOR_SERVER.limit(1), _conditions(services, server_id)) is not None


def _claim(services: Services, server_id: int) -> _Turn | datetime | None:
    """Lease a server and its next request. Returns when to ask again if it is busy, and None if nothing is due."""
    this_server = server.c.id == server_id
    with services.engine.begin() as db:
        free_at = db.scalar(sa.select(server.c.next_request_at).where(this_server).with_for_update(key_share=True))
        due = db.execute(_NEXT, _conditions(services, server_id)).first()
        if due is None:
            return None
        if free_at and free_at > now():
            return free_at
        lease = _lease_end(services)
        db.execute(sa.update(server).where(this_server).values(next_request_at=lease))
        db.execute(sa.update(request).where(request.c.id == due.id).values(next_attempt_at=lease))
        return _Turn(queries.get_server(db, server_id), queries.get_request(db, due.id), due.attempts)


def _attempt(services: Services, recipient: Server, asked: StoredRequest, failures: int) -> Attempt:
    """Send a request that has failed so often before, and store what came of it."""
    task, profile, settings = TASKS[asked.task], Profile(**recipient.profile), services.settings
    reply_to = reply_address(settings.intake.reply_address, asked.token)
    fields = request_fields(profile, task.query(asked, asked.title, profile.takes), reply_to)
    model = task.attachment(services, asked)
    started_at = now()
    outcome = send(profile, fields, settings.dispatch.timeout_seconds, model, allows_private=recipient.allows_private)
    if outcome.reason:
        log.warning(
            "%s did not take %s: %s (%s)", recipient.name, asked.title, outcome.reason, storable(outcome.detail)
        )
    interval = settings.dispatch.interval_seconds if profile.interval_seconds is None else profile.interval_seconds
    next_turn = started_at + timedelta(seconds=interval)
    outages = recipient.outages + 1 if outcome.is_outage else 0
    with services.engine.begin() as db:
        db.execute(
            sa.update(server).where(server.c.id == recipient.id).values(next_request_at=next_turn, outages=outages)
        )
        _record(db, asked, started_at, outcome)
        if outcome.reason:
            _put_off(services, db, asked, outcome, failures + 1, outages)
    return Attempt(fields, outcome, next_turn)


def _record(db: sa.Connection, asked: Request, started_at: datetime, outcome: Outcome) -> None:
    row = {"request": asked.id, "started_at": started_at, "seconds": (now() - started_at).total_seconds()}
    db.execute(sa.insert(attempt), row | {"http_status": outcome.http_status, **_cause(outcome)})
    if outcome.reason is None:
        accepted = {"state": RequestState.SENT, "next_attempt_at": None, "reason": None, "detail": ""}
        db.execute(sa.update(request).where(request.c.id == asked.id).values(accepted))


def _put_off(
    services: Services, db: sa.Connection, asked: Request, outcome: Outcome, failures: int, outages: int
) -> None:
    """Set the time at which a failed request is tried again."""
    pending = sa.update(request).where(request.c.state == RequestState.PENDING).values(_cause(outcome))
    earliest = now() + timedelta(seconds=outcome.retry_after_seconds)
    retry_at = max(earliest, services.retry_at(max(failures, outages)))
    db.execute(pending.where(request.c.id == asked.id).values(next_attempt_at=retry_at))
    if outages:  # its other requests wait too, instead of each running into the time limit
        others = db.scalars(_UNCLAIMED, _conditions(services, asked.server)).all()
        retry_at = max(earliest, services.retry_at(outages))
        db.execute(pending.where(request.c.id.in_(others)).values(next_attempt_at=retry_at))


def _cause(outcome: Outcome) -> dict[str, str | None]:
    return {"reason": outcome.reason, "detail": storable(outcome.detail)}
