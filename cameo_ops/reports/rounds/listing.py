"""The stored rounds, with their sizes."""

from typing import Any

import sqlalchemy as sa

from cameo_ops.store.tables import call, entry, round_, target


def list_rounds(db: sa.Connection) -> list[dict[str, Any]]:
    """Oldest first."""
    counts = (
        sa.select(sa.func.count()).where(table.c.round == round_.c.name).scalar_subquery().label(name)
        for name, table in {"entries": entry, "targets": target, "calls": call}.items()
    )
    cutoff = sa.func.to_char(round_.c.template_cutoff, "YYYY-MM-DD").label("cutoff")
    query = sa.select(round_.c.name.label("round"), round_.c.kind, round_.c.policy, cutoff, *counts)
    return [dict(row) for row in db.execute(query.order_by(round_.c.created_at, round_.c.name)).mappings()]
