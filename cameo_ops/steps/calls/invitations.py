"""Which of a round's targets, or of its harvested models, a server is asked about."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.reasons import Reason, RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.participants.profile import Profile
from cameo_ops.participants.requests.tokens import new_token
from cameo_ops.steps.services import now
from cameo_ops.store import queries
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import call, request, round_, server_version

Refusal = tuple[Reason, str]


def with_refusals(profile: Profile, rows: Iterable[Row]) -> Iterator[tuple[Row, Refusal | None]]:
    """A capped server gets the first that it takes, so capped servers have theirs in common."""
    taken = 0
    for row in rows:
        refusal = profile.refusal(queries.target_polymers(row), getattr(row, "categories", ()))
        if not refusal and taken == profile.max_targets:
            refusal = RequestReason.OVER_CAP, f"limit {taken}"
        taken += not refusal  # a withdrawn target keeps its place, since it may be reinstated
        if not refusal and getattr(row, "is_withdrawn", False):
            refusal = RequestReason.WITHDRAWN, ""
        yield row, refusal


def earlier_requests(db: sa.Connection, round_name: str, server: Row) -> Sequence[Row]:
    """Those of the server's present method. For a baseline, that includes the templates which the round now has."""
    method, profile = server_version.c.profile["method_version"].astext, Profile(**server.profile)
    is_outdated = sa.exists().where(
        queries.REQUEST_CALL, round_.c.name == round_name, call.c.opens_at < round_.c.templates_grew_at
    )
    return db.execute(
        sa.select(request.c.target, request.c.judged_model, request.c.state)
        .join(server_version, queries.REQUEST_VERSION)
        .where(request.c.round == round_name, request.c.server == server.id)
        .where(method == profile.method_version, ~is_outdated if server.transport.is_built_in else sa.true())
    ).all()


def new_requests(
    server: Row, rows: Iterable[Row], earlier: Sequence[Row] = (), barred: Reason | None = None
) -> Iterator[dict[str, Any]]:
    """About targets, or about models if the rows have a `judged_model`. `barred` is a reason to skip all of them."""
    known = {(row.target, row.judged_model) for row in earlier}
    reached = {
        (row.target, row.judged_model) for row in earlier if row.state in (RequestState.PENDING, RequestState.SENT)
    }
    for row, refusal in with_refusals(Profile(**server.profile), rows):
        reason, detail = (barred, "") if barred else refusal or (None, "")
        judged_model = getattr(row, "judged_model", None)
        if (row.number, judged_model) not in (known if reason else reached):
            yield {
                "server": server.id,
                "server_version": server.version,
                "target": row.number,
                "judged_model": judged_model,
                "token": new_token(),
                "state": RequestState.SKIPPED if reason else RequestState.PENDING,
                "reason": reason,
                "detail": detail,
                "next_attempt_at": None if reason else now(),
            }
