"""Requests of a blind call that a server's owner keeps from being sent.

The targets are public by then, so an owner could otherwise choose among them at no cost. A request that has a reason
when its call closes is a miss; one that is sent after all loses its reason.
"""

import sqlalchemy as sa

from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.store import queries
from cameo_ops.store.rows import Call
from cameo_ops.store.tables import call, request, server_version


def blame_owner(db: sa.Connection, server_id: int, detail: str) -> None:
    """Give a reason to the server's requests that wait for their first attempt in a blind call."""
    is_untried = request.c.state == RequestState.PENDING, request.c.reason.is_(None)
    is_its_own = request.c.server == server_id, queries.REQUEST_CALL, call.c.is_blind
    held = sa.update(request).where(*is_untried, *is_its_own)
    db.execute(held.values(reason=RequestReason.HELD_BY_OWNER, detail=detail))


def blame_answers_ahead(db: sa.Connection, closing: Call) -> None:
    """Blame the owners who answered requests that their own `interval_seconds` had not yet let us send.

    A mail without a token can do that, since a request's title can be guessed. Their unsent requests become misses.
    """
    if not closing.is_blind:
        return
    has_own_pace = queries.REQUEST_VERSION, server_version.c.profile["interval_seconds"].astext.is_not(None)
    is_ahead = request.c.state == RequestState.SENT, queries.ATTEMPTS == 0
    servers = sa.select(request.c.server).where(queries.of_call(closing), *has_own_pace, *is_ahead)
    for server_id in db.scalars(servers.distinct()).all():
        blame_owner(db, server_id, "it answered other requests before they were sent")
