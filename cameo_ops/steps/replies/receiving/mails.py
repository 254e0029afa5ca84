"""Mail as a source of replies. Its token names the request; a mail without one is kept for `routing`."""

import hashlib
import logging
from collections.abc import Sequence
from datetime import datetime, timedelta
from email.message import Message
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.reasons import ReplyReason, RoutingReason
from cameo_ops.participants.replies import headers
from cameo_ops.participants.requests.tokens import tokens_in
from cameo_ops.steps.replies.receiving import probes
from cameo_ops.steps.replies.receiving.intake import (
    ALLOWANCE_IN_MAILS,
    Channel,
    FloodError,
    count_and_size,
    find_request,
    requests_with,
    store_reply,
)
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.rows import Server
from cameo_ops.store.tables import message, outbox, unrouted

log = logging.getLogger(__name__)

_FLOOD_WINDOW = timedelta(days=7)  # in which mail without a token is counted


def takes_address(services: Services, address: str) -> bool:
    """Whether mail to an address is for us: it is the plain reply address, or has a request's or a probe's token."""
    return (
        address.lower() == services.settings.intake.plain_address
        or find_request(services, address) is not None
        or probes.is_awaited(services, tokens_in(address))
    )


def receive_mail(
    services: Services,
    mail: bytes,
    channel: Channel,
    recipients: Sequence[str] = (),
    received_at: datetime | None = None,
) -> None:
    """Store a mail for each request whose token it has, or else keep it for routing. Raises FloodError.

    `recipients` are those of the SMTP envelope. `received_at` is for mail that has waited in the mailbox.
    """
    header = headers.header_of(mail)
    with services.engine.connect() as db:
        tokens = [token for address in recipients for token in tokens_in(address)]
        request_ids = requests_with(db, tokens) or requests_with(db, headers.recipient_tokens(header))
    if not request_ids:
        if not probes.receive_probe(services, header, mail, channel):
            _keep_unrouted(services, header, mail, channel, min(now(), received_at or now()))
        return
    # A script's mail has no Message-ID. If it comes again after another, its sender goes back to an earlier model.
    may_go_back = channel == Channel.SMTP and received_at is None and "Message-ID" not in header
    floods = []
    for request_id in request_ids:
        goes_back = may_go_back and _was_replaced(services, request_id, mail)
        stamp = f"X-Received-At: {now().isoformat()}\r\n".encode() if goes_back else b""
        try:
            store_reply(services, request_id, stamp + mail, channel, received_at)
        except FloodError as error:
            floods.append(error)
    if len(floods) == len(request_ids):
        raise floods[0]


def servers_of_sender(db: sa.Connection, sender: str) -> dict[int, Server]:
    """By id, the servers that have this address as their owner or as a sender."""
    return {
        server.id: server
        for server in queries.read_servers(db)
        if sender in (address.lower() for address in (server.owner, *server.profile.get("senders", ())) if address)
    }


def _was_replaced(services: Services, request_id: int, mail: bytes) -> bool:
    """Whether the request has had this very mail, and another one after it."""
    with services.engine.connect() as db:
        earlier = db.scalars(sa.select(message.c.file).filter_by(request=request_id).order_by(message.c.id)).all()
    return len(earlier) > 1 and hashlib.sha256(mail).hexdigest() in earlier[:-1]


def _keep_unrouted(services: Services, header: Message, mail: bytes, channel: Channel, received_at: datetime) -> None:
    """Store a mail without a valid token. Only that of a registered sender is then searched for a title."""
    sender, subject = headers.sender_of(header), storable(headers.decoded(header["Subject"]))
    row = {"channel": channel, "received_at": received_at, "sender": sender, "subject": subject}
    vouched = channel == Channel.IMAP and headers.is_vouched(header, services.settings.imap.authserv_id)
    with services.engine.begin() as db:
        if queries.has_row(db, outbox.c.message_id == storable(str(header["Message-ID"]))):
            return  # one of our own, to the person whose mailbox this is
        verdict: dict[str, Any]
        if headers.is_bounce(header):  # it answers a mail of ours, whose title it quotes
            verdict = {"reason": ReplyReason.BOUNCE, "is_waiting": False}
        elif servers_of_sender(db, sender):
            verdict = {"reason": None, "is_waiting": True, "next_attempt_at": now()}
        elif headers.is_auto_reply(header):
            verdict = {"reason": ReplyReason.AUTO_REPLY, "is_waiting": False}
        else:
            verdict = {"reason": RoutingReason.UNKNOWN_SENDER, "is_waiting": True}
        _limit_unrouted(services, db, sender, vouched, verdict["reason"])
        new = insert(unrouted).values(file=services.files.put(db, mail), is_vouched=vouched, **row, **verdict)
        if db.execute(new.on_conflict_do_nothing()).rowcount:
            log.info("Mail from %s has no valid token: %s", sender, verdict["reason"] or "to be routed by its title")


def _limit_unrouted(services: Services, db: sa.Connection, sender: str, vouched: bool, reason: str | None) -> None:
    """Refuse a flood of mail without a token.

    Each registered sender has an allowance that spam does not use up, and one more that forgers cannot.
    """
    alike: sa.ColumnElement[bool]
    if reason is None:
        alike = (unrouted.c.sender == sender) & unrouted.c.next_attempt_at.is_(None)  # a backlog is our own fault
        alike &= unrouted.c.is_vouched == vouched
    else:
        alike = unrouted.c.reason == reason
    if reason in (None, RoutingReason.UNKNOWN_SENDER):
        alike &= unrouted.c.is_waiting
    count, size = count_and_size(db, unrouted, alike, unrouted.c.received_at > now() - _FLOOD_WINDOW)
    limits = services.settings.intake
    if count >= limits.max_unrouted or size >= ALLOWANCE_IN_MAILS * limits.max_bytes:
        log.warning("Refused mail without a token from %s: %d like it, of %d bytes, are stored", sender, count, size)
        raise FloodError("too many mails without a valid reply address are waiting")
