"""The copy of a model's ligand files that others may see. It is written anew, so no word of theirs is left in it."""

from collections.abc import Iterable

from cameo_ops.scoring.ligands.bonds import bond_graph, stated_bonds
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.ligands.molfiles import SOURCE_ITEM, elements_and_bonds, parse_molfile


def anonymous_ligands(molecules: Iterable[Molecule]) -> bytes:
    """The heavy atoms and the bonds of those ligands that can be read, as one SDF that scores as they do."""
    readable, numbers = [molecule for molecule in molecules if not molecule.fault], dict[object, int]()
    # Only those of one file may be ranked poses.
    files = [numbers.setdefault(molecule.source or molecule, len(numbers) + 1) for molecule in readable]
    items = (f"{SOURCE_ITEM}\n{file}\n\n" * (len(numbers) > 1) for file in files)
    return "".join(f"{_molfile(molecule)}{item}$$$$\n" for molecule, item in zip(readable, items, strict=True)).encode()


def _molfile(molecule: Molecule) -> str:
    from cameo_ops.structure.ligands.rdkit_molecules import as_molfile, build_molecule  # slow to import

    if molecule.molfile:
        parsed = parse_molfile(molecule.molfile)
        orders = [int(bond.GetBondType()) for bond in parsed.GetBonds()]
        charges = [atom.GetFormalCharge() for atom in parsed.GetAtoms()]
        elements, bonds = elements_and_bonds(parsed)
        return as_molfile(build_molecule(elements, bonds.tolist(), orders, charges), molecule.xyz)
    # Bonds that nothing states are left for the scorer to find, which knows the reference's compounds.
    graph = stated_bonds(molecule)
    if not graph and molecule.smiles and (described := bond_graph(molecule)).is_connected:
        graph = described

    return as_molfile(
        build_molecule(graph.elements if graph else molecule.elements, sorted(graph.bonds) if graph else ()),
        molecule.xyz,
    )
