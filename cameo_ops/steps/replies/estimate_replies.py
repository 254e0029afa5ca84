"""Checking the reply of a quality server. It gives an estimate, never a model."""

from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.ids import request_title
from cameo_ops.domain.reasons import ReplyReason
from cameo_ops.participants.replies.envelopes import as_mail
from cameo_ops.steps.services import Services
from cameo_ops.steps.workers.faults import call_unless_refused, controlled
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.jobs import estimate_jobs
from cameo_ops.store import queries
from cameo_ops.store.estimates import judged_file
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import estimate

if TYPE_CHECKING:
    from cameo_ops.participants.quality.estimates import Estimates


def check_estimates(services: Services, checker: Worker, reply: Row) -> "Estimates":
    """The estimates in a reply. Raises InputError if it has none that count."""
    with services.engine.connect() as db:
        name, sent = judged_file(db, services.files, reply.judged_model)
    sequences = [polymer.sequence for polymer in queries.target_polymers(reply)]
    asked = sent, sequences, _scale(reply), request_title(reply.round, reply.target, reply.judged_model, reply.server)

    def control() -> None:
        call_unless_refused(checker, estimate_jobs.check_estimates, as_mail({name: sent}), *asked)

    call = controlled(checker, control, ReplyReason.BREAKS_CHECKER)
    return call(estimate_jobs.check_estimates, services.files.get(reply.file), *asked)


def store_estimates(db: sa.Connection, reply: Row, found: "Estimates") -> None:
    values = {"scale": _scale(reply), "levels": found.levels.tobytes(), "warning": found.warning}
    db.execute(insert(estimate).values(message=reply.id, request=reply.request, **values).on_conflict_do_nothing())


def _scale(reply: Row) -> str:
    declared: str = reply.profile["confidence"]
    return "error-angstrom" if declared == "none" else declared  # CAMEO's rule
