"""Reads the tables of `--targets`, in which each row lists a case: FoldBench's as they are, or a user's own."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cameo_ops.domain.cases import CaseKind
from cameo_ops.domain.errors import InputError
from cameo_ops.fileio.reading import read_text
from cameo_ops.fileio.spreadsheets import TableRow, read_table
from cameo_ops.inhouse.sources import assembly_file_id

LABEL, AUTHOR, NAME = "label", "auth", "name"  # what a chain's id may start with, as in `auth:H`

_SUFFIXES = (".csv", ".tsv")
_MOST_TITLE_LINES = 50
_NOTHING = ("", "-", "n/a", "#n/a", "nan", "none", "null")  # NA is sodium, and a chain
# Each column's headings, of which the first that a table has is read.
_TARGET = ("target", "pdb_id", "system_id", "entry", "pdb", "file", "name", "id")
_CHAIN = ("chain", "chain_id")
_FIRST, _SECOND = (
    (f"chain_{side}", f"chain_id_{side}", f"interface_chain_id_{side}", f"native_chain_id_{side}") for side in "12"
)
_TYPES = tuple((f"interface_chain_type_{side}", f"native_chain_type_{side}") for side in "12")
_LIGAND = ("ligand", "ligand_id", "ligand_instance_chain")


@dataclass(frozen=True)
class ListedCase:
    """What a row says, before it is held against a reference."""

    where: str  # its file and line
    target: str
    sides: tuple[tuple[str, ...], ...]  # the chain ids of none, one or two partners; the last may be a ligand's
    ligand: str  # a component id or a name
    kind: CaseKind | None  # if the table states it
    columns: Mapping[str, str]  # all its cells, by `column_name`
    fault: str = ""  # why it cannot be matched with any reference


def column_name(heading: str) -> str:
    """Spell a heading as `Case.columns` does: "Release date" is `release_date`."""
    return re.sub(r"[\s_.-]+", "_", heading.lower()).strip("_")


def read_case_tables(paths: Sequence[Path]) -> list[ListedCase]:
    """Return the rows of these tables, and of the CSV and TSV files in these folders.

    Raises InputError for a file that is no such table. A bad row only gets a `fault`.
    """
    files = {file.resolve(): file for path in paths for file in _tables_at(path.expanduser())}
    return [case for file in files.values() for case in _read(file)]


def _tables_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in _SUFFIXES)
    if not files:
        raise InputError(f"{path}: the folder holds no file that ends in {' or '.join(_SUFFIXES)}")
    return files


def _read(path: Path) -> Iterator[ListedCase]:
    lines = read_text(path).split("\n")
    number, headings = _header(path, lines)
    if len(headings) > 1:
        rows = read_table(path, (headings[0],), headings[1:]).rows
    else:
        rows = _single_column(path, lines, number, headings[0])
    stated = _kind_in_name(path.stem)
    return (_listed(row, f"{path}, line {row.line}", stated) for row in rows)


def _header(path: Path, lines: Sequence[str]) -> tuple[int, list[str]]:
    """The header's line and its headings, which `read_table` must be told if it is to keep every column."""
    found = []
    for separator in ("\t", ",", ";", " "):
        for number, line in enumerate(lines[:_MOST_TITLE_LINES], 1):
            cells = next(csv.reader([line[:100_000].replace("\0", "")], delimiter=separator, skipinitialspace=True), [])
            headings = list(filter(None, map(column_name, cells)))
            known = [
                names for names in (_TARGET, _CHAIN, _FIRST, _SECOND, _LIGAND, ("kind",)) if _heading(headings, names)
            ]
            if _TARGET in known and (separator != " " or len(known) > 1):  # a title has spaces too
                found.append((-len(known), number, -len(headings) if separator != " " else 0, headings))
    if not found:
        raise InputError(f"{path}: no header with the column 'target' or 'pdb_id', so it is no table of cases")
    _, number, _, headings = min(found)
    if (second := _heading(headings, _SECOND)) and not _heading(headings, _FIRST):
        raise InputError(f"{path}: there is a column {second!r}, but none for the first partner, such as 'chain_1'")
    return number, headings


def _single_column(path: Path, lines: Sequence[str], header: int, heading: str) -> tuple[TableRow, ...]:
    cells = ((number, line.strip('\t,;" ')) for number, line in enumerate(lines[header:], header + 1))
    rows = tuple(
        TableRow(number, {heading: cell}, has_surplus=False)
        for number, cell in cells
        if cell and not cell.startswith("#") and column_name(cell) != heading
    )
    if not rows:
        raise InputError(f"{path}: there is no row below the header")
    return rows


def _heading(headings: Sequence[str] | Mapping[str, str], names: Sequence[str]) -> str:
    """The heading under which a table has a column, or an empty string."""
    spelled = {heading.replace("_", ""): heading for heading in headings}
    return next((spelled[key] for name in names if (key := name.replace("_", "")) in spelled), "")


def _listed(row: TableRow, where: str, kind_of_file: CaseKind | None) -> ListedCase:
    def cell(names: Sequence[str]) -> str:
        text = row.cells.get(_heading(row.cells, names), "")
        return "" if text.lower() in _NOTHING else text

    target, stated = cell(_TARGET).replace("\\", "/"), cell(("kind",))
    prefix = LABEL if _is_foldbench(row, target, kind_of_file) else ""
    partners = [text for text in (cell(_FIRST), cell(_SECOND)) if text]
    sides = tuple(ids for text in partners or [cell(_CHAIN)] if (ids := _chain_ids(text, prefix)))
    kind = _kind_named(stated) or kind_of_file or _kind_of_types([cell(names) for names in _TYPES])
    case = ListedCase(where, target, sides, cell(_LIGAND), kind, row.cells)
    if row.has_surplus:
        return replace(case, fault="it has more cells than the header; write H+L, or quote a cell that has a comma")
    if not case.target:
        return replace(case, fault="it names no target")
    if stated and not _kind_named(stated):
        return replace(case, fault=f"the kind {stated[:40]!r} is none of {', '.join(CaseKind)}")
    if len(partners) == 1 and not (case.ligand and cell(_FIRST)):
        return replace(case, fault="it names only one partner of an interface; a single chain goes under 'chain'")
    return case


def _is_foldbench(row: TableRow, target: str, kind_of_file: CaseKind | None) -> bool:
    """Whether a row is FoldBench's, whose ids are label ids. Anybody's table may have a column `chain_id`."""
    if _heading(row.cells, ("interface_chain_id_1", "native_chain_id_1")):
        return True
    return bool(_heading(row.cells, ("chain_id",)) and (kind_of_file or assembly_file_id(target)))


def _chain_ids(text: str, prefix: str) -> tuple[str, ...]:
    ids = filter(None, re.split(r"[+,\s]+", text))
    return tuple(f"{prefix}:{chain_id}" if prefix and ":" not in chain_id else chain_id for chain_id in ids)


def _kind_named(text: str) -> CaseKind | None:
    """The kind that has these words in any order, as "protein-DNA", `dna_protein` or `monomer_rna`."""
    words = sorted(word for word in re.findall("[a-z]+", text.lower()) if word != "interface")
    return next((kind for kind in CaseKind if sorted(kind.split("_")) == words), None)


def _kind_in_name(stem: str) -> CaseKind | None:
    """The kind in the name of a FoldBench table, such as `interface_protein_dna` or `monomer_rna`."""
    name = re.search("interface_[a-z]+_[a-z]+|monomer_[a-z]+", column_name(stem))
    return _kind_named(name[0]) if name else None


def _kind_of_types(types: Sequence[str]) -> CaseKind | None:
    """The kind of two chain types. FoldBench calls an antibody a protein, so two proteins leave it open."""
    kind = _kind_named(" ".join(types))
    return None if kind is CaseKind.PROTEIN_PROTEIN else kind
