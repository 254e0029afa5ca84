"""Judging estimates against local lDDT: each first model's own confidence, and the quality servers' replies."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import OUR_FAULTS, EstimateReason, ReplyReason, ScoreReason, WorkerReason
from cameo_ops.domain.scores import LOCAL_LDDT, PICK_ACCURACY
from cameo_ops.domain.tasks import TaskName
from cameo_ops.ranking.quality.calibration import calibration_sums
from cameo_ops.ranking.quality.curves import pack_outcomes
from cameo_ops.ranking.quality.levels import ANY_PLDDT, ERROR_SCALE, Levels
from cameo_ops.ranking.quality.model_scores import model_roc_auc, pick_accuracy
from cameo_ops.reports.mails.faults import QUALITY
from cameo_ops.steps.services import Services
from cameo_ops.steps.workers.faults import controlled, ignoring_refusal, tell_operator
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.jobs import estimate_jobs
from cameo_ops.steps.workers.sharing import share_out
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.estimates import counted_estimates
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.packing import residue_keys, unpack
from cameo_ops.store.rows import read_all
from cameo_ops.store.tables import (
    evaluation,
    evaluation_detail,
    harvested,
    judgement,
    message_check,
    model,
    request,
    sample,
    server_version,
)
from cameo_ops.structure.arrays import Floats

log = logging.getLogger(__name__)

_IS_JUDGED = sa.exists().where(
    judgement.c.request == request.c.id, judgement.c.evaluation == evaluation.c.id, judgement.c.score.is_not(None)
)


@dataclass(frozen=True)
class _Estimated:
    """A request whose estimates wait to be judged, with the scores of the model that they are about."""

    request: int
    scale: str
    evaluation: int
    residues: list[list[Any]]  # as `store.packing` has them, like the next two
    local_lddt: bytes
    mapped_local_lddt: bytes
    mapped_lddt: float | None

    def true_lddt(self, keys: Sequence[str], *, with_missing_chains: bool = False) -> Floats:
        """Return the local lDDT of these residues, or NaN."""
        lddt = unpack(self.residues, self.local_lddt if with_missing_chains else self.mapped_local_lddt)
        return np.array([lddt.get(key) for key in keys], np.float64)


@dataclass(frozen=True)
class _FirstModel(_Estimated):
    file: str
    reference: str
    assembly: str | None
    lddt: float | None
    oligo_lddt: float | None


@dataclass(frozen=True)
class _QualityReply(_Estimated):
    message: int
    levels: bytes
    sent_residues: list[list[Any]]
    sent_file: str
    model_file: str | None


@dataclass(frozen=True)
class _Judgement:
    """The columns of `judgement` that say how the estimates fared. Without a `score`, they are judged again."""

    score: float | None = None
    residues: int = 0
    outcomes: bytes = b""
    calibration: bytes = b""
    reason: str | None = None
    detail: str = ""


def judge_own_confidence(services: Services, round_name: str) -> int:
    """Judge the confidence in the first models that are newly scored, or that we failed at. Returns how many."""
    counted, declared = queries.counted_models(round_name), server_version.c.profile["confidence"].astext
    of_known_program = sa.exists().where(sample.c.model == counted.c.id, sample.c.program.is_not(None))
    scale = sa.case(((declared == "none") & of_known_program, ANY_PLDDT), else_=declared)
    first_models = (
        sa.select(counted.c.file, scale.label("scale"))
        .join_from(counted, request, request.c.id == counted.c.request)
        .join(server_version, queries.REQUEST_VERSION)
        .where(counted.c.rank == 1, scale != "none", ~_IS_JUDGED)
    )
    with services.engine.begin() as db:
        _drop_outdated(db, round_name, TaskName.STRUCTURE)
        owed = read_all(db, _FirstModel, _with_scores(first_models, counted.c.id))
    residues: dict[tuple[str, str | None], int] = {}

    def judge(worker: Worker, first: _FirstModel) -> None:
        try:
            if (key := (first.reference, first.assembly)) not in residues:
                files = (services.files.get(first.reference),)
                residues[key] = worker.call(estimate_jobs.count_residues, files, first.assembly)
            judged = _judge_model(services, worker, first, residues[key])
        except (InputError, DamagedFileError) as error:
            reason = error.reason if error.reason in OUR_FAULTS else WorkerReason.CRASHED
            judged = _Judgement(reason=reason, detail=storable(error.message))
            tell_operator(services, round_name, QUALITY, str(reason), f"request {first.request}: {error.message}")
        _store(services, first, judged)

    share_out(services, "Judging confidence", judge, owed)
    if owed:
        log.info("Round %s: judged the confidence in %d models", round_name, len(owed))
    return len(owed)


def judge_quality_replies(services: Services, round_name: str) -> int:
    """Judge the quality servers' replies whose models are scored, unless that is done. Returns how many."""
    counted = counted_estimates(round_name)
    replies = (
        sa.select(*counted.c["message", "scale", "levels"], harvested.c.residues.label("sent_residues"))
        .add_columns(harvested.c.file.label("sent_file"), model.c.file.label("model_file"))
        .join_from(counted, request, request.c.id == counted.c.request)
        .join(harvested, harvested.c.model == request.c.judged_model)
        .join(model, model.c.id == harvested.c.model)
        .where(~_IS_JUDGED.where(judgement.c.estimate == counted.c.message))
    )
    with services.engine.begin() as db:
        _drop_outdated(db, round_name, TaskName.QUALITY)
        owed = read_all(db, _QualityReply, _with_scores(replies, harvested.c.model))
    with Worker(services.settings.scoring.time_limit_seconds) as worker:

        @cache
        def keys_now(sent_file: str, model_file: str) -> list[str]:
            try:
                keys = worker.call(
                    estimate_jobs.sent_keys, services.files.get(sent_file), services.files.get(model_file)
                )
            except (InputError, DamagedFileError) as error:
                log.warning("Round %s: a harvested model could not be read again: %s", round_name, error)
                return []
            return list(map(storable, keys))

        for reply in owed:
            levels, keys = np.frombuffer(reply.levels, "<u2"), residue_keys(reply.sent_residues)
            # The model may have been harvested by an earlier version, which named its residues otherwise.
            if reply.sent_residues != reply.residues and reply.model_file:
                renewed = keys_now(reply.sent_file, reply.model_file)
                keys = renewed if len(renewed) == len(levels) else keys
            lddt = reply.true_lddt(keys)
            _store(services, reply, _compare(levels, lddt, reply.scale, model_roc_auc(levels, lddt)), reply.message)
    if owed:
        log.info("Round %s: judged %d replies of quality servers", round_name, len(owed))
    return len(owed)


def _drop_outdated(db: sa.Connection, round_name: str, task: TaskName) -> None:
    """Delete the judgements whose model has been scored anew, or whose reply has been refused since."""
    is_rescored = sa.exists().where(evaluation.c.id == judgement.c.evaluation, ~evaluation.c.is_current)
    is_refused = sa.exists().where(message_check.c.message == judgement.c.estimate, message_check.c.reason.is_not(None))
    requests = sa.select(request.c.id).where(request.c.round == round_name, queries.of_task(task))
    db.execute(sa.delete(judgement).where(judgement.c.request.in_(requests), is_rescored | is_refused))


def _with_scores(query: sa.Select[*tuple[Any, ...]], model_id: sa.ColumnElement[int]) -> sa.Select[*tuple[Any, ...]]:
    """Add the current evaluation of a model to a query of requests, and leave out those without a local lDDT."""
    return (
        query.add_columns(request.c.id.label("request"), evaluation.c.id.label("evaluation"))
        .add_columns(*evaluation_detail.c["residues", "local_lddt", "mapped_local_lddt", "assembly"])
        .add_columns(*evaluation.c["reference", "mapped_lddt", "lddt", "oligo_lddt"])
        .join(evaluation, (evaluation.c.model == model_id) & evaluation.c.is_current)
        .join(evaluation_detail, evaluation_detail.c.evaluation == evaluation.c.id)
        .where(evaluation.c.unscored[LOCAL_LDDT.name].astext.is_distinct_from(ScoreReason.SCORE_FAILED.value))
    )


def _judge_model(services: Services, worker: Worker, first: _FirstModel, target_residues: float) -> _Judgement:
    """Raises for a failure that is ours."""

    def control() -> None:
        with ignoring_refusal():
            worker.call(estimate_jobs.own_confidence, services.files.get(first.reference), first.scale)

    call = controlled(worker, control, ReplyReason.BREAKS_CHECKER)
    try:
        keys, levels = call(estimate_jobs.own_confidence, services.files.get(first.file), first.scale)
    except InputError as error:
        if error.reason in OUR_FAULTS:
            raise
        reason = error.reason or EstimateReason.NO_ESTIMATES
        return _Judgement(PICK_ACCURACY.miss, reason=reason, detail=storable(error.message))
    keys = list(map(storable, keys))
    if first.lddt and first.oligo_lddt:  # the best copies of a chain are mapped, so spare ones cost as in oligo-lDDT
        target_residues *= max(first.lddt / first.oligo_lddt, 1)
    # Leaving out a misplaced chain must not make its neighbours correct.
    score = pick_accuracy(levels, first.true_lddt(keys, with_missing_chains=True), target_residues)
    return _compare(levels, first.true_lddt(keys), first.scale, score)


def _compare(levels: Levels, lddt: Floats, scale: str, score: float) -> _Judgement:
    packed = pack_outcomes(levels, lddt)
    return _Judgement(
        score=score,
        residues=int(np.count_nonzero(~np.isnan(lddt))),
        outcomes=packed,
        calibration=b"" if scale == ERROR_SCALE else calibration_sums(levels, lddt),
        reason=None if packed else EstimateReason.NOTHING_TO_JUDGE,
    )


def _store(services: Services, owed: _Estimated, judged: _Judgement, message_id: int | None = None) -> None:
    about = {"evaluation": owed.evaluation, "scale": owed.scale, "model_lddt": owed.mapped_lddt, "estimate": message_id}
    values = about | vars(judged)
    upsert = insert(judgement).values(request=owed.request, **values)
    with services.engine.begin() as db:
        db.execute(upsert.on_conflict_do_update(index_elements=[judgement.c.request], set_=values))
