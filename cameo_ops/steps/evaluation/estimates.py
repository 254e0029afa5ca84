"""Judging estimates against local lDDT: each first model's own confidence, and the quality servers' replies."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import OUR_FAULTS, EstimateReason, ReplyReason, ScoreReason, WorkerReason
from cameo_ops.domain.scores import LOCAL_LDDT
from cameo_ops.ranking.curves import outcomes
from cameo_ops.ranking.curves_calibration import calibration_sums
from cameo_ops.ranking.curves_models import PICK_ACCURACY, model_roc_auc, pick_accuracy
from cameo_ops.ranking.curves_scales import ERROR, Levels
from cameo_ops.reports.mails.faults import QUALITY
from cameo_ops.steps.services import Services
from cameo_ops.steps.workers.faults import call_unless_refused, controlled, tell_operator
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.jobs import estimate_jobs
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.estimates import counted_estimates
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.packing import keys_of, unpack
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import (
    evaluation,
    evaluation_detail,
    harvested,
    judgement,
    message_check,
    request,
    server_version,
)
from cameo_ops.structure.arrays import Floats

log = logging.getLogger(__name__)


def judge_estimates(services: Services, round_name: str) -> int:
    """Judge what has been scored since the last time, and what we failed at then. Returns how many that was."""
    with services.engine.begin() as db:
        is_outdated = sa.exists().where(evaluation.c.id == judgement.c.evaluation, ~evaluation.c.is_current)
        is_refused = sa.exists().where(
            message_check.c.message == judgement.c.estimate, message_check.c.reason.is_not(None)
        )
        of_round = sa.select(request.c.id).where(request.c.round == round_name)
        db.execute(sa.delete(judgement).where(judgement.c.request.in_(of_round), is_outdated | is_refused))
        own, replies = db.execute(_own_owed(round_name)).all(), db.execute(_replies_owed(round_name)).all()
    with Worker(services.settings.scoring.time_limit_seconds) as worker:

        @cache
        def count_residues(file: str, assembly: str | None) -> int:
            return worker.call(estimate_jobs.count_residues, (services.files.get(file),), assembly)

        for owed in own:
            try:
                verdict = _judge_own(services, worker, owed, count_residues(owed.reference, owed.assembly))
            except (InputError, DamagedFileError) as error:
                reason = error.reason if error.reason in OUR_FAULTS else WorkerReason.CRASHED
                verdict = {"reason": reason, "detail": storable(error.message)}
                tell_operator(services, round_name, QUALITY, str(reason), f"request {owed.request}: {error.message}")
            _store(services, owed, verdict)
    for owed in replies:
        levels, lddt = np.frombuffer(owed.levels, "<u2"), _truth(owed, keys_of(owed.sent_residues))
        verdict = _verdict(owed, levels, lddt) | {"score": model_roc_auc(levels, lddt)}
        _store(services, owed, verdict | {"estimate": owed.message})
    if own or replies:
        log.info("Round %s: judged %d models' confidence and %d replies", round_name, len(own), len(replies))
    return len(own) + len(replies)


def _judge_own(services: Services, worker: Worker, owed: Row, residues: float) -> dict[str, Any]:
    """`residues` are those of the target. Raises for a failure that is ours."""

    def control() -> None:
        call_unless_refused(worker, estimate_jobs.own_confidence, services.files.get(owed.reference), owed.scale)

    call = controlled(worker, control, ReplyReason.BREAKS_CHECKER)
    try:
        keys, levels = call(estimate_jobs.own_confidence, services.files.get(owed.file), owed.scale)
    except InputError as error:
        if error.reason in OUR_FAULTS:
            raise
        reason = error.reason or EstimateReason.NO_ESTIMATES
        return {"reason": reason, "detail": storable(error.message), "score": PICK_ACCURACY.miss}
    keys = list(map(storable, keys))
    if owed.lddt and owed.oligo_lddt:  # the best copies of a chain are mapped, so spare ones cost as in oligo-lDDT
        residues *= max(owed.lddt / owed.oligo_lddt, 1)
    # With the pairs to missing chains, since leaving out a misplaced chain must not make its neighbours correct.
    score = pick_accuracy(levels, _truth(owed, keys, "local_lddt"), residues)
    return _verdict(owed, levels, _truth(owed, keys)) | {"score": score}


def _scored(model_id: sa.ColumnElement[int], query: sa.Select[*tuple[Any, ...]]) -> sa.Select[*tuple[Any, ...]]:
    truth = evaluation_detail.c["residues", "local_lddt", "mapped_local_lddt", "assembly"]
    return (
        query.add_columns(request.c.id.label("request"), evaluation.c.id.label("evaluation"), *truth)
        .add_columns(*evaluation.c["reference", "mapped_lddt", "lddt", "oligo_lddt"])
        .join(evaluation, (evaluation.c.model == model_id) & evaluation.c.is_current)
        .join(evaluation_detail, evaluation_detail.c.evaluation == evaluation.c.id)
        .where(evaluation.c.unscored[LOCAL_LDDT.name].astext.is_distinct_from(ScoreReason.SCORE_FAILED.value))
    )


def _is_judged() -> sa.Exists:
    return sa.exists().where(
        judgement.c.request == request.c.id, judgement.c.evaluation == evaluation.c.id, judgement.c.score.is_not(None)
    )


def _own_owed(round_name: str) -> sa.Select[*tuple[Any, ...]]:
    counted, scale = queries.counted_models(round_name), server_version.c.profile["confidence"].astext
    models = (
        sa.select(counted.c.file, scale.label("scale"))
        .select_from(counted)
        .join(request, request.c.id == counted.c.request)
        .join(server_version, queries.REQUEST_VERSION)
    )
    return _scored(counted.c.id, models).where(counted.c.rank == 1, scale != "none", ~_is_judged())


def _replies_owed(round_name: str) -> sa.Select[*tuple[Any, ...]]:
    counted = counted_estimates(round_name)
    replies = (
        sa.select(counted.c.message, counted.c.scale, counted.c.levels, harvested.c.residues.label("sent_residues"))
        .select_from(counted)
        .join(request, request.c.id == counted.c.request)
        .join(harvested, harvested.c.model == request.c.judged_model)
    )
    return _scored(harvested.c.model, replies).where(~_is_judged().where(judgement.c.estimate == counted.c.message))


def _truth(owed: Row, keys: Sequence[str], column: str = "mapped_local_lddt") -> Floats:
    """The local lDDT of these residues, or NaN."""
    stored = unpack(owed.residues, getattr(owed, column))
    return np.array([stored.get(key) for key in keys], np.float64)


def _verdict(owed: Row, levels: Levels, lddt: Floats) -> dict[str, Any]:
    packed = outcomes(levels, lddt)
    return {
        "residues": int(np.count_nonzero(~np.isnan(lddt))),
        "outcomes": packed,
        "calibration": b"" if owed.scale == ERROR else calibration_sums(levels, lddt),
        "reason": None if packed else EstimateReason.NOTHING_TO_JUDGE,
    }


def _store(services: Services, owed: Row, verdict: dict[str, Any]) -> None:
    values = {"evaluation": owed.evaluation, "scale": owed.scale, "model_lddt": owed.mapped_lddt, "estimate": None}
    values |= {"residues": 0, "outcomes": b"", "calibration": b"", "score": None, "detail": ""} | verdict
    upsert = insert(judgement).values(request=owed.request, **values)
    with services.engine.begin() as db:
        db.execute(upsert.on_conflict_do_update(index_elements=[judgement.c.request], set_=values))
