"""The corrections that a visitor may know of, for pages, the API and archives."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.corrections import CorrectionKind
from cameo_ops.domain.ids import target_name
from cameo_ops.reports.display.tables import Cell, Table, label
from cameo_ops.reports.visibility import Visitor
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import correction, server

KEYS = ("made_at", "kind", "by", "round", "target", "server", "server_id", "before", "after", "reason")


@dataclass(frozen=True)
class Correction:
    made_at: datetime
    kind: CorrectionKind
    by: str  # the operator or the sweep
    reason: str
    round: str | None = None
    target: str | None = None
    server: str | None = None
    server_id: int | None = None
    before: str | None = None  # a reference's SHA-256, or a server's name
    after: str | None = None

    def record(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in KEYS} | {"made_at": self.made_at.isoformat(timespec="seconds")}


def visible_corrections(
    db: sa.Connection,
    visitor: Visitor,
    *,
    round_name: str | None = None,
    target: Row | None = None,
    server_id: int | None = None,
) -> list[Correction]:
    """Return all corrections, or those that touch this round, target or server, the oldest first."""
    query = sa.select(correction).order_by(correction.c.id)
    visible = sa.select(visitor.rounds().subquery().c.name)
    query = query.where(correction.c.target.is_(None) | correction.c.round.in_(visible))
    if round_name:
        of_targets = (correction.c.round == round_name) & correction.c.target.is_not(None)
        query = query.where(of_targets | correction.c.server_rounds.contains([round_name]))
    if target:
        query = query.where(correction.c.round == target.round, correction.c.target == target.number)
    if server_id:
        query = query.where(correction.c.server == server_id)
    rows = db.execute(query).all()
    named = sa.select(server).where(server.c.id.in_({row.server for row in rows}))
    servers = {row.id: row for row in db.execute(named)} if rows else {}
    shown = (_shown(row, servers.get(row.server), visitor) for row in rows)
    return [found for found in shown if found]


def _shown(row: Row, its_server: Row | None, visitor: Visitor) -> Correction | None:
    common = row.made_at, CorrectionKind(row.kind), "sweep" if row.is_automatic else "operator", row.reason
    if row.target is not None:
        return Correction(*common, row.round, target_name(row.round, row.target), before=row.before, after=row.after)
    if its_server is None:
        return Correction(*common, row.round) if row.is_public or visitor.is_operator else None
    who = visitor.name_of(its_server), its_server.id
    if row.kind == CorrectionKind.SERVER_REMOVED:
        return Correction(*common, None, None, *who) if visitor.sees(its_server) else None
    is_known = visitor.knows_former_name(its_server, row.is_public)
    return Correction(*common, None, None, *who, row.before, row.after) if is_known else None


def corrections_table(corrections: list[Correction], caption: str = "Corrections") -> Table:
    """Lay corrections out for a page, the latest first."""
    rows = (
        [found.made_at, _subject(found), Cell(_change(found), data=found.kind.value), found.by, found.reason]
        for found in reversed(corrections)
    )
    return Table.of(caption, [label("made_at", "When"), *map(label, ("of", "correction", "by", "reason"))], rows)


def _subject(found: Correction) -> Cell:
    if found.target:
        return Cell(found.target, link=f"/targets/{found.target}")
    return Cell(found.server, link=f"/servers/server{found.server_id}") if found.server else Cell(found.round or "")


def _change(found: Correction) -> str:
    if found.kind == CorrectionKind.SERVER_RENAMED:
        return f"renamed from {found.before} to {found.after}"
    return found.kind.replace("_", " ")
