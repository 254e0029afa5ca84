"""Reads a structure of a custom round as scoring will see it, and says what servers are to be asked."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from cameo_ops.domain.entries import Ligand
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.fileio.temporary import temporary_file
from cameo_ops.inhouse.chains import polymers_of, unmet_copies
from cameo_ops.inhouse.table import InhouseRow
from cameo_ops.scoring import prepare_reference
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.files import StructureFile, open_structure
from cameo_ops.structure.residues import Cleanup
from cameo_ops.wwpdb.entries import Deposit, read_entry

_DEPOSITION = "_pdbx_database_status.recvd_initial_deposition_date"
# AMBER's and CHARMM's names for states of protonation. The PDB gives them to other compounds, in HETATM records.
_STATES = {b"HIS": b"HID HIE HIP HSD HSE HSP", b"CYS": b"CYX CYM", b"ASP": b"ASH", b"GLU": b"GLH", b"LYS": b"LYN"}
_STANDARD_NAMES = {state: name for name, states in _STATES.items() for state in states.split()}
_STATE_IN_A_RECORD = re.compile(rb"^(ATOM  [ \d]{5}.{6})(%b)(?= .[ \d-]{4}.   )" % b"|".join(_STANDARD_NAMES), re.M)


@dataclass(frozen=True)
class InhouseStructure:
    """What has been understood of a structure's file and its rows of the table."""

    deposit: Deposit  # its release date is the table's, where that has one
    earliest: date | None  # no template from this day on is sure to be another structure
    polymer_copies: tuple[int | None, ...]  # where the table states them
    ligand_copies: tuple[int | None, ...]
    sdf: bytes | None  # the reference's ligands, where they are not those of its file
    assemblies: tuple[str, ...]  # none for the coordinates as they stand
    warnings: tuple[str, ...]


def read_inhouse(data: bytes, name: str, rows: Sequence[InhouseRow]) -> InhouseStructure:
    """Read a structure with its rows of the table.

    Raises InputError, with a reason, if no model could be scored against it or the rows do not fit it.
    """
    with temporary_file(with_standard_names(data), name) as path:
        try:
            return _read(path, name, rows)
        except InputError as error:
            message = re.sub(f"^{re.escape(str(path))}[:,] ", "", error.without_reason)
            raise InputError(message, error.reason) from None


def with_standard_names(data: bytes) -> bytes:
    """Undo the names that a force field gives to residues in a PDB file. Scoring would leave those out."""
    return _STATE_IN_A_RECORD.sub(lambda record: record[1] + _STANDARD_NAMES[record[2]], data)


def _read(path: Path, name: str, rows: Sequence[InhouseRow]) -> InhouseStructure:
    reference, file = prepare_reference(path), open_structure(path)
    contents, warnings = reference.assemblies[0].contents, list(reference.warnings)
    assemblies = tuple(assembly.id for assembly in reference.assemblies if assembly.id)
    coordinates, _ = clean_polymers(file.name, contents.atoms, Cleanup.RECEPTOR)
    deposit = _header(file, name)
    is_declared = any(entity.full_sequence for entity in file.structure.entities)
    polymers = polymers_of(coordinates, deposit.entry.polymers if is_declared else (), rows, warnings)
    warnings += [] if assemblies else unmet_copies(coordinates, polymers)

    ligands: dict[Ligand, int | None] = {}
    sdf = None
    if contents.ligands or any(row.smiles or row.sdf or row.ligand for row in rows):
        from cameo_ops.inhouse.ligands import ligands_of  # RDKit and the dictionary are slow to load

        ligands, sdf = ligands_of(file, contents, coordinates.xyz, rows, warnings)

    day = next((row.day for row in rows if row.day), None)
    if other := next((row for row in rows if row.day not in (None, day)), None):
        raise other.mismatch(f"an earlier row gives this structure the date {day}")
    earliest = min(filter(None, (day, deposit.release_date)), default=_deposition_date(file))
    entry = replace(deposit.entry, polymers=tuple(polymers), ligands=tuple(ligands))
    deposit = replace(deposit, entry=entry, release_date=day or deposit.release_date)
    copies = tuple(polymers.values()), tuple(ligands.values())
    return InhouseStructure(deposit, earliest, *copies, sdf, assemblies, tuple(dict.fromkeys(warnings)))


def _header(file: StructureFile, name: str) -> Deposit:
    try:
        return read_entry(file.text, name)
    except InputError as error:
        raise InputError(error.message.removeprefix(f"{name}: "), ScoreReason.UNREADABLE_FILE) from None


def _deposition_date(file: StructureFile) -> date | None:
    with suppress(KeyError, ValueError):
        return date.fromisoformat(file.structure.info[_DEPOSITION])
    return None
