"""Quality estimation: a server gets another's model, and answers with an estimate for each of its residues."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.tasks import TaskName
from cameo_ops.participants.programs.outputs import estimate_files
from cameo_ops.participants.replies.bundles import Bundle
from cameo_ops.participants.replies.opening import read_reply
from cameo_ops.steps.evaluation.estimates import judge_quality_replies
from cameo_ops.steps.services import Services
from cameo_ops.steps.tasks.task import Task
from cameo_ops.steps.workers.isolation import Caller
from cameo_ops.steps.workers.jobs import estimate_jobs
from cameo_ops.store.estimates import counted_estimates, judged_file
from cameo_ops.store.rows import StoredReply, StoredRequest
from cameo_ops.store.tables import estimate, request

if TYPE_CHECKING:
    from cameo_ops.participants.quality.estimates import Estimates


class QualityEstimation(Task["Estimates"]):
    """The task that is about the models which `calls.harvest` has taken."""

    name = TaskName.QUALITY
    choice = "The quality of others' models"
    plural = "quality estimates"
    table = estimate
    seal_key = "estimates"
    is_about_models = True

    def attachment(self, services: Services, request: StoredRequest) -> tuple[str, bytes]:
        with services.engine.connect() as db:
            return judged_file(db, services.files, request)

    def program_output(self, folder: Path, call: Caller) -> Bundle:
        return Bundle(estimate_files(folder))

    def read(self, services: Services, reply: StoredReply, data: bytes, call: Caller) -> "Estimates":
        _, sent = self.attachment(services, reply.request)
        sequences = [polymer.sequence for polymer in reply.request.polymers]
        asked = sent, sequences, _scale(reply), reply.request.title
        return call(read_reply, data, estimate_jobs.read_estimates, *asked)

    def control_files(self, services: Services, reply: StoredReply) -> dict[str, bytes]:
        return dict([self.attachment(services, reply.request)])

    def store(
        self, services: Services, db: sa.Connection, reply: StoredReply, contents: "Estimates"
    ) -> list[str | None]:
        values = {"scale": _scale(reply), "levels": contents.levels.tobytes(), "warning": contents.warning}
        db.execute(
            insert(estimate).values(message=reply.id, request=reply.request.id, **values).on_conflict_do_nothing()
        )
        return [None]

    def seal_items(self, round_name: str) -> sa.Select[*tuple[Any, ...]]:
        counted, about = counted_estimates(round_name), request.c["target", "server"]
        return (
            sa.select(*about, counted.c.received_at, counted.c.file.label("sha256"), request.c.judged_model)
            .join_from(request, counted, counted.c.request == request.c.id)
            .order_by(*about, request.c.judged_model)
        )

    def evaluate(self, services: Services, round_name: str) -> int:
        return judge_quality_replies(services, round_name)


def _scale(reply: StoredReply) -> str:
    """The scale that its server had declared. Without one, estimates are errors in Å, as in CAMEO."""
    declared: str = reply.request.profile["confidence"]
    return "error-angstrom" if declared == "none" else declared
