"""The check of one stored reply, for the first time or again, and the storing of its verdict."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import OUR_FAULTS, ReplyReason
from cameo_ops.participants.replies.checking import Part
from cameo_ops.participants.replies.control import control_reply
from cameo_ops.reports.mails.faults import CHECK
from cameo_ops.steps.replies.checking import check_reply
from cameo_ops.steps.replies.estimate_replies import check_estimates, store_estimates
from cameo_ops.steps.replies.reply_parts import may_replace, refuse_failed_parts, store_parts
from cameo_ops.steps.replies.verdicts import follow_verdict
from cameo_ops.steps.services import Services
from cameo_ops.steps.workers.faults import controlled, retry_at, tell_operator
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.pruning import is_pruned
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import call, entry, estimate, message, message_check, model, request, server_version, target

if TYPE_CHECKING:
    from cameo_ops.participants.quality.estimates import Estimates

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Verdict:
    """What a reply holds, or the reason that it holds nothing."""

    parts: Sequence[Part] = ()
    estimates: "Estimates | None" = None
    reason: str | None = None
    detail: str = ""


def check(services: Services, checker: Worker, message_id: int, *, again: bool = False) -> None:
    """Check a reply that waits for it, or with `again` any. What was accepted before stays as it is."""
    with services.engine.connect() as db:
        reply = db.execute(_REPLIES.where(message.c.id == message_id)).first()
    if reply is None or not (again or reply.next_attempt_at):
        return
    if reply.is_pruned:  # nothing is left to try again
        with services.engine.begin() as db:
            db.execute(sa.update(message_check).filter_by(message=message_id).values(retry_at=None))
        return
    try:
        _store(services, reply, _judge(services, checker, reply), again)
    except DamagedFileError as error:  # the reply, the model that it judges, or the seal that it would add to
        _store(services, reply, _Verdict(reason=error.reason, detail=error.message), again)


_REPLIES = (
    sa.select(message, message_check.c.next_attempt_at, queries.DEADLINE, server_version.c.profile)
    .add_columns(*request.c["round", "call", "target", "server", "judged_model"], *queries.POLYMER_COLUMNS)
    .add_columns(is_pruned(message.c.file).label("is_pruned"))
    .join(message_check, message_check.c.message == message.c.id)
    .join(request, request.c.id == message.c.request)
    .join(call, queries.REQUEST_CALL)
    .join(server_version, queries.REQUEST_VERSION)
    .join(target, queries.REQUEST_TARGET)
    .join(entry, queries.TARGET_ENTRY)
)


def _is_late(reply: Row) -> bool:
    return bool(reply.received_at > reply.deadline)


def _judge(services: Services, checker: Worker, reply: Row) -> _Verdict:
    polymers = queries.target_polymers(reply)

    def control() -> None:
        for part in check_reply(control_reply(polymers), polymers, checker.call):
            if part.reason in OUR_FAULTS:
                raise InputError(part.detail, part.reason)

    try:
        if reply.judged_model and _is_late(reply):
            return _Verdict(reason=ReplyReason.LATE)
        if reply.judged_model:
            return _Verdict(estimates=check_estimates(services, checker, reply))
        run = checker.call if _is_late(reply) else controlled(checker, control, ReplyReason.BREAKS_CHECKER)
        return _Verdict(parts=check_reply(services.files.get(reply.file), polymers, run))
    except InputError as error:
        return _Verdict(reason=error.reason or ReplyReason.UNREADABLE_MAIL, detail=error.message)


def _as_late(verdict: _Verdict) -> _Verdict:
    """A late reply could not have counted, so our failure on it excuses no miss."""
    parts = [
        replace(part, reason=ReplyReason.LATE) if part.reason in {None, *OUR_FAULTS} else part for part in verdict.parts
    ]
    return replace(verdict, parts=parts, reason=ReplyReason.LATE if verdict.reason in OUR_FAULTS else verdict.reason)


def _store(services: Services, reply: Row, verdict: _Verdict, again: bool) -> None:
    verdict = _as_late(verdict) if _is_late(reply) else verdict
    this_check = message_check.c.message == reply.id
    with services.engine.begin() as db:
        before = db.execute(sa.select(message_check).where(this_check).with_for_update()).one_or_none()
        if before is None or not (again or before.next_attempt_at):
            return
        written = _store_contents(services, db, reply, verdict)
        whole = {"reason": before.reason, "detail": before.detail}
        if _has_contents(db, reply):
            whole = {"reason": None, "detail": ""}
        elif before.next_attempt_at or may_replace(verdict.reason, before.reason):
            whole = {"reason": verdict.reason, "detail": storable(verdict.detail)}
            written = [verdict.reason]
        reasons = [whole["reason"], *db.scalars(sa.select(model.c.reason).where(model.c.message == reply.id))]
        failures = 0 if OUR_FAULTS.isdisjoint(reasons) else before.failures + 1
        retry = {"failures": failures, "retry_at": retry_at(services, failures) if failures else None}
        if written or failures or before.retry_at:
            db.execute(sa.update(message_check).where(this_check).values(next_attempt_at=None, **whole, **retry))
        has_fault = any(reason and reason not in OUR_FAULTS for reason in written)
        follow_verdict(services, db, reply, counts=None in written, has_fault=has_fault)
        _tell_of_failures(services, reply, verdict)
    outcomes = ", ".join(reason or "accepted" for reason in written)
    log.info("Reply %d to request %d: %s", reply.id, reply.request, outcomes or "as before")


def _store_contents(services: Services, db: sa.Connection, reply: Row, verdict: _Verdict) -> list[str | None]:
    """The reasons of whatever this verdict adds or changes, with None for each thing that it accepts."""
    if verdict.reason:
        return refuse_failed_parts(db, reply, verdict.reason, verdict.detail)
    if verdict.estimates:
        store_estimates(db, reply, verdict.estimates)
        return [None]
    return store_parts(services, db, reply, verdict.parts)


def _has_contents(db: sa.Connection, reply: Row) -> bool:
    table = estimate if reply.judged_model else model
    return bool(db.scalar(sa.select(sa.exists().where(table.c.message == reply.id))))


def _tell_of_failures(services: Services, reply: Row, verdict: _Verdict) -> None:
    which = f"{target_name(reply.round, reply.target)}, server{reply.server}, reply {reply.id}"
    for reason, detail in [(verdict.reason, verdict.detail), *((part.reason, part.detail) for part in verdict.parts)]:
        if reason and reason in {*OUR_FAULTS, ReplyReason.BREAKS_CHECKER}:
            tell_operator(services, reply.round, CHECK, reason, f"{which}: {detail}")
