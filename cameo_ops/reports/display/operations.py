"""Tables for the operator: what became of every request of a round, and how each server is doing."""

from collections import Counter, defaultdict
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.reasons import EvaluationReason, ReplyReason, RequestReason, explain
from cameo_ops.domain.rounds import TRIAL_ROUND
from cameo_ops.domain.tasks import TaskName
from cameo_ops.reports.display.tables import Cell, Column, Table, count, label, number
from cameo_ops.reports.rounds.overview import server_counts
from cameo_ops.reports.rounds.progress import funnel
from cameo_ops.reports.rounds.requests import last_failures
from cameo_ops.reports.rounds.results import Prediction
from cameo_ops.store.queries import Row, current_servers, of_round, of_task
from cameo_ops.store.tables import call, message, request

RECENT_ROUNDS = 4
_UNDER_WAY = (RequestReason.QUEUED, ReplyReason.NOT_CHECKED_YET, EvaluationReason.NOT_SCORED_YET)


def round_tables(db: sa.Connection, round_name: str) -> tuple[dict[str, int], dict[str, Table]]:
    """The funnel, and the tables."""
    reached = funnel(db, round_name)
    first = reached.first_models
    replies = (
        sa.select(sa.func.count()).join_from(message, request).where(of_round(round_name), of_task(TaskName.STRUCTURE))
    )
    counts = {
        "entries": reached.entries,
        "targets": reached.targets,
        "requests": reached.asked,
        "replies": db.scalars(replies).one(),
        "first models": reached.predicted,
        "scored": reached.scored,
    }
    cells: dict[tuple[str, str], dict[str, Cell]] = defaultdict(dict)
    for one in sorted(first, key=lambda one: (one.target, one.blind, one.call)):  # the blind one, or else the latest
        cells[one.target, one.entry][one.server] = _cell(one)
    servers = sorted({one.server for one in first}, key=str.lower)
    rows = ([Cell(entry, target, data=target), *map(own.get, servers)] for (target, entry), own in cells.items())
    tables = {
        "missing": _reasons("Without scores", "requests", Counter(one.reason for one in first if one.reason)),
        "unselected": _reasons("Not selected", "entries", reached.not_selected),
        "grid": Table.of(
            "First models: oligo-lDDT, or the reason",
            [label("target"), *(Column(name, name, False) for name in servers)],
            rows,
        ),
    }
    return counts, tables


def _cell(one: Prediction) -> Cell:
    if not one.reason:
        value = one.scores.get("oligo_lddt")
        return Cell(one.unscored["oligo_lddt"] if value is None else number(value), tone="good")
    is_waiting = one.has_model or one.reason in _UNDER_WAY or (one.reason == ReplyReason.NO_REPLY and not one.is_sealed)
    tone = "quiet" if not one.was_asked else "warn" if is_waiting else "bad"
    return Cell(one.reason, hint=f"{explain(one.reason)} {one.detail}".strip(), tone=tone)


def _reasons(caption: str, of: str, counts: Counter[str]) -> Table:
    rows = ([Cell(reason, explain(reason)), size] for reason, size in counts.most_common())
    return Table.of(caption, [label("reason"), count(of)], rows)


def health_table(db: sa.Connection) -> Table:
    """Over the rounds with the latest calls."""
    latest = sa.select(call.c.round).where(call.c.round != TRIAL_ROUND).group_by(call.c.round)
    rounds = db.scalars(latest.order_by(sa.func.max(call.c.opens_at).desc()).limit(RECENT_ROUNDS)).all()
    counts, failures = {row.server: row for row in server_counts(db, rounds)}, last_failures(db, rounds)

    def row(server: Row) -> list[Any]:
        own, failure = counts.get(server.id), failures.get(server.id)
        cause = failure and Cell(failure.reason or "", f"{failure.started_at:%F %R} {failure.detail}", tone="prose")
        figures = (own.asked, own.delivered, own.answered) if own else (None,) * 3
        return [
            Cell(server.name, f"server{server.id}, {server.owner}"),
            _health(server, own),
            *figures,
            own and own.latest,
            cause,
        ]

    columns = [
        label("server"),
        label("health"),
        *map(count, ("asked", "delivered", "answered")),
        label("latest", "Last reply (UTC)"),
        label("last_failure"),
    ]
    return Table.of(
        f"Requests of {', '.join(rounds) or 'no round yet'}", columns, map(row, db.execute(current_servers()))
    )


def _health(server: Row, own: Row | None) -> Cell:
    if server.outages:
        return Cell("down", f"{server.outages} attempts in a row", tone="bad")
    if server.is_paused or not own:
        return Cell("paused" if server.is_paused else "not asked", tone="quiet")
    if not own.answered:
        return Cell("silent", tone="bad")
    return Cell("answers", tone="good") if own.answered >= 0.9 * own.asked else Cell("partial", tone="warn")
