"""Where naive-complex puts a target's ligands."""

import gzip

import gemmi
import numpy as np
import pytest
from rdkit import Chem

from cameo_ops.baselines.compounds import read_compound
from cameo_ops.baselines.ligands import deepest_pocket
from cameo_ops.domain.entries import Ligand
from tests.support.baselines import COMPLEX, chains_of, poses_of, scored
from tests.support.wwpdb import demo_file, demo_sequences

ADENOSINE = "Nc1ncnc2c1ncn2[C@@H]1O[C@H](CO)[C@@H](O)[C@H]1O"
BENZYLADENOSINE = "c1ccccc1CNc1ncnc2c1ncn2[C@@H]1O[C@H](CO)[C@@H](O)[C@H]1O"
ZINC = b"HETATM 9999 ZN    ZN A 400    %8.3f%8.3f%8.3f  1.00 20.00          ZN\n"


@pytest.fixture
def predict(tmp_path, view_of):
    """On one chain of a malate dehydrogenase, with its NAD."""
    lines = gzip.decompress(demo_file("1bmd").read_bytes()).splitlines(keepends=True)
    text = b"".join(line for line in lines if line[21:22] == b"A" and line.startswith((b"ATOM", b"HETATM")))

    def run(*ligands, edit=bytes):
        (tmp_path / "t.pdb").write_bytes(edit(text))
        return COMPLEX.predict(demo_sequences("1bmd"), view_of(), ligands)

    return run


def nad():
    chain = gemmi.read_structure(str(demo_file("1bmd")))[0]["A"]
    return {atom.name: np.array(atom.pos.tolist()) for residue in chain if residue.name == "NAD" for atom in residue}


def nearest(points, others):
    return np.linalg.norm(points[:, None] - np.array(list(others)), axis=2).min(axis=1)


def gap_to_protein(prediction, pose):
    return nearest(pose.GetConformer().GetPositions(), (c.atom.pos.tolist() for c in chains_of(prediction).all())).min()


@pytest.mark.slow
def test_a_cofactor_is_taken_over_in_every_chain(templates, tmp_path):
    prediction = COMPLEX.predict(demo_sequences("3gvh"), templates, [Ligand("NAD")])
    ligands = scored(prediction, demo_file("3gvh"), tmp_path, "bisyrmsd").ligands
    assert [ligand.scores["bisyrmsd"] < 1 for ligand in ligands] == [True] * 4


@pytest.mark.slow
@pytest.mark.parametrize("name", [b"NAD", b"LIG"])
def test_a_new_ligand_lies_on_the_common_substructure_whatever_the_names(predict, name):
    prediction = predict(Ligand("LIG", smiles=BENZYLADENOSINE), edit=lambda text: text.replace(b"NAD", name))
    (pose,) = poses_of(prediction)
    assert Chem.MolToSmiles(pose) == Chem.CanonSmiles(BENZYLADENOSINE)
    core = pose.GetConformer().GetPositions()[list(pose.GetSubstructMatch(Chem.MolFromSmiles(ADENOSINE)))]
    assert np.sqrt((nearest(core, nad().values()) ** 2).mean()) < 0.7
    assert gap_to_protein(prediction, pose) > 2.3


def test_a_stereoisomer_keeps_its_own_centres(predict):
    arabinoside = ADENOSINE.replace("[C@H]1O", "[C@@H]1O")
    (pose,) = poses_of(predict(Ligand("X", inchi=Chem.MolToInchi(Chem.MolFromSmiles(arabinoside)))))
    assert Chem.MolToInchiKey(pose) == Chem.MolToInchiKey(Chem.MolFromSmiles(arabinoside))


def test_centres_that_nothing_states_follow_the_template(predict):
    (pose,) = poses_of(predict(Ligand("ADN")))
    assert Chem.MolToSmiles(pose) == Chem.CanonSmiles(ADENOSINE)


def test_with_nothing_in_common_a_ligand_takes_the_vacant_site_and_the_next_a_pocket(predict):
    prediction = predict(Ligand("ONE", smiles="FC(F)(F)CCSCCCl"), Ligand("TWO", smiles="BrCCSC"))
    assert prediction.note == "template t.pdb; ONE in the site of NAD; TWO in the deepest pocket"
    (first,), (second,) = poses_of(prediction, 1), poses_of(prediction, 2)
    xyz = first.GetConformer().GetPositions()
    assert np.linalg.norm(xyz.mean(axis=0) - np.mean(list(nad().values()), axis=0)) < 3
    assert nearest(xyz, second.GetConformer().GetPositions()).min() > 2.8
    assert 2.3 < gap_to_protein(prediction, first) < 4
    assert 2.3 < gap_to_protein(prediction, second) < 4


def test_a_metal_takes_another_metals_place_and_what_has_no_place_is_named(predict):
    place = nad()["C4N"]
    ligands = Ligand("MN"), Ligand("SO4"), Ligand("GOL"), Ligand("LIG"), Ligand("A1ZZZZ", smiles="c1cc((")
    prediction = predict(*ligands, edit=lambda text: text + ZINC % tuple(place))
    assert prediction.note.split("; ")[1:] == [
        "MN in the site of ZN",
        "SO4 left out",
        "GOL left out",
        "LIG has no readable formula",
        "A1ZZZZ has no readable formula",
    ]
    assert poses_of(prediction)[0].GetConformer().GetPositions()[0] == pytest.approx(place, abs=0.3)


def test_chloroquine_gets_a_scored_pose_from_a_template_without_ligands(templates, tmp_path):
    prediction = COMPLEX.predict(demo_sequences("1cet"), templates, [Ligand("CLQ")])
    assert prediction.note == "template 1ceq.pdb.gz; CLQ in the deepest pocket"
    (ligand,) = scored(prediction, demo_file("1cet"), tmp_path, "bisyrmsd", "lddt_pli").ligands
    assert ligand.scores.keys() == {"bisyrmsd", "lddt_pli"}


def test_the_deepest_pocket_of_a_solid_with_a_cavity_is_the_cavity():
    grid = np.stack(np.meshgrid(*3 * [np.arange(-20.0, 21, 2.5)]), axis=-1).reshape(-1, 3)
    cavity = np.array([5.0, -2.5, 7.5])
    solid = grid[np.linalg.norm(grid - cavity, axis=1) > 6]
    assert np.linalg.norm(deepest_pocket(solid, solid) - cavity) < 2


@pytest.mark.parametrize(
    ("ligand", "atoms"),
    [
        (Ligand("HEM"), 43),
        (Ligand("SF4"), 8),
        (Ligand("zn", inchi="InChI=1S/Zn/q+2"), 1),
        (Ligand("NAD", smiles="[H]OC([2H])C"), 3),  # the formula counts, not the name
        (Ligand("EDO", inchi="InChI=nonsense", smiles="C.C"), 4),
        (Ligand("X", smiles="C(C)(C)(C)(C)C"), 6),  # a wrong valence
    ],
)
def test_odd_compounds_can_be_read_and_written(ligand, atoms):
    compound = read_compound(ligand)
    written = Chem.MolFromMolBlock(compound.molfile(np.arange(3.0 * atoms).reshape(-1, 3) ** 0.5), sanitize=False)
    assert (written.GetNumAtoms(), len(Chem.GetMolFrags(written))) == (atoms, 1)
