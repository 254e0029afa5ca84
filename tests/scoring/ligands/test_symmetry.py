"""Ligands with more correspondences than can be listed, against listing them all for smaller ones."""

import itertools

import numpy as np
import pytest
from pytest import approx
from rdkit import Chem
from rdkit.Chem import rdDistGeom
from scipy.spatial.transform import Rotation

from cameo_ops.scoring import score
from cameo_ops.scoring.graphs import descriptor_graph
from cameo_ops.scoring.ligands import symmetry
from cameo_ops.scoring.ligands.budget import Budget
from tests.scoring.ligands.complexes import POSE_SCORES, bound, ligand_of, pdb, without_ligands
from tests.scoring.structures import bend, xyz

PHOSPHATE = "OP(=O)(O)O"
IP3 = f"OC1C({PHOSPHATE})C(O)C({PHOSPHATE})C(O)C1{PHOSPHATE}"
IP6 = f"O=P(O)(O)OC1C({PHOSPHATE})C({PHOSPHATE})C({PHOSPHATE})C({PHOSPHATE})C1{PHOSPHATE}"


def posed(smiles, centre, seed):
    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
    rdDistGeom.EmbedMolecule(molecule, randomSeed=seed)
    molecule = Chem.RemoveHs(molecule)
    points = molecule.GetConformer().GetPositions()
    molecule.GetConformer().SetPositions(Rotation.random(rng=seed).apply(points - points.mean(axis=0)) + centre)
    return molecule


@pytest.fixture
def run(write):
    """On a dimer, so that there are several mappings of chains."""
    dimer = without_ligands(bound("1i0z", "AB"))
    reference, model = write(pdb(dimer)), write(pdb(bend(dimer.clone(), 1.0)))

    def run(pose, truth, is_bent=True, scores=POSE_SCORES):
        poses, truths = ([write(Chem.MolToMolBlock(molecule))] for molecule in (pose, truth))
        receptor = model if is_bent else reference
        return score(receptor, reference, model_ligands=poses, reference_ligands=truths, scores=scores).scores

    return run


@pytest.fixture(scope="module")
def sites():
    """In a pocket, and between the chains."""
    dimer = bound("1i0z", "AB")
    return xyz(ligand_of(dimer, "NAI")).mean(axis=0), xyz(dimer).mean(axis=0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 5))
@pytest.mark.parametrize(
    ("whole", "resolved"), [(IP3, IP3), (IP3, IP3[:-4] + "O"), ("FC(F)(F)c1cc(C(C)(C)C)cc(S(=O)(=O)O)c1C(=O)O",) * 2]
)
def test_twins_give_what_listing_every_correspondence_gives(run, sites, monkeypatch, whole, resolved, seed):
    pose, truth = posed(whole, sites[seed % 2] + 0.5, seed), posed(resolved, sites[seed % 2], seed + seed // 3)
    listed = run(pose, truth)
    monkeypatch.setattr(symmetry, "MOST_CORRESPONDENCES", 1)
    assert symmetry.pairings(descriptor_graph(resolved), descriptor_graph(whole)).has_twins
    assert len(listed) == len(POSE_SCORES)
    assert run(pose, truth) == approx(listed, abs=1e-6)


def test_every_variant_keeps_the_bonds():
    graph, molecule = descriptor_graph(IP6), Chem.MolFromSmarts(IP6.replace("=", ""))
    ways = symmetry.pairings(graph, graph)
    assert (len(ways.maps), len(ways.orders)) == (12, 6)  # the hexagon's symmetries, and the phosphates
    assert all(molecule.GetBondBetweenAtoms(row[a], row[b]) for row in ways.variants().tolist() for a, b in graph.bonds)


@pytest.mark.slow
def test_inositol_hexakisphosphate_in_any_order_is_a_perfect_pose(run, sites):
    truth = posed(IP6, sites[1], 1)
    shuffled = Chem.RenumberAtoms(truth, np.random.default_rng(0).permutation(36).tolist())
    found = run(shuffled, truth, is_bent=False, scores=[*POSE_SCORES, "pose_valid"])
    assert found.pop("pose_valid") == 0  # it lies inside the protein
    assert found == approx(dict(zip(POSE_SCORES, (0, 1, 1, 0, 1), strict=True)), abs=0.002)


@pytest.mark.parametrize("seed", range(5))
def test_the_highest_total_is_that_of_trying_every_choice(seed):
    terms = np.random.default_rng(seed).normal(size=(4, 6, 9))
    sums = np.array([terms[np.arange(4), choice].sum(axis=0) for choice in itertools.product(range(6), repeat=4)])
    expected = (sums[:, 0] + np.maximum(sums[:, 1:], 0).sum(axis=1)).max()
    assert symmetry.highest_total(terms, -np.inf, Budget())[0] == approx(expected)
