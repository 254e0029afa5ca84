"""Our checks of bonds, angles and clashes against PoseBusters' own."""

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem.rdDistGeom import EmbedMolecule

from cameo_ops.scoring.ligands.pose_checks import geometry_faults
from cameo_ops.structure.ligands.rdkit_molecules import with_coordinates

COMPOUNDS = {
    "acetate": "CC(=O)[O-]",
    "arginine": "NC(=N)NCCC[C@H](N)C(=O)O",
    "AMP": "Nc1ncnc2c1ncn2[C@@H]1O[C@H](COP(=O)(O)O)[C@@H](O)[C@H]1O",
    "three and four rings, nitro, amide": "C1CC1/C=C/C1CC(C(N)=O)C1c1ccc(cc1)[N+](=O)[O-]",
    "sulfonamide and nitrile": "N#CCCCCS(N)(=O)=O",
    "peroxide": "OO",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", COMPOUNDS)
def test_shaken_poses_fail_the_same_checks_as_in_posebusters(name):
    posebusters = pytest.importorskip("posebusters", reason="needs the extra `validity`")
    modules = [module for module in posebusters.PoseBusters("redock").config["modules"] if module["name"] == "Geometry"]
    buster = posebusters.PoseBusters({"modules": modules, "max_workers": 0})
    compound = Chem.AddHs(Chem.MolFromSmiles(COMPOUNDS[name]))
    EmbedMolecule(compound, randomSeed=1)
    compound, random, outcomes = Chem.RemoveHs(compound), np.random.default_rng(0), set()
    xyz = compound.GetConformer().GetPositions()
    for _ in range(25):
        pose = with_coordinates(
            compound, xyz * random.uniform(0.7, 1.3, 3) + random.normal(0, random.uniform(0, 0.2), xyz.shape)
        )
        expected = [check for check, passed in buster.bust(pose).iloc[0].dropna().items() if not passed]
        assert geometry_faults(pose) == expected
        outcomes.add(bool(expected))
    assert outcomes == {True, False}
