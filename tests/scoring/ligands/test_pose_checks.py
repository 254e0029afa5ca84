"""Our checks of a pose against PoseBusters' own."""

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem.rdDistGeom import EmbedMolecule

from cameo_ops.scoring.ligands.pose_checks import flatness_faults, geometry_faults, receptor_faults, stereo_faults
from cameo_ops.structure.ligands.rdkit_molecules import build_molecule, with_coordinates

POSES = 10  # of each compound
COMPOUNDS = {
    "acetate": "CC(=O)[O-]",
    "arginine": "NC(=N)NCCC[C@H](N)C(=O)O",
    "AMP": "Nc1ncnc2c1ncn2[C@@H]1O[C@H](COP(=O)(O)O)[C@@H](O)[C@H]1O",
    "three and four rings, nitro, amide": "C1CC1/C=C/C1CC(C(N)=O)C1c1ccc(cc1)[N+](=O)[O-]",
    "sulfonamide and nitrile": "N#CCCCCS(N)(=O)=O",
    "peroxide": "OO",
    "sugar, cyclohexene and a full double bond": "OC1OC(CO)C(O)C(O)C1C1CC=CCC1/C(C)=C(C)/F",
    "zwitterion with an imine and an isotope": "[NH3+][C@@H]([13CH2]C(C)=N)C(=O)[O-]",
    "flat double bond": "CC(C)=C(C)C",
    "one centre": "C[C@H](O)c1ccsc1",
}
# Not the internal energy, which takes seconds, nor the overlap of volumes, which follows from the clashes.
MODULES = ("Geometry", "Chemistry", "Ring flatness", "Ring non-flatness", "Double bond flatness", "Distance to protein")
FUNCTIONS = ("distance_geometry", "identity", "flatness", "intermolecular_distance")


def embedded(smiles, seed):
    compound = Chem.AddHs(Chem.MolFromSmiles(smiles))
    EmbedMolecule(compound, randomSeed=seed)
    return Chem.RemoveHs(compound)


@pytest.mark.slow
def test_shaken_poses_fail_the_same_checks_as_in_posebusters():
    posebusters = pytest.importorskip("posebusters", reason="it is the oracle")
    modules = posebusters.PoseBusters("redock").config["modules"]
    modules = [module for module in modules if module["name"] in MODULES and module["function"] in FUNCTIONS]
    buster, random, seen = posebusters.PoseBusters({"modules": modules, "max_workers": 0}), np.random.default_rng(0), []
    for name, smiles in COMPOUNDS.items():
        compound = embedded(smiles, 1)
        true_xyz = compound.GetConformer().GetPositions()
        for seed in range(POSES):
            isomer = smiles.replace("/", "\\", seed % 3 == 2)
            xyz = embedded(isomer, seed).GetConformer().GetPositions() * random.uniform(0.7, 1.3, 3)
            xyz += random.normal(0, random.uniform(0, 0.25), xyz.shape)
            xyz[random.integers(len(xyz))] += random.normal(0, 1.5, 3) * (seed % 2)  # one atom out of place
            xyz[:, 2] *= random.choice([1, 1, 1, -1, 0.01])  # mirrored or flattened
            elements, points = random.choice([6, 7, 8, 16, 17, 34], 3), random.normal(0, 6, (3, 3))
            receptor = with_coordinates(build_molecule(elements, bonds=()), points)
            for atom in receptor.GetAtoms():
                atom.SetMonomerInfo(Chem.AtomPDBResidueInfo())
            results = buster.bust(with_coordinates(compound, xyz), compound, receptor).iloc[0].dropna()
            found = geometry_faults(compound, xyz) + stereo_faults(compound, xyz, true_xyz)
            found += flatness_faults(compound, xyz) + receptor_faults(compound, xyz, elements, points)
            assert set(found) == {check for check, passed in results.items() if not passed}, (name, seed)
            seen.append(set(found))
    assert set() in seen
    assert set().union(*seen) == set(results.index) - {
        "molecular_formula",
        "molecular_bonds",
    }
