"""Reading the requests that a runner is to answer, and giving them up when we cannot."""

from collections.abc import Sequence

import sqlalchemy as sa

from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.reports.mails.faults import QUALITY
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.workers.faults import tell_operator
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.rows import Request, StoredRequest, read_all
from cameo_ops.store.tables import call, request


def read_requests(services: Services, request_ids: Sequence[int]) -> list[StoredRequest]:
    """Return these requests, target by target."""
    query = queries.REQUESTS.where(request.c.id.in_(request_ids)).order_by(request.c.target, request.c.id)
    with services.engine.connect() as db:
        return read_all(db, StoredRequest, query)


def is_unanswered() -> sa.ColumnElement[bool]:
    """The condition that a request is pending, and its call is open now."""
    return (request.c.state == RequestState.PENDING) & call.c.closed_at.is_(None) & (call.c.closes_at > now())


def is_open(services: Services, request_id: int) -> bool:
    """Whether a request can still be answered. That may change while a batch runs."""
    query = sa.select(request.c.id).join(call, queries.REQUEST_CALL).where(request.c.id == request_id, is_unanswered())
    with services.engine.connect() as db:
        return db.scalar(query) is not None


def give_up(services: Services, request_ids: Sequence[int], cause: str) -> None:
    """Skip requests that we failed at. They are no miss, the call need not wait, and the next run asks again."""
    unsent = {"state": RequestState.SKIPPED, "reason": RequestReason.NOT_SENT, "detail": storable(cause)}
    pending = sa.update(request).where(request.c.id.in_(request_ids), request.c.state == RequestState.PENDING)
    with services.engine.begin() as db:
        db.execute(pending.values(next_attempt_at=None, **unsent))


def give_up_damaged(services: Services, asked: Request, error: DamagedFileError) -> None:
    """Leave a request for estimates unsent, which is no miss, since our copy of its model is damaged."""
    case = f"{asked.target_name}, model {asked.judged_model}: {error.message}"
    tell_operator(services, asked.round, QUALITY, error.reason, case)
    give_up(services, [asked.id], error.message)
