"""Routing mail that came without a valid token: by a request's title in it, or else as the operator says."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import OUR_FAULTS, ReplyReason, RoutingReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.participants.replies import headers
from cameo_ops.participants.replies.opening import titles_in
from cameo_ops.reports.mails.faults import ROUTING
from cameo_ops.reports.mails.titles import read_titled_mail
from cameo_ops.steps.mailing.outbox import post
from cameo_ops.steps.replies.checking.checks import check_call, claim, reply_checker
from cameo_ops.steps.replies.receiving.intake import FloodError, Route, store_reply
from cameo_ops.steps.replies.receiving.mails import servers_of_sender
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.workers.faults import tell_operator
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.pruning import require_kept
from cameo_ops.store.rows import Server, read_all, read_first
from cameo_ops.store.tables import call, request, unrouted

log = logging.getLogger(__name__)

_TITLE = re.compile(r"(?s)(.*)_(\d{8})_(?:full|model(\d{1,18}))_(\d{1,9})", re.ASCII)
_LARGEST_ID = 2**62  # PostgreSQL refuses to compare a number that overflows the column


@dataclass(frozen=True)
class _Mail:
    """A row of the table `unrouted`."""

    id: int
    file: str
    channel: str
    received_at: datetime
    sender: str
    is_vouched: bool
    reason: str | None


@dataclass(frozen=True)
class _TitledRequest:
    """A request that a title may mean."""

    id: int
    server: int
    round: str
    call: int
    opens_at: datetime
    is_blind: bool  # its call is blind, and was still open when the mail came


def route_next(services: Services, checker: Worker) -> bool:
    """Search the mail that has waited longest for a title. Returns False if none waits."""
    if mail_id := claim(services, unrouted.c.id, unrouted.c.next_attempt_at):
        _route(services, checker, _get_mail(services, mail_id))
    return mail_id is not None


def route_all(services: Services) -> None:
    """Route all mail that waits, leased or not: the holder may be dead, and a second search is harmless."""
    with services.engine.connect() as db:
        due = sa.select(unrouted.c.id).where(unrouted.c.next_attempt_at.is_not(None))
        waiting = db.scalars(due.order_by(unrouted.c.id)).all()
    with reply_checker(services) as checker:
        for mail_id in waiting:
            _route(services, checker, _get_mail(services, mail_id))


def route_again(services: Services) -> None:
    """Search once more the waiting mails in which we found no title, or failed to look for one."""
    is_doubtful = unrouted.c.is_waiting, unrouted.c.reason.in_([*OUR_FAULTS, RoutingReason.NO_TITLE])
    with services.engine.begin() as db:
        db.execute(sa.update(unrouted).where(*is_doubtful).values(next_attempt_at=now()))
    route_all(services)


def read_unrouted(services: Services, mail_id: int) -> bytes:
    """A mail of `cameo inbox list`, as it came."""
    return _content(services, _get_mail(services, mail_id))


def assign(services: Services, mail_id: int, target_name: str, server_name: str) -> int:
    """Hand a mail to a server's request with its own time of receipt, and check it. Returns the message's id."""
    mail = _get_mail(services, mail_id)
    with services.engine.connect() as db:
        (server,) = queries.servers_named(db, [server_name])
        name = target_name.strip()
        title = name if _TITLE.fullmatch(name.lower()) else f"{name}_full_{server.id}"
        asked = _request_titled(db, title, mail.received_at)
        if not asked or asked.server != server.id or not title.lower().startswith(f"{asked.round.lower()}_"):
            raise InputError(f"{server.name} was not asked about {name!r}. A target is named like 2026-05-16_00000012")
        asking = queries.get_call(db, asked.round, asked.call)
    is_over = asking.is_blind and now() > (asking.closed_at or asking.closes_at)
    message_id = _hand_over(services, mail, asked.id, Route.AFTERWARDS if is_over else Route.VOUCHED)
    check_call(services, asking)
    return message_id


def dismiss(services: Services, mail_ids: Sequence[int]) -> None:
    """Take mails off the operator's list. They stay stored, and can still be assigned."""
    known = [_get_mail(services, mail_id).id for mail_id in mail_ids]
    with services.engine.begin() as db:
        db.execute(sa.update(unrouted).where(unrouted.c.id.in_(known)).values(is_waiting=False))


def _route(services: Services, checker: Worker, mail: _Mail) -> None:
    """Hand a mail to the one request of its sender's that it names, or else leave it to the operator."""
    try:
        content = services.files.get(mail.file)
        titles, detail = checker.call(titles_in, content), ""
    except (InputError, DamagedFileError) as error:
        if error.reason and error.reason in OUR_FAULTS:  # one more try, and then the operator can assign or recheck it
            tell_operator(services, "", ROUTING, error.reason, f"mail {mail.id} from {mail.sender}: {error.message}")
            _leave(services, mail, error.reason, error.message, None if mail.reason else services.retry_at(1))
            return
        titles, detail = [], error.message
    with services.engine.connect() as db:
        servers = servers_of_sender(db, mail.sender)
        named = {asked for title in titles if (asked := _request_titled(db, title, mail.received_at))}
    of_sender = [asked for asked in named if asked.server in servers]
    reason: str = RoutingReason.UNKNOWN_SENDER if named else RoutingReason.NO_TITLE
    if len(of_sender) > 1:
        reason = RoutingReason.SEVERAL_TITLES
    elif of_sender and _takes_titles(services, servers[of_sender[0].server]):
        route = Route.VOUCHED if mail.is_vouched else Route.TITLE
        try:
            _hand_over(services, mail, of_sender[0].id, route, tells_owner=True)
            return
        except FloodError as error:
            reason, detail = RoutingReason.OVER_LIMIT, str(error)
    elif headers.is_auto_reply(headers.header_of(content)):
        reason = ReplyReason.AUTO_REPLY
    elif of_sender:
        reason = RoutingReason.TOKEN_REQUIRED
        _tell_owner(services, mail, of_sender[0].id, is_taken=False)
    _leave(services, mail, reason, detail)


def _request_titled(db: sa.Connection, text: str, received_at: datetime) -> _TitledRequest | None:
    """The request whose title ends the text.

    If it was made in several calls, that of the blind one while it is open, and else the last before the mail.
    """
    if not (title := _TITLE.fullmatch(text.lower())):
        return None
    before, target, judged, server = title.groups()
    is_blind = (call.c.is_blind & (received_at <= queries.DEADLINE)).label("is_blind")
    candidates = read_all(
        db,
        _TitledRequest,
        sa.select(*request.c["id", "server", "round", "call"], call.c.opens_at, is_blind)
        .join(call, queries.REQUEST_CALL)
        .where(request.c.target == int(target), request.c.server == int(server))
        .where(request.c.judged_model == (judged and int(judged)), request.c.state != RequestState.SKIPPED)
        .where(sa.func.right(before.replace("\0", " "), sa.func.length(call.c.round)) == sa.func.lower(call.c.round)),
    )
    latest = received_at + timedelta(seconds=1)  # a mailbox gives whole seconds
    return max(
        candidates, key=lambda row: (len(row.round), row.is_blind, row.opens_at <= latest, row.opens_at), default=None
    )


def _takes_titles(services: Services, server: Server) -> bool:
    """Whether a server's mail is routed by title. It chooses that by naming a sender, unless no tokens are sent."""
    has_no_token = services.settings.intake.by_title_only and server.transport.is_remote
    return bool(server.profile.get("senders")) or has_no_token


def _hand_over(services: Services, mail: _Mail, request_id: int, route: Route, *, tells_owner: bool = False) -> int:
    message_id = store_reply(services, request_id, _content(services, mail), mail.channel, mail.received_at, route)
    if tells_owner:  # before the mail is struck off, so that a kill cannot lose the notice
        _tell_owner(services, mail, request_id, is_taken=True)
    with services.engine.begin() as db:
        routed = {"request": request_id, "is_waiting": False, "next_attempt_at": None}
        db.execute(sa.update(unrouted).where(unrouted.c.id == mail.id).values(routed))
    return message_id


def _leave(services: Services, mail: _Mail, reason: str, detail: str, retry_at: datetime | None = None) -> None:
    verdict = {"reason": reason, "detail": storable(detail), "is_waiting": reason != ReplyReason.AUTO_REPLY}
    with services.engine.begin() as db:
        pending = (unrouted.c.id == mail.id) & unrouted.c.next_attempt_at.is_not(None)
        db.execute(sa.update(unrouted).where(pending).values(next_attempt_at=retry_at, **verdict))
    log.warning("Mail %d from %s cannot be routed (%s); see `cameo inbox list`", mail.id, mail.sender, reason)


def _tell_owner(services: Services, mail: _Mail, request_id: int, *, is_taken: bool) -> None:
    with services.engine.connect() as db:
        notice = read_titled_mail(db, mail.id, request_id, is_taken=is_taken)
    post(services, notice.letter(services.settings))


def _get_mail(services: Services, mail_id: int) -> _Mail:
    with services.engine.connect() as db:
        mail = read_first(db, _Mail, sa.select(unrouted).where(unrouted.c.id == min(max(mail_id, 0), _LARGEST_ID)))
    if mail is None:
        raise InputError(f"there is no mail {mail_id}. `cameo inbox list` shows those that wait")
    return mail


def _content(services: Services, mail: _Mail) -> bytes:
    with services.engine.connect() as db:
        require_kept(db, f"mail {mail.id}", mail.file)
    return services.files.get(mail.file)
