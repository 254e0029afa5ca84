"""Checking the reply of a quality server. It gives an estimate, never a model."""

import logging
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import request_title
from cameo_ops.domain.reasons import ReplyReason
from cameo_ops.steps.isolation import Worker
from cameo_ops.steps.services import Services
from cameo_ops.steps.verdicts import follow_verdict
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.estimates import judged_file
from cameo_ops.store.tables import call, entry, estimate, message, message_check, request, server_version, target

log = logging.getLogger(__name__)


def check_estimate_reply(services: Services, checker: Worker, message_id: int) -> None:
    asked = request.c.round, request.c.call, request.c.target, request.c.server, request.c.judged_model
    with services.engine.connect() as db:
        reply = db.execute(
            sa.select(message, queries.DEADLINE, *asked, server_version.c.profile, *queries.POLYMER_COLUMNS)
            .join(request, request.c.id == message.c.request)
            .join(call, queries.REQUEST_CALL)
            .join(server_version, queries.REQUEST_VERSION)
            .join(target, queries.REQUEST_TARGET)
            .join(entry, queries.TARGET_ENTRY)
            .where(message.c.id == message_id)
        ).one()
        _, sent = judged_file(db, services.files, reply.judged_model)
    scale = "error-angstrom" if reply.profile["confidence"] == "none" else reply.profile["confidence"]  # CAMEO's rule
    title = request_title(reply.round, reply.target, reply.judged_model, reply.server)
    sequences = [polymer.sequence for polymer in queries.target_polymers(reply)]
    found = None
    verdict: dict[str, Any] = {"next_attempt_at": None, "reason": None}
    if reply.received_at > reply.deadline:
        verdict["reason"] = ReplyReason.LATE
    else:
        try:
            job = "cameo_ops.steps.estimate_jobs.check_estimates"
            found = checker.call(job, services.files.get(reply.file), sent, sequences, scale, title)
        except InputError as error:
            verdict |= {"reason": error.reason or ReplyReason.UNREADABLE_MAIL, "detail": storable(error.message)}
    unchecked = (message_check.c.message == message_id) & message_check.c.next_attempt_at.is_not(None)
    with services.engine.begin() as db:
        if not db.execute(sa.update(message_check).where(unchecked).values(verdict)).rowcount:
            return
        if found:
            values = {"scale": scale, "levels": found.levels.tobytes(), "warning": found.warning}
            db.execute(sa.insert(estimate).values(message=message_id, request=reply.request, **values))
        follow_verdict(services, db, reply, counts=found is not None, has_fault=found is None)
    log.info("Reply %d to request %d: %s", message_id, reply.request, verdict["reason"] or "accepted")
