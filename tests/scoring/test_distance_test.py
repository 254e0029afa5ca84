"""The kernels behind every lDDT against full distance matrices."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from cameo_ops.scoring.distance_test import DistanceTest, Scope


@pytest.mark.slow
@given(st.integers(0, 2**32), st.integers(1, 90), st.sampled_from([1, 3, 20]), st.sampled_from(Scope))
def test_counts_are_those_of_the_full_matrices(seed, n_residues, most_atoms, scope):
    random = np.random.default_rng(seed)
    sizes, chains = random.integers(1, most_atoms + 1, n_residues), np.sort(random.integers(0, 3, n_residues))
    residue = np.arange(n_residues).repeat(sizes)
    # On a grid of 1/8 Å squared distances are exact in single precision, so the counts must be too.
    xyz = np.cumsum(random.integers(-24, 25, (len(residue), 3)), axis=0) / 8
    model, other = (xyz + random.integers(-16, 17, (2, *xyz.shape)) / 8).astype(np.float32)
    keep, is_missing, movable = random.random((3, len(xyz))) < [[0.9], [0.1], [0.3]]
    model[is_missing] = other[is_missing] = np.nan

    def distances(first, second):
        return np.sqrt(cdist(first, second, "sqeuclidean").astype(np.float32))

    is_between = chains[residue, None] != chains[residue]
    is_pair = (cdist(xyz, xyz) < 15) & (residue[:, None] != residue) & (is_between == (scope is Scope.BETWEEN_CHAINS))

    def passed(points):
        return (np.abs(distances(points, model) - distances(xyz, xyz))[..., None] <= [0.5, 1, 2, 4]).sum(axis=2)

    def by_residue(values, rows, columns):
        return np.bincount(residue, (values * is_pair * rows[:, None] * columns).sum(axis=1)).tolist()

    test = DistanceTest(xyz, np.r_[0, np.cumsum(sizes)], chains)
    assert test.tests(keep, scope).tolist() == by_residue(4, keep, keep)
    assert test.passes(keep, model, scope).tolist() == by_residue(passed(model), keep, keep)
    gain = test.gain(movable, keep & ~movable, model, other, scope)
    assert gain.tolist() == by_residue(passed(other) - passed(model), movable, keep & ~movable)

    if scope is Scope.BETWEEN_CHAINS and test.near_chains.size:
        part_of, part_by_chains = random.integers(-1, 2, test.near_chains.shape[1]), np.full((3, 3), -1)
        part_by_chains[*test.near_chains] = part_by_chains[*test.near_chains[::-1]] = part_of
        parts, atoms, part = test.split(part_of)
        counted = np.bincount(part, parts.passes(keep[atoms], model[atoms], scope), 2)
        in_part = part_by_chains[chains[residue, None], chains[residue]]
        assert counted.tolist() == [sum(by_residue(passed(model) * (in_part == k), keep, keep)) for k in range(2)]
