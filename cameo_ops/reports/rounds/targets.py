"""Targets, and what a visitor may see of the predictions for them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.errors import NotFoundError
from cameo_ops.domain.ids import split_target_name
from cameo_ops.domain.ligands import Relevance
from cameo_ops.domain.reasons import TargetReason
from cameo_ops.reports.rounds.results import Prediction, round_results
from cameo_ops.reports.visibility import Visitor
from cameo_ops.store import queries
from cameo_ops.store.corrections import WITHDRAWAL_REASON
from cameo_ops.store.embargo import IS_EMBARGOED, Embargo
from cameo_ops.store.packing import unpack_violations
from cameo_ops.store.pruning import lacks_a_copy, require_kept
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import (
    entry,
    evaluation,
    evaluation_detail,
    interface,
    model,
    reference,
    request,
    server,
    target,
)


def round_targets(db: sa.Connection, round_name: str, number: int | None = None) -> Sequence[Row]:
    """A round's targets, with their entries' and references' facts. One under embargo shows no reference."""
    is_withheld = target.c.reference.is_not(None) & reference.c.file.is_(None)
    reason = sa.case((is_withheld, TargetReason.EMBARGOED.value), else_=target.c.reason)
    own = [column for column in target.c if column.name not in ("reference", "reason")]
    stated = reference.c.release_date, reference.c.method, reference.c.resolution_angstrom, reference.c.ligand_files
    return db.execute(
        sa.select(*own, reference.c.file.label("reference"), reason.label("reason"), *stated)
        .add_columns(entry.c.pdb_id, entry.c.ligands, *queries.POLYMER_COLUMNS, WITHDRAWAL_REASON)
        .select_from(target)
        .join(entry, queries.TARGET_ENTRY)
        .outerjoin(reference, queries.TARGET_REFERENCE & ~IS_EMBARGOED)
        .where(target.c.round == round_name, sa.true() if number is None else target.c.number == number)
        .order_by(target.c.number)
    ).all()


def target_named(db: sa.Connection, name: str, visitor: Visitor) -> Row:
    round_name, number = split_target_name(name)
    for found in round_targets(db, visitor.round_named(db, round_name).name, number):
        return found
    raise NotFoundError(f"there is no target named {name[:80]!r}")


def visible_results(
    db: sa.Connection, round_name: str, visitor: Visitor, relevance: Relevance, number: int | None = None
) -> list[Prediction]:
    """As `round_results`, but by server id, and with nothing in them that the visitor may not know."""
    makers, found = {row.id: row for row in db.execute(sa.select(server))}, []
    embargo = Embargo.of(db, round_name)
    for one in round_results(db, round_name, relevance, number):
        if visitor.sees_models(maker := makers[one.server_id], is_embargoed(embargo, one)):
            method = one.method_version if visitor.knows(maker) else ""
            detail = one.detail if visitor.owns(maker) else ""
            found.append(replace(one, server=visitor.name_of(maker), method_version=method, detail=detail))
    return sorted(found, key=lambda one: (one.target, one.server_id, one.call, one.model))


def is_embargoed(embargo: Embargo, prediction: Prediction) -> bool:
    return embargo.holds(prediction.call, split_target_name(prediction.target)[1])


def visible_model(db: sa.Connection, model_id: int, visitor: Visitor) -> Row:
    """An accepted model, with its request's `round`, `target` and `server`, and its current evaluation's details."""
    found = db.execute(
        sa.select(model, request.c.round, request.c.target, request.c.server, request.c.call, evaluation_detail)
        .add_columns(lacks_a_copy(model).label("is_pruned"))
        .select_from(model)
        .join(request, request.c.id == model.c.request)
        .outerjoin(evaluation, (evaluation.c.model == model.c.id) & evaluation.c.is_current)
        .outerjoin(evaluation_detail, evaluation_detail.c.evaluation == evaluation.c.id)
        .where(model.c.id == model_id, model.c.reason.is_(None))
        .where(request.c.round.in_(sa.select(visitor.rounds().subquery().c.name)))
    ).first()
    if found:
        maker = db.execute(sa.select(server).filter_by(id=found.server)).one()
        if visitor.sees_models(maker, Embargo.of(db, found.round).holds(found.call, found.target)):
            return found
    raise NotFoundError("there is no such model")


def kept_model(db: sa.Connection, model_id: int, visitor: Visitor) -> Row:
    """As `visible_model`, for those who will read its files."""
    found = visible_model(db, model_id, visitor)
    require_kept(db, "this model's file", found.anonymous_file, found.anonymous_ligands)
    return found


def interfaces_of(db: sa.Connection, evaluations: Collection[int]) -> dict[int, list[Row]]:
    found = defaultdict(list)
    query = sa.select(interface).where(
        interface.c.evaluation == sa.any_(sa.literal(list(evaluations), sa.ARRAY(sa.BigInteger)))
    )
    for row in db.execute(query.order_by(interface.c.number)):
        found[row.evaluation].append(row)
    return found


def violations_of(db: sa.Connection, evaluations: Collection[int]) -> dict[int | None, dict[str, Any]]:
    """For each evaluation, `violations` and `violation_counts` as JSON has them. They are empty for any other key."""
    found: dict[int | None, dict[str, Any]] = defaultdict(lambda: {"violations": [], "violation_counts": {}})
    query = sa.select(evaluation_detail.c.evaluation, evaluation_detail.c.violations).where(
        evaluation_detail.c.evaluation == sa.any_(sa.literal(list(evaluations), sa.ARRAY(sa.BigInteger)))
    )
    for evaluation_id, packed in db.execute(query):
        worst, counts = unpack_violations(packed)
        found[evaluation_id] = {"violations": list(map(vars, worst)), "violation_counts": counts}
    return found
