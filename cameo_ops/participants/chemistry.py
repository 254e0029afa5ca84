"""Whether a ligand's id names its molecule, and a SMILES of it that prediction programs can build.

RDKit is slow to import, so what makes a request imports this module only once it is needed.
"""

import re
from collections import Counter
from functools import lru_cache

import numpy as np
from rdkit import Chem, rdBase

from cameo_ops.domain.entries import Ligand
from cameo_ops.structure.components import Component, component
from cameo_ops.structure.ligands.elements import IS_METAL
from cameo_ops.structure.ligands.rdkit_molecules import component_molecule, parse_descriptor, with_coordinates

_CARBON, _NITROGEN = 6, 7
_BONDS_OF_A_COMPLEX = 4
_PROTONATION = re.compile(r"/p[^/]*")  # an InChI's layer


def molecule_of(ligand: Ligand) -> Chem.Mol | None:
    """The ligand's molecule, from its SMILES or else its InChI. None if neither gives one with real atoms."""
    parsed = (parse_descriptor(text) for text in (ligand.smiles, ligand.inchi) if text)
    return next((found for found in parsed if found and all(map(Chem.Atom.GetAtomicNum, found.GetAtoms()))), None)


@lru_cache(maxsize=4096)
def is_misnamed(ligand: Ligand) -> bool:
    """Whether the dictionary has another molecule under the ligand's id, as it has for an in-house LIG.

    Protonation, tautomers and stereochemistry that the ligand leaves open make no other molecule.
    """
    entry, molecule = component(ligand.component_id), molecule_of(ligand)
    if not entry or not molecule:
        return False
    if Counter(entry.atomic_numbers.tolist()) != Counter(atom.GetAtomicNum() for atom in molecule.GetAtoms()):
        return True
    if molecule.GetNumAtoms() == 1:  # an ion's charge tells FE from FE2, unless it is left out
        atom = molecule.GetAtomWithIdx(0)
        return atom.GetFormalCharge() not in (0, entry.charges[0]) or atom.GetTotalNumHs() != entry.hydrogens[0]
    has_positions = bool(np.isfinite(entry.positions).all() and entry.positions.any())
    with rdBase.BlockLogs():
        listed = _of_dictionary(entry, has_positions)
        listed, stated = _comparable(listed, molecule, has_metal=bool(IS_METAL[entry.atomic_numbers].any()))
    if listed.GetNumBonds() != stated.GetNumBonds():
        return True
    return bool(stated.GetNumAtoms()) and not listed.HasSubstructMatch(stated, useChirality=has_positions)


def ids_of(ligand: Ligand) -> list[str]:
    """The ids that name this very molecule: its own and, for an ion with a name such as SOD, the dictionary's."""
    names, molecule = [ligand.component_id], molecule_of(ligand)
    if molecule and molecule.GetNumAtoms() == 1:
        symbol = molecule.GetAtomWithIdx(0).GetSymbol().upper()
        names += filter(component, ["IOD" if symbol == "I" else symbol, f"{symbol}{Chem.GetFormalCharge(molecule)}"])
    return [name for name in names if not is_misnamed(Ligand(name, ligand.inchi, ligand.smiles))]


def binds_metal(component_id: str) -> bool:
    """Whether the dictionary's component holds a metal, and is no lone ion."""
    entry = component(component_id)
    return bool(entry and len(entry.elements) > 1 and IS_METAL[entry.atomic_numbers].any())


def readable_smiles(ligand: Ligand) -> str | None:
    """A SMILES that RDKit reads, as every program does: the announced one if possible."""
    if (molecule := molecule_of(ligand)) is None:
        return None
    is_announced = ligand.smiles and molecule is parse_descriptor(ligand.smiles)
    return ligand.smiles if is_announced else Chem.MolToSmiles(molecule)


def inchi_of(ligand: Ligand) -> str | None:
    """The InChI of the ligand's molecule, if it has one."""
    with rdBase.BlockLogs():
        return (molecule := molecule_of(ligand)) and (Chem.MolToInchi(molecule) or None)


def with_metals_apart(smiles: str) -> str | None:
    """The SMILES of a complex such as haem with its metal as a free ion, as in an InChI. None for other molecules.

    RDKit finds no conformer for many such complexes, or stalls. Clusters, and anions such as vanadate, are no trouble.
    """
    molecule = Chem.RWMol(parse_descriptor(smiles) or Chem.Mol())
    bonds = [
        (atom.GetIdx(), bond.GetOtherAtomIdx(atom.GetIdx()), bond.GetBondType())
        for atom in molecule.GetAtoms()
        if IS_METAL[atom.GetAtomicNum()] and atom.GetDegree() >= _BONDS_OF_A_COMPLEX
        if any(other.GetAtomicNum() == _NITROGEN for other in atom.GetNeighbors())
        for bond in atom.GetBonds()
    ]
    if not bonds:
        return None
    Chem.Kekulize(molecule, clearAromaticFlags=True)
    for metal, donor, kind in bonds:
        if not molecule.GetBondBetweenAtoms(metal, donor):  # between two metals
            continue
        electrons = 0 if kind == Chem.BondType.DATIVE else int(kind)
        for atom, charge in (molecule.GetAtomWithIdx(metal), electrons), (molecule.GetAtomWithIdx(donor), -electrons):
            atom.SetNumExplicitHs(atom.GetTotalNumHs())
            atom.SetNoImplicit(True)
            atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
            atom.SetFormalCharge(atom.GetFormalCharge() + charge)
        molecule.RemoveBond(metal, donor)
    for bond in molecule.GetBonds():  # E and Z within a macrocycle only hinder the search
        if bond.IsInRing():
            bond.SetStereo(Chem.BondStereo.STEREONONE)
        bond.SetBondDir(Chem.BondDir.NONE)
    with rdBase.BlockLogs():
        if Chem.SanitizeMol(molecule, catchErrors=True):
            return None
    Chem.SetDoubleBondNeighborDirections(molecule)
    return apart if parse_descriptor(apart := Chem.MolToSmiles(molecule)) else None


def _of_dictionary(entry: Component, has_positions: bool) -> Chem.Mol:
    molecule = component_molecule(entry)
    for atom, hydrogens in zip(molecule.GetAtoms(), entry.hydrogens, strict=True):
        atom.SetNumExplicitHs(hydrogens)
        atom.SetNoImplicit(True)
    molecule.UpdatePropertyCache(strict=False)
    Chem.SanitizeMol(molecule, Chem.SANITIZE_ALL ^ Chem.SANITIZE_PROPERTIES, catchErrors=True)
    if has_positions:
        molecule = with_coordinates(molecule, entry.positions)
        Chem.AssignStereochemistryFrom3D(molecule)
        molecule.RemoveAllConformers()
    return molecule


def _comparable(first: Chem.Mol, second: Chem.Mol, has_metal: bool) -> tuple[Chem.Mol, Chem.Mol]:
    if not has_metal and (one := _standard_form(first)) and (other := _standard_form(second)):
        return one, other
    return _skeleton(first), _skeleton(second)


def _standard_form(molecule: Chem.Mol) -> Chem.Mol | None:
    """The molecule in the tautomer and the protonation that its InChI leads to."""
    try:
        return parse_descriptor(_PROTONATION.sub("", Chem.MolToInchi(molecule)))
    except ValueError:  # impossible valences
        return None


def _skeleton(molecule: Chem.Mol) -> Chem.Mol:
    """What all ways of writing a complex share: the bonds between non-metals, and each carbon's hydrogens and hand."""
    skeleton = Chem.RWMol(molecule)
    for atom in skeleton.GetAtoms():
        is_carbon = atom.GetAtomicNum() == _CARBON
        atom.SetIsotope(1 + atom.GetTotalNumHs() if is_carbon else 0)  # a match ignores hydrogens, and heeds isotopes
        atom.SetFormalCharge(0)
        atom.SetNumRadicalElectrons(0)
        if not is_carbon or any(IS_METAL[other.GetAtomicNum()] for other in atom.GetNeighbors()):
            atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
    for bond in skeleton.GetBonds():
        bond.SetBondType(Chem.BondType.SINGLE)
        bond.SetStereo(Chem.BondStereo.STEREONONE)
    skeleton.BeginBatchEdit()
    for atom in skeleton.GetAtoms():
        # Lone atoms are counted already, and a match would try each of their orders.
        if IS_METAL[atom.GetAtomicNum()] or all(IS_METAL[other.GetAtomicNum()] for other in atom.GetNeighbors()):
            skeleton.RemoveAtom(atom.GetIdx())
    skeleton.CommitBatchEdit()
    return skeleton
