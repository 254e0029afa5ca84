"""Shorthands for the columns of the tables, and the table of files that most others refer to."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
    }
)
Moment = sa.DateTime(timezone=True)


def key(name: str, kind: Any, doc: str, *more: Any) -> sa.Column[Any]:
    """A column of the primary key."""
    return sa.Column(name, kind, *more, primary_key=True, autoincrement=False, doc=doc)


def serial(kind: Any = sa.BigInteger) -> sa.Column[Any]:
    """An `id` that the database counts up."""
    return sa.Column("id", kind, sa.Identity(), primary_key=True)


def required(name: str, kind: Any, doc: str, *more: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *more, nullable=False, doc=doc, **options)


def optional(name: str, kind: Any, doc: str, *more: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *more, doc=doc, **options)


def reason(doc: str) -> tuple[sa.Column[Any], ...]:
    """The pair of columns `reason` and `detail`, which say why something is missing."""
    return optional("reason", sa.Text, doc), required("detail", sa.Text, "What was seen.", server_default="")


def in_store() -> sa.ForeignKey:
    """The foreign key of a column that holds a stored file's hash."""
    return sa.ForeignKey("file.sha256")


file = sa.Table(
    "file",
    metadata,
    key("sha256", sa.Text, "Of the uncompressed bytes."),
    required("size_bytes", sa.BigInteger, "Uncompressed."),
    optional("base", sa.Text, "The file against which it was first stored, as a delta. It may be whole by now."),
    sa.Index("file_base_idx", "base", postgresql_where=sa.text("base IS NOT NULL")),
)
