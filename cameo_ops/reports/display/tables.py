"""A table that is described once, and shown as HTML, on a terminal or as CSV."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from cameo_ops.domain.scores import SECONDS
from cameo_ops.mail.filters import duration
from cameo_ops.reports.spreadsheets import csv_bytes

NOTHING = "–"


@dataclass(frozen=True)
class Cell:
    """A table's cell: what a reader sees, and what the CSV gets."""

    text: str
    note: str = ""  # in small type
    link: str = ""  # a path of the site
    hint: str = ""
    tone: str = ""  # a class of the style sheet
    data: Any = None  # for the CSV in place of the text: one value, or a mapping of several columns
    anchor: str = ""

    @classmethod
    def of(cls, value: "Cell | str | int | datetime | None") -> "Cell":
        """Make a cell of a plain value. A missing one shows a dash."""
        if isinstance(value, datetime):
            return cls(f"{value:%F %R}", data=value.isoformat(timespec="seconds"))
        if isinstance(value, int):
            return cls(f"{value:,}", data=value)
        return value if isinstance(value, Cell) else cls(value) if value else cls(NOTHING, data="")


@dataclass(frozen=True)
class Column:
    key: str  # in the CSV
    heading: str
    is_number: bool = True
    link: str = ""
    hint: str = ""


@dataclass(frozen=True)
class Table:
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    terms: Mapping[str, Any] = field(default_factory=dict)  # further columns of the CSV, alike in every row

    @classmethod
    def of(cls, caption: str, columns: Iterable[Column], rows: Iterable[Iterable[Any]], **terms: Any) -> "Table":
        """Make a table from rows of cells or plain values."""
        return cls(caption, list(columns), [list(map(Cell.of, row)) for row in rows], terms)

    def csv(self) -> bytes:
        records = [self._record(row) for row in self.rows]
        keys = dict.fromkeys(key for record in records for key in record) or [column.key for column in self.columns]
        return csv_bytes(list(keys), records)

    def _record(self, row: Sequence[Cell]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for column, cell in zip(self.columns, row, strict=True):
            if isinstance(cell.data, Mapping):
                record |= {f"{column.key}_{key}" if key else column.key: value for key, value in cell.data.items()}
            else:
                record[column.key] = cell.text if cell.data is None else cell.data
        return record | dict(self.terms)


def label(key: str, heading: str = "") -> Column:
    """Return a column of text. Its heading is its key in words, unless one is given."""
    return Column(key, heading or key.replace("_", " ").capitalize(), is_number=False)


def count(key: str, heading: str = "", hint: str = "") -> Column:
    """Return a column of numbers, headed as in `label`."""
    return Column(key, heading or key.replace("_", " ").capitalize(), hint=hint)


def number(value: float, unit: str | None = None) -> str:
    """Write a score's value with the precision that its unit deserves."""
    if unit == SECONDS:
        return duration(value)
    return f"{value:.2f}\N{NO-BREAK SPACE}{unit}" if unit else f"{value:.3f}"


def signed(value: float, unit: str | None = None) -> str:
    """Write a difference as `number` does, with its sign unless it rounds to zero."""
    size = number(abs(value), unit)
    return size if size == number(0, unit) else f"{'+' if value > 0 else '−'}{size}"


def score_cell(value: float | None, unit: str | None = None) -> Cell:
    return Cell.of(None) if value is None else Cell(number(value, unit), data=value)
