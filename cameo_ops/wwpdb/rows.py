"""Splits a table into rows, as wwPDB writes it or as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cameo_ops.domain.errors import InputError

MAX_LINES = 200_000  # time and memory go by lines, and a large week has some thousands

_FIRST_SEPARATOR = re.compile(r'(?:"[^"]*"|[A-Za-z][A-Za-z ]{0,50}|[^,;|\s]*)\s*([,;|])')
_ID = re.compile(r"[A-Za-z_]*\d\w*")
_EMPTY = {"?", ".", "none", "null", "nan"}  # not NA, which is sodium


@dataclass(frozen=True)
class Row:
    place: str  # the file and line
    cells: tuple[str, ...]  # one for each column asked for, in that order
    fault: str = ""


def read_rows(name: str, data: bytes, columns: Sequence[str], by_place: int = 3) -> Iterator[Row]:
    """The rows of data. `columns` are patterns of headings in their usual order, of which the first is an id's.

    Where a header does not name a column, only the first `by_place` are looked for at their usual places.
    """
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise InputError(f"{name} has more than {MAX_LINES:,} lines")
    text = io.StringIO(data.decode("utf-8-sig", errors="replace"), newline=None)
    lines = [(number, *_split(line.rstrip("\n"))) for number, line in enumerate(text, 1)]
    headers = (line for line in lines if _is_header(columns, line[1]))
    header_line, headings, header_separator = next(headers, (0, [], ""))
    positions = _positions(columns, headings, by_place if headings else len(columns))
    for number, cells, separator in lines:
        if not any(cells) or cells == headings:
            continue
        fault = ""
        if not headings:
            cells = cells[next(i for i, cell in enumerate(cells) if cell) :]
        elif separator in ",;" and any(cells[len(headings) :]):
            fault = f"there are more cells than headings; quote the cells that hold {separator!r}"
        picked = [cells[i] if i is not None and i < len(cells) else "" for i in positions]
        is_like_data = separator == header_separator and _ID.fullmatch(picked[0]) and any(picked[1:])
        if number < header_line and not is_like_data:  # a title; but sorting a file puts its data above the header
            continue
        yield Row(f"{name}, line {number}", tuple("" if cell.lower() in _EMPTY else cell for cell in picked), fault)


def _split(line: str) -> tuple[list[str], str]:
    """Each line has its own separator: rows added by hand seldom keep the tabs."""
    match = _FIRST_SEPARATOR.match(line.lstrip())
    separator = "\t" if "\t" in re.sub('"[^"]*"', "", line) else match[1] if match else " "
    try:
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell past csv's limit, which the checks of the cells will name
        cells = line.split(separator)
    return [cell.strip() for cell in cells], separator


def _is_header(columns: Sequence[str], cells: list[str]) -> bool:
    """A row of data may hold a heading too: ENTRYID is a peptide."""
    filled = [cell for cell in cells if cell]
    if (place := _find(columns[0], filled)) is None or re.match(r"(?i)(pdb_)?\d", filled[0]):
        return False
    return place == 0 or any(_find(pattern, filled) is not None for pattern in columns[1:])


def _find(pattern: str, headings: list[str]) -> int | None:
    names = (re.sub("[^a-z]", "", heading[:50].lower()) for heading in headings)
    return next((i for i, name in enumerate(names) if re.fullmatch(pattern, name)), None)


def _positions(columns: Sequence[str], headings: list[str], by_place: int) -> list[int | None]:
    """By its heading, or else at the column's usual place if that is not another's."""
    found = [_find(pattern, headings) for pattern in columns]
    return [usual if i is None and usual not in found and usual < by_place else i for usual, i in enumerate(found)]
