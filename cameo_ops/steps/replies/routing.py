"""Which request a mail answers: by its token, else by a title where that is chosen, else as the operator says."""

import logging
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from email.message import Message
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import OUR_FAULTS, ReplyReason, RoutingReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.participants.replies import envelopes
from cameo_ops.participants.replies.vouching import is_vouched
from cameo_ops.participants.requests.tokens import tokens_in
from cameo_ops.reports.mails.faults import ROUTING
from cameo_ops.reports.mails.titles import read_titled_mail
from cameo_ops.steps.mailing.outbox import post
from cameo_ops.steps.replies import intake, probes
from cameo_ops.steps.replies.intake import FloodError
from cameo_ops.steps.replies.precedence import Route
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.workers.faults import tell_operator
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.jobs import reply_jobs
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.files import DamagedFileError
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
    vouched = channel == intake.IMAP and is_vouched(header, services.settings.imap.authserv_id)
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
        _refuse_flood(services, db, sender, vouched, verdict["reason"])
        new = insert(unrouted).values(file=services.files.put(db, mail), is_vouched=vouched, **row, **verdict)
        if db.execute(new.on_conflict_do_nothing()).rowcount:
            log.info("Mail from %s has no valid token: %s", sender, verdict["reason"] or "to be routed by its title")


def _refuse_flood(services: Services, db: sa.Connection, sender: str, vouched: bool, reason: str | None) -> None:
    """Each registered sender has an allowance that spam does not use up, and one more that forgers cannot."""
    alike: sa.ColumnElement[bool]
    if reason is None:
        alike = (unrouted.c.sender == sender) & unrouted.c.next_attempt_at.is_(None)  # a backlog is our own fault
        alike &= unrouted.c.is_vouched == vouched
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


def _servers_of(db: sa.Connection, sender: str) -> dict[int, Row]:
    """By id, the servers that have this address as their owner or as a sender."""
    return {
        server.id: server
        for server in queries.read_servers(db)
        if sender in (address.lower() for address in (server.owner, *server.profile.get("senders", ())) if address)
    }


def _takes_titles(services: Services, server: Row) -> bool:
    """A server chooses routing by title by naming a sender. Where no token is sent, it has no other route."""
    has_no_token = services.settings.intake.by_title_only and server.transport.is_remote
    return bool(server.profile.get("senders")) or has_no_token


def route_next(services: Services, checker: Worker) -> bool:
    """Search the mail that has waited longest for a title. False if none waits."""
    if mail_id := intake.claim(services, unrouted.c.id):
        _route(services, checker, mail_id)
    return mail_id is not None


def route_all(services: Services) -> None:
    """Route all mail that waits, leased or not, as `intake.check_call` does."""
    with services.engine.connect() as db:
        due = sa.select(unrouted.c.id).where(unrouted.c.next_attempt_at.is_not(None))
        waiting = db.scalars(due.order_by(unrouted.c.id)).all()
    with intake.reply_checker(services) as checker:
        for mail_id in waiting:
            _route(services, checker, mail_id)


def route_again(services: Services) -> None:
    """Search once more the waiting mails in which we found no title, or failed to look for one."""
    is_doubtful = unrouted.c.is_waiting, unrouted.c.reason.in_([*OUR_FAULTS, RoutingReason.NO_TITLE])
    with services.engine.begin() as db:
        db.execute(sa.update(unrouted).where(*is_doubtful).values(next_attempt_at=now()))
    route_all(services)


def _route(services: Services, checker: Worker, mail_id: int) -> None:
    kept = get_unrouted(services, mail_id)
    try:
        mail = services.files.get(kept.file)
        titles, detail = checker.call(reply_jobs.titles_in, mail), ""
    except (InputError, DamagedFileError) as error:
        if error.reason and error.reason in OUR_FAULTS:  # one more try, and then the operator can assign or recheck it
            tell_operator(services, "", ROUTING, error.reason, f"mail {kept.id} from {kept.sender}: {error.message}")
            _leave(services, kept, error.reason, error.message, None if kept.reason else services.retry_at(1))
            return
        titles, detail = [], error.message
    with services.engine.connect() as db:
        own = _servers_of(db, kept.sender)
        named = {found.id: found.server for title in titles if (found := _titled(db, title, kept.received_at))}
    requests = [request_id for request_id, server_id in named.items() if server_id in own]
    reason: str = RoutingReason.UNKNOWN_SENDER if named else RoutingReason.NO_TITLE
    if len(requests) > 1:
        reason = RoutingReason.SEVERAL_TITLES
    elif requests and _takes_titles(services, own[named[requests[0]]]):
        try:
            _hand_over(services, kept, requests[0], Route.VOUCHED if kept.is_vouched else Route.TITLE, tells_owner=True)
            return
        except FloodError as error:
            reason, detail = RoutingReason.OVER_LIMIT, str(error)
    elif envelopes.is_auto_reply(envelopes.header_of(mail)):
        reason = ReplyReason.AUTO_REPLY
    elif requests:
        reason = RoutingReason.TOKEN_REQUIRED
        _tell_owner(services, kept, requests[0], is_taken=False)
    _leave(services, kept, reason, detail)


def _leave(services: Services, kept: Row, reason: str | None, detail: str, retry_at: datetime | None = None) -> None:
    verdict = {"reason": reason, "detail": storable(detail), "is_waiting": reason != ReplyReason.AUTO_REPLY}
    with services.engine.begin() as db:
        pending = (unrouted.c.id == kept.id) & unrouted.c.next_attempt_at.is_not(None)
        db.execute(sa.update(unrouted).where(pending).values(next_attempt_at=retry_at, **verdict))
    log.warning("Mail %d from %s cannot be routed (%s); see `cameo inbox list`", kept.id, kept.sender, reason)


def _tell_owner(services: Services, kept: Row, request_id: int, *, is_taken: bool) -> None:
    with services.engine.connect() as db:
        titled = read_titled_mail(db, kept.id, request_id, is_taken=is_taken)
    post(services, titled.letter(services.settings))


def _titled(db: sa.Connection, text: str, received_at: datetime) -> Row | None:
    """The request whose title ends the text.

    If it was made in several calls, that of the blind one while it is open, and else the last before the mail.
    """
    if not (title := _TITLE.fullmatch(text.lower())):
        return None
    before, target, judged, server = title.groups()
    candidates = db.execute(
        sa.select(request.c.id, request.c.server, request.c.round, call.c.opens_at, _is_blind_at(received_at))
        .join(call, queries.REQUEST_CALL)
        .where(request.c.target == int(target), request.c.server == int(server))
        .where(request.c.judged_model == (judged and int(judged)), request.c.state != RequestState.SKIPPED)
        .where(sa.func.right(before.replace("\0", " "), sa.func.length(call.c.round)) == sa.func.lower(call.c.round))
    ).all()
    earlier = received_at + timedelta(seconds=1)  # a mailbox gives whole seconds
    return max(
        candidates, key=lambda row: (len(row.round), row.is_blind, row.opens_at <= earlier, row.opens_at), default=None
    )


def _is_blind_at(moment: datetime) -> sa.Label[bool]:
    return (call.c.is_blind & (moment <= queries.DEADLINE)).label("is_blind")


def _hand_over(services: Services, kept: Row, request_id: int, route: Route, *, tells_owner: bool = False) -> int:
    mail = content_of(services, kept)
    message_id = intake.receive(services, request_id, mail, kept.channel, kept.received_at, route)
    if tells_owner:  # before the mail is struck off, so that a kill cannot lose the notice
        _tell_owner(services, kept, request_id, is_taken=True)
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
    is_over = its_call.is_blind and now() > (its_call.closed_at or its_call.closes_at)
    message_id = _hand_over(services, kept, found.id, Route.AFTERWARDS if is_over else Route.VOUCHED)
    intake.check_call(services, its_call)
    return message_id


def dismiss(services: Services, mail_ids: Sequence[int]) -> None:
    """They stay stored, and can still be assigned."""
    known = [get_unrouted(services, mail_id).id for mail_id in mail_ids]
    with services.engine.begin() as db:
        db.execute(sa.update(unrouted).where(unrouted.c.id.in_(known)).values(is_waiting=False))
