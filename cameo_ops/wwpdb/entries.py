"""Reads what a PDB or mmCIF file says of its entry: polymers, ligands, release date, method."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from time import strptime

import gemmi

from cameo_ops.domain.entries import Entry, Ligand, Polymer, PolymerType
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import long_pdb_id
from cameo_ops.domain.prerelease import amino_acid_type
from cameo_ops.fileio.compression import unpack
from cameo_ops.structure.arrays import run_starts
from cameo_ops.structure.atoms import Atoms, read_atoms
from cameo_ops.structure.files import StructureFile, parse_structure, parsing_errors
from cameo_ops.structure.records.mmcif import WITHOUT_SEQUENCE
from cameo_ops.structure.records.table import text_of
from cameo_ops.structure.residues import sequence_letter
from cameo_ops.wwpdb.coordinates import as_structure
from cameo_ops.wwpdb.entities import Entity, declared_entities, entities_of

SEQUENCE_ITEM = "pdbx_seq_one_letter_code_can"
REVISION_DATES = "_pdbx_audit_revision_history.revision_date"

_NUCLEIC_TYPES = {gemmi.PolymerType.Dna: PolymerType.DNA, gemmi.PolymerType.Rna: PolymerType.RNA}
_RELEASE_DATES = (REVISION_DATES, "_database_PDB_rev.date")
_REVDAT = re.compile(rb"^REVDAT.{7}(\d\d-[A-Z]{3}-\d\d)", re.M)


@dataclass(frozen=True)
class Deposit:
    """An entry with the facts of its experiment and its release."""

    entry: Entry
    release_date: date | None
    method: str | None
    resolution_angstrom: float | None
    assembly_chains: int | None = None  # in the first assembly


def open_entry(data: bytes, name: str) -> StructureFile:
    """Open a structure's file, gzipped or not. `name` stands in errors."""
    return parse_structure(unpack(data, name), name)


def read_entry(data: bytes, name: str) -> Deposit:
    """Read the entry in a structure's file, gzipped or not. `name` becomes its name, and stands in errors."""
    return deposit_of(open_entry(data, name))


def deposit_of(file: StructureFile, atoms: Atoms | None = None) -> Deposit:
    """Read the entry in an opened file. `atoms` are the file's, where the caller has settled its chains."""
    with parsing_errors(file.name):
        block = file.block or gemmi.cif.Block("pdb")
        if structure := _released_structure(file):
            entities, ligands = declared_entities(structure), _declared_ligands(structure)
        else:
            structure, atoms = file.structure, atoms or read_atoms(file)
            entities, ligands = entities_of(file, atoms), _ligands(atoms)
        if not (polymers := _polymers(entities, structure, block)):
            raise InputError(f"{file.name}: the file holds no chain of amino acids or nucleotides")
        compounds = tuple(map(Ligand, dict.fromkeys(ligands)))
        entry = Entry(file.name, _pdb_id(structure), polymers, compounds, _ph(structure, block))
        method = "; ".join(experiment.method for experiment in structure.meta.experiments if experiment.method)
        method = method or dict(structure.info.items()).get("_exptl.method", "")
        counts = block.find_values("_pdbx_struct_assembly.oligomeric_count")
        chains = int(counts[0]) if counts and counts[0].isdecimal() else None
        return Deposit(entry, _release_date(file), method or None, structure.resolution or None, chains)


def read_structure(data: bytes, name: str) -> gemmi.Structure:
    """Read a file's coordinates, with an entity and a sequence for every polymer chain."""
    file = open_entry(data, name)
    with parsing_errors(name):
        return _released_structure(file) or as_structure(file, read_atoms(file))


def declares_all_chains(file: StructureFile) -> bool:
    """Whether it is one block of mmCIF that says what each of its residues is part of, and gives every sequence."""
    if len(file.blocks) != 1 or not len(structure := file.structure):
        return False
    declared = {name for entity in structure.entities if entity.full_sequence for name in entity.subchains}
    parts = (part for chain in structure[0] for part in chain.subchains())
    return all(part.subchain_id() in declared or part[0].entity_type in WITHOUT_SEQUENCE for part in parts)


def stated_sequences(block: gemmi.cif.Block) -> dict[str, str]:
    """Return the one-letter sequences that an mmCIF file states, by entity id."""
    rows = block.find("_entity_poly.", ["entity_id", SEQUENCE_ITEM])
    return {row.str(0): "".join(row.str(1).upper().split()) for row in rows}


def _released_structure(file: StructureFile) -> gemmi.Structure | None:
    """The structure of an archive's entry, which is taken at its word; None for a file that has to be read."""
    if not (file.block and any(map(file.block.find_values, _RELEASE_DATES)) and declares_all_chains(file)):
        return None
    file.structure.merge_chain_parts()
    file.structure.setup_entities()
    return file.structure


def _polymers(entities: list[Entity], structure: gemmi.Structure, block: gemmi.cif.Block) -> tuple[Polymer, ...]:
    stated = stated_sequences(block)  # which know every modified residue's parent; gemmi's table has the common ones
    parents = {modified.res_id.name: modified.parent_comp_id for modified in structure.mod_residues}
    polymers = []
    for entity in (entity for entity in entities if entity.chains):
        residues = entity.residues
        sequence = stated.get(entity.declared_as or "") or "".join(_letter(name, parents) for name in residues)
        bracketed = "".join(_letter(name, {}) if _is_plain(name) else f"({name})" for name in residues)
        polymers.append(Polymer(sequence, _type(entity, sequence), bracketed if "(" in bracketed else None))
    return tuple(dict.fromkeys(polymers))


def _letter(residue: str, parents: dict[str, str]) -> str:
    for name in (residue, parents.get(residue, "")):
        if letter := gemmi.find_tabulated_residue(name).one_letter_code.strip():
            return letter.upper()
    return sequence_letter(residue)


def _is_plain(residue: str) -> bool:
    """Whether mmCIF spells it with a bare letter: the standard amino acids and ribonucleotides."""
    known = gemmi.find_tabulated_residue(residue)
    return known.is_standard() and known.kind != gemmi.ResidueKind.DNA and residue != "UNK"


def _type(entity: Entity, sequence: str) -> PolymerType | None:
    if entity.type in (gemmi.PolymerType.PeptideL, gemmi.PolymerType.PeptideD):
        return amino_acid_type(sequence)
    return _NUCLEIC_TYPES.get(entity.type)


def _declared_ligands(structure: gemmi.Structure) -> list[str]:
    parts = (part for chain in structure[0] for part in chain.subchains())
    ligands = (residue for part in parts if part[0].entity_type == gemmi.EntityType.NonPolymer for residue in part)
    return [residue.name for residue in ligands if not residue.is_water()]


def _ligands(atoms: Atoms) -> list[str]:
    first = run_starts(atoms.residue)[:-1]
    return list(map(text_of, atoms.residue_name[first[atoms.is_ligand[first]]].tolist()))


def _pdb_id(structure: gemmi.Structure) -> str | None:
    with suppress(InputError, KeyError):
        return long_pdb_id(structure.info["_entry.id"])
    return None


def _ph(structure: gemmi.Structure, block: gemmi.cif.Block) -> float | None:
    """The pH of crystallisation. gemmi's crystals have that of a PDB file only."""
    stated = [gemmi.cif.as_number(value) for value in block.find_values("_exptl_crystal_grow.pH")]
    return next((ph for ph in stated or [crystal.ph for crystal in structure.meta.crystals] if 0 <= ph <= 14), None)


def _release_date(file: StructureFile) -> date | None:
    """The day of the first revision. One that cannot be read is None, which makes no template under any cut-off."""
    with suppress(ValueError):
        if not file.block:
            return min(date(*strptime(day.decode(), "%d-%b-%y")[:3]) for day in _REVDAT.findall(file.header))
        days = (gemmi.cif.as_string(value) for tag in _RELEASE_DATES for value in file.block.find_values(tag))
        return min(date.fromisoformat(day) for day in days if day)
    return None
