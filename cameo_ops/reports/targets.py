"""Targets, and what a visitor may see of the predictions for them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import sqlalchemy as sa

from cameo_ops.domain.errors import NotFoundError
from cameo_ops.domain.ids import split_target_name
from cameo_ops.domain.ligands import Relevance
from cameo_ops.reports.results import Prediction, round_results
from cameo_ops.reports.visibility import Visitor
from cameo_ops.store import queries
from cameo_ops.store.pruning import lacks_a_copy, require_kept
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import (
    call,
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
    """With their entries' and references' facts."""
    stated = reference.c.release_date, reference.c.method, reference.c.resolution_angstrom, reference.c.ligand_files
    return db.execute(
        sa.select(target, entry.c.pdb_id, entry.c.ligands, *queries.POLYMER_COLUMNS, *stated)
        .join(entry, queries.TARGET_ENTRY)
        .outerjoin(reference, queries.TARGET_REFERENCE)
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
    for one in round_results(db, round_name, relevance, number):
        if visitor.sees_models(maker := makers[one.server_id], one.is_sealed):
            method = one.method_version if visitor.knows(maker) else ""
            detail = one.detail if visitor.owns(maker) else ""
            found.append(replace(one, server=visitor.name_of(maker), owner="", method_version=method, detail=detail))
    return sorted(found, key=lambda one: (one.target, one.server_id, one.call, one.model))


def visible_model(db: sa.Connection, model_id: int, visitor: Visitor) -> Row:
    """An accepted model, with its request's `round`, `target` and `server`, and its current evaluation's details."""
    found = db.execute(
        sa.select(model, request.c.round, request.c.target, request.c.server, call.c.seal, evaluation_detail)
        .add_columns(lacks_a_copy(model).label("is_pruned"))
        .select_from(model)
        .join(request, request.c.id == model.c.request)
        .join(call, queries.REQUEST_CALL)
        .outerjoin(evaluation, (evaluation.c.model == model.c.id) & evaluation.c.is_current)
        .outerjoin(evaluation_detail, evaluation_detail.c.evaluation == evaluation.c.id)
        .where(model.c.id == model_id, model.c.reason.is_(None))
        .where(request.c.round.in_(sa.select(visitor.rounds().subquery().c.name)))
    ).first()
    if found and visitor.sees_models(db.execute(sa.select(server).filter_by(id=found.server)).one(), bool(found.seal)):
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
