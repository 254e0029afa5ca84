"""Queries about corrections that both steps and reports need."""

from dataclasses import dataclass

import sqlalchemy as sa

from cameo_ops.domain.corrections import CorrectionKind
from cameo_ops.store.tables import correction, target

# Of a `target`: why it is withdrawn, or null if it is not.
WITHDRAWAL_REASON = (
    sa.select(correction.c.reason)
    .where(correction.c.round == target.c.round, correction.c.target == target.c.number)
    .where(target.c.is_withdrawn, correction.c.kind == CorrectionKind.WITHDRAWN)
    .order_by(correction.c.id.desc())
    .limit(1)
    .correlate(target)
    .scalar_subquery()
    .label("withdrawal_reason")
)


@dataclass(frozen=True)
class FormerName:
    name: str  # in lower case
    server_id: int
    was_public: bool


def former_names(db: sa.Connection) -> list[FormerName]:
    """Return every name that a renamed server has had."""
    renames = db.execute(sa.select(correction).where(correction.c.kind == CorrectionKind.SERVER_RENAMED))
    return [FormerName(name.lower(), row.server, row.is_public) for row in renames for name in (row.before, row.after)]
