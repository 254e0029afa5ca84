"""Pose scores against plain NumPy forms of their definitions, and ligands in the forms that programs write."""

import gzip
import itertools
from collections import defaultdict

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from rdkit import Chem
from rdkit.Chem import rdDepictor
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from cameo_ops.domain.errors import InputError
from cameo_ops.scoring import prepare_reference, score
from cameo_ops.scoring.graphs import Graph, correspondences
from cameo_ops.scoring.ligands import evaluation
from cameo_ops.scoring.ligands.budget import Budget, Budgets
from tests.scoring.ligands.complexes import (
    CHLOROQUINE,
    POSE_SCORES,
    add_ligand,
    anonymised,
    bound,
    ligand_of,
    molecule,
    pdb,
    sdf,
    without_ligands,
)
from tests.scoring.structures import assemble, bend, entry, keep_atoms, move, place, writer, xyz

PERFECT = approx(dict(zip(POSE_SCORES, (0, 1, 1, 0, 1), strict=True)), abs=0.002)
THRESHOLDS = np.array([0.5, 1, 2, 4])
EQUIVALENT = {"ASP": ["OD"], "GLU": ["OE"], "ARG": ["NH"], "VAL": ["CG"], "LEU": ["CD"]}
EQUIVALENT |= {"PHE": ["CD", "CE"], "TYR": ["CD", "CE"]}


@pytest.fixture
def poses(write):
    def run(model, reference, **options):
        files = (write(side if isinstance(side, str) else pdb(side)) for side in (model, reference))
        return score(*files, **{"scores": POSE_SCORES, **options})

    return run


def docked():
    model = bend(bound("1cet"), 1.5)
    move(ligand_of(model), degrees=(10, 25, 0), shift=(0.8, -0.5, 0.6))
    return model


def exchanged(residue):
    """Its coordinates under the other naming."""
    stems = EQUIVALENT.get(residue.name, ())
    names = [atom.name[:2] + "21"[int(atom.name[2]) - 1] if atom.name[:2] in stems else atom.name for atom in residue]
    return np.array([residue[name][0].pos.tolist() for name in names])


def by_definition(model, reference):
    ours, theirs = (without_ligands(side)[0][0] for side in (reference, model))
    truth, compound = xyz(ligand_of(reference)), molecule(ligand_of(reference))
    namings = [xyz(ligand_of(model))[list(way)] for way in compound.GetSubstructMatches(compound, uniquify=False)]
    assert len(namings) == 2
    site = [index for index, residue in enumerate(ours) if cdist(xyz(residue), truth).min() <= 4]
    fixed, mobile = (np.array([chain[index]["CA"][0].pos.tolist() for index in site]) for chain in (ours, theirs))
    rotation, _ = Rotation.align_vectors(fixed - fixed.mean(axis=0), mobile - mobile.mean(axis=0))

    found = []
    for pose in namings:
        totals = np.zeros(6)
        for residue, partner in zip(ours, theirs, strict=True):
            true, named, other = cdist(xyz(residue), truth), cdist(xyz(partner), pose), cdist(exchanged(partner), pose)
            tested, near, native = (true <= 6) | (named <= 6), true <= 6, true <= 4
            totals += (
                max((np.abs(d - true)[tested, None] <= THRESHOLDS).sum() for d in (named, other)),
                min(np.square(d - true)[near].sum() for d in (named, other)),
                max((d[native] <= 4).sum() for d in (named, other)),
                *(4 * tested.sum(), near.sum(), native.sum()),
            )
        placed = rotation.apply(pose - mobile.mean(axis=0)) + fixed.mean(axis=0)
        found.append([np.sqrt(np.square(placed - truth).sum(axis=1).mean()), *(totals[:3] / totals[3:])])
    rmsd, pli, squares, contacts = np.transpose(found)
    return {
        "bisyrmsd": rmsd.min(),
        "lddt_pli": pli.max(),
        "ligand_drmsd": np.sqrt(squares.min()),
        "ligand_contacts": contacts.max(),
    }


def test_scores_follow_their_definitions(poses, write):
    model, reference = docked(), bound("1cet")
    expected = by_definition(model, reference)
    assert 0.2 < expected["ligand_contacts"] < 0.9
    pocket = [r.seqid.num for r in reference[0][0] if 0 < cdist(xyz(r), xyz(ligand_of(reference))).min() <= 4]
    sites = (write(assemble({"A": [r for r in side[0][0] if r.seqid.num in pocket]})) for side in (model, reference))
    expected["lddt_lp"] = score(*sites, scores=["lddt_no_stereo"]).scores["lddt_no_stereo"]
    result = poses(model, reference)
    (ligand,) = result.ligands
    assert ligand.scores == result.scores == approx(expected, abs=0.002)
    assert (ligand.reference, ligand.component, ligand.model, ligand.coverage) == ("A.1001.", "CLQ", "A.1001.", 1)


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    write = writer(tmp_path_factory.mktemp("baseline"))
    reference = prepare_reference(write(pdb(bound("1cet"))))
    return write, reference, score(write(pdb(docked())), reference, scores=POSE_SCORES).scores


@settings(max_examples=8)
@given(st.permutations(range(22)), st.tuples(*[st.integers(-180, 180)] * 3), st.sampled_from(["LIG", "UNK", "ATP"]))
def test_frame_atom_order_and_names_play_no_part(baseline, order, degrees, name):
    write, reference, expected = baseline
    model = docked()
    move(model, degrees=degrees, shift=(30, -20, 5))
    atoms = [(atom.element.name, atom.pos.tolist()) for atom in ligand_of(model)]
    model = add_ligand(without_ligands(model), name, [atoms[index] for index in order])
    assert score(write(pdb(model)), reference, scores=POSE_SCORES).scores == approx(expected, abs=0.003)


def lg(model, molfile):
    receptor = "".join(line for line in pdb(without_ligands(model)).splitlines(True) if line.startswith("ATOM"))
    return f"MODEL 1\nPARENT N/A\n{receptor}TER\nLIGAND 001 LIG\nLSCORE 0.8\n{molfile.strip()}\nEND\n"


def test_molfiles_give_the_same_as_a_ligand_inside_the_file(baseline):
    write, reference, expected = baseline
    model = docked()
    pose, receptor = molecule(ligand_of(bound("1cet"))), write(pdb(without_ligands(model)))
    pose.GetConformer().SetPositions(xyz(ligand_of(model)))
    text = Chem.MolToMolBlock(pose)
    casp = "PFRMAT LG\nTARGET L1\n" + lg(model, text) + lg(model, sdf(ligand_of(bound("1cet"))))
    forms = [
        text,
        text.lstrip("\n").replace("\n", "\r\n") + "> <score>\r\n1.5\r\n\r\n$$$$\r\n",
        gzip.compress(text.encode()),
        Chem.MolToMolBlock(Chem.AddHs(pose, addCoords=True), forceV3000=True),
        casp,
    ]
    for form in forms:
        assert score(receptor, reference, model_ligands=[write(form)], scores=POSE_SCORES).scores == approx(
            expected, abs=0.003
        )
    inside = score(write(casp), reference, scores=POSE_SCORES)
    assert (inside.scores, inside.ligands[0].model) == (approx(expected, abs=0.003), "LIGAND 001")


def test_a_broken_or_wrong_molecule_costs_only_itself_if_it_is_skipped(poses, write):
    reference = bound("1cet")
    good = sdf(ligand_of(reference))
    cut = Chem.RWMol(molecule(ligand_of(reference)))
    cut.RemoveBond(*cut.GetSubstructMatch(Chem.MolFromSmarts("[CH3]C")))
    bad = [good[:400], "", b"\x1f\x8b\x00", Chem.MolToMolBlock(cut), good.replace(" Cl ", " Br ")]
    files = [write(text) for text in (*bad, good)]
    options = {"model_ligands": files, "compounds": ["InChI=1S/nonsense"], "skip_bad_ligands": True}
    result = poses(without_ligands(reference), reference, **options)
    assert result.scores == PERFECT
    assert len(result.warnings) == 5
    assert all(any(path.name in warning for warning in result.warnings) for path in files[:5])

    with pytest.raises(InputError, match="absent"):
        poses(reference, reference, model_ligands=["absent.sdf"])


def test_every_unassigned_ligand_has_its_reason(poses):
    dimer = bound("1i0z", "AB")

    def reasons(result):
        return [ligand.unscored.get("bisyrmsd") for ligand in result.ligands]

    assert reasons(poses(without_ligands(dimer), dimer)) == ["no_ligand"] * 4
    model = bound("1i0z", "A")
    del model[0]["A"][-1]
    result = poses(model, dimer, scores=["ligand_success", "bisyrmsd"])
    assert reasons(result) == [None, "identity", "stoichiometry", "identity"]
    assert result.scores == approx({"ligand_success": 0.25, "bisyrmsd": 0}, abs=0.002)

    far = bound("1cet")
    move(ligand_of(far), shift=(90, 0, 0))
    lost = poses(far, bound("1cet")).ligands[0]
    assert lost.scores == {"lddt_pli": 0, "ligand_contacts": 0}
    assert set(lost.unscored.values()) == {"model_binding_site"}
    assert set(poses(far, far).ligands[0].unscored.values()) == {"target_binding_site", "no_contact"}
    trace = keep_atoms(without_ligands(far), {"CA"})
    trace[0]["A"].add_residue(ligand_of(bound("1cet")))
    assert poses(trace, bound("1cet")).scores == approx({"bisyrmsd": 0}, abs=0.002)


def test_copies_and_sites_between_chains_are_found_whatever_the_chain_names(poses):
    reference = bound("3gvh", "ABCD")
    model = assemble(dict(zip("WXYZ", (reference[0][name] for name in "CADB"), strict=True)))
    between = xyz(reference[0]["A"])[cdist(xyz(reference[0]["A"]), xyz(reference[0]["B"])).min(axis=1).argmin()] + 1
    result = poses(*(add_ligand(side, "ZN", [("Zn", between)], "I") for side in (model, reference)))
    assert [ligand.model for ligand in result.ligands] == ["X.400.", "Z.400.", "W.400.", "Y.400.", "I.1."]
    assert all(ligand.scores == PERFECT for ligand in result.ligands)


def test_a_further_chain_on_the_ligand_stands_for_the_one_nearest_to_the_centre_of_the_site(poses):
    """Not to the ligand. The choice shows where the chains have different residues resolved."""
    chains = {name: entry("1lfm", residues=slice(10 if name == "B" else None))[0][0] for name in "ABCD"}
    points, along = xyz(chains["A"]), np.array([1.0, 0, 0])
    ion = points[points[:, 0].argmax()] + 2 * along
    for name, offset in (("B", 70), ("C", -72)):
        box = xyz(chains[name])
        move(chains[name], shift=ion + offset * along - (box.min(axis=0) + box.max(axis=0)) / 2)
    place(chains["D"], (points - ion) * (-1, -1, 1) + ion)
    model, both, near_ion, near_site = (
        add_ligand(assemble({name: chains[name] for name in names}), "ZN", [("Zn", ion)])
        for names in ("AD", "ABC", "AB", "AC")
    )
    found = [poses(model, side, scores=["lddt_pli"]).scores["lddt_pli"] for side in (both, near_site, near_ion)]
    assert found == approx([0.5, 0.5, 1], abs=0.02)


def test_a_partly_resolved_reference_is_matched_to_its_part(poses):
    reference = bound("1cet")
    ligand = ligand_of(reference)
    del ligand[[atom.element.name for atom in ligand].index("Cl")]
    (found,) = poses(anonymised(bound("1cet")), reference).ligands
    assert (found.scores, found.coverage) == (PERFECT, 21 / 22)
    assert poses(reference, bound("1cet")).ligands[0].unscored["bisyrmsd"] == "identity"


def test_a_known_compound_gives_bonds_where_distances_mislead(poses):
    stretched = bound("1cet")
    ligand = ligand_of(stretched)
    chlorine, carbon = molecule(ligand).GetSubstructMatch(Chem.MolFromSmarts("Clc"))
    points = xyz(ligand)
    bond = points[chlorine] - points[carbon]
    points[chlorine] = points[carbon] + 2.35 * bond / np.linalg.norm(bond)
    place(ligand, points)
    stretched = anonymised(stretched)
    assert 0.05 < poses(stretched, bound("1cet")).scores["bisyrmsd"] < 0.2
    assert poses(stretched, stretched).unscored["bisyrmsd"] == "disconnected"
    for text in (CHLOROQUINE, Chem.MolToInchi(Chem.MolFromSmiles(CHLOROQUINE))):
        assert poses(stretched, stretched, compounds=[text]).scores == PERFECT

    serials = [line[6:11] for line in pdb(stretched).splitlines() if line.startswith("HETATM")]
    order = [*range(22)][1::2] + [*range(22)][::2]
    ends = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in molecule(ligand_of(bound("1cet"))).GetBonds()]
    records = "".join(f"CONECT{serials[order.index(a)]}{serials[order.index(b)]}\n" for a, b in ends)
    assert poses(pdb(stretched) + records, pdb(stretched) + records).scores == PERFECT


def test_a_free_amino_acid_is_a_ligand_and_a_cap_or_a_modified_residue_is_not(poses):
    structure = without_ligands(bound("1cet"))
    chain = structure[0]["A"]
    free = next(residue for residue in chain if residue.name == "TYR").clone()
    points = xyz(free)
    place(free, points - points.mean(axis=0) + xyz(ligand_of(bound("1cet"))).mean(axis=0))
    free.het_flag, free.seqid.num = "H", 900
    for index in (0, 50, len(chain) - 1):
        chain[index].name, chain[index].het_flag = "QQQ", "H"
    chain.add_residue(free)
    (ligand,) = poses(structure, structure).ligands
    assert (ligand.component, ligand.scores) == ("TYR", PERFECT)
    capped = bound("9ldb")
    assert {ligand.component for ligand in poses(capped, capped).ligands} == {"SO4", "NAD"}


def test_hydrogens_later_locations_and_absurd_coordinates_in_a_file(poses):
    reference = bound("1cet")
    lines = pdb(reference).splitlines(True)
    first = next(line for line in lines if line.startswith("HETATM"))
    at = lines.index(first)
    lines[at : at + 1] = [first[:16] + "A" + first[17:], first[:16] + "B" + first[17:30] + "  99.000" + first[38:]]
    lines[at:at] = [f"{first[:12]} {element}1 {first[16:76]} {element}\n" for element in "HD"]
    assert poses("".join(lines), reference).scores == PERFECT
    lost = pdb(add_ligand(reference.clone(), "ZN", [("Zn", (9999.999, 0, 0))]))
    assert [ligand.unscored.get("lddt_pli") for ligand in poses(lost, lost).ligands] == [None, "bad_ligand"]


def test_each_ligand_takes_its_best_assembly_and_copies_are_named(poses):
    def remarks(number, chain, *shifts):
        lines = [f"BIOMOLECULE: {number}", f"APPLY THE FOLLOWING TO CHAINS: {chain}"]
        for (copy, shift), axis in itertools.product(enumerate(shifts, 1), range(3)):
            lines.append(
                f"  BIOMT{axis + 1}{copy:4}" + "".join(f"{v:10.6f}" for v in np.eye(3)[axis]) + f"{shift:15.5f}"
            )
        return "".join(f"REMARK 350 {line}\n" for line in lines)

    reference = remarks(1, "A", 0, 70) + remarks(2, "B", 0) + pdb(bound("3gvh", "AB"))
    result = poses(bound("3gvh", "B"), reference, scores=["ligand_success"])
    assert [(ligand.reference, ligand.assemblies) for ligand in result.ligands] == [
        ("1.A.400.", ("1",)),
        ("2.A.400.", ("1",)),
        ("1.B.400.", ("2",)),
    ]
    assert result.scores == {"ligand_success": 1}
    assert poses(bound("3gvh", "B"), reference, scores=["ligand_success"], assembly="1").scores == {
        "ligand_success": 0.5
    }


@pytest.mark.slow
def test_ions_by_the_hundred_are_scored_and_waters_passed_over(poses):
    reference = without_ligands(bound("1cet"))
    points = xyz(reference)[::11][:200] + 1.2
    for point in points:
        add_ligand(reference, "MG", [("Mg", point)])
    model = reference.clone()
    for point in points + 0.5:
        add_ligand(model, "WAT", [("O", point)], "W")
    result = poses(model, reference, scores=["bisyrmsd", "lddt_pli"])
    assert [ligand.model for ligand in result.ligands] == [f"Z.{number}." for number in range(1, 201)]
    assert result.scores == approx({"bisyrmsd": 0, "lddt_pli": 1}, abs=0.002)


def test_a_search_past_its_bound_gives_a_reason(poses, write, monkeypatch):
    reference = bound("1cet")
    fluorinated = Chem.MolFromSmiles("OC" + "C(CF)(CF)" * 14 + "F")
    rdDepictor.Compute2DCoords(fluorinated)
    conformer = fluorinated.GetConformer()
    conformer.SetPositions(conformer.GetPositions() + xyz(ligand_of(reference))[0])
    files = [write(Chem.MolToMolBlock(fluorinated)), write(sdf(ligand_of(reference)))]
    symmetric, plain = poses(reference, reference, model_ligands=files, reference_ligands=files).ligands
    assert (set(symmetric.unscored.values()), plain.scores) == ({"symmetries"}, PERFECT)
    monkeypatch.setattr(evaluation, "Budgets", lambda: Budgets(of_reference=defaultdict(lambda: Budget(100))))
    assert set(poses(reference, reference, scores=["bisyrmsd", "lddt_bs"]).unscored.values()) == {"search_limit"}


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(0, 3), st.booleans())
def test_correspondences_are_those_of_networkx(seed, size, cut, induced):
    random = np.random.default_rng(seed)
    whole = nx.random_labeled_tree(size, seed=seed)
    whole.add_edges_from((a, b) for a, b in random.integers(0, size, (2, 2)).tolist() if a != b)
    nx.set_node_attributes(whole, dict(enumerate(random.choice([6, 6, 6, 7], size).tolist())), "element")
    kept = list(nx.bfs_tree(whole, 0))[: max(size - cut, 1)]
    part = nx.convert_node_labels_to_integers(whole.subgraph(kept))
    matcher = nx.isomorphism.GraphMatcher(whole, part, node_match=lambda a, b: a == b)
    found = matcher.subgraph_isomorphisms_iter() if induced else matcher.subgraph_monomorphisms_iter()
    expected = sorted(sorted(way, key=way.get) for way in found)
    graphs = (
        Graph.of(np.array([graph.nodes[n]["element"] for n in range(len(graph))]), np.array(graph.edges).reshape(-1, 2))
        for graph in (part, whole)
    )
    assert sorted(correspondences(*graphs, induced).tolist()) == expected


@pytest.mark.parametrize(
    ("fault", "failed"),
    [
        ("none", set()),
        ("mirrored", {"tetrahedral_chirality"}),
        ("blown up", {"bond_lengths"}),
        ("buried", {"minimum_distance_to_protein"}),
        ("far", {"protein-ligand_maximum_distance"}),
    ],
)
def test_validity_names_the_fault(poses, fault, failed):
    reference = bound("3gvh")
    model = reference.clone()
    ligand = ligand_of(model, "NAD")
    points, centre = xyz(ligand), xyz(ligand).mean(axis=0)
    outside = xyz(model)[xyz(model)[:, 0].argmax()] + (7 - (points - centre)[:, 0].min(), 0, 0)
    changed = {"none": points, "mirrored": 2 * centre - points, "blown up": centre + 1.3 * (points - centre)}
    changed |= {"buried": points - centre + xyz(model).mean(axis=0), "far": points - centre + outside}
    place(ligand, changed[fault])
    found = poses(model, reference, scores=["pose_valid"]).ligands[0]
    assert found.scores == {"pose_valid": float(not failed)}, found.failed_checks
    assert failed <= set(found.failed_checks)


def test_validity_needs_bond_orders(poses):
    unnamed = anonymised(bound("1cet"))
    assert poses(unnamed, unnamed, scores=["pose_valid"]).unscored == {"pose_valid": "no_chemistry"}
    assert "pose_valid" in poses(unnamed, unnamed, scores=["pose_valid"], compounds=[CHLOROQUINE]).scores


def test_validity_takes_bond_orders_from_the_entry_and_copes_with_atoms_that_are_missing(poses):
    partial = bound("1cet")
    ligand = ligand_of(partial)
    del ligand[[atom.element.name for atom in ligand].index("Cl")]
    assert "pose_valid" in poses(partial, partial, scores=["pose_valid"]).scores

    new = bound("1cet")
    ligand, compound = ligand_of(new), molecule(ligand_of(new))
    expected = poses(new, new, scores=["pose_valid"]).ligands[0]
    ligand.name = "A9ZZZ"  # newer than the dictionary
    Chem.Kekulize(compound)
    table = ["loop_", *(f"_chem_comp_bond.{tag}" for tag in ("comp_id", "atom_id_1", "atom_id_2", "value_order"))]
    for bond in compound.GetBonds():
        ends = ligand[bond.GetBeginAtomIdx()].name, ligand[bond.GetEndAtomIdx()].name
        table.append(" ".join(["A9ZZZ", *ends, str(bond.GetBondType())[:4].lower()]))
    text = new.make_mmcif_document().as_string() + "\n".join([*table, ""])
    (found,) = poses(text, text, scores=["pose_valid"]).ligands
    assert (found.component, found.scores, found.failed_checks) == ("A9ZZZ", expected.scores, expected.failed_checks)
