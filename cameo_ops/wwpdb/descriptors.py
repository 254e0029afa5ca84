"""A ligand's InChI and SMILES, which a pre-release gives and a released entry does not."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import gemmi
import numpy as np
from rdkit import Chem, rdBase

from cameo_ops.domain.entries import Ligand
from cameo_ops.structure.components import Component, component
from cameo_ops.structure.files import StructureFile

Positions = Mapping[str, Sequence[float]]  # by atom name

_ORDERS = {"SING": 1, "DOUB": 2, "TRIP": 3}
_BOND_ITEMS = ("atom_id_1", "atom_id_2", "value_order")
# An entry lists a ligand's hydrogens but no charges, so an element's valence tells them.
_CHARGES = {("N", 4): 1, ("N", 2): -1, ("O", 1): -1, ("O", 3): 1, ("S", 1): -1, ("S", 3): 1, ("P", 4): 1, ("B", 4): -1}


def describe_ligand(component_id: str, file: StructureFile | None = None) -> Ligand:
    """Return a component with its InChI and SMILES, or without them if its bonds are unknown.

    They come from the bundled dictionary or, for a newer component, from the mmCIF file of an entry that has it.
    """
    try:
        with rdBase.BlockLogs():
            if known := component(component_id):
                return _of_dictionary(known)
            return (
                _of_entry(component_id, file.block, file.structure[0]) if file and file.block else Ligand(component_id)
            )
    except (ValueError, RuntimeError, LookupError):  # no valid molecule, such as a metal cluster
        return Ligand(component_id)


@cache
def _of_dictionary(known: Component) -> Ligand:
    if not (names := known.atom_names):
        return Ligand(known.id)
    bonds = [(names[a], names[b], order) for (a, b), order in zip(known.bonds, known.bond_orders, strict=True)]
    molecule = _molecule(dict(zip(names, known.elements, strict=True)), bonds)
    for atom, charge, hydrogens in zip(molecule.GetAtoms(), known.charges, known.hydrogens, strict=True):
        atom.SetFormalCharge(charge)
        atom.SetNumExplicitHs(hydrogens)
    positions = {name: xyz for name, xyz in zip(names, known.positions.tolist(), strict=True) if np.isfinite(xyz).all()}
    return _ligand(known.id, _with_stereo(molecule, positions))


def _of_entry(component_id: str, block: gemmi.cif.Block, model: gemmi.Model) -> Ligand:
    def rows(category: str, *items: str) -> list[list[str]]:
        table = block.find(category, ["comp_id", *items])
        return [list(map(gemmi.cif.as_string, row))[1:] for row in table if row.str(0) == component_id]

    bonds = [(a, b, _ORDERS[order.upper()]) for a, b, order in rows("_chem_comp_bond.", *_BOND_ITEMS)]
    if not bonds:
        return Ligand(component_id)
    molecule = _molecule(dict(rows("_chem_comp_atom.", "atom_id", "type_symbol")), bonds)
    for atom in molecule.GetAtoms():
        valence = sum(bond.GetBondTypeAsDouble() for bond in atom.GetBonds())
        atom.SetFormalCharge(_CHARGES.get((atom.GetSymbol(), valence), 0))
    fullest = max((residue for chain in model for residue in chain if residue.name == component_id), key=len)
    molecule = _with_stereo(molecule, {atom.name: atom.pos.tolist() for atom in fullest.first_conformer()})
    stated = rows("_chem_comp_atom.", "atom_id", "pdbx_stereo_config")
    stated += rows("_chem_comp_bond.", *_BOND_ITEMS[:2], "pdbx_stereo_config")
    _complete_stereo(molecule, {frozenset(names): label.upper() for *names, label in stated})
    return _ligand(component_id, molecule)


def _molecule(elements: Mapping[str, str], bonds: Sequence[tuple[str, str, int]]) -> Any:
    molecule, indices = Chem.RWMol(), {}
    for name, symbol in elements.items():
        atom = Chem.Atom(gemmi.Element(symbol).atomic_number)
        atom.SetNoImplicit(True)
        atom.SetProp("name", name)
        indices[name] = molecule.AddAtom(atom)
    for first, second, order in bonds:
        molecule.AddBond(indices[first], indices[second], Chem.BondType.values[order])
    return molecule


def _with_stereo(molecule: Any, positions: Positions) -> Any:
    """The heavy atoms, with the stereochemistry of these positions.

    It stays open at a metal, and next to an atom that has no position.
    """
    molecule = Chem.RemoveHs(molecule)
    conformer, undecided = Chem.Conformer(molecule.GetNumAtoms()), []
    for atom in molecule.GetAtoms():
        if position := positions.get(atom.GetProp("name")):
            conformer.SetAtomPosition(atom.GetIdx(), position)
        else:
            undecided += [atom, *atom.GetNeighbors()]
        if gemmi.Element(atom.GetSymbol()).is_metal:
            undecided.append(atom)
    molecule.AddConformer(conformer)
    Chem.AssignStereochemistryFrom3D(molecule)
    molecule.RemoveAllConformers()
    for atom in undecided:
        atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
        for bond in atom.GetBonds():
            bond.SetStereo(Chem.BondStereo.STEREONONE)
    for bond in molecule.GetBonds():
        bond.SetBondDir(Chem.BondDir.NONE)
    return molecule


def _complete_stereo(molecule: Any, labels: Mapping[frozenset[str], str]) -> None:
    """Set what is open from the entry's R, S, E and Z. An open centre would tell which atoms are unresolved."""

    def label(*atoms: Any) -> str:
        return labels.get(frozenset(atom.GetProp("name") for atom in atoms), "")

    atoms = [atom for atom in molecule.GetAtoms() if label(atom) in ("R", "S") and not atom.GetChiralTag()]
    for atom in atoms:
        atom.SetChiralTag(Chem.ChiralType.CHI_TETRAHEDRAL_CW)
    bonds = {}
    for bond in molecule.GetBonds():
        ends = bond.GetBeginAtom(), bond.GetEndAtom()
        if label(*ends) in ("E", "Z") and not bond.GetStereo() and min(end.GetDegree() for end in ends) > 1:
            inner = {end.GetIdx() for end in ends}
            bond.SetStereoAtoms(*(min({atom.GetIdx() for atom in end.GetNeighbors()} - inner) for end in ends))
            bond.SetStereo(Chem.BondStereo.STEREOTRANS)
            bonds[bond.GetIdx()] = label(*ends)
    if not (atoms or bonds):
        return
    Chem.AssignCIPLabels(molecule, maxRecursiveIterations=1_000_000)
    for atom in atoms:
        if atom.GetPropsAsDict(True, True).get("_CIPCode", "").upper() != label(atom):
            atom.InvertChirality()
    for index, wanted in bonds.items():
        bond = molecule.GetBondWithIdx(index)
        if bond.GetPropsAsDict(True, True).get("_CIPCode") != wanted:
            is_trans = bond.GetStereo() == Chem.BondStereo.STEREOTRANS
            bond.SetStereo(Chem.BondStereo.STEREOCIS if is_trans else Chem.BondStereo.STEREOTRANS)


def _ligand(component_id: str, molecule: Any) -> Ligand:
    Chem.SetDoubleBondNeighborDirections(molecule)
    smiles = Chem.MolToSmiles(molecule)
    Chem.Kekulize(molecule, clearAromaticFlags=True)  # first: it fails once a ring has a single bond to a metal
    molecule = Chem.AddHs(molecule)  # or InChI takes a hydrogen from each atom that binds a metal
    for bond in molecule.GetBonds():
        if bond.GetBondType() == Chem.BondType.DATIVE:  # RDKit's bond to a metal, which InChI does not know
            bond.SetBondType(Chem.BondType.SINGLE)
    return Ligand(component_id, Chem.MolToInchi(molecule) or None, smiles)
