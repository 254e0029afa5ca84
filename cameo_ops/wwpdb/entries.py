"""Reads what a PDB or mmCIF file says of its entry: polymers, ligands, release date, method."""

import codecs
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
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.fileio.compression import unpack
from cameo_ops.structure.parsing import TooManyPartsError, check_pdb_lines, parse_mmcif
from cameo_ops.wwpdb.archive import MMCIF_START
from cameo_ops.wwpdb.entities import infer_entities

SEQUENCE_ITEM = "pdbx_seq_one_letter_code_can"
REVISION_DATES = "_pdbx_audit_revision_history.revision_date"

_NUCLEIC_TYPES = {gemmi.PolymerType.Dna: PolymerType.DNA, gemmi.PolymerType.Rna: PolymerType.RNA}
# Old files number their lines where the element and the charge now stand.
_JUNK_PAST_COLUMN_72 = re.compile(rb"^((?:ATOM  |HETATM).{66}).{4}(?![ A-Za-z]{2}(?:\d[+-]|[+-]\d|\s|$)).+", re.M)
_REVDAT = re.compile(rb"^REVDAT.{7}(\d\d-[A-Z]{3}-\d\d)", re.M)


@dataclass(frozen=True)
class Deposit:
    """An entry with the facts of its experiment and its release."""

    entry: Entry
    release_date: date | None
    method: str | None
    resolution_angstrom: float | None
    assembly_chains: int | None = None  # in the first assembly


def read_entry(data: bytes, name: str) -> Deposit:
    """Read the entry in a PDB or mmCIF file, gzipped or not. `name` becomes its name, and stands in errors."""
    structure, block, text = _parse(data, name)
    try:
        polymers = _polymers(structure, block)
        if not polymers:
            raise InputError(f"{name}: the file holds no chain of amino acids or nucleotides")
        entry = Entry(name, _pdb_id(structure), polymers, _ligands(structure), _ph(structure, block))
        method = "; ".join(experiment.method for experiment in structure.meta.experiments if experiment.method)
        method = method or dict(structure.info.items()).get("_exptl.method", "")
        counts = block.find_values("_pdbx_struct_assembly.oligomeric_count")
        chains = int(counts[0]) if counts and counts[0].isdecimal() else None
        return Deposit(entry, _release_date(block, text), method or None, structure.resolution or None, chains)
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: a name or sequence in the file is not UTF-8 text") from error


def read_structure(data: bytes, name: str) -> gemmi.Structure:
    """Read a file's coordinates, with an entity and a sequence for every polymer chain."""
    return _parse(data, name)[0]


def stated_sequences(block: gemmi.cif.Block) -> dict[str, str]:
    """Return the one-letter sequences that an mmCIF file states, by entity id."""
    rows = block.find("_entity_poly.", ["entity_id", SEQUENCE_ITEM])
    return {row.str(0): "".join(row.str(1).upper().split()) for row in rows}


def _parse(data: bytes, name: str) -> tuple[gemmi.Structure, gemmi.cif.Block, bytes]:
    text = unpack(data, name).removeprefix(codecs.BOM_UTF8)
    try:
        if MMCIF_START.match(text):
            block = parse_mmcif(text)[0]
            structure = gemmi.make_structure_from_block(block)
        else:
            check_pdb_lines(text)
            block = gemmi.cif.Block("pdb")
            structure = gemmi.read_pdb_string(_JUNK_PAST_COLUMN_72.sub(rb"\1", text))
        if not len(structure) or not structure[0].count_atom_sites():
            raise InputError(f"{name}: no atoms were found; is it a PDB or mmCIF file?")
        structure.merge_chain_parts()
        for part in (*structure[0], *structure.entities):  # gemmi gives a chain without a name no entity
            part.name = part.name or "_"
        structure.setup_entities()
        infer_entities(structure)
    except TooManyPartsError as error:
        raise InputError(f"{name}: {error}", ScoreReason.TOO_LARGE) from error
    except (RuntimeError, ValueError, IndexError) as error:
        raise InputError(f"{name}: not a readable PDB or mmCIF file ({error})") from error
    return structure, block, text


def _polymers(structure: gemmi.Structure, block: gemmi.cif.Block) -> tuple[Polymer, ...]:
    stated = stated_sequences(block)  # which know every modified residue's parent; gemmi's table has the common ones
    parents = {modified.res_id.name: modified.parent_comp_id for modified in structure.mod_residues}
    polymers = []
    for entity in structure.entities:
        if entity.entity_type != gemmi.EntityType.Polymer or not (entity.subchains and entity.full_sequence):
            continue
        residues = [gemmi.Entity.first_mon(name) for name in entity.full_sequence]
        sequence = stated.get(entity.name) or "".join(_letter(name, parents) for name in residues)
        bracketed = "".join(_letter(name, {}) if _is_plain(name) else f"({name})" for name in residues)
        polymers.append(Polymer(sequence, _type(entity, sequence), bracketed if "(" in bracketed else None))
    return tuple(dict.fromkeys(polymers))


def _letter(residue: str, parents: dict[str, str]) -> str:
    for name in (residue, parents.get(residue, "")):
        if letter := gemmi.find_tabulated_residue(name).one_letter_code.strip():
            return letter.upper()
    return "X"


def _is_plain(residue: str) -> bool:
    """Whether mmCIF spells it with a bare letter: the standard amino acids and ribonucleotides."""
    known = gemmi.find_tabulated_residue(residue)
    return known.is_standard() and known.kind != gemmi.ResidueKind.DNA and residue != "UNK"


def _type(entity: gemmi.Entity, sequence: str) -> PolymerType | None:
    if entity.polymer_type in (gemmi.PolymerType.PeptideL, gemmi.PolymerType.PeptideD):
        return amino_acid_type(sequence)
    return _NUCLEIC_TYPES.get(entity.polymer_type)


def _ligands(structure: gemmi.Structure) -> tuple[Ligand, ...]:
    names = (
        residue.name
        for chain in structure[0]
        for residue in chain
        if residue.entity_type == gemmi.EntityType.NonPolymer and not residue.is_water()
    )
    return tuple(Ligand(name) for name in dict.fromkeys(names))


def _pdb_id(structure: gemmi.Structure) -> str | None:
    with suppress(InputError, KeyError):
        return long_pdb_id(structure.info["_entry.id"])
    return None


def _ph(structure: gemmi.Structure, block: gemmi.cif.Block) -> float | None:
    """The pH of crystallisation. gemmi's crystals have that of a PDB file only."""
    stated = [gemmi.cif.as_number(value) for value in block.find_values("_exptl_crystal_grow.pH")]
    return next((ph for ph in stated or [crystal.ph for crystal in structure.meta.crystals] if 0 <= ph <= 14), None)


def _release_date(block: gemmi.cif.Block, text: bytes) -> date | None:
    """The day of the first revision. One that cannot be read is None, which makes no template under any cut-off."""
    tags = (REVISION_DATES, "_database_PDB_rev.date")
    days = [gemmi.cif.as_string(value) for tag in tags for value in block.find_values(tag)]
    with suppress(ValueError):
        if any(days):
            return min(date.fromisoformat(day) for day in days if day)
        return min(date(*strptime(day.decode(), "%d-%b-%y")[:3]) for day in _REVDAT.findall(text))
    return None
