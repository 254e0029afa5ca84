"""CAD-score of a model, an interface and a residue, against cadscorelt reading the same files."""

import gemmi
import numpy as np
import pytest
from pytest import approx

from cameo_ops.scoring import prepare_reference, score
from cameo_ops.scoring.polymers.atom_radii import _radii_of
from cameo_ops.scoring.polymers.contact_areas import contact_areas
from cameo_ops.structure.components import component
from tests.scoring.structures import assemble, atoms, bend, entry, keep_atoms, move, place, strands, xyz

SCORES = ["cad_lt", "local_cad_lt", "dockq_ave"]
CLOSELY = 1e-5


@pytest.fixture
def cadscorelt():
    return pytest.importorskip("cadscorelt", reason="cadscorelt is not built for every platform")


def pieces():
    """A protease in three chains with its peptide. It has all twenty amino acids."""
    protease, peptide = entry("4zhl")[0]
    for number, residue in enumerate(protease, 1):  # cadscorelt skips contacts between residues of one number
        residue.seqid = gemmi.SeqId(number, " ")
    return assemble({"A": protease[:78], "B": protease[80:158], "C": protease[160:], "P": peptide})


def dna():
    """Two strands that differ, so that there is one way to map them."""
    first, second = strands({"A": (0, 0)}), strands({"B": (6, 0)}, names=("DT", "DT", "DC", "DA", "DC", "DG"))
    return assemble({"A": gemmi.read_pdb_string(first)[0]["A"], "B": gemmi.read_pdb_string(second)[0]["B"]})


def shaken(structure, noise):
    model = bend(structure.clone(), 1.0)
    place(model, xyz(model) + np.random.default_rng(0).normal(0, noise, xyz(model).shape))
    return model


def without_oxt(structure):
    return keep_atoms(structure, {atom.name for atom in atoms(structure)} - {"OXT"})


def by_cadscorelt(cadscorelt, folder, model, reference, **options):
    computer = cadscorelt.CADScoreComputer.init(record_local_scores=True, **options)
    paths = [folder / "model.pdb", folder / "reference.pdb"]
    for path, structure in zip(paths, (model, reference), strict=True):
        without_oxt(structure).write_pdb(str(path))
    computer.add_model_structure_from_file(str(paths[0]))
    computer.add_target_structure_from_file(str(paths[1]))
    return computer, paths


def whole(computer):
    return computer.get_cadscores_residue_residue_summarized_globally("reference", "model").cadscore


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0, 0.3, 1])
@pytest.mark.parametrize("make", [pieces, dna])
def test_all_three_agree_with_cadscorelt(cadscorelt, tmp_path, make, noise):
    model = shaken(make(), noise)
    del model[0]["A"][2]
    computer, paths = by_cadscorelt(cadscorelt, tmp_path, model, make())
    result = score(*paths, scores=SCORES, alignment="residue-number")
    assert result.scores["cad_lt"] == approx(whole(computer), abs=CLOSELY)

    rows = computer.get_local_cadscores_residue_residue_summarized_per_residue("reference", "model")
    theirs = {f"{r.ID_chain}.{r.ID_residue_seq_number}.": r.cadscore for r in rows}
    assert len(result.local_cad_lt) == sum(map(len, model[0]))
    assert result.local_cad_lt == approx({key: theirs[key] for key in result.local_cad_lt}, abs=CLOSELY)

    rows = computer.get_local_cadscores_residue_residue_summarized_per_chain_chain("reference", "model")
    theirs = {(row.ID1_chain, row.ID2_chain): row.cadscore for row in rows}
    ours = {interface.reference_chains: interface.scores["cad_lt"] for interface in result.interfaces}
    assert ours
    assert ours == approx({chains: theirs[chains] for chains in ours}, abs=CLOSELY)


@pytest.mark.slow
def test_a_kind_and_a_partner_take_the_contacts_between_their_chains(cadscorelt, tmp_path):
    selection = "[-inter-chain -a1 [-chain P]]"
    computer, paths = by_cadscorelt(cadscorelt, tmp_path, shaken(pieces(), 0), pieces(), subselect_contacts=selection)
    (joined,) = score(*paths, scores=SCORES, partners=[("A", "B", "C")]).interfaces
    kinds = score(*paths, scores=SCORES).interface_kinds
    assert [joined.scores["cad_lt"], kinds["protein-peptide"]["cad_lt"]] == approx([whole(computer)] * 2, abs=CLOSELY)


@pytest.mark.slow
def test_the_radii_of_unusual_residues_are_cadscorelts(cadscorelt):
    balls, radii = [], []
    for number, name in enumerate(("SEP", "MSE", "DAL", "PFF", "200", "4BF", "IYR", "CMH", "PSU", "5BU", "G", "UNK")):
        for atom, point in zip(component(name).atom_names, component(name).positions, strict=True):
            balls.append(cadscorelt.MolecularAtomBall("A", number, "", atom, name, "", *(point + 1.5 * number)))
        radii.extend(_radii_of(component(name)))
    computer = cadscorelt.CADScoreComputer.init()
    computer.add_target_structure_from_atoms(balls, "reference")
    computer.add_model_structure_from_atoms(balls, "model")
    points, residues = [(b.x, b.y, b.z) for b in balls], [ball.ID_residue_seq_number for ball in balls]
    expected = computer.get_cadscores_residue_residue_summarized_globally("reference", "model").target_area
    assert contact_areas(np.array(points), np.add(radii, 1.4), np.array(residues)).areas.sum() == approx(expected)


def test_what_the_model_lacks_or_adds_has_no_value_or_a_reason(write):
    protease, peptide = entry("4zhl")[0]
    reference = write(assemble({"A": protease[:-5], "P": peptide}))
    result = score(write(assemble({"A": protease})), reference, scores=[*SCORES, "local_lddt"])
    assert list(result.local_cad_lt) == list(result.local_lddt)
    assert [value is None for value in result.local_cad_lt.values()] == [False] * (len(protease) - 5) + [True] * 5
    assert result.interfaces[0].unscored["cad_lt"] == "chain_not_mapped"
    assert result.interface_kinds["protein-peptide"]["cad_lt"] == 0


def test_an_interface_that_is_pulled_apart_scores_0_and_has_cad_only_if_asked(write):
    model, reference = entry("4zhl"), write(entry("4zhl"))
    move(model[0][1], shift=(40, 0, 0))
    assert score(write(model), reference, scores=SCORES).interfaces[0].scores["cad_lt"] == 0
    plain = score(write(model), reference, scores=["dockq_ave"])
    assert "cad_lt" not in plain.interfaces[0].scores | plain.interfaces[0].unscored
    assert plain.local_cad_lt == {}


def test_a_reference_without_contacts_gives_a_reason(write):
    scattered = entry("1lfm", chains="A", residues=slice(8))
    for number, residue in enumerate(scattered[0][0]):
        move(residue, shift=(30 * number, 0, 0))
    path = write(scattered)
    assert score(path, path, scores=SCORES[:2]).unscored == dict.fromkeys(SCORES[:2], "no_distances")


def test_a_model_that_is_partly_collapsed_is_scored_and_gains_nothing(write):
    reference, model = prepare_reference(write(entry("3d5t"))), entry("3d5t")
    heap = [atom for residue in model[0]["B"][:55] for atom in residue]
    place(heap, np.random.default_rng(0).normal(xyz(heap).mean(axis=0), 1.0, (len(heap), 3)))
    result = score(write(model), reference, scores=SCORES[:2], alignment="residue-number")
    assert 0.5 < result.scores["cad_lt"] < 0.95
    assert {result.local_cad_lt[f"B.{residue.seqid.num}."] for residue in model[0]["B"][:55]} == {0}
