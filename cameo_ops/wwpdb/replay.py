"""Rebuilds a past week's pre-release from its released entries, so that a replay knows no more than a live week."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

from cameo_ops.domain.entries import Entry
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import long_pdb_id, short_pdb_id
from cameo_ops.domain.weeks import WEEK, week_of
from cameo_ops.templates.library import TemplateLibrary
from cameo_ops.wwpdb.announcement import BRACKETED, CANONICAL, LIGANDS, PH
from cameo_ops.wwpdb.archive import Archive, CorruptFileError
from cameo_ops.wwpdb.descriptors import describe_ligand
from cameo_ops.wwpdb.download import DownloadError
from cameo_ops.wwpdb.entries import deposit_of, open_entry


def released_in(library: TemplateLibrary, week: date) -> list[str]:
    """Return the long ids of the entries released from that week's Saturday to its Friday."""
    dated = ((template.pdb_id, template.release_date) for template in library.templates)
    first, next_week = week_of(week), week_of(week) + WEEK
    return sorted({pdb_id for pdb_id, day in dated if pdb_id and day and first <= day < next_week})


def rebuild_prerelease(
    archive: Archive, pdb_ids: Sequence[str], *, may_lose_most: bool = False
) -> tuple[dict[str, bytes], list[str]]:
    """Return the four pre-release files of these entries by name, and a warning for each entry that is left out.

    If most cannot be fetched, that is an outage and raises DownloadError, unless `may_lose_most`.
    """
    pdb_ids = list(dict.fromkeys(map(long_pdb_id, pdb_ids)))
    archive.prefetch(pdb_ids)
    entries, warnings, lost = [], [], []
    for name in map(short_pdb_id, pdb_ids):
        try:
            if (mmcif := archive.fetch(name, or_obsolete=True)) is None:
                raise CorruptFileError(f"{archive.location} has no file of it")
            entries.append(_as_announced(mmcif, name))
        except (InputError, CorruptFileError) as error:
            warnings.append(f"{name} is left out: {str(error).removeprefix(f'{name}: ')}")
            if isinstance(error, CorruptFileError):
                lost.append(f"{name}: {error}")
    if not may_lose_most and len(lost) > max(1, len(pdb_ids) / 2):  # an outage
        raise DownloadError(f"{len(lost)} of {len(pdb_ids)} entries cannot be fetched, such as {lost[0]}")
    return _prerelease_files(entries), warnings


def extended_prerelease(files: Mapping[str, bytes], added: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the files with the rows of a further rebuilt pre-release at their ends."""
    headers = _prerelease_files([])
    return {name: data + added[name].removeprefix(headers[name]) for name, data in files.items()}


def _as_announced(mmcif: bytes, name: str) -> Entry:
    entry = deposit_of(file := open_entry(mmcif, name)).entry
    return replace(entry, ligands=tuple(describe_ligand(ligand.component_id, file) for ligand in entry.ligands))


def _prerelease_files(entries: Sequence[Entry]) -> dict[str, bytes]:
    polymers = [(entry.name, str(n), polymer) for entry in entries for n, polymer in enumerate(entry.polymers, 1)]
    ligands = [(entry.name, ligand) for entry in entries for ligand in entry.ligands]
    tables: dict[str, list[tuple[str, ...]]] = {
        CANONICAL: [(name, number, polymer.sequence) for name, number, polymer in polymers],
        BRACKETED: [
            ("PDB_ID", "Sequence_Count", "Sequence"),
            *((name, number, polymer.bracketed or polymer.sequence) for name, number, polymer in polymers),
        ],
        LIGANDS: [
            ("PDB_ID", "Component_ID", "InChI", "SMILES string"),
            *((name, ligand.component_id, ligand.inchi or "", ligand.smiles or "") for name, ligand in ligands),
        ],
        PH: [
            ("PDB_ID", "_exptl_crystal_grow.pH"),
            *((entry.name, f"{entry.ph:g}") for entry in entries if entry.ph is not None),
        ],
    }
    return {name: "".join("\t".join(row) + "\n" for row in rows).encode() for name, rows in tables.items()}
