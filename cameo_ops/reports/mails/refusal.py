"""The mail that tells an owner at once why a model was refused."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import NEVER_ANSWERED, ReplyReason, WorkerReason
from cameo_ops.mail.letter import Letter, MailKind
from cameo_ops.participants.requests.tokens import reply_address
from cameo_ops.store import queries
from cameo_ops.store.tables import call, message, message_check, model, request, server, server_version, target

# For one server in one call. A fault in its output would otherwise bring a mail for every target.
MOST_FOR_A_CAUSE = 3
MOST_IN_ALL = 12

_NOT_TO_MEND = (ReplyReason.LATE, *WorkerReason)


@dataclass(frozen=True)
class Fault:
    """Why a reply, or one model in it, was refused."""

    reason: str
    detail: str
    file_name: str = ""
    rank: int | None = None

    @property
    def cause(self) -> str:
        """The detail without the file's name, which the mail gives anyway."""
        return self.detail.removeprefix(f"{self.file_name or 'the body'}: ")


@dataclass(frozen=True)
class Refusal:
    """A reply that its owner can still mend."""

    message: int
    group: str  # the call and the server, which the limits count by
    server: str
    owner: str
    target: str
    address_template: str
    token: str
    received_at: datetime
    deadline: datetime
    faults: list[Fault]
    accepted_ranks: list[int]  # of this and earlier replies
    judged_model: int | None = None  # for a quality server

    @property
    def reply_address(self) -> str:
        return reply_address(self.address_template, self.token)

    @property
    def is_by_title(self) -> bool:
        """Whether replies share one address, so that only their titles route them."""
        return self.token not in self.reply_address

    @property
    def key_of_server(self) -> str:
        """How the outbox keys of all refusals for this server and call begin."""
        return f"{MailKind.REFUSAL}:{self.group}:"

    @property
    def key_of_cause(self) -> str:
        """How the keys of those with this first reason begin."""
        return f"{self.key_of_server}{self.faults[0].reason}:"

    def letter(self, is_last_for_cause: bool = False, is_last: bool = False) -> Letter:
        """Return the mail. The flags say that it is the last that a limit allows."""
        context = {"refusal": self, "is_last_for_cause": is_last_for_cause, "is_last": is_last}
        title = f"{'Estimates' if self.judged_model else 'Model'} refused: {self.server}, target {self.target}"
        return Letter(MailKind.REFUSAL, f"{self.key_of_cause}{self.message}", self.owner, title, context)


def read_refusal(db: sa.Connection, message_id: int, address_template: str) -> Refusal | None:
    """Read why a reply was refused. Returns None if there is nothing to mend, or nobody to tell."""
    reply = db.execute(
        sa.select(
            message.c.received_at,
            message.c.request,
            message_check.c.reason,
            message_check.c.detail,
            *(request.c[name] for name in ("round", "call", "server", "target", "token", "judged_model")),
            queries.DEADLINE,
            server.c.name,
            server.c.owner,
        )
        .select_from(message)
        .join(message_check, message_check.c.message == message.c.id)
        .join(request, request.c.id == message.c.request)
        .join(call, queries.REQUEST_CALL)
        .join(server, server.c.id == request.c.server)
        .join(server_version, queries.REQUEST_VERSION)
        .join(target, queries.REQUEST_TARGET)
        .where(message.c.id == message_id, call.c.mails_participants, ~target.c.is_withdrawn)
        .where(~queries.IS_BUILT_IN)
    ).first()
    if reply is None or reply.reason in (*NEVER_ANSWERED, *_NOT_TO_MEND):
        return None
    models = db.execute(sa.select(model).where(model.c.request == reply.request).order_by(model.c.id)).all()
    faults = [Fault(reply.reason, reply.detail)] if reply.reason else []
    faults += [
        Fault(row.reason, row.detail, row.file_name, row.rank)
        for row in models
        if row.message == message_id and row.reason not in (None, *_NOT_TO_MEND)
    ]
    accepted = sorted({row.rank for row in models if row.reason is None})
    if not faults or (accepted and reply.reason == ReplyReason.NO_MODEL):  # words after a model need no mending
        return None
    return Refusal(
        message=message_id,
        group=f"{reply.round}:{reply.call}:{reply.server}",
        server=reply.name,
        owner=reply.owner,
        target=target_name(reply.round, reply.target),
        address_template=address_template,
        token=reply.token,
        received_at=reply.received_at,
        deadline=reply.deadline,
        faults=faults,
        accepted_ranks=accepted,
        judged_model=reply.judged_model,
    )
