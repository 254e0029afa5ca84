"""Intake: a reply is stored whole, with our time of receipt, before anything in it is parsed.

It takes files: from a program, a baseline or `cameo submit`, by upload, or in a mail, which `mails` brings here.
"""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.errors import CameoError
from cameo_ops.domain.reasons import INTERIM, RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.domain.samples import Sample
from cameo_ops.domain.transports import Transport
from cameo_ops.participants.replies.bundles import Bundle
from cameo_ops.participants.requests.tokens import tokens_in
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.tables import call, file, message, message_check, request

log = logging.getLogger(__name__)

ALLOWANCE_IN_MAILS = 20  # the replies to one request may together be as large as this many of the largest mails


class Channel(StrEnum):
    """How a reply came from outside. One that was made here has the name of its transport instead."""

    SMTP = "smtp"
    IMAP = "imap"
    UPLOAD = "upload"


class Route(StrEnum):
    """What shows that a reply is its server's. It decides what the reply may replace."""

    TOKEN = "token"  # or it came by no mail at all
    VOUCHED = "vouched"  # a title, with the mailbox's or the operator's word for the sender
    TITLE = "title"  # a title and a From, which can be made up
    AFTERWARDS = "afterwards"  # assigned after a blind deadline, when the structure may have guided the choice


# Of a `request`. Mail counts once it is checked, since it may only be an acknowledgement.
IS_ANSWERED = sa.exists().where(
    message.c.request == request.c.id,
    message_check.c.message == message.c.id,
    message.c.channel.not_in((Channel.SMTP, Channel.IMAP))
    | (message_check.c.next_attempt_at.is_(None) & sa.func.coalesce(message_check.c.reason, "").not_in(INTERIM)),
)


class FloodError(CameoError):
    """The reply was not stored, since too many like it have been."""


def receive_files(
    services: Services,
    request_id: int,
    files: Mapping[str, bytes],
    transport: Transport,
    *,
    failure: str = "",
    replaces: bool = False,
    samples: Mapping[int, Sample] | None = None,
) -> None:
    """Store files that were made here, named as in model_1.pdb and model_1_ligand_1.sdf. With none, `failure` says why.

    The same files are stored once. With `replaces` they count anew, as when someone goes back to an earlier model.
    `samples` has what is known of each model, by its number.
    """
    bundle = Bundle(files, samples=samples or {}) if files else Bundle(failure=storable(failure))
    store_reply(services, request_id, bundle.to_bytes(now() if replaces else None), transport.name)


def receive_upload(services: Services, request_id: int, body: bytes, content_type: str, name: str) -> int:
    """Store the body of an HTTP request: a form, or one file of that name. Returns its id, or raises FloodError."""
    form_type = content_type if content_type.lower().startswith("multipart/") else None
    bundle = Bundle({name: body}, form_type=form_type)
    return store_reply(services, request_id, bundle.to_bytes(now()), Channel.UPLOAD)


def store_reply(
    services: Services,
    request_id: int,
    reply: bytes,
    channel: str,
    received_at: datetime | None = None,
    route: Route = Route.TOKEN,
) -> int:
    """Store a mail or a bundle as a `message` that waits for its check. Raises FloodError.

    When this returns the message's id, the bytes are safe. A reply that is delivered twice is stored once.
    """
    this_request, sha256 = request.c.id == request_id, hashlib.sha256(reply).hexdigest()
    known = sa.select(message.c.id).filter_by(request=request_id, file=sha256, route=route)
    with services.engine.begin() as db:
        # Closing waits for this lock, so it sees every reply whose time of receipt is before it.
        call_of_request = sa.select(call.c.number).join(request, queries.REQUEST_CALL).where(this_request)
        db.execute(call_of_request.with_for_update(read=True, of=call))
        received_at = min(now(), received_at or now())
        if message_id := db.scalar(known):
            services.files.put(db, reply)  # which repairs a damaged copy
            return int(message_id)
        if channel in list(Channel):
            _limit_replies(services, db, request_id, route)
        row = {"file": services.files.put(db, reply), "channel": channel, "received_at": received_at}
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


def find_request(services: Services, address: str) -> int | None:
    """The id of the request whose token is in a reply address."""
    with services.engine.connect() as db:
        return next(iter(requests_with(db, tokens_in(address))), None)


def requests_with(db: sa.Connection, tokens: Sequence[str]) -> Sequence[int]:
    """The ids of the requests that have any of these tokens."""
    return db.scalars(sa.select(request.c.id).where(request.c.token.in_(tokens))).all()


def _limit_replies(services: Services, db: sa.Connection, request_id: int, route: Route) -> None:
    """Refuse a flood for one request. Each route has its own allowance, so forged mail cannot use up the token's."""
    count, size = count_and_size(db, message, message.c.request == request_id, message.c.route == route)
    limits = services.settings.intake
    if count >= limits.max_replies or size >= ALLOWANCE_IN_MAILS * limits.max_bytes:
        log.warning("Refused a reply to request %d, which has %d replies of %d bytes", request_id, count, size)
        raise FloodError(f"this request has {count} replies of {size / 10**6:.0f} MB already, and takes no more")


def count_and_size(db: sa.Connection, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> tuple[int, int]:
    """How many rows of a table of replies meet the conditions, and how many bytes their files have."""
    totals = sa.select(sa.func.count(), sa.func.coalesce(sa.func.sum(file.c.size_bytes), 0))
    count, size = db.execute(totals.join_from(table, file).where(*conditions)).one()
    return count, size
