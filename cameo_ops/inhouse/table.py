"""The table that comes with a custom round: what the structures' atoms do not say."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from cameo_ops.domain.days import day_orders, read_day
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.prerelease import BRACKETED_RESIDUE
from cameo_ops.domain.reasons import CustomReason
from cameo_ops.domain.words import first_few
from cameo_ops.fileio.spreadsheets import TableRow, read_table
from cameo_ops.inhouse.layouts import Complex
from cameo_ops.inhouse.sources import GivenStructure, as_id, bare_name
from cameo_ops.structure.ligands.files import read_ligand_files
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.limits import MAX_CHAIN_RESIDUES, MAX_CHAINS

_COLUMNS = ("sequence", "smiles", "sdf", "ligand", "copies", "ligand_copies", "date")
_SYNONYMS = {
    **dict.fromkeys(("file name", "path", "structure file", "pdb file", "cif file", "structure"), "file"),
    **dict.fromkeys(("pdb id", "pdb", "entry", "target", "name", "id"), "file"),
    **dict.fromkeys(("sequences", "seq", "protein sequence"), "sequence"),
    **dict.fromkeys(("ligand smiles", "isomeric smiles", "canonical smiles", "inchi"), "smiles"),
    **dict.fromkeys(("ligand sdf", "sdf file", "ligand file"), "sdf"),
    **dict.fromkeys(("copy number", "number of copies", "n copies", "count"), "copies"),
    **dict.fromkeys(("release date", "deposition date"), "date"),
}
_NOTHING = ("", "-", "na", "n/a", "#n/a", "nan", "none", "null")


@dataclass(frozen=True)
class InhouseRow:
    """What a row says about a structure: one sequence, one ligand, or one of each. Cells not given are empty."""

    place: str  # for messages
    file: str
    sequence: str = ""
    copies: int | None = None  # of the sequence; without one, of the structure's only polymer
    smiles: str = ""
    sdf: tuple[Molecule, ...] = ()
    ligand: str = ""  # its residue name
    ligand_copies: int | None = None
    day: date | None = None
    beside: Complex | None = None  # if it is no row of a table, but stands for this complex's ligand files

    def mismatch(self, cause: str) -> InputError:
        """Return the error for a row that does not fit its structure."""
        return InputError(f"{self.place}: {cause}", CustomReason.TABLE_MISMATCH)


def read_rows(path: Path, warnings: list[str]) -> list[InhouseRow]:
    """Return a table's rows, and add to `warnings`. A bad cell raises InputError."""
    table = read_table(path, ("file",), _COLUMNS, _SYNONYMS)
    rows, orders = [], day_orders([row.cells["date"] for row in table.rows])
    for row in table.rows:
        place = f"{path}, line {row.line}"
        try:
            rows.append(_row(row, place, path.parent, orders))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    if table.ignored:
        warnings.append(f"{path}: these columns are not read: {', '.join(table.ignored)}")
    return rows


def rows_by_structure(
    table: Path, structures: Sequence[GivenStructure], warnings: list[str]
) -> dict[GivenStructure, list[InhouseRow]]:
    """Read a table, give each structure its rows, and add to `warnings`.

    A row names a structure by its path from the table, or by the end of its path, with or without the suffix.
    """
    exactly: dict[str | None, set[GivenStructure]] = defaultdict(set)
    loosely: dict[str, set[GivenStructure]] = defaultdict(set)
    for given in structures:
        paths = (given.path, *given.other_formats) if given.path else ()
        ends = [
            "/".join(parts[-i:]) for parts in (path.absolute().parts for path in paths) for i in range(1, len(parts))
        ]
        for key in (given.name, *ends, *map(bare_name, ends)):
            exactly[key].add(given)
            loosely[key.lower()].add(given)
        for path in paths:
            exactly[os.path.realpath(path)].add(given)
    rows_of: dict[GivenStructure, list[InhouseRow]] = {given: [] for given in structures}
    for row in read_rows(table, warnings):
        beside = os.path.realpath(table.parent / row.file)
        named = exactly[beside] or exactly[row.file] or loosely[row.file.lower()] or exactly[as_id(row.file)]
        if len(named) > 1:
            names = first_few(sorted(given.name for given in named))
            raise InputError(f"{row.place}: {row.file} may be any of {names}")
        if named:
            rows_of[next(iter(named))].append(row)
        elif os.path.isfile(beside):  # noqa: PTH113 - Path's raises for an overlong name
            warnings.append(f"{row.place} is passed over: {row.file} is not among the structures given")
        else:
            raise InputError(f"{row.place}: there is no {row.file[:200]} among the structures given")
    if unlisted := [short_pdb_id(given.name) for given, its_rows in rows_of.items() if not its_rows]:
        warnings.append(f"{table} has no row for {first_few(unlisted)}")
    return rows_of


def with_ligand_files(given: GivenStructure, rows: Sequence[InhouseRow]) -> list[InhouseRow]:
    """Add a row for each ligand file that lies beside a structure, unless its rows name ligand files of their own.

    Raises InputError if a file with the reference pose cannot be read.
    """
    whole, added = given.complex, []
    for path in whole.ligand_files if whole and not any(row.sdf for row in rows) else ():
        try:
            added.append(InhouseRow(str(path), given.name, sdf=_sdf_records(path), beside=whole))
        except InputError:
            if not (whole and whole.has_ligands_inside):
                raise
    return [*rows, *added]


def _row(row: TableRow, place: str, folder: Path, orders: Sequence[str]) -> InhouseRow:
    cells = {name: "" if cell.lower() in _NOTHING else cell for name, cell in row.cells.items()}
    if row.cells["ligand"].upper() == "NA":  # sodium
        cells["ligand"] = "NA"
    if row.has_surplus:
        raise InputError("more cells than the header has; quote a cell that holds the separator")
    if not all(cell.replace("\xa0", " ").isprintable() for cell in (cells["file"], cells["sdf"])):
        raise InputError("a file's name has a line break or a control character; is a quote left open?")
    if not cells["file"]:
        raise InputError("the row names no file")
    if cells["smiles"] and not _is_descriptor(cells["smiles"]):
        raise InputError(f"{cells['smiles'][:60]!r} is not a valid SMILES or InChI")
    if cells["ligand"] and not re.fullmatch(r"[!-~]{1,8}", cells["ligand"]):
        hint = "a formula goes under 'smiles', a file under 'sdf'"
        raise InputError(f"'ligand' is a residue name such as LIG, not {cells['ligand'][:40]!r}; {hint}")
    copies, ligand_copies = _copy_number(cells["copies"]), _copy_number(cells["ligand_copies"])
    has_ligand = any(cells[name] for name in ("smiles", "sdf", "ligand"))
    if ligand_copies and not has_ligand:
        raise InputError("the row has ligand_copies, but no smiles, sdf or ligand")
    if has_ligand and not cells["sequence"] and not ligand_copies:
        copies, ligand_copies = None, copies
    return InhouseRow(
        place,
        file=cells["file"].replace("\\", "/"),
        sequence=_sequence(cells["sequence"]),
        copies=copies,
        smiles=cells["smiles"],
        sdf=_sdf_records(folder / cells["sdf"].replace("\\", "/")) if cells["sdf"] else (),
        ligand=cells["ligand"].upper(),
        ligand_copies=ligand_copies,
        day=read_day(cells["date"], orders) if cells["date"] else None,
    )


def _is_descriptor(text: str) -> bool:
    from cameo_ops.structure.ligands.rdkit_molecules import parse_descriptor  # RDKit is slow to load

    # It would stop at a line break, and take the first part for the whole.
    return text.isprintable() and bool(parse_descriptor(text))


def _sequence(text: str) -> str:
    sequence = "".join(re.sub(r"\A>.*\n", "", text).split()).upper().removesuffix("*")
    letters = BRACKETED_RESIDUE.sub("X", sequence)
    if odd := re.search("[^A-Z]", letters):
        hint = "; give each sequence a row of its own" * (odd[0] in ":|/,;")
        raise InputError(f"the sequence has {odd[0]!r} at position {odd.start() + 1}{hint}")
    if len(letters) > MAX_CHAIN_RESIDUES:
        raise InputError(f"the sequence has more than {MAX_CHAIN_RESIDUES:,} residues")
    return sequence


def _copy_number(text: str) -> int | None:
    if not text:
        return None
    with suppress(ValueError):
        if (number := float(text.replace(",", "."))).is_integer() and 1 <= number <= MAX_CHAINS:
            return int(number)
    raise InputError(f"{text[:20]!r} is not a number of copies from 1 to {MAX_CHAINS}")


def _sdf_records(path: Path) -> tuple[Molecule, ...]:
    records = read_ligand_files([path], warnings=[])
    if faulty := next((record for record in records if record.fault), None):
        raise InputError(f"{path.parent / faulty.name}: {faulty.fault}")
    return tuple(records)
