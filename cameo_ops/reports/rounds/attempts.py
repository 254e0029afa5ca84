"""What happened each time a server was asked."""

from collections.abc import Sequence

import sqlalchemy as sa

from cameo_ops.domain.ids import split_target_name
from cameo_ops.store.queries import Row, of_round
from cameo_ops.store.tables import attempt, request

MOST_ATTEMPTS = 200


def latest_attempts(db: sa.Connection, server_id: int, target: str | None = None) -> Sequence[Row]:
    """Oldest first."""
    query = sa.select(attempt, request.c.round, request.c.target).join(request, request.c.id == attempt.c.request)
    if target:
        query = query.where(of_round(*split_target_name(target)))
    query = query.where(request.c.server == server_id).order_by(attempt.c.started_at.desc())
    return db.execute(query.limit(MOST_ATTEMPTS)).all()[::-1]
