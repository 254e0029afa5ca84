"""The one reminder to an owner whose server has sent no first model halfway through a blind call."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa

from cameo_ops.domain.reasons import ReplyReason, RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.mail.letter import Letter, MailKind
from cameo_ops.reports.mails.call_results import by_owner, participants_of
from cameo_ops.store.queries import REQUEST_TARGET, of_call
from cameo_ops.store.rows import Call, read_all
from cameo_ops.store.tables import call, message, message_check, model, request, server, target


@dataclass
class SilentServer:
    name: str
    requests: Counter[str] = field(default_factory=Counter)  # by the reason that each has no model
    details: dict[str, str] = field(default_factory=dict)  # one example for each reason


def calls_past_halfway(db: sa.Connection, now: datetime) -> list[Call]:
    """Return the open blind calls that have less time ahead than behind.

    That is early on Monday in a usual week, and leaves a call that opened late a fair time too.
    """
    open_calls = sa.select(call).where(call.c.is_blind, call.c.mails_participants, call.c.closed_at.is_(None))
    calls = read_all(db, Call, open_calls.where(call.c.closes_at > now))
    return [call_ for call_ in calls if now - call_.opens_at >= call_.closes_at - now]


def reminder_letters(db: sa.Connection, call_: Call) -> Iterator[Letter]:
    """Yield a reminder for each owner who has a silent server in this call."""
    if silent := _silent_servers(db, call_):
        participants = participants_of(db, call_)
        for owner, servers in by_owner(participants[server_id] for server_id in silent).items():
            yield reminder_letter(
                call_.round, call_.number, call_.closes_at, owner, [silent[owned.id] for owned in servers]
            )


def reminder_letter(round_name: str, number: int, deadline: datetime, owner: str, silent: list[SilentServer]) -> Letter:
    who = silent[0].name if len(silent) == 1 else f"{len(silent)} of your servers"
    key = f"{MailKind.REMINDER}:{round_name}:{number}:{owner.lower()}"
    context = {"round": round_name, "deadline": deadline, "servers": silent}
    return Letter(MailKind.REMINDER, key, owner, f"Reminder: no result from {who} in round {round_name}", context)


def _silent_servers(db: sa.Connection, call_: Call) -> Mapping[int, SilentServer]:
    """Return the servers that have sent no first model, by id. Further models alone are not ranked, so no answer.

    A server whose models were refused has been told so. One that we have not tried to reach owes nothing.
    """
    checks = sa.select(message_check.c.reason).join(message, message.c.id == message_check.c.message)
    checks = checks.where(message.c.request == request.c.id)
    # A quality estimate leaves no model behind, and a reply that waits for its check may hold one.
    is_answer = message_check.c.reason.is_(None) & ~sa.exists().where(model.c.message == message.c.id)
    models = sa.exists().where(model.c.request == request.c.id)
    has_answered = sa.select(request.c.server).where(
        of_call(call_),
        models.where((model.c.rank == 1) | model.c.reason.is_not(None)) | checks.where(is_answer).exists(),
    )
    answering = set(db.scalars(has_answered.distinct()))
    notice = checks.order_by(message.c.received_at.desc()).limit(1).scalar_subquery()
    rows = db.execute(
        sa.select(request, server.c.name, notice.label("notice"), models.label("has_models"))
        .join(server, server.c.id == request.c.server)
        .join(target, REQUEST_TARGET)
        .where(of_call(call_), request.c.server.not_in(answering), ~server.c.is_paused, ~target.c.is_withdrawn)
        .where(request.c.state != RequestState.SKIPPED)
        .order_by(request.c.id)
    )
    silent: dict[int, SilentServer] = {}
    for row in rows:
        quiet = silent.setdefault(row.server, SilentServer(row.name))
        otherwise = ReplyReason.NO_REPLY if row.state == RequestState.SENT else RequestReason.QUEUED
        reason = ReplyReason.NO_FIRST_MODEL.value if row.has_models else row.notice or row.reason or otherwise.value
        quiet.requests[reason] += 1
        quiet.details[reason] = row.detail
    return {key: quiet for key, quiet in silent.items() if quiet.requests.keys() != {RequestReason.QUEUED}}
