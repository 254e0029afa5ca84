"""Complexes for tests, made from the bundled PDB entries with gemmi and RDKit alone."""

import gemmi
from biotite.structure import info
from rdkit import Chem
from rdkit.Chem import AllChem

from tests.scoring.structures import DATA, assemble

CHLOROQUINE = "CCN(CC)CCCC(C)Nc1ccnc2cc(Cl)ccc12"
POSE_SCORES = ("bisyrmsd", "lddt_pli", "lddt_lp", "ligand_drmsd", "ligand_contacts")


def bound(name, chains="A"):
    """These chains of a bundled entry with their ligands."""
    source = gemmi.read_structure(str(next(DATA.glob(f"*/{name}.*"))))
    source.merge_chain_parts()
    source.remove_alternative_conformations()
    source.remove_hydrogens()
    source.remove_waters()
    return assemble({chain: source[0][chain] for chain in chains})


def ligand_of(structure, name="CLQ", chain="A"):
    return next(residue for residue in structure[0][chain] if residue.name == name)


def without_ligands(structure):
    return assemble({chain.name: [residue for residue in chain if residue.het_flag == "A"] for chain in structure[0]})


def add_ligand(structure, name, atoms, chain="Z"):
    """`atoms` holds each one's element and position."""
    if not structure[0].find_chain(chain):
        structure[0].add_chain(gemmi.Chain(chain))
    residue = gemmi.Residue()
    residue.name, residue.het_flag, residue.seqid = name, "H", gemmi.SeqId(len(structure[0][chain]) + 1, " ")
    for element, position in atoms:
        atom = gemmi.Atom()
        atom.name, atom.element, atom.pos = element.upper(), gemmi.Element(element), gemmi.Position(*position)
        residue.add_atom(atom)
    structure[0][chain].add_residue(residue)
    return structure


def anonymised(structure, name="LIG"):
    """Chloroquine as a docking program writes it: no id, atoms named by element, and in another order."""
    atoms = [(atom.element.name, atom.pos.tolist()) for atom in ligand_of(structure)]
    return add_ligand(without_ligands(structure), name, atoms[1::2] + atoms[::2])


def pdb(structure):
    return structure.make_pdb_string(gemmi.PdbWriteOptions(minimal=True))


def molecule(residue):
    """Chloroquine for RDKit, with the residue's atoms in their order."""
    bare = Chem.MolFromPDBBlock(pdb(assemble({"A": [residue]})))
    return AllChem.AssignBondOrdersFromTemplate(Chem.MolFromSmiles(CHLOROQUINE), bare)


def sdf(residue):
    return Chem.MolToMolBlock(molecule(residue)) + "$$$$\n"


def atomic_numbers(symbols):
    return [gemmi.Element(symbol).atomic_number for symbol in symbols]


def from_dictionary(name, centre):
    """A component of the dictionary for RDKit, without hydrogens, in its ideal shape around a point."""
    component = info.residue(name)
    component = component[component.element != "H"]
    component.coord += centre - component.coord.mean(axis=0)
    built = Chem.RWMol()
    for number, charge in zip(atomic_numbers(component.element), component.charge.tolist(), strict=True):
        built.GetAtomWithIdx(built.AddAtom(Chem.Atom(number))).SetFormalCharge(charge)
    component.bonds.remove_aromaticity()
    for first, second, order in component.bonds.as_array().tolist():
        built.AddBond(first, second, Chem.BondType.values[order if order <= 3 else 1])
    built.AddConformer(Chem.Conformer(len(component)))
    built.GetConformer().SetPositions(component.coord.astype(float))
    built.UpdatePropertyCache(strict=False)
    return built.GetMol(), component.atom_name.tolist()


def as_sdf(*molecules):
    return "".join(Chem.MolToMolBlock(molecule, kekulize=False) + "$$$$\n" for molecule in molecules)


def shifted(molecule, shift):
    copy = Chem.Mol(molecule)
    copy.GetConformer().SetPositions(molecule.GetConformer().GetPositions() + shift)
    return copy
