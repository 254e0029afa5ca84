"""Scoring the models that lack a current evaluation, in batches."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONPATH, insert

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import OUR_FAULTS, ScoreReason, WorkerReason
from cameo_ops.domain.scores import INTERFACE_SCORES, LIGAND_MEANS, LIGAND_SCORES, LOCAL_LDDT, MODEL_SCORES
from cameo_ops.reports.mails.faults import SCORING
from cameo_ops.steps.evaluation.batches import Owed, cut_batches
from cameo_ops.steps.evaluation.fair_scoring import reasons_in, score_fairly
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.workers.faults import Retry, plan_retry, tell_operator
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.embargo import IS_DISCLOSED
from cameo_ops.store.estimates import models_to_score
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.packing import pack, pack_violations, runs_of
from cameo_ops.store.tables import (
    call,
    evaluation,
    evaluation_detail,
    file,
    interface,
    judgement,
    ligand,
    model,
    reference,
    request,
    scorer,
    target,
)

if TYPE_CHECKING:
    from cameo_ops.scoring import Result

log = logging.getLogger(__name__)

_TO_RETRY = {*OUR_FAULTS, ScoreReason.SCORE_FAILED}
_FAILURES = {*_TO_RETRY, ScoreReason.BREAKS_SCORER}
# Of an `evaluation`: whether it, or one of its scores, has failed, by anyone's fault.
HAS_FAILED = sa.or_(
    evaluation.c.retry_at.is_not(None),
    sa.func.coalesce(evaluation.c.reason, "").in_(_FAILURES),
    evaluation.c.unscored.path_exists(sa.cast(f'$.* ? (@ == "{ScoreReason.BREAKS_SCORER}")', JSONPATH)),
)

# Built once: with so many columns, that takes longer than running it.
_UPSERT = (
    (_new := insert(evaluation))
    .on_conflict_do_update(
        index_elements=["model", "reference", "scorer"],
        set_={one.name: one for one in _new.excluded if one.name != "id"},
    )
    .returning(evaluation.c.id)
)


def current_versions() -> dict[str, int]:
    return {score.name: score.version for score in (*INTERFACE_SCORES, *LIGAND_SCORES, LOCAL_LDDT, *MODEL_SCORES)}


def sealed_rounds(services: Services) -> list[str]:
    """The latest first."""
    with services.engine.connect() as db:
        sealed = sa.select(call.c.round).where(call.c.seal.is_not(None)).group_by(call.c.round)
        return list(db.scalars(sealed.order_by(sa.func.max(call.c.closed_at).desc())))


def plan_batches(services: Services, round_name: str, *, retry_failed: bool = False) -> list[list[int]]:
    """Ids of the models that are owed, in the order in which they are to be scored.

    One that we failed at is owed again after a pause. With `retry_failed`, every failure is, the model's own too.
    """
    query = _owed(round_name, _is_due(retry_failed))
    query = query.add_columns(file.c.size_bytes).join(file, file.c.sha256 == query.selected_columns.file)
    with services.engine.connect() as db:
        owed = [Owed(row.id, row.target, row.rank, row.size_bytes) for row in db.execute(query)]
    batches = cut_batches(owed, services.settings.scoring.batch_size, services.settings.airflow.scoring_slots)
    if owed:
        log.info("Round %s: %d models to score, in %d batches", round_name, len(owed), len(batches))
    return batches


def has_owed(db: sa.Connection, round_name: str) -> bool:
    """Whether any model still waits for its first try."""
    return bool(db.scalar(sa.select(_owed(round_name).exists())))


def score_batch(
    services: Services, round_name: str, model_ids: Sequence[int], *, retry_failed: bool = False
) -> Counter[str]:
    """Each evaluation is committed by itself, and one that exists is not made again."""
    with services.engine.begin() as db:
        query = _owed(round_name, _is_due(retry_failed))
        rows = {row.id: row for row in db.execute(query.where(query.selected_columns.id.in_(model_ids)))}
        owed = [rows[model_id] for model_id in model_ids if model_id in rows]
        compounds = queries.announced_compounds(db, round_name)
        db.execute(insert(scorer).values(versions=current_versions()).on_conflict_do_nothing())
        scorer_id = db.scalars(sa.select(scorer.c.id).where(scorer.c.versions == current_versions())).one()
    counts: Counter[str] = Counter()
    get_reference = lru_cache(1)(lambda hashes: tuple(map(services.files.get, hashes)))
    with Worker(services.settings.scoring.time_limit_seconds) as worker:
        for row in owed:
            try:
                submitted = tuple(map(services.files.get, (row.file, *row.ligand_files)))
                observed = get_reference((row.reference, *row.reference_ligands))
                outcome: Result | InputError = score_fairly(worker, submitted, observed, compounds[row.target])
            except (InputError, DamagedFileError) as error:
                outcome = InputError(error.message, error.reason or WorkerReason.CRASHED)
            counts[str(outcome.reason) if isinstance(outcome, InputError) else "scored"] += 1
            _report(services, round_name, row, outcome)
            with services.engine.begin() as db:
                _store(services, db, {"model": row.id, "reference": row.reference, "scorer": scorer_id}, outcome)
    log.info("Batch of %d models, %d of them owed: %s", len(model_ids), len(owed), dict(counts))
    return counts


def _reasons(outcome: "Result | InputError") -> set[str]:
    return {str(outcome.reason)} if isinstance(outcome, InputError) else reasons_in(outcome)


def _report(services: Services, round_name: str, row: queries.Row, outcome: "Result | InputError") -> None:
    """Tell the operator of a failure, and log a refusal."""
    which = f"{target_name(round_name, row.target)}, server{row.server}, model {row.rank}"
    seen = outcome.message if isinstance(outcome, InputError) else "; ".join(outcome.warnings)
    for reason in sorted(failures := _reasons(outcome) & _FAILURES):
        tell_operator(services, round_name, SCORING, reason, f"{which}: {seen}")
    if isinstance(outcome, InputError) and not failures:
        log.warning("%s: %s (%s)", which, outcome.reason, seen)


def _is_due(retry_failed: bool) -> sa.ColumnElement[bool]:
    return HAS_FAILED if retry_failed else evaluation.c.retry_at <= now()


def _owed(round_name: str, is_due: sa.ColumnElement[bool] | None = None) -> sa.Select[*tuple[Any, ...]]:
    """The models without a current evaluation, and those whose evaluation `is_due` again."""
    counted = models_to_score(round_name)
    is_done = sa.exists().where(
        evaluation.c.model == counted.c.id,
        evaluation.c.is_current,
        evaluation.c.reference == target.c.reference,
        evaluation.c.scorer.in_(sa.select(scorer.c.id).where(scorer.c.versions == current_versions())),
    )
    if is_due is not None:
        is_done = is_done.where(is_due.self_group().is_not(True))
    return (
        sa.select(counted, request.c.target, request.c.server, target.c.reference)
        .add_columns(reference.c.ligand_files.label("reference_ligands"))
        .join(request, request.c.id == counted.c.request)
        .join(call, queries.REQUEST_CALL)
        .join(target, queries.REQUEST_TARGET)
        .join(reference, queries.TARGET_REFERENCE)
        .where(IS_DISCLOSED, ~is_done)
    )


def _store(services: Services, db: sa.Connection, key: dict[str, Any], outcome: "Result | InputError") -> None:
    owed = sa.select(model.c.id).join(request, request.c.id == model.c.request).join(target, queries.REQUEST_TARGET)
    owed = owed.where(model.c.id == key["model"], target.c.reference == key["reference"])
    if not db.scalar(owed.with_for_update(key_share=True, of=[model, target])):
        return  # a correction has replaced the reference, or deleted the model, while it was scored
    retired = sa.update(evaluation).where(evaluation.c.model == key["model"]).values(is_current=False)
    columns = *evaluation.c["id", "reason", "failures", "retry_at", *key], HAS_FAILED.label("has_failed")
    stored = db.execute(retired.returning(*columns)).all()
    earlier = next((row for row in stored if key.items() <= row._asdict().items()), None)
    retry = _plan_retry(services, _reasons(outcome), earlier.failures if earlier else 0)._asdict()
    if earlier and earlier.reason is None:
        if not earlier.has_failed or isinstance(outcome, InputError):  # the values that we have are the better ones
            kept = retry if earlier.retry_at else {}
            db.execute(sa.update(evaluation).where(evaluation.c.id == earlier.id).values(is_current=True, **kept))
            return
        for table in (judgement, evaluation_detail, interface, ligand):
            db.execute(sa.delete(table).where(table.c.evaluation == earlier.id))
    values = {"is_current": True, "scored_at": now(), "reason": None, "detail": "", "unscored": {}} | retry
    if isinstance(outcome, InputError):
        values |= {"reason": outcome.reason, "detail": storable(outcome.message)}
    else:
        values |= {score.name: outcome.scores.get(score.name) for score in MODEL_SCORES}
        derived = {score.name for score in LIGAND_MEANS}
        values["unscored"] = {name: reason for name, reason in outcome.unscored.items() if name not in derived}
    evaluation_id = db.scalars(_UPSERT, key | values).one()
    if not isinstance(outcome, InputError):
        _store_details(db, evaluation_id, outcome)
        _store_ligands(db, evaluation_id, outcome)


def _plan_retry(services: Services, reasons: set[str], earlier_failures: int) -> Retry:
    if WorkerReason.DAMAGED_FILE in reasons:  # looking whether it has been repaired costs nothing
        return Retry(earlier_failures, now())
    return plan_retry(services, earlier_failures, has_failed=not reasons.isdisjoint(_TO_RETRY))


def _store_details(db: sa.Connection, evaluation_id: int, result: "Result") -> None:
    # Chain names come from the participant's file, and PostgreSQL refuses some characters.
    residues = runs_of(result.local_lddt)
    detail = {
        "evaluation": evaluation_id,
        "assembly": result.assembly,
        "alignment": result.alignment,
        "chain_mapping": {chain: storable(mapped) for chain, mapped in result.chain_mapping.items()},
        "residues": [[storable(chain), first, count, storable(code)] for chain, first, count, code in residues],
        "local_lddt": pack(result.local_lddt),
        "mapped_local_lddt": pack(result.mapped_local_lddt),
        "warnings": [storable(warning) for warning in result.warnings],
        "violations": pack_violations(result.violations, result.violation_counts),
    }
    db.execute(sa.insert(evaluation_detail), detail)
    rows = [
        {
            "number": number,
            "reference_chains": list(found.reference_chains),
            "model_chains": [chain and storable(chain) for chain in found.model_chains],
            "kind": found.kind,
            "contacts": found.contacts,
            "capri_class": found.capri_class,
            "unscored": found.unscored,
            **{score.name: found.scores.get(score.name) for score in INTERFACE_SCORES},
        }
        for number, found in enumerate(result.interfaces, start=1)
    ]
    if rows:
        db.execute(sa.insert(interface).values(evaluation=evaluation_id), rows)


def _store_ligands(db: sa.Connection, evaluation_id: int, result: "Result") -> None:
    rows = [
        {
            **{name: value for name, value in vars(found).items() if name in ligand.c},
            "number": number,
            "model": found.model and storable(found.model),
            "contact_model": found.contact_model and storable(found.contact_model),
            **{score.name: found.scores.get(score.name) for score in LIGAND_SCORES},
        }
        for number, found in enumerate((*result.ligands, *result.chain_ligands), start=1)
    ]
    if rows:
        db.execute(sa.insert(ligand).values(evaluation=evaluation_id), rows)
