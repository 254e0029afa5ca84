"""The kernels behind GDT and TM-score against plain NumPy and SciPy."""

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from cameo_ops.scoring.polymers.structural_alignment import _align, _try_pieces
from cameo_ops.scoring.polymers.superposition_search import PairedPoints

D0_SQUARED = np.float32(9)


def walk(seed, n):
    """A random chain, and a copy that drifts away from it and is turned."""
    random = np.random.default_rng(seed)
    reference = random.normal(0, 2.2, (n, 3)).cumsum(axis=0)
    drifted = reference + random.normal(0, 0.5, (n, 3)).cumsum(axis=0)
    return np.ascontiguousarray(Rotation.random(random_state=random).apply(drifted) + 30), reference


def superposed(model, reference, on):
    """The whole model after a fit on some of its points, or on those of two runs."""
    ours, theirs = on if isinstance(on, tuple) else (on, on)
    centre, target = model[ours].mean(axis=0), reference[theirs].mean(axis=0)
    return Rotation.align_vectors(reference[theirs] - target, model[ours] - centre)[0].apply(model - centre) + target


def most_within(model, reference, window, cutoff):
    most, n = 0, len(model)
    for chosen in (np.arange(n), *(np.arange(first, first + window) for first in range(n - window + 1))):
        for _ in range(10):
            close = np.flatnonzero(np.linalg.norm(superposed(model, reference, chosen) - reference, axis=1) < cutoff)
            most = max(most, len(close))
            if len(close) < 3 or np.array_equal(close, chosen):
                break
            chosen = close
    return most


def best_alignment(terms):
    table = np.zeros(terms.shape[1] + 1)
    for row in terms:
        table[1:] = np.maximum.accumulate(np.maximum(table[:-1] + row, table[1:]))
    return table[-1]


def tm_terms(reference, model):
    return 1 / (1 + cdist(reference, model, "sqeuclidean") / D0_SQUARED)


@pytest.mark.parametrize(("n", "cutoff"), [(7, 0.5), (16, 1.0), (47, 1.0), (70, 2.0), (70, 40.0)])
def test_the_search_finds_what_following_each_start_to_its_end_finds(n, cutoff):
    model, reference = walk(n, n)
    assert PairedPoints(model, reference).most_within((7,), 1000, cutoff) == most_within(model, reference, 7, cutoff)


@pytest.mark.parametrize(("n", "m"), [(1, 1), (3, 40), (40, 3), (16, 16), (17, 33), (65, 48)])
def test_an_alignment_has_the_highest_sum_of_terms(n, m):
    model, reference = walk(n + m, 70)
    model = np.ascontiguousarray(superposed(model, reference, np.arange(70)))
    rows, columns = np.arange(n) + 2, np.arange(m)
    total, pairs = _align(reference, model, rows, columns, np.eye(3, 4), reference[0], D0_SQUARED)
    terms = tm_terms(reference, model)
    assert total == approx(best_alignment(terms[np.ix_(rows, columns)]), rel=1e-5)
    assert total == approx(terms[pairs[0], pairs[1]].sum(), rel=1e-5)
    assert (np.diff(pairs) > 0).all()


def test_pieces_are_rated_by_the_alignment_under_their_fit():
    """There are more of them than are fitted side by side."""
    model, reference = walk(0, 40)
    pieces = np.array([(i, j, 8) for i in range(0, 28, 4) for j in range(0, 20, 4)])
    scores, _ = _try_pieces(reference, model[:30], pieces, D0_SQUARED)
    fits = (superposed(model[:30], reference, (slice(j, j + size), slice(i, i + size))) for i, j, size in pieces)
    assert scores == approx([best_alignment(tm_terms(reference, fit)) for fit in fits], rel=1e-5)
