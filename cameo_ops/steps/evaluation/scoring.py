"""Scoring the models that lack a current evaluation, in batches."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import WorkerReason
from cameo_ops.domain.scores import INTERFACE_SCORES, LIGAND_SCORES, MODEL_SCORES, RESIDUE_SCORES
from cameo_ops.reports.mails.faults import SCORING
from cameo_ops.steps.evaluation.batches import Owed, cut_batches
from cameo_ops.steps.evaluation.fair_scoring import Outcome, reasons_of, score_fairly
from cameo_ops.steps.evaluation.reuse import reuse_evaluations
from cameo_ops.steps.evaluation.storing import FAILURES, HAS_FAILED, EvaluationKey, store_evaluation
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.workers.faults import tell_operator
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.job_types import ReferenceFiles
from cameo_ops.steps.workers.sharing import share_out
from cameo_ops.store import queries
from cameo_ops.store.embargo import IS_DISCLOSED
from cameo_ops.store.estimates import models_to_score
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.rows import read_all
from cameo_ops.store.tables import (
    call,
    evaluation,
    file,
    reference,
    request,
    scorer,
    target,
)

log = logging.getLogger(__name__)

_LONGEST_TURN = 25  # models of one target that a worker scores in a row


@dataclass(frozen=True)
class _OwedModel:
    id: int
    target: int
    server: int
    rank: int
    file: str
    ligand_files: list[str]
    reference: str
    reference_ligands: list[str]


def current_versions() -> dict[str, int]:
    """Return the version of each stored score. An evaluation with other versions is outdated."""
    return {score.name: score.version for score in (*INTERFACE_SCORES, *LIGAND_SCORES, *RESIDUE_SCORES, *MODEL_SCORES)}


def current_scorer(db: sa.Connection) -> int:
    """Return the id that stands for `current_versions`."""
    db.execute(insert(scorer).values(versions=current_versions()).on_conflict_do_nothing())
    return int(db.scalars(sa.select(scorer.c.id).where(scorer.c.versions == current_versions())).one())


def sealed_rounds(services: Services) -> list[str]:
    """Return the names of the rounds that have a sealed call, the latest first."""
    with services.engine.connect() as db:
        sealed = sa.select(call.c.round).where(call.c.seal.is_not(None)).group_by(call.c.round)
        return list(db.scalars(sealed.order_by(sa.func.max(call.c.closed_at).desc())))


def plan_batches(services: Services, round_name: str, *, retry_failed: bool = False) -> list[list[int]]:
    """Return the ids of the models that are owed scores, in batches, in the order in which they are to be scored.

    One that we failed at is owed again after a pause. With `retry_failed`, every failure is, the model's own too.
    """
    query = _owed(round_name, _is_due(retry_failed))
    query = query.add_columns(file.c.size_bytes).join(file, file.c.sha256 == query.selected_columns.file)
    with services.engine.connect() as db:
        owed = read_all(db, Owed, query)
    batches = cut_batches(owed, services.settings.scoring.batch_size, services.settings.airflow.scoring_slots)
    if owed:
        log.info("Round %s: %d models to score, in %d batches", round_name, len(owed), len(batches))
    return batches


def has_owed(db: sa.Connection, round_name: str) -> bool:
    """Whether any model still waits for its first try."""
    return bool(db.scalar(sa.select(_owed(round_name, is_due=sa.false()).exists())))


def score_batch(
    services: Services, round_name: str, model_ids: Sequence[int], *, retry_failed: bool = False
) -> Counter[str]:
    """Score those of these models that are still owed, and count them by their reason, or as "scored".

    Each evaluation is committed by itself, so a batch that is cut short loses no work.
    """
    query = _owed(round_name, _is_due(retry_failed))
    with services.engine.connect() as db:
        by_id = {
            model.id: model for model in read_all(db, _OwedModel, query.where(query.selected_columns.id.in_(model_ids)))
        }
    owed = [by_id[model_id] for model_id in model_ids if model_id in by_id]
    with Worker(services.settings.scoring.time_limit_seconds) as worker:
        counts = _scoring(services, round_name, owed)(worker, owed)
    log.info("Batch of %d models, %d of them owed: %s", len(model_ids), len(owed), dict(counts))
    return counts


def score_owed(services: Services, round_name: str, *, retry_failed: bool = False) -> Counter[str]:
    """Score all that a round owes in this process's workers, and count the models as `score_batch` does.

    A model that its server has handed in before, as under another rank, takes the scores that it got then.
    """
    query = _owed(round_name, _is_due(retry_failed))

    def still_owed() -> list[_OwedModel]:
        with services.engine.begin() as db:
            reuse_evaluations(db, query.subquery("owed"), current_scorer(db))
            return read_all(db, _OwedModel, query.order_by(*query.selected_columns["target", "id"]))

    def score(owed: Sequence[_OwedModel]) -> Counter[str]:
        size = max(1, min(_LONGEST_TURN, len(owed) // (4 * services.jobs)))
        of_targets = [list(models) for _, models in groupby(owed, lambda model: model.target)]
        turns = [models[start : start + size] for models in of_targets for start in range(0, len(models), size)]
        return sum(share_out(services, "Scoring models", _scoring(services, round_name, owed), turns, len), Counter())

    owed = still_owed()
    distinct = {(model.target, model.server, model.file, *model.ligand_files): model for model in owed}
    counts = score(list(distinct.values()))
    if twins := {model.id for model in owed} - {model.id for model in distinct.values()}:
        counts += score([model for model in still_owed() if model.id in twins])
    return counts


def _scoring(
    services: Services, round_name: str, owed: Sequence[_OwedModel]
) -> Callable[[Worker, Sequence[_OwedModel]], Counter[str]]:
    """Return a function that scores and stores any of these models."""
    with services.engine.begin() as db:
        compounds = queries.announced_compounds(db, round_name)
        sequences = queries.announced_sequences(db, round_name, {model.target for model in owed})
        scorer_id = current_scorer(db)

    def score(worker: Worker, models: Sequence[_OwedModel]) -> Counter[str]:
        counts: Counter[str] = Counter()
        get_reference = lru_cache(1)(lambda hashes: tuple(map(services.files.get, hashes)))
        for model in models:
            try:
                submitted = tuple(map(services.files.get, (model.file, *model.ligand_files)))
                files = get_reference((model.reference, *model.reference_ligands))
                observed = ReferenceFiles(files, sequences[model.target])
                outcome: Outcome = score_fairly(worker, submitted, observed, compounds[model.target])
            except (InputError, DamagedFileError) as error:
                outcome = InputError(error.message, error.reason or WorkerReason.CRASHED)
            counts[str(outcome.reason) if isinstance(outcome, InputError) else "scored"] += 1
            _report(services, round_name, model, outcome)
            with services.engine.begin() as db:
                store_evaluation(services, db, EvaluationKey(model.id, model.reference, scorer_id), outcome)
        return counts

    return score


def _report(services: Services, round_name: str, model: _OwedModel, outcome: Outcome) -> None:
    """Tell the operator of a failure, and log a refusal."""
    which = f"{target_name(round_name, model.target)}, server{model.server}, model {model.rank}"
    seen = outcome.message if isinstance(outcome, InputError) else "; ".join(outcome.warnings)
    for reason in sorted(failures := reasons_of(outcome) & FAILURES):
        tell_operator(services, round_name, SCORING, reason, f"{which}: {seen}")
    if isinstance(outcome, InputError) and not failures:
        log.warning("%s: %s (%s)", which, outcome.reason, seen)


def _is_due(retry_failed: bool) -> sa.ColumnElement[bool]:
    return HAS_FAILED if retry_failed else evaluation.c.retry_at <= now()


def _owed(round_name: str, is_due: sa.ColumnElement[bool]) -> sa.Select[*tuple[Any, ...]]:
    """The models without a current evaluation, and those whose evaluation `is_due` again."""
    counted = models_to_score(round_name)
    # Two look-ups for each model. Of joins, PostgreSQL would expect one row, and read the round again and again.
    asked = (
        sa.select(request.c.target, request.c.server, target.c.reference)
        .add_columns(reference.c.ligand_files.label("reference_ligands"))
        .join_from(request, call, queries.REQUEST_CALL)
        .join(target, queries.REQUEST_TARGET)
        .join(reference, queries.TARGET_REFERENCE)
        .where(request.c.id == counted.c.request, IS_DISCLOSED)
        .limit(1)
        .lateral("asked")
    )
    is_done = sa.select(
        (evaluation.c.reference == asked.c.reference)
        & evaluation.c.scorer.in_(sa.select(scorer.c.id).where(scorer.c.versions == current_versions()))
        & is_due.self_group().is_not(True)
    ).where(evaluation.c.model == counted.c.id, evaluation.c.is_current)
    return sa.select(counted, asked).join_from(counted, asked, sa.true()).where(is_done.scalar_subquery().is_not(True))
