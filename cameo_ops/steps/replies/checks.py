"""The check of one stored reply, for the first time or again, and the storing of its verdict."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import OUR_FAULTS, ReplyReason
from cameo_ops.participants.replies.envelopes import as_mail
from cameo_ops.reports.mails.faults import CHECK
from cameo_ops.steps.replies.reply_parts import may_replace, refuse_failed_parts
from cameo_ops.steps.replies.verdicts import follow_verdict
from cameo_ops.steps.services import Services
from cameo_ops.steps.tasks import TASKS
from cameo_ops.steps.workers.faults import controlled, ignoring_refusal, plan_retry, tell_operator
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.pruning import is_pruned
from cameo_ops.store.rows import StoredReply
from cameo_ops.store.tables import call, message, message_check, model, request

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Verdict:
    """What a task found in a reply, or the reason that it holds nothing."""

    contents: Any = None
    reason: str | None = None
    detail: str = ""


_MESSAGES = (
    sa.select(message, message_check.c.next_attempt_at, (message.c.received_at > queries.DEADLINE).label("is_late"))
    .add_columns(is_pruned(message.c.file).label("is_pruned"))
    .join(message_check, message_check.c.message == message.c.id)
    .join(request, request.c.id == message.c.request)
    .join(call, queries.REQUEST_CALL)
)


def check(services: Services, checker: Worker, message_id: int, *, again: bool = False) -> None:
    """Check a reply that waits for it, or with `again` any. What was accepted before stays as it is."""
    with services.snapshot() as db:
        row = db.execute(_MESSAGES.where(message.c.id == message_id)).first()
        if row is None or not (again or row.next_attempt_at):
            return
        reply = StoredReply(row.id, row.file, row.is_late, queries.get_request(db, row.request))
    if row.is_pruned:  # nothing is left to try again
        with services.engine.begin() as db:
            db.execute(sa.update(message_check).filter_by(message=message_id).values(retry_at=None))
        return
    try:
        _store(services, reply, _read(services, checker, reply), again)
    except DamagedFileError as error:  # the reply, the model that it judges, or the seal that it would add to
        _store(services, reply, _Verdict(reason=error.reason, detail=error.message), again)


def _read(services: Services, checker: Worker, reply: StoredReply) -> _Verdict:
    """Have the reply's task read it. After a crash, a control shows whether the reply or we are to blame."""
    task = TASKS[reply.request.task]

    def control() -> None:
        with ignoring_refusal():
            contents = task.read(services, reply, as_mail(task.control_files(services, reply)), checker.call)
            for reason, detail in task.refused_parts(contents):
                if reason in OUR_FAULTS:
                    raise InputError(detail, reason)

    if reply.is_late and not task.reads_late_replies:
        return _Verdict(reason=ReplyReason.LATE)
    run = checker.call if reply.is_late else controlled(checker, control, ReplyReason.BREAKS_CHECKER)
    try:
        return _Verdict(task.read(services, reply, services.files.get(reply.file), run))
    except InputError as error:
        return _Verdict(reason=error.reason or ReplyReason.UNREADABLE_MAIL, detail=error.message)


def _store(services: Services, reply: StoredReply, verdict: _Verdict, again: bool) -> None:
    if reply.is_late and verdict.reason in OUR_FAULTS:  # it could not have counted, so our failure excuses no miss
        verdict = replace(verdict, reason=ReplyReason.LATE)
    task, this_check = TASKS[reply.request.task], message_check.c.message == reply.id
    with services.engine.begin() as db:
        before = db.execute(sa.select(message_check).where(this_check).with_for_update()).one_or_none()
        if before is None or not (again or before.next_attempt_at):
            return
        if verdict.reason:
            written = refuse_failed_parts(db, reply, verdict.reason, verdict.detail)
        else:
            written = task.store(services, db, reply, verdict.contents)
        whole = {"reason": before.reason, "detail": before.detail}
        if db.scalar(sa.select(sa.exists().where(task.table.c.message == reply.id))):
            whole = {"reason": None, "detail": ""}
        elif before.next_attempt_at or may_replace(verdict.reason, before.reason):
            whole = {"reason": verdict.reason, "detail": storable(verdict.detail)}
            written = [verdict.reason]
        reasons = [whole["reason"], *db.scalars(sa.select(model.c.reason).where(model.c.message == reply.id))]
        retry = plan_retry(services, before.failures, has_failed=not OUR_FAULTS.isdisjoint(reasons))
        if written or retry.failures or before.retry_at:
            checked = {"next_attempt_at": None, **whole, **retry._asdict()}
            db.execute(sa.update(message_check).where(this_check).values(checked))
        has_fault = any(reason and reason not in OUR_FAULTS for reason in written)
        follow_verdict(services, db, reply, counts=None in written, has_fault=has_fault)
        refusals = [(verdict.reason, verdict.detail)] if verdict.reason else task.refused_parts(verdict.contents)
        _tell_of_failures(services, reply, refusals)
    outcomes = ", ".join(reason or "accepted" for reason in written)
    log.info("Reply %d to request %d: %s", reply.id, reply.request.id, outcomes or "as before")


def _tell_of_failures(services: Services, reply: StoredReply, refusals: list[tuple[str, str]]) -> None:
    asked = reply.request
    for reason, detail in refusals:
        if reason in {*OUR_FAULTS, ReplyReason.BREAKS_CHECKER}:
            case = f"{asked.target_name}, server{asked.server}, reply {reply.id}: {detail}"
            tell_operator(services, asked.round, CHECK, reason, case)
