"""Reads a structure of a custom round as scoring will see it, and says what servers are to be asked."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np

from cameo_ops.domain.entries import Ligand
from cameo_ops.domain.errors import InputError
from cameo_ops.inhouse.chains import chains_of, polymers_of, stated_letters, unmet_copies
from cameo_ops.inhouse.table import InhouseRow
from cameo_ops.scoring import prepare_reference
from cameo_ops.structure.atoms import read_atoms
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.files import StructureFile, open_structure, parse_structure
from cameo_ops.structure.residues import Cleanup
from cameo_ops.wwpdb.entries import Deposit, deposit_of

_DEPOSITION = "_pdbx_database_status.recvd_initial_deposition_date"
_ROUNDING = 0.002  # Å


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
    try:
        return _read(parse_structure(data, name), rows)
    except InputError as error:
        raise InputError(re.sub(f"^{re.escape(name)}[:,] ", "", error.without_reason), error.reason) from None


def have_same_atoms(first: Path, second: Path) -> bool:
    """Whether two files have their heavy atoms in the same places, in any order. Raises InputError."""
    ours, theirs = (
        np.sort(atoms.xyz[atoms.element > 1], axis=0) for atoms in map(read_atoms, map(open_structure, (first, second)))
    )
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=_ROUNDING)


def _read(file: StructureFile, rows: Sequence[InhouseRow]) -> InhouseStructure:
    reference = prepare_reference(file, sequences=stated_letters(rows))
    contents, warnings = reference.assemblies[0].contents, list(reference.warnings)
    assemblies = tuple(assembly.id for assembly in reference.assemblies if assembly.id)
    coordinates, _ = clean_polymers(file.name, contents.atoms, Cleanup.RECEPTOR)
    deposit = deposit_of(file, contents.atoms)
    chains = chains_of(file, contents.atoms, coordinates)
    polymers = polymers_of(chains, deposit.entry.polymers, rows, warnings)
    warnings += [] if assemblies else unmet_copies(chains, polymers)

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


def _deposition_date(file: StructureFile) -> date | None:
    with suppress(KeyError, ValueError):
        return date.fromisoformat(file.structure.info[_DEPOSITION])
    return None
