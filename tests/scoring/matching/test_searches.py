"""Homomers whose copies resolve different stretches, and complexes of very many chains.

The right pairs of chains are known from how each model is made.
"""

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from cameo_ops.scoring import prepare_reference, score
from cameo_ops.scoring.comparison import Comparison, MatchingOptions
from cameo_ops.scoring.matching import objective
from cameo_ops.scoring.matching.mapping import all_mappings
from tests.scoring.structures import assemble, bend, keep_atoms, move, place, ring, shuffled, xyz

_TURN = Rotation.from_rotvec((40, -70, 25), degrees=True)


def trimmed(structure, stretches):
    return assemble({chain.name: chain[kept] for chain, kept in zip(structure[0], stretches, strict=True)})


def tiled(tiles, layout):
    """Tiles that are too far apart to touch. Each is a ring of four short chains, two of each sequence."""
    first, second = ring(4, slice(10)), ring(4, slice(20, 30))
    unit = [first[0][0], second[0][1], first[0][2], second[0][3]]
    structure = assemble({f"C{index}": unit[index % 4] for index in range(4 * tiles)})
    points, random = np.concatenate([xyz(chain) for chain in unit]), np.random.default_rng(0)
    for tile in range(tiles):
        if layout == "ring":
            moved = Rotation.from_euler("z", tile / tiles * 360, degrees=True).apply(np.add(points, (12 * tiles, 0, 0)))
        elif layout == "line":
            moved = np.add(points, (70 * tile, 0, 0))
        else:
            moved = Rotation.random(random_state=random).apply(points) + 70 * np.array([tile % 6, tile // 6, 0])
        place([structure[0][4 * tile + index] for index in range(4)], moved)
    return structure


def shaken(structure, missing):
    """The structure less some chains, with each of the others shifted a little."""
    random = np.random.default_rng(1)
    kept = sorted(random.permutation(len(structure[0]))[missing:].tolist())
    model = assemble({structure[0][chain].name: structure[0][chain] for chain in kept})
    for chain in model[0]:
        move(chain, shift=random.normal(0, 0.5, 3))
    return model


def disguised(model):
    model = shuffled(model)
    place(model, _TURN.apply(xyz(model)) + 50)
    return model


def unevenly_resolved(copies, seed):
    """A ring twice, with other stretches of its copies; and the most of the second that any turn of the first has."""
    whole, random = bend(ring(copies, slice(60)), 0.05), np.random.default_rng(seed)
    first, end = random.integers(0, 26, (2, copies)), random.integers(35, 61, (2, copies))
    model, reference = (trimmed(whole, map(slice, *ends)) for ends in zip(first.tolist(), end.tolist(), strict=True))
    shared = [
        np.sum(np.minimum(np.roll(end[0], turn), end[1]) - np.maximum(np.roll(first[0], turn), first[1]))
        for turn in range(copies)
    ]
    return model, reference, max(shared) / np.sum(end[1] - first[1])


@pytest.mark.parametrize(("copies", "seed"), [(3, 1), (3, 3), (7, 0), (7, 7), (7, 10)])
def test_tm_score_takes_the_symmetry_that_covers_most(write, copies, seed):
    """With these seeds, that is the turn of neither the lowest RMSD nor the best QS-score."""
    model, reference, covered = unevenly_resolved(copies, seed)
    value = score(write(disguised(model)), write(reference), scores=["tm_score"]).scores["tm_score"]
    assert value == approx(covered, abs=0.001)


def test_copies_that_have_no_residue_in_common_are_superposed(write):
    """The chains are out of touch, so no contact tells which is which."""
    whole = ring(5, slice(60))
    for copy, chain in enumerate(whole[0]):
        move(chain, shift=(0, 0, 50 * copy**2))
    reference = trimmed(whole, [slice(0, 60), slice(0, 25), slice(35, 60), slice(0, 60), slice(0, 60)])
    scores = score(write(disguised(whole)), write(reference), scores=["rmsd", "gdt_ha", "tm_score"]).scores
    assert scores == approx({"rmsd": 0, "gdt_ha": 1, "tm_score": 1}, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("layout", "tiles", "missing"), [("line", 75, 0), ("grid", 50, 15), ("ring", 60, 30)])
def test_hundreds_of_chains_are_superposed(write, layout, tiles, missing):
    reference = keep_atoms(tiled(tiles, layout), ["N", "CA", "C", "CB"])
    model = shaken(reference, missing)
    targets = [residue["CA"][0] for chain in model[0] for residue in reference[0][chain.name]]
    points = xyz([residue["CA"][0] for chain in model[0] for residue in chain]), xyz(targets)
    _, root_of_squares = Rotation.align_vectors(*(side - side.mean(axis=0) for side in points))
    distance, length = np.linalg.norm(points[0] - points[1], axis=1), 40 * tiles

    names = ["rmsd", "gdt_ts", "maxsub", "tm_score"]
    scores = score(write(disguised(model)), write(reference), scores=names).scores
    assert scores["rmsd"] == approx(root_of_squares / len(distance) ** 0.5, abs=0.01)
    # Left where it was made, the model gives lower bounds that a superposition can hardly raise.
    assert scores["gdt_ts"] == approx(np.sum(distance[:, None] < (1, 2, 4, 8)) / 4 / length + 0.01, abs=0.015)
    assert scores["maxsub"] == approx(np.sum(1 / (1 + (distance / 3.5) ** 2)) / length, abs=0.002)
    assert scores["tm_score"] == approx(len(distance) / length, abs=0.005)


@pytest.mark.slow
def test_each_of_many_separate_parts_finds_its_place(write):
    """The model's tiles are perfect but lie otherwise, so no superposition helps. Each has lost one chain."""
    reference, scattered = tiled(60, "line"), tiled(60, "grid")
    model = assemble({chain.name: chain for index, chain in enumerate(scattered[0]) if index % 4 != index // 4 % 4})
    scores = score(write(disguised(model)), write(reference), scores=["dockq_ave", "mapped_ilddt"]).scores
    assert scores == approx({"dockq_ave": 1, "mapped_ilddt": 1})


@pytest.mark.slow
def test_a_reference_of_separate_parts_may_lack_a_few_chains(write):
    """The model has more than a whole tile too many, and each of its tiles is needed."""
    model = tiled(10, "grid")
    reference = assemble({chain.name: chain for index, chain in enumerate(model[0]) if index % 7})
    scores = score(write(disguised(model)), write(reference), scores=["rmsd", "lddt_no_stereo"]).scores
    assert scores == approx({"rmsd": 0, "lddt_no_stereo": 1}, abs=1e-3)


@pytest.mark.slow
def test_traces_are_mapped_by_a_sample_of_their_distances(write, monkeypatch):
    """As with a hundred chains."""
    reference = keep_atoms(bend(ring(12), 1.5), ["CA"])
    monkeypatch.setattr(objective, "_MOST_JOINED", 50_000)
    assert score(write(disguised(reference)), write(reference), scores=["bb_lddt"]).scores == {"bb_lddt": 1}


@pytest.mark.parametrize("model_copies", [2, 3, 4])
def test_a_few_mappings_are_rated_as_the_tables_rate_them(write, model_copies):
    model, reference, _ = unevenly_resolved(4, seed=2)
    model = bend(assemble({chain.name: chain for chain in list(model[0])[:model_copies]}), 2.0)
    polymers = prepare_reference(write(model)).assemblies[0].polymers
    pair = Comparison.of(polymers, prepare_reference(write(reference)).assemblies[0], MatchingOptions())
    sides = pair.reference_groups, pair.model_groups
    mappings = all_mappings(*sides)
    values = objective.rate_by_lddt(*sides, mappings)
    assert values == approx(objective.lddt_objective(*sides).rate(mappings))
    assert 0 < values.min() < values.max() < 1
