"""How often the bond orders guessed for a custom round's ligands are right.

Usage: python benchmarks/bond_orders.py [SEED]

Draws organic components of 10 to 60 heavy atoms from the PDB's dictionary, with the experimental coordinates that it
keeps for them. Right means that the first block of the InChIKey is the component's: the same formula, bonds and
hydrogens, whatever the protonation, the stereochemistry and most tautomers.
"""

import sys

import numpy as np
from biotite.structure.info import get_from_ccd
from rdkit import Chem, rdBase

from cameo_ops.inhouse.bond_orders import guessed_orders, with_orders
from cameo_ops.scoring.ligands.bonds import bond_graph, has_metal
from cameo_ops.structure.components import component, component_table
from cameo_ops.structure.ligands.molecules import CARBON, Molecule
from cameo_ops.wwpdb.descriptors import describe_ligand

SAMPLE = 1000


def deposited(name: str) -> Molecule | None:
    entry = component(name)
    if not entry or entry.type != "non-polymer" or not 10 <= len(entry.atom_names) <= 60:
        return None
    atoms = get_from_ccd("chem_comp_atom", name)
    xyz = np.column_stack([atoms[f"model_Cartn_{axis}"].as_array(float, np.nan) for axis in "xyz"])
    xyz = xyz[np.isin(atoms["atom_id"].as_array(), entry.atom_names)]
    molecule = Molecule(name, elements=entry.atomic_numbers, xyz=xyz)
    is_placed = np.isfinite(xyz).all() and xyz.any(axis=1).all()
    return molecule if is_placed and CARBON in molecule.elements and not has_metal(molecule) else None


def main(seed: int) -> None:
    outcomes = []
    for name in np.random.default_rng(seed).permutation(component_table()["components"]["id"].astype(str)).tolist():
        if (molecule := deposited(name)) and (inchi := describe_ligand(name).inchi):
            graph = bond_graph(molecule)
            guessed = with_orders(graph, molecule.xyz, guessed_orders(graph, molecule.xyz))
            outcomes.append(bool(guessed) and Chem.MolToInchiKey(guessed)[:14] == Chem.InchiToInchiKey(inchi)[:14])
            if len(outcomes) == SAMPLE:
                break
    print(f"{sum(outcomes)} of {len(outcomes)} components are right")


if __name__ == "__main__":
    with rdBase.BlockLogs():
        main(int(sys.argv[1]) if sys.argv[1:] else 0)
