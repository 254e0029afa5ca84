"""Make RDKit's molecules: from an InChI or a SMILES, or from atoms and bonds.

RDKit is slow to import, so what scores a model imports this module only once it is needed.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat

import numpy as np
from rdkit import Chem, rdBase

from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.components import Component
from cameo_ops.structure.ligands.elements import IS_METAL
from cameo_ops.structure.ligands.molfiles import elements_and_bonds, parse_molfile
from cameo_ops.structure.limits import MAX_LIGAND_ATOMS

# By atomic number and valence, for files that have bond orders and no charges.
CHARGE_BY_VALENCE: dict[tuple[int, float], int] = {(5, 4): -1, (7, 4): 1, (8, 3): 1, (16, 3): 1}
_LONGEST_DESCRIPTOR = 10 * MAX_LIGAND_ATOMS  # characters


@lru_cache(maxsize=256)
def parse_descriptor(text: str) -> Chem.Mol | None:
    """Parse an InChI or a SMILES, without hydrogens. The molecule is shared: copy it before a change."""
    text = text.strip()
    if not text.isascii() or not 0 < len(text) <= _LONGEST_DESCRIPTOR:
        return None
    with rdBase.BlockLogs():
        parsed = Chem.MolFromInchi(text) if text.startswith("InChI=") else Chem.MolFromSmiles(text)
        return Chem.RemoveAllHs(parsed) if parsed and parsed.GetNumHeavyAtoms() else None


@lru_cache(maxsize=256)
def smiles_of_parts(text: str) -> tuple[str, ...]:
    """A SMILES for each connected part of an InChI or a SMILES."""
    parsed = parse_descriptor(text)
    return tuple(Chem.MolToSmiles(parsed).split(".")) if parsed else ()


@lru_cache(maxsize=256)
def smiles_bonds(smiles: str) -> list[list[int]]:
    """The bonds of a SMILES, by the positions of its atoms. A hydrogen that marks a double bond's side has one."""
    with rdBase.BlockLogs():
        parsed = Chem.MolFromSmiles(smiles) if parse_descriptor(smiles) else None
    return elements_and_bonds(parsed)[1].tolist() if parsed else []


def build_molecule(
    elements: Iterable[int], bonds: Iterable[Sequence[int]], orders: Sequence[int] = (), charges: Sequence[int] = ()
) -> Chem.Mol:
    """Build an unsanitised molecule from atomic numbers and pairs of atoms; by default with single bonds, uncharged."""
    molecule = Chem.RWMol()
    for element, charge in zip(elements, charges or repeat(0), strict=False):
        atom = Chem.Atom(int(element))
        atom.SetFormalCharge(charge)
        molecule.AddAtom(atom)
    for (first, second), order in zip(bonds, orders or repeat(1), strict=False):
        if first != second and not molecule.GetBondBetweenAtoms(first, second):
            molecule.AddBond(first, second, Chem.BondType.values[order])
    return molecule.GetMol()


def component_molecule(component: Component) -> Chem.Mol:
    """Build a compound of the dictionary, unsanitised."""
    return build_molecule(component.atomic_numbers, component.bonds.tolist(), component.bond_orders, component.charges)


def with_coordinates(molecule: Chem.Mol, xyz: Floats) -> Chem.Mol:
    """Copy a molecule, with (n_atoms, 3) coordinates in Å as its only conformer."""
    conformer = Chem.Conformer(len(xyz))
    conformer.SetPositions(np.ascontiguousarray(xyz))
    copy = Chem.Mol(molecule)
    copy.RemoveAllConformers()
    copy.AddConformer(conformer)
    return copy


def as_molfile(molecule: Chem.Mol, xyz: Floats) -> str:
    """Write a molecule at these coordinates as a molfile with an empty header. It need not be sound."""
    posed = with_coordinates(molecule, xyz)
    posed.UpdatePropertyCache(strict=False)
    with rdBase.BlockLogs():
        return "\n\n\n" + Chem.MolToMolBlock(posed, includeStereo=False, kekulize=False).split("\n", 3)[3]


def split_molfile(molfile: str, to_metals: Iterable[tuple[int, int]], groups: list[list[int]]) -> Iterator[str]:
    """A molfile for each group of heavy atoms, once these bonds to metals have been added as dative ones."""
    whole = Chem.RWMol(parse_molfile(molfile))
    for bond in to_metals:
        donor, metal = sorted(bond, key=lambda atom: IS_METAL[whole.GetAtomWithIdx(atom).GetAtomicNum()])
        whole.AddBond(donor, metal, Chem.BondType.DATIVE)
    for group in groups:
        part = Chem.RWMol(whole)
        part.BeginBatchEdit()
        for atom in set(range(whole.GetNumAtoms())).difference(group):
            part.RemoveAtom(atom)
        part.CommitBatchEdit()
        yield as_molfile(part, part.GetConformer().GetPositions())
