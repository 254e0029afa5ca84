"""Ligands in a PDBQT, PDB or mmCIF file of their own, whose atoms the structure reader reads."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.structure.arrays import run_starts, spread
from cameo_ops.structure.atoms import read_atoms
from cameo_ops.structure.files import StructureFile, parse_structure
from cameo_ops.structure.formats import CONECT_LINE
from cameo_ops.structure.ligands.molecules import Molecule, listing
from cameo_ops.structure.ligands.residues import StatedChemistry, molecule_of
from cameo_ops.structure.limits import MAX_LIGANDS
from cameo_ops.structure.names.renaming import standard_names
from cameo_ops.structure.records.pdb import serial_of
from cameo_ops.structure.records.sections import sections_of
from cameo_ops.structure.records.table import Records, name_codes, text_of
from cameo_ops.structure.residues import is_standard

_MODEL = re.compile(rb"^(?=MODEL\b)|(?<=\nEND\n)", re.MULTILINE)
_LATER_MODEL = re.compile(rb"MODEL +(?![01]\b)\d")
_DOCKING_SCORE = re.compile(rb"VINA RESULT|minimizedAffinity|Estimated Free Energy")
_SIDE_CHAIN = re.compile(rb"^BEGIN_RES.*?(?:^END_RES|\Z)", re.MULTILINE | re.DOTALL)
_AFTER_TREE = re.compile(rb"^TORSDOF", re.MULTILINE)
_TREE = re.compile(rb"^ROOT\b.*?(?:^TORSDOF|\Z)", re.MULTILINE | re.DOTALL)
_ATOM = re.compile(rb"^(?:ATOM|HETATM)", re.MULTILINE)
_SMILES = re.compile(rb"^REMARK SMILES (?!IDX)(\S+)", re.MULTILINE)
_SMILES_INDICES = re.compile(rb"^REMARK SMILES IDX((?: +\d{1,5})*)", re.MULTILINE)
_MOST_TRACE_ATOMS = 100  # in one MODEL of ligands
_MOST_SHARED_BYTES = 100_000  # of the CONECT records that follow the last MODEL and hold for all


def read_poses(name: str, text: bytes, warnings: list[str]) -> list[Molecule]:
    """The molecules of every MODEL, without water. Raises InputError if one cannot be read.

    What a docking program has ranked below its first pose is left out, and so are its flexible side chains.
    """
    file = parse_structure(text, name)
    found = [(molecule, None) for molecule in _molecules(file)] if file.block else _by_model(file)
    by_cause = defaultdict(list)
    numbered = list(islice(found, MAX_LIGANDS + 1))
    for number, (molecule, cause) in enumerate(numbered, 1):
        by_cause[cause].append(replace(molecule, name=f"{name}#{number}" if len(numbered) > 1 else name, source=name))
    kept = by_cause.pop(None, [Molecule(name, unreadable="it has no heavy atom of a ligand")])
    warnings += [f"{cause}: {listing(molecules)}" for cause, molecules in by_cause.items()]
    return kept


def has_only_ligands(text: bytes) -> bool:
    """Whether a PDBQT, PDB or mmCIF text has no polymer. In a tree of torsions, even a peptide is a ligand."""
    if b"ROOT" in text and not _ATOM.search(_TREE.sub(b"", text)):
        return True
    first = text.partition(b"\nENDMDL")[0]
    if any(first.count(atom) > _MOST_TRACE_ATOMS for atom in (b" CA ", b" OP1 ")):  # spares most models a reading
        return False
    try:
        atoms = read_atoms(parse_structure(text, ""))
    except InputError:
        return False
    return bool(atoms.is_ligand.any() and not atoms.is_polymer.any())


def _by_model(file: StructureFile) -> Iterator[tuple[Molecule, str | None]]:
    """Yield each molecule of a PDB or PDBQT file, with the cause if it is to be left out."""
    models = _MODEL.split(file.text, maxsplit=MAX_LIGANDS + 2)
    shared = b"".join(CONECT_LINE.findall(file.text.rpartition(b"\nENDMDL")[2]))[:_MOST_SHARED_BYTES]
    for index, model in enumerate(filter(_ATOM.search, models)):
        is_lower = index and _LATER_MODEL.match(model) and _DOCKING_SCORE.search(model)
        cause = "poses that the docking program ranked below its first were left out" if is_lower else None
        for part in filter(_ATOM.search, _AFTER_TREE.split(_SIDE_CHAIN.sub(b"", model), maxsplit=MAX_LIGANDS)):
            if _TREE.search(part):
                yield _tree(file.name, part), cause
            else:
                text = part + b"\n" + (b"" if b"CONECT" in part or b"\nENDMDL" not in part else shared)
                yield from ((molecule, cause) for molecule in _molecules(parse_structure(text, file.name)))
        for side_chain in filter(_ATOM.search, _SIDE_CHAIN.findall(model)):
            yield _tree(file.name, side_chain), cause or "flexible side chains are no ligands, and were left out"


def _molecules(file: StructureFile) -> Iterator[Molecule]:
    """Yield each residue. The residues of a peptide or an oligonucleotide are one molecule."""
    stated = None
    for section in sections_of(file):
        records = _with_standard_ions(section.read())
        names = [text_of(name) for name in np.unique(records.residue_name).tolist()]
        stated = stated or StatedChemistry.of(file, names)
        standard = [name.encode() for name in names if is_standard(name)]
        in_chain = np.isin(records.span, records.span[np.isin(records.residue_name, standard)])
        residues = defaultdict(list)
        for row in np.flatnonzero(records.residue_name != b"HOH").tolist():
            residue = () if in_chain[row] else (records.number[row], records.insertion[row], records.residue_name[row])
            residues[records.span[row], residue].append(row)
        molecules = (molecule_of(records, np.array(rows), stated) for rows in residues.values())
        yield from (molecule for molecule in molecules if len(molecule.xyz))


def _with_standard_ions(records: Records) -> Records:
    starts = run_starts(records.span, records.number, name_codes(records.residue_name))
    residue, is_no_polymer = spread(np.arange(len(starts) - 1), starts), np.ones(len(records.xyz), bool)
    residue_name, name = standard_names(residue, records.residue_name, records.name, records.xyz, is_no_polymer)
    return replace(records, residue_name=residue_name, name=name)


def _tree(name: str, text: bytes) -> Molecule:
    """The molecule of one tree of torsions, whatever its residues. Meeko's remarks give its bonds."""
    sections = [section.read() for section in sections_of(parse_structure(text + b"\n", name))]
    is_open = any((b"\n" + text).count(b"\n" + word) != text.count(b"\nEND" + word) for word in (b"ROOT", b"BRANCH"))
    if is_open or len(sections) != 1:
        return Molecule(name, unreadable="its tree of torsions breaks off")
    smiles = _SMILES.search(text)
    bonds = _bonds_by_serial(text_of(smiles[1]), b"".join(_SMILES_INDICES.findall(text))) if smiles else {}
    molecule = molecule_of(sections[0], np.arange(len(sections[0].xyz)), StatedChemistry({}, {}, bonds))
    return replace(molecule, smiles=text_of(smiles[1]) if smiles else None)


def _bonds_by_serial(smiles: str, indices: bytes) -> dict[int, list[int]]:
    """A SMILES's bonds as CONECT records would give them. `indices` pairs its atoms, from 1, with serial numbers."""
    from cameo_ops.structure.ligands.rdkit_molecules import smiles_bonds  # slow to import

    words = indices.split()
    serial = {int(atom) - 1: serial_of(number.rjust(5)) for atom, number in zip(words[::2], words[1::2], strict=False)}
    partners = defaultdict(list)
    for first, second in smiles_bonds(smiles):
        if first in serial and second in serial:
            partners[serial[first]].append(serial[second])
    return partners
