"""New coordinates for the same atoms score as an object that has them."""

import gc

import biotite.structure as bs
import gemmi
import numpy as np
import pytest

from cameo_ops.bundled import bundled_file
from cameo_ops.domain.errors import InputError
from cameo_ops.scoring import comparison, prepare_model, prepare_reference, score
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.records import objects
from tests.scoring.structures import entry, place, xyz
from tests.support.objects import read_array, read_gemmi

SCORES = ["oligo_lddt", "local_lddt", "qs_global", "dockq_ave", "rmsd", "tm_score", "bisyrmsd", "lddt_pli"]


def dimer():
    """The parts of 1i0z around its ligands, numbered otherwise and with a hydrogen on each CA."""
    array = read_array(bundled_file("1i0z"))
    array = array[array.hetero | (array.res_id < 110)]
    hydrogens = array[array.atom_name == "CA"]
    hydrogens.atom_name[:], hydrogens.element[:] = "HA", "H"
    hydrogens.coord += 0.6
    array += hydrogens  # behind all else, as some programs add them
    array.res_id += 7
    return array


def coordinates_of(model):
    return xyz(model) if isinstance(model, gemmi.Structure) else model.coord.astype(float)


def with_coordinates(model, coordinates):
    if isinstance(model, gemmi.Structure):
        place(model := model.clone(), coordinates)
    else:
        (model := model.copy()).coord = coordinates
    return model


def steps_of_training(true, random):
    """Coordinates from useless to perfect, with breaks, gaps and a mirror image, in any order."""
    torn, masked, parked = true.copy(), true.copy(), true.copy()
    torn[random.integers(len(true)) :] += random.normal(0, 15, 3)
    masked[random.integers(len(true), size=40)] = np.nan
    parked[(start := random.integers(len(true))) : start + 60] = 0
    noisy = [true + random.normal(0, sigma, true.shape) for sigma in (0.1, 0.1, 0.6, 2.0)]
    steps = [true, torn, masked, parked, -true, 0 * true, random.normal(0, 15, true.shape), *noisy]
    return [steps[at].astype(random.choice([np.float32, np.float64])) for at in random.permutation(len(steps))]


def outcome(function, *arguments):
    try:
        return function(*arguments, scores=SCORES)
    except InputError as error:
        return str(error)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_each_result_is_that_of_a_new_object_and_a_new_reference(seed):
    random = np.random.default_rng(seed)
    if seed % 2:
        model = read_gemmi(reference := bundled_file("4zhl"))
    else:
        model, reference = dimer(), read_array(bundled_file("1i0z"))
        reference = reference[reference.hetero | ((reference.res_id < 120) & (reference.res_id // 5 != 4))]
    true = coordinates_of(model)
    prepared = prepare_model(with_coordinates(model, random.normal(0, 5 * (seed // 2), true.shape)), reference)
    outcomes = []
    for coordinates in steps_of_training(true, random):
        given = coordinates.copy()
        outcomes.append(outcome(prepared.score, coordinates))
        assert outcomes[-1] == outcome(score, with_coordinates(model, coordinates), reference)
        assert np.array_equal(coordinates, given, equal_nan=True)
    lddts = [result.scores["oligo_lddt"] for result in outcomes if not isinstance(result, str)]
    assert len(lddts) >= 9 and min(lddts) < 0.1 and max(lddts) > 0.7


def test_chains_ligands_and_symmetric_atoms_are_assigned_anew():
    array = dimer()
    prepared = prepare_model(array, array)
    first = prepared.score(array.coord, scores=SCORES)
    swapped, (a, b) = array.coord.copy(), (array.chain_id == chain for chain in "AB")
    swapped[a], swapped[b] = array.coord[b], array.coord[a]
    one, other = ((array.res_name == "ASP") & (array.atom_name == name) for name in ("OD1", "OD2"))
    swapped[one], swapped[other] = swapped[other], swapped[one]
    second = prepared.score(swapped, scores=SCORES)
    assert (first.chain_mapping, second.chain_mapping) == ({"A": "A", "B": "B"}, {"A": "B", "B": "A"})
    assert all(ligand.model[0] != ligand.reference[0] for ligand in second.ligands) and len(second.ligands) == 4
    for name in ("oligo_lddt", "bisyrmsd", "lddt_pli"):
        assert second.scores[name] == pytest.approx(first.scores[name], abs=1e-6)


def test_nothing_is_read_or_grouped_again_until_a_chain_breaks_elsewhere(monkeypatch):
    array, grouped = dimer(), []
    prepared = prepare_model(array, bundled_file("1i0z"))
    prepared.score(array.coord, scores=["rmsd"])
    group_model = comparison.group_model
    monkeypatch.setattr(comparison, "group_model", lambda *given: grouped.append(given) or group_model(*given))
    monkeypatch.delattr(objects, "_array_records")
    assert prepared.score(array.coord * 1.02, scores=["rmsd"]).scores["rmsd"] > 0.2
    assert not grouped
    prepared.score(array.coord + 9 * (array.res_id > 50)[:, None], scores=["rmsd"])
    assert grouped


def test_it_outlives_its_object_and_takes_the_first_of_a_stack():
    array = read_array(bundled_file("1lfm"))
    stack = bs.stack([array, array])
    prepared, expected = prepare_model(stack, prepare_reference(array)), score(array, array, alignment="sequence")
    coordinates = array.coord.tolist()
    stack.res_name[:], stack.res_id[:], stack.hetero[:] = "HOH", 1, True
    assert prepared.score(coordinates, alignment="sequence") == expected


@pytest.mark.slow
def test_no_step_of_a_training_stays_in_memory():
    array, random = dimer(), np.random.default_rng(0)
    prepared = prepare_model(array, array)

    def held_after(steps):
        for _ in range(steps):
            prepared.score(array.coord + random.normal(0, 0.3, array.coord.shape), scores=SCORES)
        gc.collect()
        return sum(type(held) in (Atoms, Polymers, Molecule) for held in gc.get_objects())

    assert held_after(2) == held_after(3) > 0


class TensorWithGradient:
    def __array__(self, *_, **__):
        raise RuntimeError("detach it first")


@pytest.mark.parametrize(
    ("coordinates", "words"),
    [
        (np.ones((799, 3)), "shape (800, 3), not (799, 3)"),
        (np.ones((1, 800, 3)), "not (1, 800, 3)"),
        (None, "not ()"),
        (np.full((800, 3), "1"), "no type for coordinates"),
        ([[1, 2, 3], [1]], "not an array"),
        (TensorWithGradient(), "detach it first"),
    ],
)
def test_coordinates_of_another_shape_or_type_are_refused(coordinates, words):
    with pytest.raises(InputError) as raised:
        prepare_model(entry("1lfm"), entry("1lfm")).score(coordinates)
    assert words in str(raised.value) and raised.value.reason == "bad_coordinates"


def test_a_path_is_no_model_since_its_atoms_have_no_agreed_order():
    with pytest.raises(InputError, match=r"it is not a gemmi\.Structure"):
        prepare_model(bundled_file("1lfm"), bundled_file("1lfm"))
