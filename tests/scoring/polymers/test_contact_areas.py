"""The kernel's contact areas, against geometry and against a plain integration."""

from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from cameo_ops.scoring.polymers.contact_areas import MOST_NEIGHBOURS, MOST_WALLS, contact_areas

STRIPS = (np.arange(1000) + 0.5) / 500 - 1
ROUGHLY = 0.01  # Å², the error of so many strips


def areas(xyz, radii, residues=None):
    xyz = np.array(xyz, float)
    residues = np.arange(len(xyz)) if residues is None else np.array(residues)
    contacts = contact_areas(xyz, np.zeros(len(xyz)) + radii, residues)
    return Counter(dict(zip(zip(*np.array(contacts.residues).tolist(), strict=True), contacts.areas, strict=True)))


def plain_areas(xyz, radii, residues):
    """Cut each disc into strips, and add up the lengths over which no third sphere has a lower power."""
    found = Counter()
    for i, j in permutations(range(len(xyz)), 2):
        distance = np.linalg.norm(xyz[j] - xyz[i])
        if residues[i] >= residues[j] or not abs(radii[i] - radii[j]) < distance < radii[i] + radii[j]:
            continue
        normal, height = (xyz[j] - xyz[i]) / distance, (distance**2 + radii[i] ** 2 - radii[j] ** 2) / (2 * distance)
        rim, across = np.sqrt(radii[i] ** 2 - height**2), np.cross(normal, (0.31, 0.59, 0.83))
        across /= np.linalg.norm(across)
        middles = height * normal + rim * STRIPS[:, None] * across
        offsets, others = np.delete(xyz - xyz[i], [i, j], axis=0), np.delete(radii, [i, j])
        room = ((offsets**2).sum(axis=1) + radii[i] ** 2 - others**2) / 2 - middles @ offsets.T
        slope = offsets @ np.cross(normal, across) + 1e-30
        half = rim * np.sqrt(1 - STRIPS**2)
        low = np.maximum(-half, (room / slope)[:, slope < 0].max(axis=1, initial=-np.inf))
        high = np.minimum(half, (room / slope)[:, slope > 0].min(axis=1, initial=np.inf))
        found[residues[i], residues[j]] += (high - low).clip(min=0).mean() * 2 * rim
    return found


def difference(first, second):
    return max(abs(first[key] - second[key]) for key in {*first, *second})


def cloud(seed, width, atoms=24):
    random = np.random.default_rng(seed)
    return random.uniform(0, width, (atoms, 3)), random.uniform(2.7, 3.6, atoms), random.integers(0, atoms // 2, atoms)


def hexagon():
    angles = np.arange(6) * np.pi / 3
    return np.transpose([1.4 * np.cos(angles), 1.4 * np.sin(angles), 0 * angles])


def test_two_spheres_touch_in_their_whole_disc():
    assert areas([(0, 0, 0), (3, 4, 0)], [3, 4]) == {(0, 1): approx(np.pi * 2.4**2)}  # the height of a 3-4-5 triangle


@pytest.mark.parametrize("xyz", [np.empty((0, 3)), [(0, 0, 0)], [(0, 0, 0), (0, 0, 7)], [(0, 0, 0), (0, 0, 0.5)]])
def test_spheres_that_are_alone_apart_or_inside_each_other_do_not_touch(xyz):
    assert areas(xyz, np.array([3, 4])[: len(xyz)]) == {}


@pytest.mark.parametrize("width", [1, 3, 7, 14], ids="{} Å".format)
@pytest.mark.parametrize("seed", range(3))
def test_random_spheres_have_the_areas_of_a_plain_integration(seed, width):
    spheres = cloud(seed, width)
    assert difference(areas(*spheres), plain_areas(*spheres)) < ROUGHLY


@pytest.mark.parametrize("turn", [(0, 0, 0), (0.3, 1.1, 2.0)])
def test_walls_that_meet_in_one_line_are_counted_once(turn):
    turned = Rotation.from_rotvec(turn).apply
    lattice = areas(turned(2.0 * np.array(list(product(range(3), repeat=3)))), 3)
    of_centre = [area for pair, area in lattice.items() if 13 in pair and area > 1e-6]
    assert of_centre == approx([4] * 6, abs=1e-5), "a cube"

    ring = turned(hexagon())
    assert difference(areas(ring, 3), plain_areas(ring, np.full(6, 3.0), np.arange(6))) < ROUGHLY

    row = areas(turned([(0, 0, 0), (0, 0, 2), (0, 0, 4)]), 3)
    assert row == approx({(0, 1): 8 * np.pi, (1, 2): 8 * np.pi})


@pytest.mark.parametrize("seed", range(10))
def test_order_and_rigid_motion_change_nothing(seed):
    xyz, radii, residues = cloud(seed, width=4 + 2 * seed, atoms=200)
    order = np.random.default_rng(seed).permutation(len(xyz))
    moved = Rotation.random(random_state=seed).apply(xyz) + np.array([9000, -9000, 50])
    assert difference(areas(xyz, radii, residues), areas(moved[order], radii[order], residues[order])) < 1e-5


@pytest.mark.parametrize("residue_step", [0, 100])
@pytest.mark.parametrize("shrinking", [0, 0.1])
def test_a_second_atom_in_the_same_place_adds_no_area(residue_step, shrinking):
    xyz, radii, residues = cloud(0, width=8)
    doubled = np.r_[xyz, xyz], np.r_[radii - shrinking, radii], np.r_[residues + residue_step, residues]
    assert difference(areas(*doubled), areas(xyz, radii, residues)) < 1e-5


def test_a_stray_atom_far_away_changes_nothing():
    xyz, radii, residues = cloud(0, width=8)
    with_stray = np.r_[xyz, [(-9998, 9998, -9998)]], np.r_[radii, 3], np.r_[residues, 0]
    assert difference(areas(*with_stray), areas(xyz, radii, residues)) < 1e-5


@pytest.mark.parametrize("width", [0, 2])
@pytest.mark.parametrize("atoms", [MOST_NEIGHBOURS + 2, 5000])
def test_the_residues_of_a_heap_of_atoms_lose_their_contacts_and_no_others_do(atoms, width):
    heap, radii, residues = cloud(0, width, atoms)
    xyz = np.r_[heap, [(50, 0, 0), (54, 0, 0), (0, 50, 0), (0, 54, 0)]]
    found = areas(xyz, np.r_[radii, 3, 3, 3, 3], np.r_[residues, 9000, 9001, residues[0], 9002])
    assert found == {(9000, 9001): approx(5 * np.pi)}


def test_an_atom_may_have_the_most_walls_and_no_more():
    directions = np.random.default_rng(0).normal(size=(MOST_WALLS + 1, 3))
    xyz = np.r_[[(0, 0, 0)], 2 * directions / np.linalg.norm(directions, axis=1, keepdims=True)]
    residues = np.arange(len(xyz)).clip(max=1)
    assert 1 < areas(xyz[:-1], 3, residues[:-1])[0, 1] / (4 * np.pi) < 1.1, "a polyhedron close around the unit sphere"
    assert areas(xyz, 3, residues) == {}
