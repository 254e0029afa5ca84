"""Which of a request's replies may replace which. Anyone can put a server's address and title on a mail."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from cameo_ops.domain.reasons import ReplyReason
from cameo_ops.steps.replies.receiving.intake import Route
from cameo_ops.steps.tasks import TASKS
from cameo_ops.store.rows import StoredReply, read_all
from cameo_ops.store.tables import message, message_check, request


@dataclass(frozen=True)
class _Candidate:
    """A sound model or estimate, which counts unless it may not replace an earlier one."""

    key: int  # of the row that has its verdict
    rank: int
    message: int
    route: str
    reason: str | None


def refuse_replacements(db: sa.Connection, reply: StoredReply) -> bool:
    """Refuse what may not replace among the request's sound models or estimates. Returns whether any is this reply's.

    The last accepted one of a rank is then the one that counts. All are looked at anew, so the order of checks is free.
    """
    db.execute(sa.select(request.c.id).where(request.c.id == reply.request.id).with_for_update(key_share=True))
    task = TASKS[reply.request.task]
    if task.has_ranks:
        table, key = task.table, task.table.c.id
        sound = sa.select(table.c.rank)
    else:  # the verdict is that of the message
        table, key = message_check, message_check.c.message
        sound = sa.select(sa.literal(1).label("rank")).join_from(table, task.table, task.table.c.message == key)
    rows = read_all(
        db,
        _Candidate,
        sound.add_columns(key.label("key"), table.c.message, table.c.reason, message.c.route)
        .join(message, message.c.id == table.c.message)
        .where(message.c.request == reply.request.id)
        .where(table.c.reason.is_(None) | (table.c.reason == ReplyReason.NOT_REPLACING))
        .order_by(sa.case((message.c.route != Route.AFTERWARDS, message.c.received_at)).nulls_last(), message.c.id),
    )
    refused = _refused(rows)
    for row in rows:
        if (reason := ReplyReason.NOT_REPLACING if row in refused else None) != row.reason:
            db.execute(sa.update(table).where(key == row.key).values(reason=reason))
    return any(row.message == reply.id for row in refused)


def _refused(rows: Sequence[_Candidate]) -> set[_Candidate]:
    """Of rows in their order of arrival, those that may not replace an earlier reply's of their rank."""
    seen: dict[int, dict[int, str]] = defaultdict(dict)  # by rank, each message's route
    refused = set()
    for row in rows:
        earlier = {route for message_id, route in seen[row.rank].items() if message_id != row.message}
        may_replace = row.route == Route.TOKEN or (row.route == Route.VOUCHED and Route.TOKEN not in earlier)
        if earlier and not may_replace:
            refused.add(row)
        seen[row.rank][row.message] = row.route
    return refused
