"""The geometric kernels against SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from cameo_ops.scoring.neighbours import close_pairs
from cameo_ops.scoring.superposition import rmsd_after, superpose

seeds = st.integers(0, 2**32)


@given(seeds, st.integers(0, 300), st.sampled_from([3.0, 30.0, 100.0]), st.floats(-2, 15), st.booleans())
def test_close_pairs_are_those_of_the_full_distance_matrix(seed, n, box, cutoff, has_stray):
    random = np.random.default_rng(seed)
    points, radii, labels = random.uniform(0, box, (n, 3)), random.uniform(0, 3, n), random.integers(0, 3, n)
    points[:2] += 9000 * has_stray
    is_close = (cdist(points, points) < cutoff + radii[:, None] + radii) & (labels[:, None] != labels)
    found = sorted(zip(*close_pairs(points, cutoff, labels, radii), strict=True))
    assert found == list(zip(*np.nonzero(np.triu(is_close)), strict=True))


@pytest.mark.filterwarnings("ignore:Optimal rotation is not uniquely")
@given(seeds, st.integers(3, 40), st.integers(1, 3), st.sampled_from([0, 0.5, 20]), st.sampled_from([0, 77, 180]))
def test_superposition_is_optimal_even_for_points_on_a_line_or_a_plane(seed, n, dimensions, noise, degrees):
    random = np.random.default_rng(seed)
    reference = random.normal(0, 10, (n, 3)) * (np.arange(3) < dimensions)
    turn = Rotation.from_euler("y", degrees, degrees=True)
    model = turn.apply(reference + random.normal(0, noise, (n, 3))) + 100
    centred = [points - points.mean(axis=0) for points in (reference, model)]
    best = Rotation.align_vectors(*centred)[0].apply(centred[1]) - centred[0]
    move = superpose(model, reference)
    assert rmsd_after(model, reference, move) == pytest.approx(np.sqrt((best**2).sum() / n), abs=1e-4)
    assert np.linalg.det(move[:, :3]) == pytest.approx(1)
