"""Which request a mail answers: by its token, else by a title and its sender, else as the operator says."""

import logging
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from email.message import Message
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons.replies import ReplyReason, RoutingReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.participants import envelopes
from cameo_ops.participants.tokens import tokens_in
from cameo_ops.steps import intake, probes
from cameo_ops.steps.intake import FloodError
from cameo_ops.steps.isolation import Worker
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.pruning import require_kept
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import call, file, outbox, request
from cameo_ops.store.tables.replies import unrouted

log = logging.getLogger(__name__)

FLOOD_WINDOW = timedelta(days=7)

_TITLE = re.compile(r"(?s)(.*)_(\d{8})_(?:full|model(\d{1,18}))_(\d{1,9})", re.ASCII)


def takes_address(services: Services, address: str) -> bool:
    return (
        address.lower() == services.settings.intake.plain_address
        or intake.find_request(services, address) is not None
        or probes.is_awaited(services, tokens_in(address))
    )


def deliver(
    services: Services, mail: bytes, channel: str, recipients: Sequence[str] = (), received_at: datetime | None = None
) -> None:
    """Store a mail for each request whose token it has, or else as unrouted. Raises FloodError."""
    header = envelopes.header_of(mail)
    with services.engine.connect() as db:
        tokens = [token for address in recipients for token in tokens_in(address)]
        if not (requests := _with_tokens(db, tokens)):
            tokens += envelopes.recipient_tokens(header)
            requests = _with_tokens(db, tokens)
    floods = []
    for request_id in requests:
        try:
            intake.receive(services, request_id, mail, channel, received_at)
        except FloodError as error:
            floods.append(error)
    if floods and len(floods) == len(requests):
        raise floods[0]
    if not requests and not probes.arrive(services, header, mail, channel):
        _keep(services, header, mail, channel, min(now(), received_at or now()))


def _with_tokens(db: sa.Connection, tokens: Sequence[str]) -> Sequence[int]:
    return db.scalars(sa.select(request.c.id).where(request.c.token.in_(tokens))).all()


def _keep(services: Services, header: Message, mail: bytes, channel: str, received_at: datetime) -> None:
    sender, subject = envelopes.sender_of(header), storable(envelopes.decoded(header["Subject"]))
    row = {"channel": channel, "received_at": received_at, "sender": sender, "subject": subject}
    with services.engine.begin() as db:
        if db.scalar(sa.select(sa.exists().where(outbox.c.message_id == storable(str(header["Message-ID"]))))):
            return  # one of our own, to the person whose mailbox this is
        # Bounces and absence notices answer our own mails, and quote their titles.
        verdict: dict[str, Any] = {"reason": ReplyReason.BOUNCE, "is_waiting": False}
        if not envelopes.is_bounce(header):
            verdict = {"reason": RoutingReason.UNKNOWN_SENDER, "is_waiting": True}
            if _servers_of(db, sender):
                verdict = {"reason": None, "is_waiting": True, "next_attempt_at": now()}
            elif envelopes.is_auto_reply(header):
                verdict = {"reason": ReplyReason.AUTO_REPLY, "is_waiting": False}
        _refuse_flood(services, db, sender, verdict["reason"])
        new = insert(unrouted).values(file=services.files.put(db, mail), **row, **verdict)
        if db.execute(new.on_conflict_do_nothing()).rowcount:
            log.info("Mail from %s has no valid token: %s", sender, verdict["reason"] or "to be routed by its title")


def _refuse_flood(services: Services, db: sa.Connection, sender: str, reason: str | None) -> None:
    """Each registered sender has an allowance of its own, which spam does not use up."""
    alike: sa.ColumnElement[bool]
    if reason is None:
        alike = (unrouted.c.sender == sender) & unrouted.c.next_attempt_at.is_(None)  # a backlog is our own fault
    else:
        alike = unrouted.c.reason == reason
    if reason in (None, RoutingReason.UNKNOWN_SENDER):
        alike &= unrouted.c.is_waiting
    so_far = sa.select(sa.func.count(), sa.func.coalesce(sa.func.sum(file.c.size_bytes), 0)).select_from(unrouted)
    count, size = db.execute(so_far.join(file).where(alike, unrouted.c.received_at > now() - FLOOD_WINDOW)).one()
    limits = services.settings.intake
    if count >= limits.max_unrouted or size >= intake.REQUEST_MAILS * limits.max_bytes:
        log.warning("Refused mail without a token from %s: %d like it, of %d bytes, are stored", sender, count, size)
        raise FloodError("too many mails without a valid reply address are waiting")


def _servers_of(db: sa.Connection, sender: str) -> set[int]:
    return {
        server.id
        for server in db.execute(queries.current_servers())
        if sender in (address.lower() for address in (server.owner, *server.profile.get("senders", ())) if address)
    }


def route_next(services: Services, checker: Worker) -> bool:
    """Search the mail that has waited longest for a title. False if none waits."""
    if mail_id := intake.claim(services, unrouted.c.id):
        _route(services, checker, mail_id)
    return mail_id is not None


def route_all(services: Services) -> None:
    """Leased or not, as `intake.check_call` does."""
    with services.engine.connect() as db:
        due = sa.select(unrouted.c.id).where(unrouted.c.next_attempt_at.is_not(None))
        waiting = db.scalars(due.order_by(unrouted.c.id)).all()
    with intake.reply_checker(services) as checker:
        for mail_id in waiting:
            _route(services, checker, mail_id)


def _route(services: Services, checker: Worker, mail_id: int) -> None:
    kept = get_unrouted(services, mail_id)
    mail = services.files.get(kept.file)
    try:
        titles, detail = checker.call("titles_in", mail), ""
    except InputError as error:
        titles, detail = [], error.message
    with services.engine.connect() as db:
        own = _servers_of(db, kept.sender)
        named = {found.id: found.server for title in titles if (found := _titled(db, title, kept.received_at))}
    requests = [request_id for request_id, server_id in named.items() if server_id in own]
    reason: str = RoutingReason.UNKNOWN_SENDER if named else RoutingReason.NO_TITLE
    if len(requests) > 1:
        reason = RoutingReason.SEVERAL_TITLES
    elif requests:
        try:
            _hand_over(services, kept, requests[0])
            return
        except FloodError as error:
            reason, detail = RoutingReason.OVER_LIMIT, str(error)
    elif envelopes.is_auto_reply(envelopes.header_of(mail)):
        reason = ReplyReason.AUTO_REPLY
    verdict = {"reason": reason, "detail": storable(detail), "is_waiting": reason != ReplyReason.AUTO_REPLY}
    with services.engine.begin() as db:
        pending = (unrouted.c.id == mail_id) & unrouted.c.next_attempt_at.is_not(None)
        db.execute(sa.update(unrouted).where(pending).values(next_attempt_at=None, **verdict))
    log.warning("Mail %d from %s cannot be routed (%s); see `cameo inbox list`", mail_id, kept.sender, reason)


def _titled(db: sa.Connection, text: str, received_at: datetime) -> Row | None:
    """The request whose title ends the text. If it was made in several calls, the last before the mail."""
    if not (title := _TITLE.fullmatch(text.lower())):
        return None
    before, target, judged, server = title.groups()
    candidates = db.execute(
        sa.select(request.c.id, request.c.server, request.c.round, call.c.opens_at)
        .join(call, queries.REQUEST_CALL)
        .where(request.c.target == int(target), request.c.server == int(server))
        .where(request.c.judged_model == (judged and int(judged)), request.c.state != RequestState.SKIPPED)
        .where(sa.func.right(before.replace("\0", " "), sa.func.length(call.c.round)) == sa.func.lower(call.c.round))
    ).all()
    earlier = received_at + timedelta(seconds=1)  # a mailbox gives whole seconds
    return max(candidates, key=lambda row: (len(row.round), row.opens_at <= earlier, row.opens_at), default=None)


def _hand_over(services: Services, kept: Row, request_id: int) -> int:
    message_id = intake.receive(services, request_id, content_of(services, kept), kept.channel, kept.received_at)
    with services.engine.begin() as db:
        routed = {"request": request_id, "is_waiting": False, "next_attempt_at": None}
        db.execute(sa.update(unrouted).where(unrouted.c.id == kept.id).values(routed))
    return message_id


def get_unrouted(services: Services, mail_id: int) -> Row:
    with services.engine.connect() as db:
        found = db.execute(sa.select(unrouted).where(unrouted.c.id == min(max(mail_id, 0), 2**62))).first()
    if found is None:
        raise InputError(f"there is no mail {mail_id}. `cameo inbox list` shows those that wait")
    return found


def content_of(services: Services, kept: Row) -> bytes:
    with services.engine.connect() as db:
        require_kept(db, f"mail {kept.id}", kept.file)
    return services.files.get(kept.file)


def assign(services: Services, mail_id: int, target_name: str, server_name: str) -> int:
    """Hand a mail to a server's request with its own time of receipt, and check it. Returns the message's id."""
    kept = get_unrouted(services, mail_id)
    with services.engine.connect() as db:
        (server,) = queries.servers_named(db, [server_name])
        name = target_name.strip()
        title = name if _TITLE.fullmatch(name.lower()) else f"{name}_full_{server.id}"
        found = _titled(db, title, kept.received_at)
        if not found or found.server != server.id or not title.lower().startswith(f"{found.round.lower()}_"):
            raise InputError(f"{server.name} was not asked about {name!r}. A target is named like 2026-05-16_00000012")
        its_call = db.execute(sa.select(call).join(request, queries.REQUEST_CALL).where(request.c.id == found.id)).one()
    message_id = _hand_over(services, kept, found.id)
    intake.check_call(services, its_call)
    return message_id


def dismiss(services: Services, mail_ids: Sequence[int]) -> None:
    """They stay stored, and can still be assigned."""
    known = [get_unrouted(services, mail_id).id for mail_id in mail_ids]
    with services.engine.begin() as db:
        db.execute(sa.update(unrouted).where(unrouted.c.id.in_(known)).values(is_waiting=False))
