"""Make RDKit's molecules: from an InChI or a SMILES, or from atoms and bonds.

RDKit is slow to import, so what scores a model imports this module only once it is needed.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import repeat

import numpy as np
from rdkit import Chem, rdBase

from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.components import Component
from cameo_ops.structure.limits import MAX_LIGAND_ATOMS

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
