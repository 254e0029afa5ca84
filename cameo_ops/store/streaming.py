"""Large results in PostgreSQL's binary COPY format. An ordinary query sends bytes as hexadecimal text."""

from collections.abc import Callable
from contextlib import closing
from types import SimpleNamespace
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.dialects.postgresql import ARRAY

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER = b"\xff\xff"


def stream_rows(db: sa.Connection, query: sa.Select[*tuple[Any, ...]], take: Callable[[bytes], None]) -> None:
    """Run a query, and call `take` with the bytes of each row.

    A row has two bytes for the number of columns, then each column's length in four and its value, all big-endian.
    """

    def write(message: bytes) -> None:  # the protocol sends one for each row
        if (row := message.removeprefix(_HEADER)) != _TRAILER:
            take(row)

    compiled = query.compile(db, compile_kwargs={"render_postcompile": True})
    cursor: Any = db.connection.cursor()
    with closing(cursor):
        statement = cursor.mogrify(f"COPY ({compiled}) TO STDOUT (FORMAT binary)", compiled.params)
        cursor.copy_expert(statement, SimpleNamespace(write=write))


def integers(values: NDArray[np.integer]) -> sa.ColumnElement[int]:
    """Return these values as a column of a query. PostgreSQL reads one literal faster than many."""
    as_text = sa.literal(f"{{{','.join(map(str, values.tolist()))}}}")
    return sa.func.unnest(sa.cast(as_text, ARRAY(sa.BigInteger)))
