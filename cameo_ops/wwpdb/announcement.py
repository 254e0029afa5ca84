"""Joins the rows of the four pre-release files into entries."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from cameo_ops.domain.entries import Entry, Ligand, Polymer
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import long_pdb_id, short_pdb_id
from cameo_ops.domain.prerelease import BRACKETED_RESIDUE, WATER, PreRelease
from cameo_ops.wwpdb.rows import read_rows

CANONICAL = "new_release_structure_sequence_canonical.tsv"
BRACKETED = "new_release_structure_sequence.tsv"
LIGANDS = "new_release_structure_nonpolymer.tsv"
PH = "new_release_crystallization_pH.tsv"
FILE_NAMES = (CANONICAL, BRACKETED, LIGANDS, PH)

MAX_RESIDUES = 40_000  # longer than titin

_ID = "(pdb|entry)id"
_SEQUENCE_COLUMNS = (_ID, "sequence(count|number)", "sequence(canonical)?")
_LIGAND_COLUMNS = (_ID, "componentid", "inchi", "smiles(string)?")
_PH_COLUMNS = (_ID, "(exptlcrystalgrow)?ph")


class _SequenceRow(NamedTuple):
    sequence: str
    place: str  # the file and line


_SequenceRows = dict[int, _SequenceRow]  # by the sequence's number


@dataclass
class _Draft:
    """An entry's rows so far."""

    sequences: dict[str, _SequenceRows] = field(default_factory=lambda: defaultdict(dict))  # by file
    ligands: dict[str, Ligand] = field(default_factory=dict)
    ph: float | None = None
    fault: str | None = None


class Announcement:
    """The pre-release files, read. A bad row costs its entry, and a file that is no table raises InputError."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        if CANONICAL not in files and BRACKETED not in files:
            raise InputError(f"{CANONICAL} is missing")
        self.ids: dict[str, set[str]] = {}  # the entries that each file names
        self._drafts: dict[str, _Draft] = {}
        self._warnings: list[str] = []
        for name, columns, add in (
            (CANONICAL, _SEQUENCE_COLUMNS, partial(_add_sequence, CANONICAL)),
            (BRACKETED, _SEQUENCE_COLUMNS, partial(_add_sequence, BRACKETED)),
            (LIGANDS, _LIGAND_COLUMNS, _add_ligand),
            (PH, _PH_COLUMNS, _add_ph),
        ):
            if name in files:
                self._read(name, files[name], columns, add)

    def prerelease(self) -> PreRelease:
        """Return the entries, and the fault of each whose rows are bad or disagree."""
        entries, faults = [], {}
        for pdb_id, draft in self._drafts.items():
            canonical, bracketed = draft.sequences[CANONICAL], draft.sequences[BRACKETED]
            if CANONICAL not in self.ids:
                canonical = {number: _without_brackets(row) for number, row in bracketed.items()}
            spellings = {number: sequence for number, (sequence, _) in bracketed.items() if "(" in sequence}
            polymers = tuple(Polymer(canonical[n].sequence, bracketed=spellings.get(n)) for n in sorted(canonical))
            entries.append(Entry(pdb_id, pdb_id, polymers, tuple(draft.ligands.values()), draft.ph))
            if fault := draft.fault or _missing_row(canonical) or _disagreement(canonical, bracketed):
                faults[pdb_id] = fault
        return PreRelease(tuple(entries), faults, tuple(self._warnings))

    def _read(self, name: str, data: bytes, columns: tuple[str, ...], add: Callable[..., None]) -> None:
        if (text := data.decode("utf-8-sig", errors="replace").strip()).startswith("<") and text.endswith(">"):
            raise InputError(f"{name} is a web page, not a table")
        ids = self.ids[name] = set()
        row = None
        for row in read_rows(name, data, columns):
            try:
                pdb_id = long_pdb_id(row.cells[0])
            except InputError as error:
                self._warnings.append(f"{row.place}: {error}")
                continue
            ids.add(pdb_id)
            if name in (LIGANDS, PH) and pdb_id not in self._drafts:
                self._warnings.append(f"{row.place}: {short_pdb_id(pdb_id)} has no sequence")
                continue
            draft = self._drafts.setdefault(pdb_id, _Draft())
            try:
                if row.fault:
                    raise InputError(row.fault)
                add(draft, row.place, *row.cells[1:])
            except InputError as error:
                if name == PH:  # no target depends on it
                    self._warnings.append(f"{row.place}: {error}")
                else:
                    draft.fault = draft.fault or f"{row.place}: {error}"
        if row and not ids:
            raise InputError(f"{name} has no row that starts with a PDB id; expected a table as UTF-8 text")


def _add_sequence(name: str, draft: _Draft, place: str, number: str, sequence: str) -> None:
    rows = draft.sequences[name]
    if number and not _number(number).is_integer():
        raise InputError(f"{number[:20]!r} is not a sequence number")
    position = int(_number(number)) if number else len(rows) + 1
    sequence = "".join(sequence.split())
    letters = BRACKETED_RESIDUE.sub("X", sequence.upper()) if name == BRACKETED and sequence.isascii() else sequence
    if not letters:
        raise InputError("the sequence is missing")
    if len(letters) > MAX_RESIDUES:
        raise InputError(f"the sequence has more than {MAX_RESIDUES:,} residues")
    if odd := re.search("[^A-Za-z]", letters):
        raise InputError(f"the sequence has {odd[0]!r} at position {odd.start() + 1}")
    if rows.setdefault(position, _SequenceRow(sequence.upper(), place)).sequence != sequence.upper():
        raise InputError(f"an earlier row gives another sequence the number {position}")


def _add_ligand(draft: _Draft, _place: str, component_id: str, inchi: str, smiles: str) -> None:
    if not (component_id or inchi or smiles):
        return
    if not re.fullmatch("[A-Za-z0-9]{1,5}", component_id):
        raise InputError(f"{component_id[:20]!r} is not a component id")
    if inchi and not re.fullmatch(r"InChI=[!-~]+", inchi, re.IGNORECASE):
        raise InputError(f"{inchi[:20]!r} is not an InChI")
    if not re.fullmatch("[!-~]*", smiles):
        if not inchi:
            raise InputError(f"{smiles[:20]!r} is not a SMILES string")
        smiles = ""  # a remark in a fourth column; the InChI says it all
    if (component_id := component_id.upper()) not in WATER:
        draft.ligands.setdefault(component_id, Ligand(component_id, inchi or None, smiles or None))


def _add_ph(draft: _Draft, _place: str, text: str) -> None:
    if text.upper() in ("", "NA", "N/A"):
        return
    if not 0 <= (ph := _number(text)) <= 14:
        raise InputError(f"{text[:20]!r} is not a pH")
    if draft.ph is None:  # an entry with several crystals has a row for each
        draft.ph = ph


def _number(text: str) -> float:
    """Read a number, or give NaN. None here reaches a thousand, so a comma is a decimal point."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _without_brackets(row: _SequenceRow) -> _SequenceRow:
    return row._replace(sequence=BRACKETED_RESIDUE.sub(_parent_letters, row.sequence))


def _parent_letters(bracket: re.Match[str]) -> str:
    """The one-letter code of a modified residue's parent. A chromophore has several letters."""
    from cameo_ops.structure.components import component  # heavy, and the sensors import this module

    known = component(bracket[1])
    return known.one_letter_code.upper() if known and known.one_letter_code.isalpha() else "X"


def _missing_row(rows: _SequenceRows) -> str | None:
    """Describe a gap in the numbers of an entry's sequences, which means a lost polymer."""
    for expected, number in enumerate(sorted(rows), 1):
        if number != expected:
            return f"{rows[number].place}: this is sequence {number}, where {expected} is due"
    return None


def _disagreement(canonical: _SequenceRows, bracketed: _SequenceRows) -> str | None:
    for number, (sequence, place) in bracketed.items():
        if number not in canonical:
            return f"{place}: {CANONICAL} has no such row"
        if not _is_same_sequence(sequence, canonical[number].sequence):
            return f"{place}: the sequence is not that of {canonical[number].place}"
    return None


def _is_same_sequence(bracketed: str, canonical: str) -> bool:
    """Compare the stretches between brackets: one bracket, such as a chromophore's, can stand for several letters."""
    if "(" not in bracketed:
        return bracketed == canonical
    start = 0
    for stretch in BRACKETED_RESIDUE.sub(" ", bracketed).split():
        if (start := canonical.find(stretch, start)) < 0:
            return False
        start += len(stretch)
    return True
