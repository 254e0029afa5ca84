"""From stored rows to what a server or program is asked."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta

import sqlalchemy as sa

from cameo_ops.domain.entries import Ligand
from cameo_ops.participants.requests.query import Query, make_query
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.estimates import judged_file
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import entry, request, target

QUESTIONS = (
    sa.select(request, entry.c.ligands, *queries.POLYMER_COLUMNS)
    .join(target, queries.REQUEST_TARGET)
    .join(entry, queries.TARGET_ENTRY)
)


def targets_of(db: sa.Connection, round_name: str) -> Sequence[Row]:
    """With what `query_of` needs, in the order in which a capped server gets them."""
    query = sa.select(target, entry.c.ligands, *queries.POLYMER_COLUMNS).join(entry, queries.TARGET_ENTRY)
    return db.execute(query.where(target.c.round == round_name).order_by(target.c.priority, target.c.number)).all()


def query_of(row: Row, name: str, takes: Collection[str]) -> Query:
    """From a row with a target's polymers and ligands. Whoever judges a model is sent no ligands."""
    ligands = [] if getattr(row, "judged_model", None) else [Ligand(**ligand) for ligand in row.ligands]
    return make_query(name, queries.target_polymers(row), ligands, takes)


def judged_model_file(services: Services, asked: Row) -> tuple[str, bytes] | None:
    if not asked.judged_model:
        return None
    with services.engine.connect() as db:
        return judged_file(db, services.files, asked)


def max_template_date(stored_round: Row) -> date:
    """The last day allowed. Programs include the day that they are given, and the cut-off excludes its own."""
    cutoff = stored_round.template_cutoff
    return cutoff - timedelta(days=1) if cutoff else now().date()
