"""Ligands that come with their bonds: SDF files and molfiles, and the molfiles inside CASP's LG format."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from cameo_ops.structure.formats import is_casp
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.limits import MAX_LIGAND_ATOMS, MAX_LIGANDS

_LG_HEADER = re.compile(r"PFRMAT(?<!.PFRMAT)[ \t]+LG")  # at a line's start; a leading ^ makes the search slow
_LG_LIGAND = re.compile(r"^LIGAND[ \t]+(\S+)[ \t]*(\S*)", re.MULTILINE)
_LG_MODEL = re.compile(r"^MODEL[ \t]+\d", re.MULTILINE)
_COUNTS_LINE = re.compile(r"^[ \d]{6,40}[Vv][23]000", re.MULTILINE)
SOURCE_ITEM = "> <CAMEO_FILE>"  # where several files were made one SDF, it says which of them a record was in
_SOURCE = re.compile(rf"\n{SOURCE_ITEM}\r?\n(\d+)")
_COMPONENT_ID = re.compile(r"[A-Z0-9]{1,5}")
_V3000_COUNTS = re.compile(r"^M  V30 COUNTS\s+(\d{1,20})\s+(\d{0,20})", re.MULTILINE | re.IGNORECASE)
# With hydrogens. RDKit reserves memory for as many as a file claims, and lists them in quadratic time.
MOST_ATOMS_OR_BONDS = 4 * MAX_LIGAND_ATOMS


def lg_ligands(text: bytes) -> list[Molecule]:
    """The ligands that follow the receptor in a model of CASP's LG format; none in any other file."""
    return read_lg(text.decode("utf-8", "replace"), "LIGAND ") if is_casp(text) else []


def read_lg(text: str, prefix: str) -> list[Molecule]:
    """The first pose of each ligand of the first model, if the text is in CASP's LG format."""
    if not _LG_HEADER.search(text):
        return []
    first_model = "".join(_LG_MODEL.split(text, maxsplit=2)[:2])
    parts = _LG_LIGAND.split(first_model, maxsplit=MAX_LIGANDS + 1)[1:]
    records = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return [read_molfile(prefix + number, title, record) for number, title, record in records]


def read_sdf(text: str, name: str) -> list[Molecule]:
    """Every record of an SDF file. One that cannot be read is kept, marked."""
    records = [record for record in re.split(r"\$\$\$\$.*\n?", text, maxsplit=MAX_LIGANDS + 1) if record.strip()]
    molecules = []
    for number, record in enumerate(records or [""], 1):
        title, source = record.partition("\n")[0].strip(), _SOURCE.search(record)
        molecule = read_molfile(f"{name}#{number}" if len(records) > 1 else name, title, record)
        molecules.append(replace(molecule, source=f"{name} {source[1]}" if source else name))
    return molecules


def parse_molfile(molfile: str) -> Any:
    """RDKit's molecule without hydrogens, or None. Valences are not checked, since only the bond graph counts."""
    from rdkit import Chem, rdBase  # slow to import, and most pairs have no molfile

    with rdBase.BlockLogs():
        parsed = Chem.MolFromMolBlock(molfile, sanitize=False, removeHs=False, strictParsing=False)
        return parsed and Chem.RemoveAllHs(parsed, sanitize=False)


def elements_and_bonds(parsed: Any) -> tuple[np.ndarray, np.ndarray]:
    """The atomic numbers, (atoms,), and the bonds, (bonds, 2), of an RDKit molecule."""
    elements = [atom.GetAtomicNum() for atom in parsed.GetAtoms()]
    bonds = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in parsed.GetBonds()]
    return np.array(elements, np.int64), np.array(bonds, np.int64).reshape(-1, 2)


def read_molfile(name: str, title: str, record: str) -> Molecule:
    """One molfile's heavy atoms and bonds. If it cannot be read, the molecule says so."""
    # The three lines of the header say nothing, and mailers and LG writers drop the empty ones.
    counts = _COUNTS_LINE.search(record)
    molfile = "\n\n\n" + record[counts.start() :] if counts else record
    component = title if _COMPONENT_ID.fullmatch(title) else None
    is_huge = any(int(n or 0) > MOST_ATOMS_OR_BONDS for counts in _V3000_COUNTS.findall(molfile) for n in counts)
    if is_huge or (parsed := parse_molfile(molfile)) is None or not parsed.GetNumConformers():
        return Molecule(name, component, unreadable="it is not a valid molfile")
    elements, bonds = elements_and_bonds(parsed)
    xyz = np.ascontiguousarray(parsed.GetConformer().GetPositions())
    molecule = Molecule(name, component, elements=elements, xyz=xyz)
    return replace(molecule, bonds=bonds, has_all_bonds=True, molfile=molfile) if len(bonds) else molecule
