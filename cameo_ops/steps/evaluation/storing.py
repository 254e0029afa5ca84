"""Writing what came of scoring one model: its scores or its reason, and when to try again."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONPATH, insert

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import OUR_FAULTS, ScoreReason, WorkerReason
from cameo_ops.domain.scores import CHAIN_SCORES, INTERFACE_SCORES, LIGAND_MEANS, LIGAND_SCORES, MODEL_SCORES
from cameo_ops.steps.evaluation.fair_scoring import Outcome, reasons_of
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.workers.faults import Retry, plan_retry
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.packing import pack, pack_violations, residue_runs
from cameo_ops.store.tables import (
    EVALUATION_PARTS,
    antibody_interface,
    chain,
    evaluation,
    evaluation_detail,
    interface,
    judgement,
    ligand,
    model,
    request,
    target,
)

if TYPE_CHECKING:
    from cameo_ops.scoring import Result
    from cameo_ops.scoring.result import Interface


_TO_RETRY = {*OUR_FAULTS, ScoreReason.SCORE_FAILED}
FAILURES = {*_TO_RETRY, ScoreReason.BREAKS_SCORER}
# Of an `evaluation`: whether it, or one of its scores, has failed, by anyone's fault.
HAS_FAILED = sa.or_(
    evaluation.c.retry_at.is_not(None),
    sa.func.coalesce(evaluation.c.reason, "").in_(FAILURES),
    evaluation.c.unscored.path_exists(sa.cast(f'$.* ? (@ == "{ScoreReason.BREAKS_SCORER}")', JSONPATH)),
)

# Built once, since that takes longer than running them.
_LOCK_IF_OWED = (
    sa.select(model.c.id)
    .join(request, request.c.id == model.c.request)
    .join(target, queries.REQUEST_TARGET)
    .where(model.c.id == sa.bindparam("scored"), target.c.reference == sa.bindparam("against"))
    .with_for_update(key_share=True, of=[model, target])
)
_RETIRE = (
    sa.update(evaluation)
    .where(evaluation.c.model == sa.bindparam("scored"))
    .values(is_current=False)
    .returning(*evaluation.c["id", "reason", "failures", "retry_at", "reference", "scorer"])
    .returning(HAS_FAILED.label("has_failed"))
)
_UPSERT = (
    (_new := insert(evaluation))
    .on_conflict_do_update(
        index_elements=["model", "reference", "scorer"],
        set_={column.name: column for column in _new.excluded if column.name != "id"},
    )
    .returning(evaluation.c.id)
)


class EvaluationKey(NamedTuple):
    """What identifies an evaluation."""

    model: int
    reference: str
    scorer: int


def store_evaluation(services: Services, db: sa.Connection, key: EvaluationKey, outcome: Outcome) -> None:
    """Make this the model's current evaluation. Stored scores are replaced only if some of them had failed."""
    if not db.scalar(_LOCK_IF_OWED, {"scored": key.model, "against": key.reference}):
        return  # a correction has replaced the reference, or deleted the model, while it was scored
    retired = db.execute(_RETIRE, {"scored": key.model}).all()
    earlier = next((row for row in retired if (row.reference, row.scorer) == (key.reference, key.scorer)), None)
    retry = _plan_retry(services, reasons_of(outcome), earlier.failures if earlier else 0)._asdict()
    if earlier and earlier.reason is None:
        if not earlier.has_failed or isinstance(outcome, InputError):  # the values that we have are the better ones
            kept = retry if earlier.retry_at else {}
            db.execute(sa.update(evaluation).where(evaluation.c.id == earlier.id).values(is_current=True, **kept))
            return
        for table in (judgement, *EVALUATION_PARTS):
            db.execute(sa.delete(table).where(table.c.evaluation == earlier.id))
    values = {**key._asdict(), **retry, "is_current": True, "scored_at": now()}
    if isinstance(outcome, InputError):
        db.execute(_UPSERT, values | {"reason": outcome.reason, "detail": storable(outcome.message), "unscored": {}})
        return
    derived = {score.name for score in LIGAND_MEANS}
    unscored = {name: reason for name, reason in outcome.unscored.items() if name not in derived}
    values |= {score.name: outcome.scores.get(score.name) for score in MODEL_SCORES}
    evaluation_id = db.scalars(_UPSERT, values | {"reason": None, "detail": "", "unscored": unscored}).one()
    _store_details(db, evaluation_id, outcome)
    _store_chains(db, evaluation_id, outcome)
    _store_interfaces(db, interface, evaluation_id, outcome.interfaces)
    _store_interfaces(db, antibody_interface, evaluation_id, outcome.antibody_interfaces)
    _store_ligands(db, evaluation_id, outcome)


def _plan_retry(services: Services, reasons: set[str], earlier_failures: int) -> Retry:
    if WorkerReason.DAMAGED_FILE in reasons:  # looking whether it has been repaired costs nothing
        return Retry(earlier_failures, now())
    return plan_retry(services, earlier_failures, has_failed=not reasons.isdisjoint(_TO_RETRY))


def _store_details(db: sa.Connection, evaluation_id: int, result: "Result") -> None:
    no_values = dict.fromkeys(result.local_lddt or result.local_cad_lt)  # one may have failed alone
    # Chain names come from the participant's file, and PostgreSQL refuses some characters.
    residues = residue_runs(no_values)
    detail = {
        "evaluation": evaluation_id,
        "assembly": result.assembly,
        "alignment": result.alignment,
        "chain_mapping": {name: storable(mapped) for name, mapped in result.chain_mapping.items()},
        "residues": [[storable(name), first, count, storable(code)] for name, first, count, code in residues],
        "local_lddt": pack(result.local_lddt or no_values),
        "mapped_local_lddt": pack(result.mapped_local_lddt or no_values),
        "local_cad_lt": pack(result.local_cad_lt) or None,
        "warnings": [storable(warning) for warning in result.warnings],
        "violations": pack_violations(result.violations, result.violation_counts),
    }
    db.execute(sa.insert(evaluation_detail), detail)


def _store_chains(db: sa.Connection, evaluation_id: int, result: "Result") -> None:
    rows = [
        {
            "reference_chain": scored.reference_chain,
            "model_chain": scored.model_chain and storable(scored.model_chain),
            "unscored": scored.unscored,
            **{score.name: scored.scores.get(score.name) for score in CHAIN_SCORES},
        }
        for scored in result.chains
    ]
    _insert_numbered(db, chain, evaluation_id, rows)


def _store_interfaces(db: sa.Connection, table: sa.Table, evaluation_id: int, found: Sequence["Interface"]) -> None:
    rows = [
        {
            "reference_chains": list(scored.reference_chains),
            "model_chains": [name and storable(name) for name in scored.model_chains],
            "kind": scored.kind,
            "contacts": scored.contacts,
            "capri_class": scored.capri_class,
            "unscored": scored.unscored,
            **{score.name: scored.scores.get(score.name) for score in INTERFACE_SCORES},
        }
        for scored in found
    ]
    _insert_numbered(db, table, evaluation_id, rows)


def _store_ligands(db: sa.Connection, evaluation_id: int, result: "Result") -> None:
    rows = [
        {
            **{name: value for name, value in vars(scored).items() if name in ligand.c},
            "model": scored.model and storable(scored.model),
            "contact_model": scored.contact_model and storable(scored.contact_model),
            **{score.name: scored.scores.get(score.name) for score in LIGAND_SCORES},
        }
        for scored in (*result.ligands, *result.chain_ligands)
    ]
    _insert_numbered(db, ligand, evaluation_id, rows)


def _insert_numbered(db: sa.Connection, table: sa.Table, evaluation_id: int, rows: list[dict[str, Any]]) -> None:
    if rows:
        db.execute(
            sa.insert(table), [row | {"evaluation": evaluation_id, "number": n} for n, row in enumerate(rows, 1)]
        )
