"""Structure prediction: a server gets a target's sequences and ligands, and answers with up to five models."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.reasons import OUR_FAULTS, ReplyReason
from cameo_ops.domain.tasks import TaskName
from cameo_ops.domain.transports import TRANSPORTS
from cameo_ops.participants.programs.outputs import find_outputs
from cameo_ops.participants.replies.bundles import Bundle, read_bundle
from cameo_ops.participants.replies.control import control_model
from cameo_ops.participants.replies.parts import Part
from cameo_ops.steps.evaluation.estimates import judge_own_confidence
from cameo_ops.steps.evaluation.inventories import take_inventories
from cameo_ops.steps.services import Services
from cameo_ops.steps.tasks.model_rows import checked_before, store_parts
from cameo_ops.steps.tasks.models import check_reply, check_samples
from cameo_ops.steps.tasks.samples import bundles_of, ordered_samples
from cameo_ops.steps.tasks.task import Task
from cameo_ops.steps.workers.isolation import Caller
from cameo_ops.store.queries import counted_models
from cameo_ops.store.rows import StoredReply
from cameo_ops.store.tables import model, request


class StructurePrediction(Task[list[Part]]):
    """The task whose replies are models, each accepted or refused by itself."""

    name = TaskName.STRUCTURE
    choice = "Structures"
    plural = "structures"
    table = model
    seal_key = "models"
    sends_ligands = True
    has_ranks = True
    reads_late_replies = True

    def program_output(self, folder: Path, call: Caller) -> Bundle:
        """The best five."""
        return next(bundles_of(ordered_samples(find_outputs(folder).models, by_name=True), call), Bundle())

    def read(self, services: Services, reply: StoredReply, data: bytes, call: Caller) -> list[Part]:
        bundle = read_bundle(data) if reply.channel in TRANSPORTS else None  # one that we have made
        if bundle and bundle.samples:
            parts = check_samples(
                bundle, reply.request.polymers, call, partial(checked_before, services, reply), reply.request.is_blind
            )
        else:
            parts = check_reply(data, reply.request.polymers, call)
        if not reply.is_late:
            return parts
        # A late model could not have counted, so our failure on it excuses no miss.
        unrefused = {None, *OUR_FAULTS}
        return [replace(part, reason=ReplyReason.LATE) if part.reason in unrefused else part for part in parts]

    def control_files(self, services: Services, reply: StoredReply) -> dict[str, bytes]:
        return {"model_1.cif": control_model(reply.request.polymers)}

    def refused_parts(self, contents: list[Part]) -> list[tuple[str, str]]:
        return [(part.reason, part.detail) for part in contents if part.reason]

    def store(
        self, services: Services, db: sa.Connection, reply: StoredReply, contents: list[Part]
    ) -> list[str | None]:
        return store_parts(services, db, reply, contents)

    def seal_items(self, round_name: str) -> sa.Select[*tuple[Any, ...]]:
        counted = counted_models(round_name)
        return (
            sa.select(
                *request.c["target", "server"],
                counted.c.received_at,
                model.c.file.label("sha256"),
                model.c.rank.label("model"),
                model.c.ligand_files.label("ligands_sha256"),
                model.c.anonymous_file.label("anonymous_sha256"),
                model.c.anonymous_ligands.label("anonymous_ligands_sha256"),
            )
            .join_from(request, counted, counted.c.request == request.c.id)
            .join(model, model.c.id == counted.c.id)
            .order_by(request.c.target, request.c.server, model.c.rank)
        )

    def evaluate(self, services: Services, round_name: str) -> int:
        """List the cases, and judge the confidence in first models. `evaluation.scoring` has scored the models."""
        take_inventories(services, round_name)
        return judge_own_confidence(services, round_name)
