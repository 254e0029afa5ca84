"""The check of stored replies: which one is next, what its task finds in it, and what follows from the verdict."""

import logging
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import OUR_FAULTS, ReplyReason
from cameo_ops.participants.replies.bundles import Bundle
from cameo_ops.reports.mails.faults import CHECK
from cameo_ops.steps.mailing import notices
from cameo_ops.steps.replies import seals
from cameo_ops.steps.replies.checking.precedence import refuse_replacements
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.tasks import TASKS
from cameo_ops.steps.tasks.model_rows import may_replace, refuse_failed_parts
from cameo_ops.steps.workers.faults import controlled, ignoring_refusal, plan_retry, tell_operator
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.sharing import share_out
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.pruning import is_pruned
from cameo_ops.store.rows import Call, StoredReply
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


def reply_checker(services: Services) -> Worker:
    """A worker with the time limit for reading a reply."""
    return Worker(services.settings.scoring.time_limit_seconds)


def claim(services: Services, key: sa.Column[Any], due_at: sa.Column[Any]) -> int | None:
    """Return the key of the row that has been due longest, if any, and put it off for as long as a worker may take."""
    lease = timedelta(seconds=2 * services.settings.scoring.time_limit_seconds + 60)
    due = sa.select(key).where(due_at <= now()).order_by(due_at).limit(1).with_for_update(skip_locked=True)
    with services.engine.begin() as db:
        leased = sa.update(key.table).where(key == due.scalar_subquery()).values({due_at: now() + lease})
        return db.scalar(leased.returning(key))


def check_next(services: Services, checker: Worker) -> bool:
    """Check the reply that has waited longest, or else one that we failed at and is due again. False if none waits."""
    if message_id := claim(services, message_check.c.message, message_check.c.next_attempt_at):
        check(services, checker, message_id)
    elif message_id := claim(services, message_check.c.message, message_check.c.retry_at):
        check(services, checker, message_id, again=True)
    return message_id is not None


def check_call(services: Services, current: Call) -> None:
    """Check all that is due for one call, leased or not: the holder may be dead, and a second check is harmless."""
    is_new = message_check.c.next_attempt_at.is_not(None)
    with services.engine.connect() as db:
        waiting = db.execute(
            sa.select(message.c.id, is_new.label("is_new"))
            .join(message_check, message_check.c.message == message.c.id)
            .join(request, request.c.id == message.c.request)
            .where(queries.of_call(current), is_new | (message_check.c.retry_at <= now()))
            .order_by(message.c.id)
        ).all()
    share_out(
        services,
        "Checking replies",
        lambda checker, row: check(services, checker, row.id, again=not row.is_new),
        waiting,
    )


def check(services: Services, checker: Worker, message_id: int, *, again: bool = False) -> None:
    """Check a reply that waits for it, or with `again` any. What was accepted before stays as it is."""
    with services.snapshot() as db:
        row = db.execute(_MESSAGES.where(message.c.id == message_id)).first()
        if row is None or not (again or row.next_attempt_at):
            return
        reply = StoredReply(row.id, row.file, row.channel, row.is_late, queries.get_request(db, row.request))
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
            harmless = Bundle(task.control_files(services, reply)).to_bytes()
            contents = task.read(services, reply, harmless, checker.call)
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
    """Write what a reply holds and the verdict on it as a whole, and plan another try if we failed at any of it."""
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
        if queries.has_row(db, task.table.c.message == reply.id):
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
        _follow_up(services, db, reply, counts=None in written, has_fault=has_fault)
        refusals = [(verdict.reason, verdict.detail)] if verdict.reason else task.refused_parts(verdict.contents)
        _tell_of_failures(services, reply, refusals)
    outcomes = ", ".join(reason or "accepted" for reason in written)
    log.info("Reply %d to request %d: %s", reply.id, reply.request.id, outcomes or "as before")


def _follow_up(services: Services, db: sa.Connection, reply: StoredReply, *, counts: bool, has_fault: bool) -> None:
    """Settle which reply counts, add to a seal that is written already, and mail the owner what was refused.

    It happens before `db` commits the verdict: a reply is checked once, so a kill after that would lose it for good.
    """
    has_fault |= refuse_replacements(db, reply)
    if counts:
        seals.amend(db, services.files, reply.request.round, reply.request.call)
    if has_fault:
        try:
            notices.mail_refusal(services, reply.id, db)
        except sa.exc.DBAPIError:
            raise
        except Exception:  # it must not keep the reply unchecked, and so the call unsealed
            log.exception("The mail about reply %d could not be written", reply.id)


def _tell_of_failures(services: Services, reply: StoredReply, refusals: list[tuple[str, str]]) -> None:
    asked = reply.request
    for reason, detail in refusals:
        if reason in {*OUR_FAULTS, ReplyReason.BREAKS_CHECKER}:
            case = f"{asked.target_name}, server{asked.server}, reply {reply.id}: {detail}"
            tell_operator(services, asked.round, CHECK, reason, case)
