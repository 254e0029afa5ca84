"""Queries about harvested models and their estimates."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import distinct_on

from cameo_ops.domain.reasons import EstimateReason, RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.domain.tasks import TaskName
from cameo_ops.store.files import FileStore
from cameo_ops.store.pruning import lacks_a_file
from cameo_ops.store.queries import REQUEST_CALL, counted_models
from cameo_ops.store.rows import Request, Server
from cameo_ops.store.tables import call, estimate, harvested, message, message_check, model, request, server


def judged_file(db: sa.Connection, files: FileStore, asked: Request) -> tuple[str, bytes]:
    """Return the name and content of the file that a quality server gets with a request."""
    stored = db.execute(sa.select(harvested).where(harvested.c.model == asked.judged_model)).one()
    return stored.file_name, files.get(stored.file)


def competes_for(judge: Server) -> sa.ColumnElement[bool]:
    """The condition that a `server` predicts structures for the owner of this quality server.

    That owner would get rivals' models through it. A local program is the operator's own choice, and its models stay
    on the machine.
    """
    is_same_owner = sa.func.lower(server.c.owner) == judge.owner.lower()
    return is_same_owner & (server.c.task == TaskName.STRUCTURE) if judge.transport.is_remote else sa.false()


def withdraw_blind_models(db: sa.Connection, server_id: int) -> None:
    """Cancel the requests that would send blind models to a quality server that has lost its approval.

    That includes those which only wait for their target to be reinstated.
    """
    is_waiting = (request.c.state == RequestState.PENDING) | (request.c.reason == RequestReason.WITHDRAWN)
    db.execute(
        sa.update(request)
        .where(REQUEST_CALL, call.c.is_blind, request.c.server == server_id, request.c.judged_model.is_not(None))
        .where(is_waiting)
        .values(state=RequestState.SKIPPED, reason=EstimateReason.NOT_APPROVED, detail="", next_attempt_at=None)
    )


def models_to_score(round_name: str) -> sa.Subquery:
    """The models that get scores: `counted_models` but for the pruned, and harvested ones that were replaced since."""
    counted = counted_models(round_name)
    kept = (
        sa.select(*(model.c[name] if name in model.c else message.c[name] for name in counted.c.keys()))  # noqa: SIM118
        .select_from(harvested)
        .join(model, model.c.id == harvested.c.model)
        .join(message, message.c.id == model.c.message)
        .join(request, request.c.id == model.c.request)
        .where(request.c.round == round_name)
    )
    return sa.union(sa.select(counted).where(~lacks_a_file(counted)), kept).subquery("to_score")


def counted_estimates(round_name: str) -> sa.Subquery:
    """The estimates that count: the last accepted reply to each request, with its `file`. A late one was refused."""
    return (
        sa.select(estimate, message.c.file, message.c.received_at)
        .join(message, message.c.id == estimate.c.message)
        .join(message_check, message_check.c.message == estimate.c.message)
        .join(request, request.c.id == estimate.c.request)
        .where(request.c.round == round_name, message_check.c.reason.is_(None))
        .ext(distinct_on(estimate.c.request))
        .order_by(estimate.c.request, message.c.received_at.desc(), message.c.id.desc())
        .subquery("counted_estimates")
    )
