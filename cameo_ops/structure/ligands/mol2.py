"""Tripos MOL2 files, whose records become molfiles.

Their two tables are read here, and RDKit makes the molecule. Its own reader refuses the types of Amber and of many
docking programs, and turns every alcohol into an anion where a file has no hydrogens.
"""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import chain, combinations, islice

import numpy as np
from rdkit import Chem, rdBase

from cameo_ops.structure.ligands.elements import infer_elements
from cameo_ops.structure.ligands.molecules import HYDROGEN, OXYGEN, VIRTUAL, Molecule
from cameo_ops.structure.ligands.molfiles import MOST_ATOMS_OR_BONDS, read_molfile
from cameo_ops.structure.ligands.rdkit_molecules import CHARGE_BY_VALENCE, as_molfile, build_molecule
from cameo_ops.structure.limits import MAX_COORDINATE, MAX_LIGANDS

_MOLECULE = re.compile(r"^@<TRIPOS>MOLECULE[^\n]*\n", re.MULTILINE | re.IGNORECASE)
_AROMATIC = int(Chem.BondType.AROMATIC)
_ORDERS = {"2": 2, "3": 3, "ar": _AROMATIC}  # any other bond is single
_NITROGEN = 7
_MOST_TAUTOMERS = 50


def read_mol2(text: str, name: str) -> list[Molecule]:
    """Every record of a MOL2 file. One that cannot be read is kept, marked."""
    records = _MOLECULE.split(text, maxsplit=MAX_LIGANDS + 1)[1:] or [""]
    names = [f"{name}#{number}" for number in range(1, len(records) + 1)] if len(records) > 1 else [name]
    return [replace(molecule, source=name) for molecule in map(_molecule, names, records)]


def _molecule(name: str, record: str) -> Molecule:
    try:
        molfile = _as_molfile(record)
    except (ValueError, LookupError, RuntimeError):
        return Molecule(name, unreadable="it is not a valid MOL2 record, or is too large for a ligand")
    return read_molfile(name, record.partition("\n")[0].strip(), molfile)


def _as_molfile(record: str) -> str:
    counts = re.search(r"\n[ \t]*(\d{1,9})(?:[ \t]+(\d{1,9}))?[ \t\d\r]*\n", record.partition("@<")[0])
    atoms, bonds = _rows(record, "ATOM"), _rows(record, "BOND")
    if not counts or len(atoms) != int(counts[1]) or len(bonds) < int(counts[2] or 0):  # it breaks off
        raise ValueError(counts)
    xyz = np.array([(row[2], row[3], row[4]) for row in atoms], float).reshape(-1, 3)
    if not (np.abs(xyz) < MAX_COORDINATE).all():
        raise ValueError(xyz)
    elements = infer_elements([row[1] for row in atoms], [row[5].partition(".")[0] for row in atoms], xyz)
    position = {row[0]: index for index, row in enumerate(atoms)}
    typed = [(position[row[1]], position[row[2]], row[3].lower()) for row in bonds]
    real = np.flatnonzero(elements != VIRTUAL)
    index = {atom: at for at, atom in enumerate(real.tolist())}
    typed = [(index[a], index[b], kind) for a, b, kind in typed if a in index and b in index and kind != "nc"]
    molecule = build_molecule(elements[real], [(a, b) for a, b, _ in typed], [_ORDERS.get(k, 1) for *_, k in typed])
    with rdBase.BlockLogs():
        return as_molfile(_charged(_kekulised(_localised(molecule))), xyz[real])


def _rows(record: str, section: str) -> list[list[str]]:
    table = re.search(rf"^@<TRIPOS>{section}\s*?\n([^@]*)", record, re.MULTILINE | re.IGNORECASE)
    if table and table[1].count("\n") > 2 * MOST_ATOMS_OR_BONDS:
        raise ValueError(section)
    return [row for line in (table[1].splitlines() if table else ()) if (row := line.split()) and row[0][0] != "#"]


def _localised(molecule: Chem.Mol) -> Chem.Mol:
    """Outside rings, as in a carboxylate or a guanidine, one of an atom's "aromatic" bonds is double."""
    Chem.FastFindRings(molecule)
    delocalised = [bond for bond in molecule.GetBonds() if bond.GetIsAromatic() and not bond.IsInRing()]
    for bond in sorted(delocalised, key=lambda bond: min(_heavy_degree(atom) for atom in _ends(bond))):
        others = (other for atom in _ends(bond) for other in atom.GetBonds())
        is_taken = any(other.GetBondType() == Chem.BondType.DOUBLE for other in others)
        bond.SetBondType(Chem.BondType.SINGLE if is_taken else Chem.BondType.DOUBLE)
        bond.SetIsAromatic(False)
    for atom in molecule.GetAtoms():
        atom.SetIsAromatic(any(bond.GetIsAromatic() for bond in atom.GetBonds()))
    return molecule


def _kekulised(molecule: Chem.Mol) -> Chem.Mol:
    """Give rings double bonds. The file may not say which nitrogens have a hydrogen or a charge: the fewest do."""
    nitrogens = [atom.GetIdx() for atom in molecule.GetAromaticAtoms() if atom.GetAtomicNum() == _NITROGEN]
    for changed in islice(chain.from_iterable(combinations(nitrogens, n) for n in range(3)), _MOST_TAUTOMERS):
        tautomer = Chem.Mol(molecule)
        for atom in map(tautomer.GetAtomWithIdx, changed):
            atom.SetNumExplicitHs(int(atom.GetDegree() == 2))
            atom.SetFormalCharge(int(atom.GetDegree() == 3))
        tautomer.UpdatePropertyCache(strict=False)
        with suppress(Chem.MolSanitizeException):
            Chem.Kekulize(tautomer, clearAromaticFlags=True)
            return tautomer
    return molecule


def _charged(molecule: Chem.Mol) -> Chem.Mol:
    """Add the charges that valences demand, and that of the oxygen of a nitro group or an N-oxide."""
    for atom in molecule.GetAtoms():
        valence = sum(bond.GetBondTypeAsDouble() for bond in atom.GetBonds())
        if (charge := CHARGE_BY_VALENCE.get((atom.GetAtomicNum(), valence))) and not atom.GetIsAromatic():
            atom.SetFormalCharge(charge)
            single = (bond.GetOtherAtom(atom) for bond in atom.GetBonds() if bond.GetBondTypeAsDouble() == 1)
            if oxide := next((end for end in single if (end.GetAtomicNum(), end.GetDegree()) == (OXYGEN, 1)), None):
                oxide.SetFormalCharge(-max(charge, 0))
    return molecule


def _ends(bond: Chem.Bond) -> tuple[Chem.Atom, Chem.Atom]:
    return bond.GetBeginAtom(), bond.GetEndAtom()


def _heavy_degree(atom: Chem.Atom) -> int:
    return sum(other.GetAtomicNum() != HYDROGEN for other in atom.GetNeighbors())
