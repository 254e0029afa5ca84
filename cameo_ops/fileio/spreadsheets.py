"""A table with a header, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cameo_ops.domain.errors import InputError
from cameo_ops.fileio.reading import read_text

_SEPARATORS = "\t,; "
_MOST_TITLE_LINES = 50


@dataclass(frozen=True)
class TableRow:
    line: int
    cells: Mapping[str, str]  # for every known column; empty where the table lacks it
    has_surplus: bool  # more cells than the header


@dataclass(frozen=True)
class Table:
    rows: tuple[TableRow, ...]
    ignored: tuple[str, ...]  # the headings of other columns


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str], synonyms: Mapping[str, str] | None = None
) -> Table:
    """Headings match whatever their letter case, spaces and punctuation. `synonyms` maps others to the columns."""
    known = {_key(name): name for name in (*required, *optional)}
    spellings = {_key(other): name for other, name in (synonyms or {}).items()} | known
    text = read_text(path)
    try:
        title_lines, separator = _find_header(path, text, required, spellings)
        (_, headings), *below = _rows(text.split("\n", title_lines)[-1], separator)
    except csv.Error as error:
        raise InputError(f"{path}: not a valid table: {error}") from error

    keys = list(map(_key, headings))
    header = [known.get(key) for key in keys]
    for other, name in spellings.items():  # a synonym stands in only for a column that the table lacks
        if name not in header:
            header = [name if key == other else column for key, column in zip(keys, header, strict=True)]
    if repeated := [name for name in known.values() if header.count(name) > 1]:
        raise InputError(f"{path}: there are two columns named {repeated[0]!r}")
    blank = dict.fromkeys(known.values(), "")
    rows = tuple(
        TableRow(
            title_lines + line,
            blank | {name: cell for name, cell in zip(header, cells, strict=False) if name},
            any(cells[len(header) :]),
        )
        for line, cells in below
        if any(cells) and not cells[0].startswith("#") and list(map(_key, cells)) != keys
    )
    if not rows:
        raise InputError(f"{path}: there is no row below the header")
    return Table(rows, tuple(heading for heading, name in zip(headings, header, strict=True) if heading and not name))


def _key(heading: str) -> str:
    return re.sub(r"[\s_.-]+", "", heading.lower())


def _rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]


def _find_header(path: Path, text: str, required: Sequence[str], spellings: Mapping[str, str]) -> tuple[int, str]:
    """The number of lines above the header, and its separator. The header names the most columns, and two at least."""
    best, most = None, 1
    for separator in _SEPARATORS:
        for number, line in enumerate(text.split("\n", _MOST_TITLE_LINES)[:_MOST_TITLE_LINES]):
            named = {spellings.get(_key(cell)) for _, cells in _rows(line, separator) for cell in cells} - {None}
            if named >= set(required) and len(named) > most:
                best, most = (number, separator), len(named)
        if best:
            return best
    columns = " and ".join(map(repr, required))
    if len(required) == 1:
        columns += (
            f" and one of {', '.join(name for name in dict.fromkeys(spellings.values()) if name not in required)}"
        )
    raise InputError(f"{path}: no header with the columns {columns}, separated by tabs, commas or semicolons")
