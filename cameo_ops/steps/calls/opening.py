"""Opening a round's calls, and waiting for their end."""

import logging
from collections.abc import Sequence, Set
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import RequestState, RoundKind
from cameo_ops.domain.weeks import Moments
from cameo_ops.settings import Week
from cameo_ops.steps.calls.closing import close_call
from cameo_ops.steps.calls.invitations import earlier_requests, new_requests
from cameo_ops.steps.calls.queries import targets_of
from cameo_ops.steps.replies.intake import IS_ANSWERED
from cameo_ops.steps.services import Services, Wait, now
from cameo_ops.store import queries
from cameo_ops.store.queries import Row, of_call
from cameo_ops.store.tables import call, request, round_
from cameo_ops.store.tables import server as server_table

log = logging.getLogger(__name__)

IS_OPEN_AND_BLIND = (
    call.c.is_blind & call.c.closed_at.is_(None) & (call.c.closes_at > sa.bindparam("moment", callable_=now))
)

_HOPELESS_FAILURES = 6  # half an hour of retries, by default
_ITS_SERVERS_OUTAGES = sa.select(server_table.c.outages).where(server_table.c.id == request.c.server).scalar_subquery()
# Of a `request`. A server that answers 429 is alive, and has asked us to wait.
_IS_HOPELESS = sa.and_(
    request.c.state == RequestState.PENDING,
    request.c.reason.is_not(None),
    ~request.c.detail.startswith("HTTP 429"),
    sa.func.greatest(queries.ATTEMPTS, _ITS_SERVERS_OUTAGES) >= _HOPELESS_FAILURES,
)


def open_call(services: Services, round_name: str, named: Sequence[str] = (), mails: bool = False) -> int | None:
    """Ask the invited servers about the targets that their present method has not been asked about.

    A live round's first call, if it opens in time, is blind, invites every active server and mails their owners. Any
    other invites the active baselines and the servers named. Returns its number, or None if there is nothing to ask.
    """
    with services.engine.begin() as db:
        stored = _locked(db, round_name)
        number = next_number(db, round_name)
        is_blind = stored.kind == RoundKind.LIVE and number == 1 and now() <= _week(stored).last_chance(stored.week)
        chosen = {server.id for server in servers_for(db, stored, named)}
        invited = [
            server
            for server in queries.read_servers(db)
            if server.task == "structure"
            and ((server.id in chosen and not is_blind) or _is_always_asked(server, is_blind))
        ]
        targets = targets_of(db, round_name)
        requests = [
            row for server in invited for row in new_requests(server, targets, earlier_requests(db, round_name, server))
        ]
        if number > 1 and not requests:
            log.info("Round %s has asked these servers before", round_name)
            return None
        moments = _blind_moments(stored) if is_blind else non_blind_moments(services)
        _write(db, round_name, number, moments, requests, is_blind=is_blind, mails_participants=is_blind or mails)
    log.info(
        "Opened call %d, of %d servers for %d targets, until %s", number, len(invited), len(targets), moments.closes_at
    )
    return number


def servers_for(db: sa.Connection, stored: Row | None, named: Sequence[str]) -> list[Row]:
    """The named servers, if the round can ask them."""
    servers = queries.servers_named(db, named)
    for server in servers:
        if not server.transport.can_be_asked:
            raise InputError(f"{server.name} cannot be asked: its models are handed in with `cameo submit`")
        if server.transport.is_remote and stored and stored.is_offline:
            raise InputError(f"round {stored.name} is offline, so it cannot ask the web server {server.name}")
    return servers


def open_own_call(
    services: Services,
    round_name: str,
    server: Row,
    targets: Set[int] | None = None,
    *,
    stoichiometry_given: bool = False,
    holder: int | None = None,
) -> int:
    """A further call that asks one server about these targets, or all, whether or not it was asked before.

    With a `holder` from `held_calls.holding`, its requests are left to the caller: nothing else takes them up.
    """
    with services.engine.begin() as db:
        _locked(db, round_name)
        number = next_number(db, round_name)
        requests = [
            row | {"next_attempt_at": None} if holder else row
            for row in new_requests(server, targets_of(db, round_name))
            if targets is None or row["target"] in targets
        ]
        facts = {"is_blind": False, "mails_participants": False, "stoichiometry_given": stoichiometry_given}
        _write(db, round_name, number, non_blind_moments(services), requests, holder=holder, **facts)
    return number


def join_blind_call(services: Services, round_name: str, server: Row) -> None:
    """If it is open and has not invited the server. The requests are held, and are misses until files are handed in."""
    with services.engine.begin() as db:
        current = open_blind_call(db, round_name)
        if not current or db.scalar(sa.select(sa.exists().where(of_call(current), request.c.server == server.id))):
            return
        held = {"next_attempt_at": None, "reason": RequestReason.NOT_SUBMITTED}
        if requests := [
            row if row["reason"] else row | held for row in new_requests(server, targets_of(db, round_name))
        ]:
            db.execute(sa.insert(request).values(round=round_name, call=current.number), requests)


def open_blind_call(db: sa.Connection, round_name: str) -> Row | None:
    """It cannot be closed before this transaction ends."""
    blind = sa.select(call).where(call.c.round == round_name, IS_OPEN_AND_BLIND)
    return db.execute(blind.with_for_update(read=True)).first()


def lock_round(db: sa.Connection, round_name: str) -> None:
    db.execute(sa.select(round_.c.name).where(round_.c.name == round_name).with_for_update(key_share=True))


def _locked(db: sa.Connection, round_name: str) -> Row:
    lock_round(db, round_name)
    return queries.get_round(db, round_name)


def next_number(db: sa.Connection, round_name: str) -> int:
    return (db.scalar(sa.select(sa.func.max(call.c.number)).where(call.c.round == round_name)) or 0) + 1


def _is_always_asked(server: Row, is_blind: bool) -> bool:
    return not server.is_paused and (server.transport.is_built_in or (is_blind and server.transport.can_be_asked))


def _week(stored: Row) -> Week:
    return Week(**stored.settings["week"])


def _blind_moments(stored: Row) -> Moments:
    """A call that opens late puts its harvest off, which would otherwise find no model."""
    planned = _week(stored).moments(stored.week)
    to_answer = min(planned.harvest_at - planned.opens_at, planned.closes_at - now()) / 2
    return Moments(now(), max(planned.harvest_at, now() + to_answer), planned.closes_at)


def non_blind_moments(services: Services) -> Moments:
    limit = now() + timedelta(hours=services.settings.dispatch.non_blind_hours)
    return Moments(now(), limit, limit)


def _write(
    db: sa.Connection,
    round_name: str,
    number: int,
    moments: Moments,
    requests: list[dict[str, Any]],
    **facts: int | None,
) -> None:
    db.execute(sa.insert(call).values(round=round_name, number=number, **facts, **vars(moments)))
    if requests:
        db.execute(sa.insert(request).values(round=round_name, call=number), requests)


def closing_wait(services: Services, round_name: str) -> Wait:
    with services.engine.connect() as db:
        waits = [call_wait(db, unsealed) for unsealed in _unsealed(db, round_name)]
    return Wait(all(wait.is_over for wait in waits), "; ".join(wait.note for wait in waits) or "No call is open")


def call_wait(db: sa.Connection, current: Row) -> Wait:
    """A blind call runs to its deadline, since a server may replace a model until then.

    Any other does not wait for a server that keeps failing: it can be asked again later.
    """
    is_answered = IS_ANSWERED | (request.c.state == RequestState.FAILED)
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
    with services.engine.connect() as db:
        due = [unsealed.number for unsealed in _unsealed(db, round_name) if call_wait(db, unsealed).is_over]
    for number in due:
        close_call(services, round_name, number)


def _unsealed(db: sa.Connection, round_name: str) -> Sequence[Row]:
    return db.execute(
        sa.select(call).where(call.c.round == round_name, call.c.seal.is_(None)).order_by(call.c.number)
    ).all()
