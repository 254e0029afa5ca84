"""What became of stored replies."""

from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.reasons import ReplyReason
from cameo_ops.store.tables import message, message_check, model


def verdicts(db: sa.Connection, which: sa.ColumnElement[bool]) -> list[dict[str, Any]]:
    """One for each model of these messages, or for a message that gave none."""
    rows = db.execute(
        sa.select(
            *(message.c.id, message.c.received_at, message_check.c.next_attempt_at),
            *(model.c.rank, model.c.file, model.c.file_name, model.c.warnings),
            sa.func.coalesce(model.c.reason, message_check.c.reason).label("reason"),
            sa.func.coalesce(model.c.detail, message_check.c.detail).label("detail"),
        )
        .join(message_check, message_check.c.message == message.c.id)
        .outerjoin(model, model.c.message == message.c.id)
        .where(which)
        .order_by(message.c.received_at, message.c.id, model.c.part)
    )
    return [
        {
            "reply": row.id,
            "received_at": row.received_at.isoformat(),
            "file": row.file_name,
            "model": row.rank,
            "sha256": row.file,
            "accepted": not (row.reason or row.next_attempt_at),
            "reason": ReplyReason.NOT_CHECKED_YET if row.next_attempt_at else row.reason,
            "detail": row.detail,
            "warnings": row.warnings or [],
        }
        for row in rows
    ]
