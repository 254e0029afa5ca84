"""What follows from the verdict on a reply."""

import logging

import sqlalchemy as sa

from cameo_ops.steps.calls import seals
from cameo_ops.steps.mailing import notices
from cameo_ops.steps.replies import precedence
from cameo_ops.steps.services import Services
from cameo_ops.store.rows import StoredReply

log = logging.getLogger(__name__)


def follow_verdict(services: Services, db: sa.Connection, reply: StoredReply, *, counts: bool, has_fault: bool) -> None:
    """Before `db` commits the verdict: a reply is checked once, so a kill after that would lose these for good."""
    has_fault |= precedence.settle(db, reply)
    if counts:
        seals.amend(db, services.files, reply.request.round, reply.request.call)
    if has_fault:
        try:
            notices.mail_refusal(services, reply.id, db)
        except sa.exc.DBAPIError:
            raise
        except Exception:  # it must not keep the reply unchecked, and so the call unsealed
            log.exception("The mail about reply %d could not be written", reply.id)
