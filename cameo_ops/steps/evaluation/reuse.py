"""Giving a model the scores of an identical one. One more sample shifts the ranks, and all come in again."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.steps.evaluation.storing import HAS_FAILED
from cameo_ops.store import queries
from cameo_ops.store.tables import EVALUATION_PARTS, entry, evaluation, model, reference, request, target

# All that a model's scores depend on, beside its own files.
_TERMS = (
    sa.select(request.c.id, request.c.server, reference.c.file, reference.c.ligand_files, entry.c.ligands)
    .add_columns(*queries.POLYMER_COLUMNS)
    .join_from(request, target, queries.REQUEST_TARGET)
    .join(entry, queries.TARGET_ENTRY)
    .join(reference, queries.TARGET_REFERENCE)
)


def reuse_evaluations(db: sa.Connection, owed: sa.Subquery, scorer_id: int) -> None:
    """Copy to each `owed` model that was never scored the evaluation of its server's twin, if that is sound."""
    twin = (
        sa.select(evaluation.c.id)
        .join_from(model, evaluation, (evaluation.c.model == model.c.id) & evaluation.c.is_current)
        .where(model.c.file == owed.c.file, model.c.ligand_files == owed.c.ligand_files)
        .where(evaluation.c.scorer == scorer_id, evaluation.c.reference == owed.c.reference, ~HAS_FAILED)
        .where(_terms_of(model.c.request) == _terms_of(owed.c.request))
        .limit(1)
        .lateral("twin")
    )
    was_scored = sa.exists().where(evaluation.alias("own").c.model == owed.c.id)
    twins = db.execute(sa.select(owed.c.id, twin.c.id).join_from(owed, twin, sa.true()).where(~was_scored)).all()
    if not twins:
        return
    arrays = (sa.cast(list(ids), sa.ARRAY(sa.BigInteger)) for ids in zip(*twins, strict=True))
    pairs = sa.func.unnest(*arrays).table_valued("model", "original").render_derived()
    kept = [column for column in evaluation.c if column.name not in ("id", "model")]
    copies = sa.select(pairs.c.model, *kept).join_from(pairs, evaluation, evaluation.c.id == pairs.c.original)
    copied = insert(evaluation).from_select(["model", *kept], copies).on_conflict_do_nothing()
    new = copied.returning(evaluation.c.id, evaluation.c.model).cte("new")
    statement = sa.select(sa.func.count()).select_from(new)
    for table in EVALUATION_PARTS:
        kept = [column for column in table.c if column.name != "evaluation"]
        rows = sa.select(new.c.id, *kept).join_from(new, pairs, pairs.c.model == new.c.model)
        rows = rows.join(table, table.c.evaluation == pairs.c.original)
        statement = statement.add_cte(sa.insert(table).from_select(["evaluation", *kept], rows).cte())
    db.execute(statement)


def _terms_of(request_id: sa.ColumnElement[int]) -> sa.ScalarSelect[object]:
    return (
        _TERMS.with_only_columns(sa.func.jsonb_build_array(*_TERMS.selected_columns[1:]))
        .where(request.c.id == request_id)
        .correlate(request_id.table)
        .scalar_subquery()
    )
