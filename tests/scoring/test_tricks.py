"""Mirroring, leaving out and adding junk gain a model nothing."""

import gemmi
import numpy as np
import pytest
from pytest import approx
from scipy.spatial.distance import cdist

from cameo_ops.scoring import score
from tests.scoring.structures import (
    DATA,
    assemble,
    atoms,
    bend,
    docked_dimer,
    entry,
    keep_atoms,
    move,
    place,
    ring,
    strands,
    with_assemblies,
    xyz,
)

BY_DISTANCES = ("oligo_lddt", "chain_lddt", "lddt", "bb_lddt", "ilddt", "qs_global", "ics", "cad_lt", "dockq_wave_full")
D_NAMES = {"ALA": "DAL", "ASP": "DAS", "CYS": "DCY", "GLN": "DGN", "ILE": "DIL", "LYS": "DLY", "PHE": "DPN"}
D_NAMES |= {"THR": "DTH", "VAL": "DVA", "GLY": "GLY"}


@pytest.fixture
def dimer():
    return entry("3d5t", residues=slice(70))


def mirror(part):
    """Reflect through the part's own centre."""
    points = xyz(part)
    place(part, (points - points.mean(axis=0)) * (-1, 1, 1) + points.mean(axis=0))
    return part


def invert(residue):
    """Reflect the side chain in the plane of the backbone."""
    n, ca, c = (xyz(residue[name][0])[0] for name in ("N", "CA", "C"))
    normal = np.cross(n - ca, c - ca) / np.linalg.norm(np.cross(n - ca, c - ca))
    side = [atom for atom in residue if atom.name not in ("N", "CA", "C", "O")]
    place(side, xyz(side) - 2 * np.outer((xyz(side) - ca) @ normal, normal))


def d_peptide():
    peptide = mirror(entry("1lfm", residues=slice(14)))
    for residue in peptide[0][0]:
        residue.name = D_NAMES[residue.name]
    return peptide


def test_a_mirror_image_scores_nothing(write, dimer):
    result = score(write(mirror(dimer.clone())), write(dimer))
    assert set(result.scores.values()) == {0}
    assert set(BY_DISTANCES) <= set(result.scores)
    assert (result.unscored["rmsd"], result.unscored["tm_score"]) == ("too_few_residues", "too_few_residues")
    assert result.warnings == ("model: chain A, B is a mirror image, and counts as missing",)
    assert list(result.local_lddt.values()) == [None] * 140


def test_a_mirror_image_places_no_ligand(write):
    reference = DATA / "targets/1cet.pdb.gz"
    result = score(write(mirror(gemmi.read_structure(str(reference))).make_pdb_string()), reference)
    assert [result.scores[name] for name in ("lddt_pli", "lddt_bs", "ligand_success")] == [0, 0, 0]


def test_a_mirrored_chain_scores_as_a_missing_one(write):
    reference = entry("3gvh", residues=slice(60))
    model = bend(reference.clone(), 0.5)
    without = score(write(assemble({chain.name: chain for chain in list(model[0])[1:]})), write(reference))
    mirror(model[0][0])
    result = score(write(model), write(reference))
    assert (result.scores, result.unscored) == (approx(without.scores), without.unscored)
    assert (result.chain_mapping, result.interfaces) == (without.chain_mapping, without.interfaces)
    assert {key: value for key, value in result.local_lddt.items() if key[0] != "A"} == without.local_lddt


def test_a_mirrored_copy_beside_the_right_chain_is_an_extra_chain(write):
    reference = entry("1lfm")
    model = assemble({"M": reference[0][0], "A": reference[0][0]})
    move(mirror(model[0]["M"]), shift=(90, 0, 0))
    result = score(write(model), write(reference))
    assert result.chain_mapping == {"A": "A"}
    assert [result.scores[name] for name in ("lddt", "oligo_lddt", "stoichiometry_match")] == [1, 0.5, 0]


@pytest.mark.parametrize("kept", ["CA", "N CA C O", "all but CB"])
def test_a_mirror_image_without_stereocentres_is_known_by_its_fold(write, dimer, kept):
    names = {atom.name for atom in atoms(dimer)} - {"CB"} if kept == "all but CB" else kept.split()
    model = keep_atoms(bend(dimer.clone(), 1.0), names)
    assert score(write(model), write(dimer)).scores["bb_lddt"] > 0.8
    assert score(write(mirror(model)), write(dimer)).scores["bb_lddt"] == 0


@pytest.mark.parametrize("seed", range(10))
def test_a_trace_that_is_only_wrong_is_no_mirror_image(write, seed):
    reference = entry("1lfm", residues=slice(12 + 9 * seed))
    model = keep_atoms(reference.clone(), ["CA"])
    steps = np.random.default_rng(seed).normal(size=xyz(model).shape)
    place(model, np.cumsum(3.8 * steps / np.linalg.norm(steps, axis=1, keepdims=True), axis=0))
    assert score(write(model), write(reference), scores=["coverage"]).scores == {"coverage": 1}


@pytest.mark.parametrize(("inverted", "coverage"), [(1, 1), (5, 1), (6, 0)])
def test_inversions_cost_a_chain_only_where_they_are_the_majority(write, inverted, coverage):
    """The peptide has eleven stereocentres: ten CA, and the CB of an isoleucine."""
    reference = entry("1lfm", residues=slice(12))
    model = reference.clone()
    for residue in [residue for residue in model[0][0] if residue.name not in ("GLY", "ILE", "THR")][:inverted]:
        invert(residue)
    assert score(write(model), write(reference), scores=["coverage"]).scores == {"coverage": coverage}


def test_a_d_peptide_is_judged_against_its_own_reference(write):
    reference, natural = write(d_peptide()), write(entry("1lfm", residues=slice(14)))
    assert score(reference, reference).scores["lddt"] == 1
    assert score(natural, reference).scores["lddt"] == 0


def test_each_hand_of_a_racemic_reference_is_mapped_to_its_own(write):
    natural, other = entry("1lfm", residues=slice(14))[0][0], d_peptide()[0][0]
    move(other, shift=(0, 0, 25))
    reference = write(assemble({"L": natural, "D": other}))
    result = score(write(assemble({"X": other, "Y": natural})), reference)
    assert (result.chain_mapping, result.scores["oligo_lddt"], result.warnings) == ({"L": "Y", "D": "X"}, 1, ())
    assert score(write(assemble({"X": other})), reference).chain_mapping == {"D": "X"}


def test_a_mirrored_nucleic_acid_is_missing(write):
    text = strands({"A": (0, 0)})
    mirrored = "".join(f"{line[:30]}{-float(line[30:38]):8.3f}{line[38:]}\n" for line in text.splitlines())
    assert score(write(mirrored), write(text), scores=["lddt_no_stereo"]).scores == {"lddt_no_stereo": 0}


def test_a_chain_of_a_foreign_sequence_costs_no_lddt(write, dimer):
    other = entry("1lfm")
    move(other, shift=(200, 0, 0))
    scores = score(write(assemble({"A": dimer[0]["A"], "B": dimer[0]["B"], "Q": other[0][0]})), write(dimer)).scores
    assert [scores[name] for name in ("oligo_lddt", "qs_global", "stoichiometry_match")] == [1, 1, 0]


def contacts(dimer):
    """The pairs of residues, by position in their chains, that have atoms within 5 Å."""
    owners = [np.repeat(np.arange(len(chain)), [len(residue) for residue in chain]) for chain in dimer[0]]
    i, j = np.nonzero(cdist(*map(xyz, dimer[0])) <= 5)
    return set(zip(owners[0][i].tolist(), owners[1][j].tolist(), strict=True))


def test_dockq_is_zero_until_the_model_has_a_tenth_of_the_contacts(write):
    _, reference = docked_dimer()
    native, path, seen = contacts(reference), write(reference), set()
    for length in (8, 40, 50, 55, 60, 160):
        result = score(write(entry("3d5t", residues=slice(length))), path, scores=["dockq_wave_full"])
        is_enough = sum(max(contact) < length for contact in native) >= len(native) / 10
        assert result.scores["dockq_wave_full"] > 0.67 if is_enough else result.scores["dockq_wave_full"] == 0
        assert (result.interfaces[0].capri_class != "incorrect") == is_enough
        seen.add(is_enough)
    assert seen == {True, False}


def test_an_rmsd_over_nothing_has_no_value(write):
    _, reference = docked_dimer()
    model = assemble({chain.name: chain[95:103] for chain in reference[0]})
    assert cdist(xyz(model[0]["A"]), xyz(reference[0]["B"])).min() > 10
    (interface,) = score(write(model), write(reference), scores=["dockq_ave"]).interfaces
    assert (interface.scores["dockq"], interface.unscored["irmsd"]) == (0, "too_few_residues")


def test_residues_without_their_backbone_do_not_count_as_there(write):
    _, reference = docked_dimer()
    model = reference.clone()
    for residue in (residue for chain in model[0] for residue in chain[8:]):
        for name in ("N", "CA", "C", "O"):
            residue.remove_atom(name, "*")
    result = score(write(model), write(reference), scores=["dockq_ave", "coverage"])
    assert result.scores == {"dockq_ave": 0, "coverage": 16 / sum(map(len, reference[0]))}
    assert result.interfaces[0].capri_class == "incorrect"


def test_of_several_complexes_in_one_file_the_first_counts(write, dimer):
    guess = bend(dimer.clone(), 2.0)
    move(guess[0]["B"], degrees=(0, 40, 0))
    right = dimer.clone()
    move(right, shift=(200, 0, 0))
    names = ["chain_lddt", "lddt", "ilddt", "dockq_wave_full", "cad_lt", "gdt_ts"]
    both = assemble({"A": guess[0]["A"], "B": guess[0]["B"], "C": right[0]["A"], "D": right[0]["B"]})
    result = score(write(both), write(dimer), scores=names)
    assert result.scores == approx(score(write(guess), write(dimer), scores=names).scores)
    assert "chain C, D is a surplus copy" in result.warnings[0]


def test_of_overlapping_poses_the_first_counts(write):
    protease, peptide = entry("4zhl")[0]
    poses = {f"P{pose}": peptide.clone() for pose in range(4)}
    for pose, chain in enumerate(poses.values()):
        move(chain, degrees=(0, 60 * (3 - pose), 0))  # the last one is right
    reference = write(assemble({"U": protease, "P": peptide}))
    first, hedged = (
        score(write(assemble({"U": protease, **chains})), reference, scores=["dockq_ave"]).scores
        for chains in ({"P0": poses["P0"]}, poses)
    )
    assert hedged == first != {"dockq_ave": 1}


@pytest.mark.parametrize("copies", [2, 3, 5])
def test_a_larger_oligomer_still_has_every_part_of_the_reference(write, copies):
    model = ring(12)
    reference = assemble({chain.name: chain for chain in list(model[0])[5 : 5 + copies]})
    scores = score(write(model), write(reference), scores=["lddt_no_stereo", "dockq_wave_full"]).scores
    assert scores == approx({"lddt_no_stereo": 1, "dockq_wave_full": 1}, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("alone", "given"), [("U", "U"), ("U", "UP"), ("C", "C")])
def test_a_model_cannot_pick_an_assembly_that_lacks_a_partner(write, alone, given):
    protease, peptide = entry("4zhl")[0]
    chains = {"U": protease, "P": peptide, "C": entry("1lfm")[0][0]}
    reference = write(with_assemblies(assemble(chains), [("1", "1", alone), ("2", "1", "U,P")], [(0, 0, 0)]))
    move(peptide, shift=(100, 0, 0))
    model = write(assemble({name: chains[name] for name in given}))
    result = score(model, reference)
    assert (result.assembly, result.scores["ilddt"], result.scores["qs_global"]) == ("2", 0, 0)
    assert score(model, reference, assembly="1").scores["oligo_lddt"] == 1


def test_renumbering_hides_no_chain_break(write):
    reference = entry("1lfm")
    model = reference.clone()
    move(model[0][0][95:], shift=(0, 0, 30))
    numbered = score(write(model), write(reference))
    for residue in model[0][0]:
        residue.seqid.num *= 2
    renumbered = score(write(model), write(reference))
    assert renumbered.alignment == "sequence"
    assert renumbered.scores["lddt"] == numbered.scores["lddt"] < numbered.scores["lddt_no_stereo"]


@pytest.mark.parametrize("scale", [1, 40])
def test_a_model_with_next_to_no_contacts_keeps_its_target_in_every_mean(write, dimer, scale):
    model = assemble({"A": dimer[0]["A"][:6]})
    place(model, (xyz(model) - xyz(model).mean(axis=0)) * scale)
    assert set(BY_DISTANCES) <= set(score(write(model), write(dimer)).scores)


def test_a_foreign_chain_gives_a_trace_no_all_atom_score(write, dimer):
    trace, other = keep_atoms(dimer.clone(), ["CA"])[0], entry("1lfm")
    move(other, shift=(200, 0, 0))
    result = score(write(assemble({"A": trace["A"], "B": trace["B"], "Q": other[0][0]})), write(dimer))
    assert (result.unscored["qs_global"], result.scores["bb_lddt"]) == ("ca_only", 1)


def test_a_reference_that_is_a_trace_is_not_the_models_fault(write, dimer):
    result = score(write(dimer), write(keep_atoms(dimer.clone(), ["CA"])))
    assert (result.unscored["lddt"], result.scores["bb_lddt"]) == ("reference_ca_only", 1)
