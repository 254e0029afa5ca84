"""Dividing the requests that are answered here into batches, and running a batch."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from cameo_ops.domain.rounds import MAX_BATCHES
from cameo_ops.domain.tasks import TaskName
from cameo_ops.domain.transports import BASELINE, COMMAND, TRANSPORTS, Transport
from cameo_ops.steps.runners.open_requests import is_unanswered, read_requests
from cameo_ops.steps.runners.programs import run_programs
from cameo_ops.steps.services import Services
from cameo_ops.store import queries
from cameo_ops.store.tables import call, request, server_version

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Batch:
    """The work of one Airflow task."""

    transport: str  # its name, since a batch passes through XCom
    request_ids: list[int]


def plan_runs(services: Services, round_name: str, *, about_models: bool = False) -> list[Batch]:
    """Divide a round's due requests about targets, or those about harvested models, into batches."""
    with services.engine.connect() as db:
        due = db.execute(
            sa.select(request.c.id, queries.TRANSPORT)
            .join(call, queries.REQUEST_CALL)
            .join(server_version, queries.REQUEST_VERSION)
            .where(request.c.round == round_name, is_unanswered(), request.c.next_attempt_at.is_not(None))
            .where(request.c.judged_model.is_not(None) == about_models)
            .order_by(request.c.target, request.c.server)
        ).all()
    usual_sizes = {name: transport.batch_size for name, transport in TRANSPORTS.items() if transport.batch_size}
    batches = []
    for name, usual_size in usual_sizes.items():
        ids = [request_id for request_id, transport in due if transport == name]
        size = max(usual_size, math.ceil(len(ids) * len(usual_sizes) / MAX_BATCHES))
        batches += [Batch(name, ids[start : start + size]) for start in range(0, len(ids), size)]
    count = sum(len(batch.request_ids) for batch in batches)
    log.info("%d requests are for baselines and programs, in %d tasks", count, len(batches))
    return batches


def run_batch(services: Services, round_name: str, batch: Batch) -> None:
    """Answer those of a batch's requests that are still open. What a method cannot predict is a miss, and no error."""
    RUNNERS[TRANSPORTS[batch.transport]](services, round_name, batch.request_ids)


def _run_built_in(services: Services, round_name: str, request_ids: Sequence[int]) -> None:
    from cameo_ops.steps.runners.baselines import run_baselines  # the science is slow to import
    from cameo_ops.steps.runners.quality_baselines import run_estimators

    requests = read_requests(services, request_ids)
    for task, run in {TaskName.STRUCTURE: run_baselines, TaskName.QUALITY: run_estimators}.items():
        if ids := [asked.id for asked in requests if asked.task == task]:
            run(services, round_name, ids)


# For each transport that runs here.
RUNNERS: dict[Transport, Callable[[Services, str, Sequence[int]], None]] = {
    BASELINE: _run_built_in,
    COMMAND: run_programs,
}
