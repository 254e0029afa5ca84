"""Tables for the operator: what became of every request of a round, and how each server is doing."""

from collections import Counter, defaultdict
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.reasons import EvaluationReason, ReplyReason, RequestReason, explain
from cameo_ops.domain.rounds import TRIAL_ROUND
from cameo_ops.domain.tasks import TaskName
from cameo_ops.reports.display.tables import Cell, Table, count, label, number
from cameo_ops.reports.rounds.progress import funnel
from cameo_ops.reports.rounds.requests import ServerCounts, last_failures, server_counts
from cameo_ops.reports.rounds.results import Prediction
from cameo_ops.store.queries import of_round, of_task, read_servers
from cameo_ops.store.rows import Server
from cameo_ops.store.tables import call, message, request

RECENT_ROUNDS = 4
_UNDER_WAY = (RequestReason.QUEUED, ReplyReason.NOT_CHECKED_YET, EvaluationReason.NOT_SCORED_YET)


def round_tables(db: sa.Connection, round_name: str) -> tuple[dict[str, int], dict[str, Table]]:
    """Return the counts at the top of a round's page, and its tables by name."""
    reached = funnel(db, round_name)
    first_models = reached.first_models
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
    # A later one takes the cell, so it shows the blind prediction, or else the latest.
    for first in sorted(first_models, key=lambda first: (first.target, first.blind, first.call)):
        cells[first.target, first.entry][first.server] = _cell(first)
    servers = sorted({first.server for first in first_models}, key=str.lower)
    rows = ([Cell(entry, target, data=target), *map(row.get, servers)] for (target, entry), row in cells.items())
    tables = {
        "missing": _reasons(
            "Without scores", "requests", Counter(first.reason for first in first_models if first.reason)
        ),
        "unselected": _reasons("Not selected", "entries", reached.not_selected),
        "grid": Table.of(
            "First models: oligo-lDDT, or the reason",
            [label("target"), *(label(name, name) for name in servers)],
            rows,
        ),
    }
    return counts, tables


def _cell(prediction: Prediction) -> Cell:
    if not prediction.reason:
        value = prediction.scores.get("oligo_lddt")
        return Cell(prediction.unscored["oligo_lddt"] if value is None else number(value), tone="good")
    may_still_reply = prediction.reason == ReplyReason.NO_REPLY and not prediction.is_sealed
    is_waiting = prediction.has_model or prediction.reason in _UNDER_WAY or may_still_reply
    tone = "quiet" if not prediction.was_asked else "warn" if is_waiting else "bad"
    return Cell(prediction.reason, hint=f"{explain(prediction.reason)} {prediction.detail}".strip(), tone=tone)


def _reasons(caption: str, of: str, counts: Counter[str]) -> Table:
    rows = ([Cell(reason, explain(reason)), size] for reason, size in counts.most_common())
    return Table.of(caption, [label("reason"), count(of)], rows)


def health_table(db: sa.Connection) -> Table:
    """Tabulate how each server has done in the rounds with the latest calls."""
    latest = sa.select(call.c.round).where(call.c.round != TRIAL_ROUND).group_by(call.c.round)
    rounds = db.scalars(latest.order_by(sa.func.max(call.c.opens_at).desc()).limit(RECENT_ROUNDS)).all()
    counts, failures = {row.server: row for row in server_counts(db, rounds)}, last_failures(db, rounds)

    def row(server: Server) -> list[Any]:
        requests, failure = counts.get(server.id), failures.get(server.id)
        cause = failure and Cell(failure.reason or "", f"{failure.started_at:%F %R} {failure.detail}", tone="prose")
        figures = (requests.asked, requests.delivered, requests.answered) if requests else (None,) * 3
        return [
            Cell(server.name, f"server{server.id}, {server.owner}"),
            _health(server, requests),
            *figures,
            requests and requests.latest,
            cause,
        ]

    columns = [
        label("server"),
        label("health"),
        *map(count, ("asked", "delivered", "answered")),
        label("latest", "Last reply (UTC)"),
        label("last_failure"),
    ]
    return Table.of(f"Requests of {', '.join(rounds) or 'no round yet'}", columns, map(row, read_servers(db)))


def _health(server: Server, requests: ServerCounts | None) -> Cell:
    if server.outages:
        return Cell("down", f"{server.outages} attempts in a row", tone="bad")
    if server.is_paused or not requests:
        return Cell("paused" if server.is_paused else "not asked", tone="quiet")
    if not requests.answered:
        return Cell("silent", tone="bad")
    return Cell("answers", tone="good") if requests.answered >= 0.9 * requests.asked else Cell("partial", tone="warn")
