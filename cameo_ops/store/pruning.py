"""Which rows name a stored file, and whether pruning has dropped that file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.errors import GoneError
from cameo_ops.domain.reasons import FileReason
from cameo_ops.store import tables
from cameo_ops.store.tables import pruned, round_

_PRUNING_LOCK = 0xCA3E3  # a backup shares it, so that no file goes while it copies


def file_references() -> Iterator[tuple[sa.Table, sa.Select[Any]]]:
    """Yield each table that names files, with a query of their hashes. A table that is added later is found too."""
    for table in tables.metadata.tables.values():
        for key in table.foreign_keys:
            if key.references(tables.file) and table is not pruned:
                yield table, sa.select(key.parent)
    for table in (tables.model, tables.reference):
        yield table, sa.select(sa.func.unnest(table.c.ligand_files)).select_from(table)
    sources = sa.func.jsonb_each_text(round_.c.source_files).table_valued("value", joins_implicitly=True)
    yield round_, sa.select(sources.c.value).select_from(round_, sources)


def files_named_in(db: sa.Connection, table: sa.Table, condition: sa.ColumnElement[bool]) -> set[str]:
    """Return the hashes of the files that these rows of a table name."""
    queries = (naming.where(condition) for owner, naming in file_references() if owner is table)
    return {sha256 for query in queries for sha256 in db.scalars(query) if sha256}


@contextmanager
def pruning_lock(engine: sa.Engine) -> Iterator[None]:
    """Be the only one to drop files, once any running backup has ended."""
    with engine.connect() as db:
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(_PRUNING_LOCK)))
        yield


def hold_off_pruning(db: sa.Connection) -> None:
    """Keep every file in the store until this transaction ends."""
    db.execute(sa.select(sa.func.pg_advisory_xact_lock_shared(_PRUNING_LOCK)))


def kept_hashes(db: sa.Connection) -> list[str]:
    """Return the hashes of all files that the store should hold, in order."""
    sha256 = tables.file.c.sha256
    return list(db.scalars(sa.select(sha256).where(~is_pruned(sha256)).order_by(sha256)))


def is_pruned(file: sa.ColumnElement[Any]) -> sa.Exists:
    """The condition that the file of this hash has been dropped."""
    return sa.exists().where(pruned.c.file == file)


def lacks_a_file(model: sa.FromClause) -> sa.ColumnElement[bool]:
    """The condition that a model cannot be scored any more, since its coordinates or a ligand file were dropped."""
    return is_pruned(model.c.file) | sa.exists().where(pruned.c.file == sa.any_(model.c.ligand_files))


def lacks_a_copy(model: sa.FromClause) -> sa.ColumnElement[bool]:
    """The condition that a model cannot be shown any more, since its anonymous copy was dropped."""
    return is_pruned(model.c.anonymous_file) | is_pruned(model.c.anonymous_ligands)


def require_kept(db: sa.Connection, what: str, *hashes: str | None) -> None:
    """Raise a GoneError if any of these files has been dropped. `what` names them in its message."""
    if moment := db.scalar(sa.select(sa.func.min(pruned.c.pruned_at)).where(pruned.c.file.in_(hashes))):
        reason = FileReason.PRUNED
        raise GoneError(f"{what} was dropped on {moment:%F}, to make room ({reason})", reason)
