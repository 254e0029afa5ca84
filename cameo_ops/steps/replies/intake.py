"""Replies: stored on arrival with our time of receipt, and checked afterwards."""

import hashlib
import logging
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.errors import CameoError
from cameo_ops.domain.reasons import INTERIM, ReplyReason, RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.participants.replies import envelopes
from cameo_ops.participants.requests.tokens import tokens_in
from cameo_ops.steps.replies.checks import check
from cameo_ops.steps.replies.precedence import Route
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import call, file, message, message_check, request

log = logging.getLogger(__name__)

SMTP, IMAP, UPLOAD = "smtp", "imap", "upload"
REQUEST_MAILS = 20  # one request's replies may together be as large as this many of the largest mails

# Of a `request`. Mail counts once it is checked, since it may only be an acknowledgement.
IS_ANSWERED = sa.exists().where(
    message.c.request == request.c.id,
    message_check.c.message == message.c.id,
    message.c.channel.not_in((SMTP, IMAP))
    | (message_check.c.next_attempt_at.is_(None) & sa.func.coalesce(message_check.c.reason, "").not_in(INTERIM)),
)


class FloodError(CameoError):
    """The mail was not stored, since too many like it have been."""


def find_request(services: Services, address: str) -> int | None:
    """The request whose token is in a reply address."""
    with services.engine.connect() as db:
        return db.scalar(sa.select(request.c.id).where(request.c.token.in_(tokens_in(address))))


def receive(
    services: Services,
    request_id: int,
    mail: bytes,
    channel: str,
    received_at: datetime | None = None,
    route: Route = Route.TOKEN,
) -> int:
    """When this returns the message's id, the bytes are safe. A mail that is delivered twice is stored once.

    `received_at` is for mail that has waited somewhere since it reached us. Raises FloodError.
    """
    if channel == SMTP and received_at is None and _goes_back(services, request_id, mail):
        mail = stamped(mail)
    this_request, sha256 = request.c.id == request_id, hashlib.sha256(mail).hexdigest()
    known = sa.select(message.c.id).filter_by(request=request_id, file=sha256, route=route)
    with services.engine.begin() as db:
        # Closing waits for this lock, so it sees every reply that is stamped before it.
        its_call = sa.select(call.c.number).join(request, queries.REQUEST_CALL).where(this_request)
        db.execute(its_call.with_for_update(read=True, of=call))
        received_at = min(now(), received_at or now())
        if message_id := db.scalar(known):
            services.files.put(db, mail)  # which repairs a damaged copy
            return int(message_id)
        if channel in (SMTP, IMAP, UPLOAD):
            _refuse_flood(services, db, request_id, route)
        row = {"file": services.files.put(db, mail), "channel": channel, "received_at": received_at}
        new = insert(message).values(request=request_id, route=route, **row).on_conflict_do_nothing()
        if message_id := db.scalar(new.returning(message.c.id)):
            db.execute(sa.insert(message_check).values(message=message_id, next_attempt_at=now()))
        # A reply proves that the request arrived, whatever became of the HTTP answer. One that may be forged must not
        # keep the request from being sent, so it only explains a time-out.
        is_proven = request.c.reason == RequestReason.TIMED_OUT if route == Route.TITLE else sa.true()
        arrived = {"state": RequestState.SENT, "next_attempt_at": None, "reason": None, "detail": ""}
        pending = sa.update(request).where(this_request, request.c.state == RequestState.PENDING)
        db.execute(pending.where(is_proven).values(arrived))
        return int(message_id or db.scalars(known).one())


def stamped(mail: bytes) -> bytes:
    """Unlike any earlier one, so that going back to an earlier model counts."""
    return f"X-Received-At: {now().isoformat()}\r\n".encode() + mail


def _goes_back(services: Services, request_id: int, mail: bytes) -> bool:
    """A script's mail has no Message-ID. If it comes again after another, that is no second delivery."""
    if "Message-ID" in envelopes.header_of(mail):
        return False
    with services.engine.connect() as db:
        earlier = db.scalars(sa.select(message.c.file).filter_by(request=request_id).order_by(message.c.id)).all()
    return hashlib.sha256(mail).hexdigest() in earlier[:-1]


def _refuse_flood(services: Services, db: sa.Connection, request_id: int, route: Route) -> None:
    """Each route has an allowance of its own, so that forged mail cannot use up the token's."""
    so_far = sa.select(sa.func.count(), sa.func.coalesce(sa.func.sum(file.c.size_bytes), 0)).select_from(message)
    count, size = db.execute(so_far.join(file).where(message.c.request == request_id, message.c.route == route)).one()
    limits = services.settings.intake
    if count >= limits.max_replies or size >= REQUEST_MAILS * limits.max_bytes:
        log.warning("Refused a reply to request %d, which has %d replies of %d bytes", request_id, count, size)
        raise FloodError(f"this request has {count} replies of {size / 10**6:.0f} MB already, and takes no more")


def receive_files(
    services: Services, request_id: int, files: Mapping[str, bytes], channel: str, note: str = ""
) -> None:
    """Files that came by no mail, named as in model_1.pdb and model_1_ligand_1.sdf. With none, `note` says why."""
    failure = envelopes.with_verdict(ReplyReason.FAILURE_NOTICE, storable(note))
    receive(services, request_id, envelopes.as_mail(files) if files else failure, channel)


def reply_checker(services: Services) -> Worker:
    return Worker(services.settings.scoring.time_limit_seconds)


def claim(services: Services, key: sa.Column[Any], moment: sa.Column[Any] | None = None) -> Any:
    """The key of the row that has waited longest for a child process, leased. None if none waits.

    `moment` is the column that says when a row is due, if that is not `next_attempt_at`.
    """
    lease = timedelta(seconds=2 * services.settings.scoring.time_limit_seconds + 60)
    moment = key.table.c.next_attempt_at if moment is None else moment
    due = sa.select(key).where(moment <= now()).order_by(moment).limit(1).with_for_update(skip_locked=True)
    with services.engine.begin() as db:
        leased = sa.update(key.table).where(key == due.scalar_subquery()).values({moment: now() + lease})
        return db.scalar(leased.returning(key))


def check_next(services: Services, checker: Worker) -> bool:
    """Check the reply that has waited longest, or else one that we failed at and is due again. False if none waits."""
    if message_id := claim(services, message_check.c.message):
        check(services, checker, message_id)
    elif message_id := claim(services, message_check.c.message, message_check.c.retry_at):
        check(services, checker, message_id, again=True)
    return message_id is not None


def check_call(services: Services, of: Row) -> None:
    """Check all that is due for one call, leased or not: the holder may be dead, and a second check is harmless."""
    is_new = message_check.c.next_attempt_at.is_not(None)
    with services.engine.connect() as db:
        waiting = db.execute(
            sa.select(message.c.id, is_new)
            .join(message_check, message_check.c.message == message.c.id)
            .join(request, request.c.id == message.c.request)
            .where(queries.of_call(of), is_new | (message_check.c.retry_at <= now()))
            .order_by(message.c.id)
        ).all()
    with reply_checker(services) as checker:
        for message_id, was_never_checked in waiting:
            check(services, checker, message_id, again=not was_never_checked)
