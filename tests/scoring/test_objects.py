"""gemmi's and Biotite's objects score as the files that they were read from."""

import pickle

import biotite.structure as bs
import gemmi
import numpy as np
import pytest
from biotite.structure.io import pdbx

from cameo_ops.bundled import bundled_file
from cameo_ops.domain.errors import InputError
from cameo_ops.scoring import prepare_reference, score
from tests.scoring.structures import bend, entry, move
from tests.support.objects import assert_same_results, read_array, read_gemmi, text_in

FEW = ["oligo_lddt", "local_lddt", "rmsd", "dockq_ave", "bisyrmsd", "lddt_pli"]
each_reader = pytest.mark.parametrize("read", [read_gemmi, read_array])


def refusal_of(*arguments):
    with pytest.raises(InputError) as raised:
        score(*arguments, scores=["lddt"])
    return raised.value


def by_hand(source, *annotations):
    array = bs.AtomArray(len(source))
    array.coord = source.coord.copy()
    for name in annotations:
        array.set_annotation(name, source.get_annotation(name).copy())
    return array


@pytest.mark.slow
@each_reader
def test_every_score_is_that_of_the_files(read):
    model, reference = bundled_file("9ldb"), bundled_file("1i0z")
    expected = score(model, reference)
    assert {"dockq_ave", "bisyrmsd", "lddt_pli", "cad_lt"} <= expected.scores.keys()
    assert_same_results(score(read(model), prepare_reference(read(reference))), expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["4zhl", "3hsy", "3o21"])
def test_a_structure_brings_its_entities_assemblies_and_alternate_locations(name, write):
    model = read_gemmi(bundled_file(name))
    model = write(bend(model, 0.5).make_pdb_string())
    expected = score(model, bundled_file(name), scores=FEW)
    assert expected.assembly == "1" or name == "3o21"
    structure = read_gemmi(bundled_file(name))
    assert_same_results(score(read_gemmi(model), structure, scores=FEW), expected)
    structure.setup_entities()
    assert_same_results(score(model, pickle.loads(pickle.dumps(structure)), scores=FEW), expected)


def test_the_sequences_of_entities_are_kept():
    sequences = prepare_reference(read_gemmi(bundled_file("4zhl"))).assemblies[0].entities
    assert sequences[1] == "CPAYSRYIGC"


def test_assemblies_are_built_by_gemmi_by_biotite_or_by_us(write):
    monomer = entry("1lfm")
    monomer.setup_entities()
    assembly, generator, operators = gemmi.Assembly("1"), gemmi.Assembly.Gen(), []
    for number, shift in enumerate((0, 22), 1):
        operators.append(operator := gemmi.Assembly.Operator())
        operator.name, operator.transform.vec.x = str(number), shift
    generator.subchains = [monomer[0][0][0].subchain]
    generator.operators.extend(operators)
    assembly.generators.append(generator)
    monomer.assemblies.append(assembly)
    path = write(monomer.make_mmcif_document().as_string())
    by_gemmi = read_gemmi(path)
    by_gemmi.transform_to_assembly("1", gemmi.HowToNameCopiedChain.AddNumber)
    cif = pdbx.CIFFile.read(path)
    by_biotite = pdbx.get_assembly(cif, "1", model=1, use_author_fields=False)
    for dimer in (by_gemmi, by_biotite):
        result = score(dimer, read_gemmi(path), scores=["oligo_lddt", "qs_global"])
        assert list(result.chain_mapping) == ["1.Axp", "2.Axp"]
        assert result.scores["qs_global"] == pytest.approx(1)


@pytest.mark.parametrize("annotations", [(), ("element",), ("element", "hetero", "chain_id")])
def test_an_array_needs_only_names_and_numbers(annotations):
    path = bundled_file("1cet")
    array = by_hand(read_array(path), "res_id", "res_name", "atom_name", *annotations)
    expected = score(path, path, scores=FEW).scores
    assert "bisyrmsd" in expected
    assert score(array, path, scores=FEW).scores == score(path, array, scores=FEW).scores == expected


def test_a_structure_that_was_built_by_hand_goes_by_its_chain_names(write):
    reference = entry("3d5t", residues=slice(80))
    model = bend(reference.clone(), 1.0)
    expected = score(write(model), write(reference), scores=FEW)
    assert_same_results(score(model, reference, scores=FEW), expected)


def test_chain_ids_may_be_long():
    array, structure = read_array(bundled_file("3d5t")), entry("3d5t")
    array.set_annotation("chain_id", np.where(array.chain_id == "A", "heavy chain 1", "heavy chain 2"))
    structure[0][0].name, structure[0][1].name = "receptor_one", "receptor_two"
    result = score(array, structure, scores=["rmsd"])
    assert result.chain_mapping == {"receptor_one": "heavy chain 1", "receptor_two": "heavy chain 2"}
    assert [chain.name for chain in structure[0]] == ["receptor_one", "receptor_two"]


def test_all_alternate_locations_of_an_array_leave_the_first():
    path = bundled_file("3nep")
    assert_same_results(score(read_array(path, altloc="all"), path, scores=FEW), score(path, path, scores=FEW))


def test_of_an_ensemble_the_first_is_scored(write):
    reference = entry("1lfm")
    ensemble = bend(reference.clone(), 1.0)
    ensemble.add_model(reference[0])
    ensemble.renumber_models()
    path = write(ensemble.make_pdb_string())
    expected = score(path, reference, scores=FEW)
    assert expected.scores["rmsd"] > 0.3
    stack = read_array(path, model=None)
    assert stack.stack_depth() == 2
    assert_same_results(score(stack, reference, scores=FEW), expected)
    assert_same_results(score(read_gemmi(path), reference, scores=FEW), expected)


def test_chains_that_gemmi_has_merged_come_apart_again(write):
    dimer = entry("3d5t", residues=slice(60))
    lines = [f"{line[:21]} {line[22:]}" for line in dimer.make_pdb_string().splitlines() if line.startswith("ATOM")]
    path = write("\n".join([*lines, ""]))
    merged = read_gemmi(path)
    assert len(merged[0][0]) < 120
    assert_same_results(score(merged, dimer, scores=FEW), score(path, dimer, scores=FEW))


def with_unknown_ligand():
    """1cet, whose chloroquine has a name and atom names that the dictionary cannot help with."""
    array = read_array(bundled_file("1cet"))
    array.bonds = bs.connect_via_residue_names(array)
    rows = np.flatnonzero(array.res_name == "CLQ")
    array.res_name[rows], array.atom_name[rows] = "LIG", array.element[rows]
    return array, rows


@pytest.mark.slow
def test_the_bonds_of_an_array_hold_a_stretched_ligand_together_and_give_its_chemistry():
    reference, rows = with_unknown_ligand()
    model = reference.copy()
    chlorine = rows[model.element[rows] == "CL"][0]
    (carbon,), _ = model.bonds.get_bonds(chlorine)
    model.coord[chlorine] += model.coord[chlorine] - model.coord[carbon]
    moved = np.linalg.norm(model.coord[chlorine] - reference.coord[chlorine])
    scores = score(model, reference, scores=["bisyrmsd", "pose_valid"]).scores
    assert scores == pytest.approx({"bisyrmsd": moved / np.sqrt(len(rows)), "pose_valid": 0}, abs=1e-4)
    reference.bonds = None
    assert score(model, reference, scores=["pose_valid"]).unscored == {"pose_valid": "no_chemistry"}


def test_conect_records_reach_the_ligands_of_a_structure():
    path = bundled_file("3hsy")
    ligands, expected = (prepare_reference(given).assemblies[0].contents.ligands for given in (read_gemmi(path), path))
    assert [(ligand.name, ligand.bonds.tolist()) for ligand in ligands] == [
        (ligand.name, ligand.bonds.tolist()) for ligand in expected
    ]
    assert any(len(ligand.bonds) for ligand in ligands)


def test_objects_are_left_as_they_are():
    path = bundled_file("4zhl")
    structure, array = read_gemmi(path), read_array(path, include_bonds=True)
    array.res_name[array.res_name == "HIS"] = "HIE"
    pickled, copy = pickle.dumps(structure), array.copy()
    score(structure, array, scores=FEW)
    score(array, structure, scores=FEW)
    assert pickle.dumps(structure) == pickled
    assert array == copy


def test_a_prepared_reference_does_not_follow_its_object():
    path = bundled_file("1cet")
    structure, array = read_gemmi(path), read_array(path)
    references = prepare_reference(structure), prepare_reference(array)
    move(structure[0][0][-1], shift=(5, 0, 0))
    del structure[0][0][:50]
    array.coord[:], array.res_name[:] = 0, "HOH"
    for reference in references:
        assert_same_results(score(path, reference, scores=FEW), score(path, path, scores=FEW))


def test_atoms_without_coordinates_are_unresolved():
    whole = read_array(bundled_file("1lfm"))
    masked, is_lost = whole.copy(), (whole.res_id > 20) & (whole.res_id < 30)
    masked.coord[is_lost] = np.nan
    for pair, cut in (((whole, masked), (whole, whole[~is_lost])), ((masked, whole), (whole[~is_lost], whole))):
        result = score(*pair, scores=FEW)
        assert result.scores == score(*cut, scores=FEW).scores
        assert any(f"{is_lost.sum()} atoms were left out as unresolved" in text for text in result.warnings)
    assert result.scores["oligo_lddt"] < 0.9


@pytest.mark.parametrize(
    ("rows", "value", "reason"),
    [
        (np.s_[:], np.nan, "bad_coordinates"),
        (np.s_[:], np.inf, "bad_coordinates"),
        (np.s_[5, 1], np.nan, "bad_coordinates"),
        (np.s_[5], 1e20, "bad_coordinates"),
        (np.s_[:], 0, "collapsed_structure"),
    ],
)
def test_coordinates_that_no_molecule_has_are_refused(rows, value, reason):
    array = read_array(path := bundled_file("1lfm"))
    array.coord[rows] = value
    assert refusal_of(array, path).reason == refusal_of(path, array).reason == reason


def test_what_is_empty_or_no_structure_is_refused_by_its_role():
    path, hollow = bundled_file("1lfm"), gemmi.Structure()
    hollow.add_model(gemmi.Model(1))
    for empty in (gemmi.Structure(), hollow, bs.AtomArray(0), bs.AtomArrayStack(0, 5)):
        assert str(refusal_of(empty, path)) == f"the model ({type(empty).__name__}): it has no atoms (empty_file)"
    for other in (None, np.zeros((5, 3)), [path], hollow[0], text_in(path).encode()):
        assert str(refusal_of(path, other)).startswith(f"the reference ({type(other).__name__}): it is not a gemmi")
    assert refusal_of(by_hand(read_array(path)), path).reason == "no_polymer"


@pytest.mark.parametrize("name", ["Cα", "far too long a name"])
def test_a_name_that_no_file_has_is_named(name):
    array = read_array(path := bundled_file("1lfm"))
    array.set_annotation("atom_name", np.where(array.atom_name == "CA", name, array.atom_name))
    assert repr(name) in str(refusal_of(array, path))
