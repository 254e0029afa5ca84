"""Requests that this side answers: those to baselines and to the operator's programs."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import MAX_BATCHES, RequestState
from cameo_ops.domain.transports import TRANSPORTS
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.tables import call, entry, request, server, server_version, target

log = logging.getLogger(__name__)

_BATCH_SIZES = {name: transport.batch_size for name, transport in TRANSPORTS.items() if transport.batch_size}


@dataclass(frozen=True)
class Batch:
    transport: str
    request_ids: list[int]


def plan_runs(services: Services, round_name: str, *, of_quality: bool = False) -> list[Batch]:
    transport = queries.TRANSPORT.label("transport")
    with services.engine.connect() as db:
        pending = db.execute(
            sa.select(request.c.id, transport)
            .join(call, queries.REQUEST_CALL)
            .join(server_version, queries.REQUEST_VERSION)
            .where(request.c.round == round_name, _open(), transport.in_(_BATCH_SIZES))
            .where(request.c.next_attempt_at.is_not(None), request.c.judged_model.is_not(None) == of_quality)
            .order_by(request.c.target, request.c.server)
        ).all()
    batches = []
    for kind, usual in _BATCH_SIZES.items():
        ids = [row.id for row in pending if row.transport == kind]
        size = max(usual, math.ceil(len(ids) * len(_BATCH_SIZES) / MAX_BATCHES))
        batches += [Batch(kind, ids[start : start + size]) for start in range(0, len(ids), size)]
    log.info("%d requests are for baselines and programs, in %d tasks", len(pending), len(batches))
    return batches


def read_requests(services: Services, request_ids: Sequence[int]) -> Sequence[queries.Row]:
    """Target by target, with the server's `name`, the entry's `ligands` and the target's polymers."""
    with services.engine.connect() as db:
        return db.execute(
            sa.select(request, server.c.name, entry.c.ligands, *queries.POLYMER_COLUMNS)
            .join(server, server.c.id == request.c.server)
            .join(target, queries.REQUEST_TARGET)
            .join(entry, queries.TARGET_ENTRY)
            .where(request.c.id.in_(request_ids))
            .order_by(request.c.target, request.c.id)
        ).all()


def is_open(services: Services, request_id: int) -> bool:
    """Whether it is unanswered, with its call still open."""
    with services.engine.connect() as db:
        query = sa.select(request.c.id).join(call, queries.REQUEST_CALL).where(request.c.id == request_id, _open())
        return db.scalar(query) is not None


def give_up(services: Services, request_ids: Sequence[int], cause: str) -> None:
    """Our failure is no miss, and the call need not wait for it. The round's next run asks again."""
    unsent = {"state": RequestState.SKIPPED, "reason": RequestReason.NOT_SENT, "detail": storable(cause)}
    pending = sa.update(request).where(request.c.id.in_(request_ids), request.c.state == RequestState.PENDING)
    with services.engine.begin() as db:
        db.execute(pending.values(next_attempt_at=None, **unsent))


def _open() -> sa.ColumnElement[bool]:
    return (request.c.state == RequestState.PENDING) & call.c.closed_at.is_(None) & (call.c.closes_at > now())
