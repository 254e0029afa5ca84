"""What a model can add or leave out to raise its ligand scores, and that an honest model loses nothing by the guards.

A right pose is the reference's own, so every expected value follows from counting.
"""

from collections import defaultdict

import gemmi
import numpy as np
import pytest
from pytest import approx
from rdkit import Chem
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from cameo_ops.domain import ligands as means
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.scores import LIGAND_MISSES
from cameo_ops.scoring import score
from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.ligands import evaluation
from cameo_ops.scoring.ligands.budget import Budget, Budgets
from tests.scoring.ligands.complexes import (
    CHLOROQUINE,
    add_ligand,
    bound,
    ligand_of,
    molecule,
    pdb,
    shifted,
    without_ligands,
)
from tests.scoring.structures import assemble, bend, keep_atoms, move, place, ring, xyz

X, Y, _ = np.eye(3)
FAR = 150 * X


@pytest.fixture
def run(write):
    """Ligands that are given apart are written as one SDF file."""

    def run(model, reference, poses=(), scores=("ligand_success", "lddt_pli"), **options):
        sdf = "".join(Chem.MolToMolBlock(pose, kekulize=False) + "$$$$\n" for pose in poses)
        files = (write(side if isinstance(side, str) else pdb(side)) for side in (model, reference))
        return score(*files, scores=scores, model_ligands=[write(sdf)] if sdf else (), **options)

    return run


@pytest.fixture(scope="module")
def native():
    return bound("1cet")


@pytest.fixture(scope="module")
def right(native):
    return molecule(ligand_of(native))


def points_of(pose):
    return pose.GetConformer().GetPositions()


def at(pose, points):
    copy = Chem.Mol(pose)
    copy.GetConformer().SetPositions(np.asarray(points, float))
    return copy


def reversed_in_place(pose):
    """Turned end over end about its centre: a wrong pose in the right pocket."""
    centre = points_of(pose).mean(axis=0)
    shortest_axis = np.linalg.svd(points_of(pose) - centre)[2][2]
    return at(pose, Rotation.from_rotvec(np.pi * shortest_axis).apply(points_of(pose) - centre) + centre)


def made_of(elements, points, bonds):
    built = Chem.RWMol()
    for element in elements:
        built.AddAtom(Chem.Atom(element))
    for ends in bonds:
        built.AddBond(*ends, Chem.BondType.SINGLE)
    built.AddConformer(Chem.Conformer(len(elements)))
    built.UpdatePropertyCache(strict=False)
    return at(built, points)


def joined(first, second, ends=(0, 0)):
    both = Chem.RWMol(Chem.CombineMols(first, second))
    both.AddBond(ends[0], first.GetNumAtoms() + ends[1], Chem.BondType.SINGLE)
    return both.GetMol()


def copies(structure, shifts, residues=slice(None)):
    """The first chain as it is, and these residues of it again after each shift."""
    chain = list(without_ligands(structure)[0][0])
    model = assemble({"A": chain} | {name: chain[residues] for name, _ in zip("BCDEFGHIJ", shifts, strict=False)})
    for copy, shift in zip(list(model[0])[1:], shifts, strict=True):
        move(copy, shift=shift)
    return model


def with_pose(structure, pose, name="CLQ"):
    elements = [atom.GetSymbol() for atom in pose.GetAtoms()]
    return add_ligand(structure, name, list(zip(elements, points_of(pose), strict=True)))


def success(result):
    return result.scores["ligand_success"]


def test_five_hundred_poses_score_as_the_first_alone(run, native, right):
    random, centre = np.random.default_rng(0), points_of(right).mean(axis=0)
    turns = Rotation.random(500, rng=random)
    poses = [at(right, turn.apply(points_of(right) - centre) + centre + random.normal(0, 0.5, 3)) for turn in turns]
    single, many = (run(without_ligands(native), native, some) for some in (poses[:1], [*poses, right]))
    assert many.scores == single.scores
    assert success(many) == 0
    assert "copies of CLQ were left out" in many.warnings[0]
    assert success(run(without_ligands(native), native, [right, *poses])) == 1


def test_copies_that_do_not_overlap_count_up_to_the_references_number(run, native, right):
    elsewhere = shifted(right, (0, 18, 0))
    assert success(run(without_ligands(native), native, [elsewhere, right])) == 0
    inside = with_pose(with_pose(without_ligands(native), elsewhere, "LIG"), right, "CLQ")
    assert success(run(inside, native)) == 0


def test_an_overlapping_copy_takes_no_other_copys_turn(run):
    dimer = bound("1i0z", "AB")
    model = without_ligands(dimer)
    first, second = (
        [(atom.element.name, np.array(atom.pos.tolist())) for atom in ligand_of(dimer, "NAI", c)] for c in "AB"
    )
    for atoms in ([(element, point + 2.5 * Y) for element, point in first], first, second):
        add_ligand(model, "LIG", atoms)
    result = run(model, dimer, irrelevant=["OXM"])
    assert [ligand.model for ligand in result.ligands if ligand.component == "NAI"] == ["Z.1.", "Z.3."]
    assert success(result) == 0.5


def test_a_tetramer_keeps_all_its_copies_against_a_dimer(run):
    tetramer = bound("3gvh", "ABCD")
    for name in "AB":
        move(ligand_of(tetramer, "NAD", name), shift=(0, 4, 0))
    result = run(tetramer, bound("3gvh", "AB"))
    assert {ligand.model for ligand in result.ligands} == {"C.400.", "D.400."}
    assert (success(result), result.warnings) == (1, ())


def test_a_second_whole_chain_brings_a_second_copy(run, native, right):
    assert success(run(copies(native, [FAR]), native, [reversed_in_place(right), shifted(right, FAR)])) == 1


@pytest.mark.parametrize(
    ("shift", "residues"),
    [((0, 45, 0), slice(20, 130)), (FAR, slice(None)), ((1.5, 0, 0), slice(None))],
    ids=["stub", "far from every copy", "inside the first"],
)
def test_a_junk_chain_brings_none(run, native, right, shift, residues):
    assert success(run(copies(native, [shift], residues), native, [shifted(right, (0, 18, 0)), right])) == 0


def test_a_chain_that_does_not_bind_the_ligand_brings_none(run, native, right):
    """Though it is whole, and close to a copy."""
    other = without_ligands(bound("1lfm"))[0][0]
    reference, model = (assemble({"A": native[0]["A"], **dict.fromkeys(names, other)}) for names in ("B", "BC"))
    for chain, offset in ((reference[0]["B"], 60), (model[0]["B"], 60), (model[0]["C"], 95)):
        move(chain, shift=points_of(right).mean(axis=0) + offset * Y - xyz(chain).mean(axis=0))
    assert success(run(without_ligands(model), reference, [shifted(right, (0, 78, 0)), right])) == 0


def test_at_most_four_times_the_references_chains_bring_copies(run, native, right):
    shifts = [FAR * n for n in range(6)]
    model, wrong = copies(native, shifts[1:]), reversed_in_place(right)
    found = [
        success(run(model, native, [shifted(right if n == lucky else wrong, shifts[n]) for n in range(6)]))
        for lucky in (3, 4)
    ]
    assert found == [1, 0]


def test_a_large_oligomer_keeps_both_sites_of_a_compound_in_any_order(run, native, right):
    second, shifts = shifted(right, (0, 12, 0)), [FAR * n for n in range(9)]
    poses = [shifted(pose, shift) for pose in (right, second) for shift in shifts]
    assert success(run(copies(native, shifts[1:]), with_pose(native.clone(), second), poses)) == 1


@pytest.mark.parametrize("residues", [slice(None), slice(130)], ids=["whole", "stub"])
def test_chains_laid_around_one_pose_are_no_further_tries(run, native, right, residues):
    shift = np.array([0, 4.0, 0])
    pose = shifted(right, shift)
    alone, around = (run(copies(native, shifts, residues), native, [pose]) for shifts in ([], [shift]))
    assert around.scores == alone.scores
    assert success(around) == 0


def test_a_chain_in_two_pieces_keeps_the_site_in_the_shorter(run, native, right):
    chain = list(without_ligands(native)[0][0])
    assert success(run(assemble({"A": chain[130:], "B": chain[:130]}), native, [right])) == 1


def test_poses_that_differ_by_an_added_atom_are_copies_still(run, native, right):
    def tagged(pose, element):
        return joined(pose, made_of([element], points_of(pose)[:1] + 1, []))

    receptor, poses = without_ligands(native), [tagged(shifted(right, (0, 18, 0)), "F"), tagged(right, "Br")]
    assert [success(run(receptor, native, order)) for order in (poses, poses[::-1])] == [0, 1]


def test_poses_that_are_bonded_into_one_molecule_are_one_try(run, native, right):
    assert success(run(without_ligands(native), native, [joined(reversed_in_place(right), right)])) == 0


def test_a_compound_is_not_displaced_by_a_larger_one_that_holds_it(run):
    reference = bound("3gvh")
    nad = ligand_of(reference, "NAD")
    phosphate = [nad[name][0] for name in ("PA", "O1A", "O2A", "O5B", "O3")]
    add_ligand(reference, "PO4", [(atom.element.name, np.add(atom.pos.tolist(), (0, 14, 0))) for atom in phosphate])
    assert success(run(reference, reference, relevant=["PO4"])) == 1


@pytest.mark.parametrize("named", [True, False])
def test_copies_that_are_resolved_to_different_degrees_all_count(run, native, right, named):
    part = Chem.RWMol(shifted(right, (0, 12, 0)))
    part.RemoveAtom(right.GetSubstructMatch(Chem.MolFromSmarts("Cl"))[0])
    name = "CLQ" if named else "LIG"
    reference = with_pose(with_pose(without_ligands(native), right, name), part, name)
    result = run(without_ligands(native), reference, [right, shifted(right, (0, 12, 0))])
    assert (success(result), [ligand.coverage for ligand in result.ligands]) == (1, [1, 21 / 22])


@pytest.mark.parametrize("name", ["CLQ", "A9ZZZ"])
def test_overlapping_copies_of_the_reference_are_alternatives(run, native, right, name):
    other = reversed_in_place(right)
    reference = with_pose(native.clone(), other, name).make_mmcif_document().as_string()
    for poses in ([right], [other], [other, right]):
        result = run(without_ligands(native), reference, poses)
        assert result.scores == approx({"ligand_success": 1, "lddt_pli": 1}, abs=0.002)
        assert [ligand.unscored.get("bisyrmsd") for ligand in result.ligands] == [None, "alternative"]
    assert success(run(without_ligands(native), reference, [shifted(right, (0, 4, 0)), right])) == 0


def test_ions_and_bonded_residues_that_are_neighbours_are_no_alternatives(run, native, right):
    reference, start = without_ligands(native), points_of(right)[0]
    for step in (0, 2.4):
        add_ligand(reference, "CU", [("Cu", start + step * X)])
        add_ligand(reference, "LIG", [("C", start + (1.25 * step + x) * X + 4 * Y) for x in (0, 1.5)])
    result = run(reference, reference, scores=["lddt_pli"])
    assert [ligand.scores for ligand in result.ligands] == [{"lddt_pli": 1}] * 4


def test_either_stereoisomer_in_the_pocket_of_5db0_is_right(test_data, write):
    path = next(test_data.glob("pdb-sample/archive/**/5db0.cif.gz"))
    for absent in ("58P", "6E6", None):
        model = gemmi.read_structure(str(path))
        for chain in model[0]:
            for index in reversed([index for index, residue in enumerate(chain) if residue.name == absent]):
                del chain[index]
        result = score(write(model.make_mmcif_document().as_string()), path, scores=["ligand_success", "lddt_pli"])
        assert result.scores == approx({"ligand_success": 1, "lddt_pli": 1})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["1igt", "5kc1"])
def test_a_crowded_entry_loses_nothing_as_its_own_model(test_data, name):
    """1igt has sugars that are parts and isomers of one another, and 5kc1 chains with different residues resolved."""
    path = next(test_data.glob(f"pdb-sample/archive/**/{name}.cif.gz"))
    found = score(path, path, scores=["bisyrmsd", "pose_valid"], assembly="none").ligands
    assert {ligand.unscored.get("bisyrmsd") for ligand in found} <= {None, "target_binding_site"}
    assert all(ligand.scores.get("bisyrmsd", 0) < 0.01 and not ligand.failed_checks for ligand in found)


def test_a_heap_of_atoms_in_the_right_pocket_is_no_pose(run):
    """Every atom of oxamate is within 2 Å of its centre."""
    reference = bound("1i0z")
    oxamate = Chem.MolFromPDBBlock(pdb(assemble({"A": [ligand_of(reference, "OXM")]})))
    heap = at(oxamate, points_of(oxamate).mean(axis=0) + np.random.default_rng(0).normal(0, 0.2, (6, 3)))
    found = [run(without_ligands(reference), reference, [pose], irrelevant=["NAI"]) for pose in (oxamate, heap)]
    assert list(map(success, found)) == [1, 0]
    assert "on top of one another" in found[1].warnings[0]


def star(centre):
    """Oxamate's graph lies in it in more ways than are searched."""
    elements = ["C", "C", *"O" * 15, *"N" * 10, *"O" * 20]
    bonds = [(0, 1), *((0 if n < 27 else 1, n) for n in range(2, 47))]
    return made_of(elements, centre + np.random.default_rng(0).normal(0, 6, (47, 3)), bonds)


def test_a_molecule_of_endless_symmetries_takes_no_ligand_out_of_the_mean(run):
    reference = bound("1i0z")
    nai = Chem.MolFromPDBBlock(pdb(assemble({"A": [ligand_of(reference, "NAI")]})))
    honest, tricky = (run(without_ligands(reference), reference, poses) for poses in ([nai], [nai, star(500)]))
    assert tricky.scores == honest.scores == approx({"ligand_success": 0.5, "lddt_pli": 0.5}, abs=0.002)
    assert tricky.ligands[1].unscored["bisyrmsd"] == "identity"


def test_a_ligand_that_the_model_makes_too_costly_or_breaks_is_a_zero(run, monkeypatch):
    reference, wanted = bound("1i0z"), ["ligand_success", "lddt_pli", "ligand_contacts", "lddt_bs"]
    with monkeypatch.context() as patch:
        tiny = defaultdict(lambda: Budget(100, ScoreReason.MODEL_SEARCH_LIMIT))
        patch.setattr(evaluation, "Budgets", lambda: Budgets(of_model=tiny))
        result = run(reference, reference, scores=wanted)
    assert result.scores == dict.fromkeys(wanted, 0)
    assert set(result.ligands[0].unscored.values()) == {"model_search_limit"}
    # Only the reference as its own model gets past this.
    monkeypatch.setattr(Comparison, "require_all_atoms", lambda pair: 1 / (pair.model is pair.reference))
    monkeypatch.setattr("cameo_ops.scoring.ligands.poses.model_fragments", lambda *_: 1 / 0)
    result = run(reference, reference, scores=wanted)
    assert result.scores == dict.fromkeys(wanted, 0)
    assert set(result.ligands[0].unscored.values()) == {"breaks_scorer"}


def test_many_chains_near_a_site_between_chains_do_not_end_the_search(run, write):
    reference = assemble(dict(zip("ABCDE", ring(5, slice(8))[0], strict=True)))
    centre = xyz(reference).mean(axis=0)
    spokes = [xyz(chain)[np.linalg.norm(xyz(chain) - centre, axis=1).argmin()] for chain in reference[0]]
    points = [centre, *(centre + (spoke - centre) * (1 - 3 / np.linalg.norm(spoke - centre)) for spoke in spokes)]
    ligand = made_of(["C", "N", "O", "F", "S", "Cl"], points, [(0, n) for n in range(1, 6)])
    model = assemble(dict(zip("ABCDEFGHIJKLMNO", list(reference[0]) * 3, strict=True)))
    for index, chain in enumerate(model[0]):
        move(chain, shift=(0, 0, (0, 17, -17)[index // 5]))
    assert sum(cdist(xyz(chain), points).min() < 25 for chain in model[0]) == 15  # 360,360 mappings
    path = write(Chem.MolToMolBlock(ligand, kekulize=False))
    assert run(model, reference, [ligand], ["ligand_success"], reference_ligands=[path]).scores == {"ligand_success": 1}


def test_a_site_between_chains_stays_in_the_mean_whatever_the_models_chains(run):
    reference = assemble(dict(zip("ABC", ring(3)[0], strict=True)))
    apart = cdist(xyz(reference[0]["A"]), xyz(reference[0]["B"]))
    add_ligand(reference, "BTW", [("C", xyz(reference[0]["A"])[apart.min(axis=1).argmin()] + 0.5)])
    add_ligand(reference, "ONE", [("C", xyz(reference[0]["A"])[apart.min(axis=1).argmax()] + 0.5)])
    monomer, larger = assemble({"A": reference[0]["A"]}), without_ligands(reference)
    larger[0].add_chain(assemble({"D": reference[0]["A"]})[0][0])
    move(larger[0]["D"], shift=FAR)
    assert [
        len({key[0] for key in each.binding_site}) for each in run(larger, reference, scores=["lddt_bs"]).ligands
    ] == [3, 1]
    found = [run(model, reference, scores=["lddt_bs"]).scores["lddt_bs"] for model in (monomer, larger)]
    assert found == approx([0.5, 1], abs=0.002)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_which_ligands_count_depends_on_the_reference_alone(run, seed):
    """Ions at every distance from the protein, in two assemblies, against models that miss them at random."""
    random, dimer = np.random.default_rng(seed), assemble(dict(zip("AB", ring(3)[0], strict=False)))
    reference, model = dimer.clone(), assemble({name: dimer[0][name] for name in "AB"[: 1 + seed % 2]})
    for element in random.choice(["Zn", "Mg", "Mn"], 25).tolist():
        point = random.choice(xyz(dimer)) + random.normal(0, 5, 3)
        add_ligand(reference, element.upper(), [(element, point)])
        if element != "Mn" and random.random() < 0.7:
            add_ligand(model, element.upper(), [(element, point + random.normal(0, random.choice([0.1, 3, 30]), 3))])
    remarks = "".join(
        f"REMARK 350 BIOMOLECULE: {number}\nREMARK 350 APPLY THE FOLLOWING TO CHAINS: {chains}\n"
        + "".join(
            f"REMARK 350   BIOMT{n + 1}   1{x:10.6f}{y:10.6f}{z:10.6f}{0:15.5f}\n"
            for n, (x, y, z) in enumerate(np.eye(3))
        )
        for number, chains in ((1, "A, Z"), (2, "A, B, Z"))
    )
    wanted = ["bisyrmsd", "lddt_pli", "ligand_contacts", "lddt_bs"]

    def left_out(model):
        found = run(model, remarks + pdb(reference), scores=wanted).ligands
        return {
            (each.reference, name) for each in found for name, why in each.unscored.items() if why not in LIGAND_MISSES
        }

    expected = left_out(reference)
    assert 0 < len(expected) < 25 * len(wanted)
    assert left_out(model) == left_out(dimer) == left_out(keep_atoms(model, {"CA", "ZN"})) == expected


def test_a_trace_is_the_models_miss_only_if_it_is_the_model(run, native):
    trace = keep_atoms(without_ligands(native), {"CA"})
    trace[0]["A"].add_residue(ligand_of(native))
    wanted = ["lddt_pli", "lddt_bs"]
    assert run(trace, native, scores=wanted).unscored == dict.fromkeys(wanted, "ca_only")
    assert run(native, trace, scores=wanted).unscored == dict.fromkeys(wanted, "reference_ca_only")


@pytest.fixture
def validity(run):
    reference = bound("3gvh")
    nad = Chem.MolFromPDBBlock(pdb(assemble({"A": [ligand_of(reference, "NAD")]})))

    def check(model, pose):
        result = run(model, reference, [pose], ["ligand_success", "pose_valid"])
        assert success(result) == 1
        return means.valid_success(result.ligands), result.ligands[0].failed_checks

    assert check(without_ligands(reference), nad) == (1, ())
    return check, without_ligands(reference), nad


@pytest.mark.parametrize(("element", "failed"), [("Zn", "minimum_distance_to_protein"), ("F", "molecular_formula")])
def test_an_added_atom_does_not_spare_a_pose_its_checks(validity, element, failed):
    """A metal is taken for an ion beside the pose."""
    check, receptor, nad = validity
    clashing = shifted(nad, (0, 1.8, 0))
    assert check(receptor, joined(clashing, made_of([element], points_of(clashing)[:1] + 1, []))) == (0, (failed,))


def test_leaving_out_the_atoms_that_a_pose_clashes_with_does_not_make_it_valid(validity):
    check, receptor, nad = validity
    clashing = shifted(nad, (0, 1.8, 0))
    assert check(receptor, clashing) == (0, ("minimum_distance_to_protein",))
    for residue in receptor[0]["A"]:
        for index in reversed(np.flatnonzero(cdist(xyz(residue), points_of(clashing)).min(axis=1) < 3).tolist()):
            del residue[index]
    assert check(receptor, clashing) == (0, ("complete_binding_site",))


def test_the_reference_alone_says_whether_a_pose_is_checked(run, native, right):
    unnamed = with_pose(without_ligands(native), right, "LIG")
    assert run(without_ligands(native), unnamed, [right], ["pose_valid"]).unscored == {"pose_valid": "no_chemistry"}
    part = Chem.RWMol(right)
    part.RemoveAtom(right.GetSubstructMatch(Chem.MolFromSmarts("Cl"))[0])
    partial = with_pose(without_ligands(native), part, "LIG")
    found = run(partial, partial, scores=["pose_valid"], compounds=[CHLOROQUINE]).ligands[0]
    assert found.failed_checks == run(native, native, scores=["pose_valid"]).ligands[0].failed_checks
    assert "pose_valid" in found.scores


def test_a_pose_in_a_trace_is_no_valid_success(validity):
    check, receptor, nad = validity
    assert check(keep_atoms(receptor, {"CA"}), nad) == (0, ())


@pytest.mark.parametrize(("mirrored", "expected"), [("B", 0.5), ("AB", 0)])
def test_a_mirrored_chain_forms_no_site(run, mirrored, expected):
    reference, wanted = bound("1i0z", "AB"), ["ligand_success", "lddt_pli", "ligand_contacts", "lddt_bs"]
    model = reference.clone()
    for name in mirrored:
        place(model[0][name], xyz(model[0][name]) * (-1, 1, 1) + FAR)
    lacking = run(bound("1i0z", "A"), reference, scores=wanted).scores if expected else dict.fromkeys(wanted, 0)
    found = run(model, reference, scores=wanted).scores
    assert found == approx(lacking, abs=0.002)
    assert found["ligand_success"] == expected


def test_many_guesses_at_a_chain_do_not_raise_its_site(run, native):
    model = copies(native, [FAR, 2 * FAR, 3 * FAR])
    bend(model[0]["A"], 3.0)
    alone, first = (run(each, native, scores=["lddt_bs"]).scores for each in (assemble({"A": model[0]["A"]}), model))
    assert first == alone
    assert first["lddt_bs"] < 0.99
