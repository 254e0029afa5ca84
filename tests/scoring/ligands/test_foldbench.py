"""FoldBench's lDDT-PLI against its definition, written out in plain NumPy."""

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.distance import cdist

from cameo_ops.scoring import score
from tests.scoring.ligands.complexes import add_ligand, bound, ligand_of, pdb, without_ligands
from tests.scoring.structures import bend, keep_atoms, xyz

BOTH = ["lddt_pli", "lddt_pli_foldbench"]
CHAIN_OF_ATOMS = ("N", "C", "O")  # has no symmetry


@pytest.fixture
def site():
    """A receptor without equivalent atoms, and the places of three bonded atoms of its ligand."""
    structure = bound("1cet")
    ligand = xyz(ligand_of(structure))
    nearest = np.argsort(cdist(ligand[3:4], ligand)[0])
    return keep_atoms(without_ligands(structure), ("N", "CA", "C", "O", "CB")), ligand[nearest[[1, 0, 2]]]


def with_poses(receptor, *poses):
    structure = receptor.clone()
    for pose in poses:
        add_ligand(structure, "LIG", zip(CHAIN_OF_ATOMS, pose, strict=True))
    return pdb(structure)


def by_definition(model, pose, reference, ligand):
    true, modelled = cdist(ligand, xyz(reference)), cdist(pose, xyz(model))
    return np.mean([np.abs(true - modelled)[true <= 6] <= threshold for threshold in (0.5, 1, 2, 4)])


@pytest.mark.parametrize("seed", range(6))
def test_it_tests_the_references_contacts_alone(write, site, seed):
    reference, ligand = site
    model, pose = bend(reference.clone(), 0.5, seed), ligand + np.random.default_rng(seed).normal(0, 1.5, 3)
    (scored,) = score(write(with_poses(model, pose)), write(with_poses(reference, ligand)), scores=BOTH).ligands
    assert scored.scores["lddt_pli_foldbench"] == approx(by_definition(model, pose, reference, ligand), abs=0.003)


def test_it_needs_no_other_score_to_assign_the_copies(write, site):
    receptor, ligand = site
    places = ligand, ligand + np.array([0, 12, 0])
    poses = places[1] + 1.5, places[0] + 0.5
    files = write(with_poses(receptor, *poses)), write(with_poses(receptor, *places))
    found = [scored.scores for scored in score(*files, scores=["lddt_pli_foldbench"]).ligands]
    expected = (by_definition(receptor, pose, receptor, place) for pose, place in zip(poses[::-1], places, strict=True))
    assert found == [{"lddt_pli_foldbench": approx(value, abs=0.003)} for value in expected]


def test_a_pose_far_away_scores_zero_and_a_missing_one_has_a_reason(write, site):
    receptor, ligand = site
    reference = write(with_poses(receptor, ligand))
    far, none = (score(write(with_poses(receptor, *poses)), reference, scores=BOTH) for poses in ([ligand + 90], []))
    assert far.scores == dict.fromkeys(BOTH, 0)
    assert none.ligands[0].unscored == dict.fromkeys(BOTH, "no_ligand")


def test_a_ligand_without_contacts_has_no_value(write, site):
    receptor, ligand = site
    path = write(with_poses(receptor, ligand + 90))
    assert score(path, path, scores=BOTH).ligands[0].unscored == dict.fromkeys(BOTH, "no_contact")
