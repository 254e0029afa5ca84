"""Judging stored replies again, as after an upgrade of the checker or the repair of a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import WorkerReason
from cameo_ops.reports.rounds.requests import ReplyVerdict, verdicts
from cameo_ops.steps.replies.checking.checks import check, reply_checker
from cameo_ops.steps.replies.routing import route_again
from cameo_ops.steps.services import Services
from cameo_ops.steps.tasks.model_rows import HAS_PASSED
from cameo_ops.store import queries
from cameo_ops.store.pruning import is_pruned
from cameo_ops.store.tables import call, evaluation, message, message_check, model, request, server


@dataclass(frozen=True)
class Recheck:
    """What came of checking one reply again."""

    round: str
    target: str
    server: str
    verdicts: list[ReplyVerdict]
    changed: list[ReplyVerdict]  # those of them that are new
    is_pruned: bool  # so it could not be checked
    may_need_scoring: bool  # a verdict has changed, or a damaged model may have been repaired


def recheck(services: Services, round_name: str | None = None) -> Iterator[Recheck]:
    """Check the punctual replies of which anything is refused, unchecked or damaged, in the order of their arrival."""
    route_again(services)
    with services.engine.connect() as db:
        replies = db.execute(_doubtful().where(request.c.round == round_name if round_name else sa.true())).all()
    with reply_checker(services) as checker:
        for reply in replies:
            before = {_outcome(verdict) for verdict in _verdicts(services, reply.id)}
            check(services, checker, reply.id, again=True)
            after = _verdicts(services, reply.id)
            changed = [verdict for verdict in after if _outcome(verdict) not in before]
            name, may_need_scoring = target_name(reply.round, reply.target), reply.has_damaged_model or bool(changed)
            yield Recheck(reply.round, name, reply.name, after, changed, reply.is_pruned, may_need_scoring)


def _doubtful() -> sa.Select[*tuple[Any, ...]]:
    """The query of the replies that `recheck` takes."""
    is_damaged = sa.exists().where(
        evaluation.c.model == model.c.id, evaluation.c.is_current, evaluation.c.reason == WorkerReason.DAMAGED_FILE
    )
    has_model = sa.exists().where(model.c.message == message.c.id)
    has_doubtful_model = has_model.where(~HAS_PASSED | is_damaged)
    return (
        sa.select(message.c.id, request.c.round, request.c.target, server.c.name)
        .add_columns(
            is_pruned(message.c.file).label("is_pruned"), has_model.where(is_damaged).label("has_damaged_model")
        )
        .join(message_check, message_check.c.message == message.c.id)
        .join(request, request.c.id == message.c.request)
        .join(call, queries.REQUEST_CALL)
        .join(server, server.c.id == request.c.server)
        .where(message.c.received_at <= queries.DEADLINE)
        .where(message_check.c.reason.is_not(None) | message_check.c.next_attempt_at.is_not(None) | has_doubtful_model)
        .order_by(message.c.received_at, message.c.id)
    )


def _verdicts(services: Services, message_id: int) -> list[ReplyVerdict]:
    with services.engine.connect() as db:
        return verdicts(db, message.c.id == message_id)


def _outcome(verdict: ReplyVerdict) -> tuple[object, ...]:
    return verdict.rank, verdict.file_name, verdict.reason
