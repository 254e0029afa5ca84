"""What we have failed at and still owe, and what a stored file is for."""

from dataclasses import dataclass

import sqlalchemy as sa

from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import ScoreReason, WorkerReason
from cameo_ops.store.tables import call, evaluation, harvested, message, message_check, model, reference, request
from cameo_ops.store.tables.replies import supplement

_MODEL_REQUEST = model.c.request == request.c.id


@dataclass(frozen=True)
class FailedWork:
    """How many checks or evaluations of a round have failed for one reason."""

    round: str
    reason: str
    count: int
    is_check: bool  # of replies; otherwise the scoring of models


def failed_work(db: sa.Connection) -> list[FailedWork]:
    """Count the checks and evaluations that have failed by our fault and wait for another try."""
    of_model = sa.select(sa.func.min(model.c.reason)).where(
        model.c.message == message.c.id, model.c.reason.in_(list(WorkerReason))
    )
    checks = (
        sa.select(request.c.round, sa.func.coalesce(message_check.c.reason, of_model.scalar_subquery()).label("reason"))
        .select_from(message_check)
        .join(message, message.c.id == message_check.c.message)
        .join(request, request.c.id == message.c.request)
        .where(message_check.c.retry_at.is_not(None))
    )
    evaluations = (
        sa.select(request.c.round, sa.func.coalesce(evaluation.c.reason, ScoreReason.SCORE_FAILED).label("reason"))
        .select_from(evaluation)
        .join(model, model.c.id == evaluation.c.model)
        .join(request, _MODEL_REQUEST)
        .where(evaluation.c.is_current, evaluation.c.retry_at.is_not(None))
    )
    return [
        FailedWork(row.round, row.reason, row.cases, is_check)
        for is_check, cases in ((True, checks.subquery()), (False, evaluations.subquery()))
        for row in db.execute(sa.select(cases, sa.func.count().label("cases")).group_by(*cases.c).order_by(*cases.c))
    ]


def use_of_file(db: sa.Connection, sha256: str) -> str:
    """Say in words what a stored file is. Of several uses, the first that is found is named."""
    is_copy = (model.c.anonymous_file == sha256) | (model.c.anonymous_ligands == sha256)
    of_requests = {
        "a reply": (message.c.file == sha256) & (message.c.request == request.c.id),
        "a model": (model.c.file == sha256) & _MODEL_REQUEST,
        "a ligand": (sa.any_(model.c.ligand_files) == sha256) & _MODEL_REQUEST,
        "the public copy of a model": is_copy & _MODEL_REQUEST,
        "the quality servers' copy of a model": sa.and_(
            harvested.c.file == sha256, harvested.c.model == model.c.id, _MODEL_REQUEST
        ),
    }
    is_reference = (reference.c.file == sha256) | (sa.any_(reference.c.ligand_files) == sha256)
    if row := db.execute(sa.select(reference).where(is_reference).limit(1)).first():
        return f"the reference of {target_name(row.round, row.target)}"
    for words, condition in of_requests.items():
        if row := db.execute(sa.select(request).where(condition).limit(1)).first():
            return f"{words} of server{row.server} for {target_name(row.round, row.target)}"
    for words, column in (("a seal", call.c.seal), ("a seal's supplement", supplement.c.file)):
        if round_name := db.scalar(sa.select(column.table.c.round).where(column == sha256).limit(1)):
            return f"{words} of {round_name}"
    return "a pre-release, a log, or a mail that answers no request"
