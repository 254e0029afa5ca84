"""Splits a table into rows, as wwPDB writes it or as a spreadsheet saves it.

Unlike `fileio.spreadsheets` it needs no header, and a damaged line costs only itself: no user is there to mend it.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cameo_ops.domain.errors import InputError

MAX_LINES = 200_000  # time and memory go by lines, and a large week has some thousands

_FIRST_SEPARATOR = re.compile(r'(?:"[^"]*"|[A-Za-z][A-Za-z ]{0,50}|[^,;|\s]*)\s*([,;|])')
_ID = re.compile(r"[A-Za-z_]*\d\w*")
_EMPTY = {"?", ".", "none", "null", "nan"}  # not NA, which is sodium


@dataclass(frozen=True)
class TextRow:
    """A row of data, with the reason if it cannot be trusted."""

    place: str  # the file and line
    cells: tuple[str, ...]  # one for each column asked for, in that order
    fault: str | None = None


class _Line(NamedTuple):
    number: int
    cells: list[str]
    separator: str


def read_rows(name: str, data: bytes, columns: Sequence[str], by_place: int = 3) -> Iterator[TextRow]:
    """Yield the rows of data.

    `columns` are patterns of headings in their usual order, of which the first is an id's. Where a header does not name
    a column, only the first `by_place` are looked for at their usual places.
    """
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise InputError(f"{name} has more than {MAX_LINES:,} lines")
    text = io.StringIO(data.decode("utf-8-sig", errors="replace"), newline=None)
    lines = [_split(number, line.rstrip("\n")) for number, line in enumerate(text, 1)]
    header = next((line for line in lines if _is_header(columns, line.cells)), None)
    headings = header.cells if header else []
    positions = _positions(columns, headings, by_place if headings else len(columns))
    for number, cells, separator in lines:
        if not any(cells) or cells == headings:
            continue
        fault = None
        if not headings:
            cells = cells[next(i for i, cell in enumerate(cells) if cell) :]
        elif separator in ",;" and any(cells[len(headings) :]):
            fault = f"there are more cells than headings; quote the cells that hold {separator!r}"
        picked = [cells[i] if i is not None and i < len(cells) else "" for i in positions]
        is_like_data = header and separator == header.separator and _ID.fullmatch(picked[0]) and any(picked[1:])
        if header and number < header.number and not is_like_data:
            continue  # a title; but sorting a file puts its data above the header
        yield TextRow(f"{name}, line {number}", tuple("" if cell.lower() in _EMPTY else cell for cell in picked), fault)


def _split(number: int, line: str) -> _Line:
    """Split a line at its own separator: rows added by hand seldom keep the tabs."""
    match = _FIRST_SEPARATOR.match(line.lstrip())
    separator = "\t" if "\t" in re.sub('"[^"]*"', "", line) else match[1] if match else " "
    try:
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell past csv's limit, which the checks of the cells will name
        cells = line.split(separator)
    return _Line(number, [cell.strip() for cell in cells], separator)


def _is_header(columns: Sequence[str], cells: list[str]) -> bool:
    """Tell the header from a row of data, which may hold a heading too: ENTRYID is a peptide."""
    filled = [cell for cell in cells if cell]
    if (place := _find(columns[0], filled)) is None or re.match(r"(?i)(pdb_)?\d", filled[0]):
        return False
    return place == 0 or any(_find(pattern, filled) is not None for pattern in columns[1:])


def _find(pattern: str, headings: list[str]) -> int | None:
    names = (re.sub("[^a-z]", "", heading[:50].lower()) for heading in headings)
    return next((i for i, name in enumerate(names) if re.fullmatch(pattern, name)), None)


def _positions(columns: Sequence[str], headings: list[str], by_place: int) -> list[int | None]:
    """Find each column by its heading, or else at its usual place if that is not another's."""
    named = [_find(pattern, headings) for pattern in columns]
    return [usual if i is None and usual not in named and usual < by_place else i for usual, i in enumerate(named)]
