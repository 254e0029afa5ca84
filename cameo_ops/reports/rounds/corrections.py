"""The corrections that a visitor may know of, for pages, the API and archives."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.corrections import CorrectionKind
from cameo_ops.domain.ids import target_name
from cameo_ops.reports.visibility import Visitor
from cameo_ops.store.queries import read_servers
from cameo_ops.store.rows import Server, StoredTarget
from cameo_ops.store.tables import correction


@dataclass(frozen=True, kw_only=True)
class Correction:
    """A correction as a visitor is shown it. Its fields are the keys of the API and the columns in archives."""

    made_at: datetime
    kind: CorrectionKind
    by: str  # the operator or the sweep
    round: str | None = None
    target: str | None = None
    server: str | None = None
    server_id: int | None = None
    before: str | None = None  # a reference's SHA-256, or a server's name
    after: str | None = None
    reason: str

    def record(self) -> dict[str, Any]:
        """Return it for the API and for archives."""
        return vars(self) | {"made_at": self.made_at.isoformat(timespec="seconds")}


def visible_corrections(
    db: sa.Connection,
    visitor: Visitor,
    *,
    round_name: str | None = None,
    target: StoredTarget | None = None,
    server_id: int | None = None,
) -> list[Correction]:
    """Return all corrections, or those that touch this round, target or server, the oldest first."""
    query = sa.select(correction).order_by(correction.c.id)
    visible = sa.select(visitor.rounds_query().subquery().c.name)
    query = query.where(correction.c.target.is_(None) | correction.c.round.in_(visible))
    if round_name:
        of_targets = (correction.c.round == round_name) & correction.c.target.is_not(None)
        query = query.where(of_targets | correction.c.server_rounds.contains([round_name]))
    if target:
        query = query.where(correction.c.round == target.round, correction.c.target == target.number)
    if server_id:
        query = query.where(correction.c.server == server_id)
    rows = db.execute(query).all()
    servers: dict[int | None, Server] = {server.id: server for server in read_servers(db)} if rows else {}
    return [shown for row in rows if (shown := _shown(row, servers.get(row.server), visitor))]


def _shown(row: sa.Row[*tuple[Any, ...]], server: Server | None, visitor: Visitor) -> Correction | None:
    """Return what the visitor may know of a correction to a target, a round or a server."""
    by = "sweep" if row.is_automatic else "operator"
    made = Correction(made_at=row.made_at, kind=CorrectionKind(row.kind), by=by, reason=row.reason)
    if row.round and row.target is not None:
        target = target_name(row.round, row.target)
        return replace(made, round=row.round, target=target, before=row.before, after=row.after)
    if server is None:
        return replace(made, round=row.round) if row.is_public or visitor.is_operator else None
    made = replace(made, server=visitor.name_of(server), server_id=server.id)
    if row.kind == CorrectionKind.SERVER_REMOVED:
        return made if visitor.sees(server) else None
    is_known = visitor.knows_former_name(server, row.is_public)
    return replace(made, before=row.before, after=row.after) if is_known else None
