"""Which of a round's targets, or of its harvested models, a server is asked about."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Self

import sqlalchemy as sa

from cameo_ops.domain.entries import Polymer
from cameo_ops.domain.reasons import Reason, RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.participants.profile import Profile
from cameo_ops.participants.requests.tokens import new_token
from cameo_ops.steps.services import now
from cameo_ops.store import queries
from cameo_ops.store.rows import Request, Server, StoredTarget, read_all
from cameo_ops.store.tables import call, request, round_, server_version


@dataclass(frozen=True)
class Subject:
    """What a request can be about: a target, or another's model of it."""

    target: int
    polymers: Sequence[Polymer]
    is_withdrawn: bool
    categories: Sequence[str] = ()
    judged_model: int | None = None

    @classmethod
    def of(cls, target: StoredTarget) -> Self:
        return cls(target.number, target.polymers, target.is_withdrawn, target.categories)


class Skip(NamedTuple):
    """Why a request is not sent."""

    reason: Reason
    detail: str = ""


@dataclass(frozen=True)
class NewRequest:
    """A row of `request` that is yet to be written into a call."""

    server: int
    server_version: int
    target: int
    judged_model: int | None
    state: RequestState
    reason: Reason | None = None
    detail: str = ""
    next_attempt_at: datetime | None = None
    token: str = field(default_factory=new_token)


def with_skips(profile: Profile, subjects: Iterable[Subject]) -> Iterator[tuple[Subject, Skip | None]]:
    """Yield each subject with the reason, if any, why a server of this profile is not asked about it.

    A capped server gets the first that it takes, so capped servers have theirs in common.
    """
    taken = 0
    for subject in subjects:
        if refusal := profile.refusal(subject.polymers, subject.categories):
            yield subject, Skip(*refusal)
        elif taken == profile.max_targets:
            yield subject, Skip(RequestReason.OVER_CAP, f"limit {taken}")
        else:
            taken += 1  # a withdrawn target keeps its place, since it may be reinstated
            yield subject, Skip(RequestReason.WITHDRAWN) if subject.is_withdrawn else None


def earlier_requests(db: sa.Connection, round_name: str, server: Server) -> list[Request]:
    """Return a round's requests to a server's present method. A baseline's method includes the round's templates."""
    query = sa.select(request).join(server_version, queries.REQUEST_VERSION)
    query = query.where(request.c.round == round_name, request.c.server == server.id, is_present_method(server))
    if server.transport.is_built_in:
        had_fewer_templates = round_.c.name == round_name, call.c.opens_at < round_.c.templates_grew_at
        query = query.where(~sa.exists().where(queries.REQUEST_CALL, *had_fewer_templates))
    return read_all(db, Request, query)


def is_present_method(server: Server) -> sa.ColumnElement[bool]:
    """The condition that a `server_version` has the method version that the server has now."""
    return server_version.c.profile["method_version"].astext == Profile(**server.profile).method_version


def new_requests(
    server: Server, subjects: Iterable[Subject], earlier: Sequence[Request] = (), barred: Reason | None = None
) -> Iterator[NewRequest]:
    """Yield a request about each subject, pending or skipped. `barred` is a reason to skip them all.

    One that is among the `earlier` is made again only if it never reached the server, and would now be sent.
    """
    known = {(old.target, old.judged_model) for old in earlier}
    on_its_way = RequestState.PENDING, RequestState.SENT
    reached = {(old.target, old.judged_model) for old in earlier if old.state in on_its_way}
    for subject, own_skip in with_skips(Profile(**server.profile), subjects):
        about, skip = (subject.target, subject.judged_model), Skip(barred) if barred else own_skip
        if skip and about not in known:
            yield NewRequest(server.id, server.version, *about, RequestState.SKIPPED, skip.reason, skip.detail)
        elif not skip and about not in reached:
            yield NewRequest(server.id, server.version, *about, RequestState.PENDING, next_attempt_at=now())
