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
from cameo_ops.wwpdb.descriptors import described
from cameo_ops.wwpdb.download import DownloadError
from cameo_ops.wwpdb.entries import read_entry


def released_in(library: TemplateLibrary, week: date) -> list[str]:
    """The long ids of the entries released from that week's Saturday to its Friday."""
    dated = ((t.pdb_id, t.release_date) for t in library.templates if t.pdb_id and t.release_date)
    first, next_week = week_of(week), week_of(week) + WEEK
    return sorted({pdb_id for pdb_id, day in dated if first <= day < next_week})


def rebuild_prerelease(
    archive: Archive, pdb_ids: Sequence[str], *, may_lose_most: bool = False
) -> tuple[dict[str, bytes], list[str]]:
    """The four files by name, and a warning for each entry that is left out. An outage raises DownloadError."""
    pdb_ids = list(dict.fromkeys(map(long_pdb_id, pdb_ids)))
    archive.prefetch(pdb_ids)
    entries, warnings, lost = [], [], []
    for name in map(short_pdb_id, pdb_ids):
        try:
            if (mmcif := archive.fetch(name, or_obsolete=True)) is None:
                raise CorruptFileError(f"{archive.location} has no file of it")
            entries.append(_announced(mmcif, name))
        except (InputError, CorruptFileError) as error:
            warnings.append(f"{name} is left out: {str(error).removeprefix(f'{name}: ')}")
            if isinstance(error, CorruptFileError):
                lost.append(f"{name}: {error}")
    if not may_lose_most and len(lost) > max(1, len(pdb_ids) / 2):  # an outage
        raise DownloadError(f"{len(lost)} of {len(pdb_ids)} entries cannot be fetched, such as {lost[0]}")
    return _files(entries), warnings


def extended_prerelease(files: Mapping[str, bytes], added: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files with the rows of a further rebuilt pre-release at their ends."""
    headers = _files([])
    return {name: data + added[name].removeprefix(headers[name]) for name, data in files.items()}


def _announced(mmcif: bytes, name: str) -> Entry:
    entry = read_entry(mmcif, name).entry
    return replace(entry, ligands=tuple(described(ligand.component_id, mmcif) for ligand in entry.ligands))


def _files(entries: Sequence[Entry]) -> dict[str, bytes]:
    polymers = [(entry.name, str(n), polymer) for entry in entries for n, polymer in enumerate(entry.polymers, 1)]
    tables: dict[str, list[tuple[str, ...]]] = {
        CANONICAL: [(name, number, polymer.sequence) for name, number, polymer in polymers],
        BRACKETED: [
            ("PDB_ID", "Sequence_Count", "Sequence"),
            *((name, number, polymer.bracketed or polymer.sequence) for name, number, polymer in polymers),
        ],
        LIGANDS: [
            ("PDB_ID", "Component_ID", "InChI", "SMILES string"),
            *((e.name, own.component_id, own.inchi or "", own.smiles or "") for e in entries for own in e.ligands),
        ],
        PH: [("PDB_ID", "_exptl_crystal_grow.pH"), *((e.name, f"{e.ph:g}") for e in entries if e.ph is not None)],
    }
    return {name: "".join("\t".join(row) + "\n" for row in rows).encode() for name, rows in tables.items()}
