import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cameo_ops.ranking.means import Bootstrap


def test_the_interval_is_that_of_normal_theory_and_copies_of_a_target_do_not_narrow_it():
    values = np.random.default_rng(3).normal(0.7, 0.1, 400)
    margin = 1.96 * values.std() / 20
    for copies in (1, 10):
        (found,) = Bootstrap(np.repeat(np.arange(400), copies)).means(np.repeat(values, copies)[None])
        # A quantile of 1,000 resamples scatters by 4% of the margin.
        assert (found.low, found.high) == pytest.approx(
            (values.mean() - margin, values.mean() + margin), abs=margin / 8
        )
        assert (found.targets, found.clusters) == (400 * copies, 400)


def test_equal_servers_are_told_apart_about_one_time_in_twenty():
    random = np.random.default_rng(0)
    clusters = random.zipf(1.8, 600) % 7 + 7 * np.arange(600) // 30
    of_cluster = random.normal(0, 0.1, (1000, clusters.max() + 1))
    differences = of_cluster[:, clusters] + random.normal(0, 0.05, (1000, 600))
    assert 0.03 < np.mean([not one.is_within_noise for one in Bootstrap(clusters).means(differences)]) < 0.08


def test_a_lead_on_few_clusters_or_on_two_targets_alone_is_noise():
    assert Bootstrap(np.arange(9)).means(np.full((1, 9), 0.3))[0].is_within_noise
    assert not Bootstrap(np.arange(10)).means(np.full((1, 10), 0.3))[0].is_within_noise
    assert Bootstrap(np.arange(15)).means(np.array([[0.07, 0.11, *[0] * 13]], "f4"))[0].is_within_noise


@given(st.lists(st.tuples(st.integers(0, 5), st.none() | st.floats(0, 1, width=32)), max_size=30))
def test_an_interval_lies_within_the_values(targets):
    values = [value for _, value in targets if value is not None]
    row = np.array([[np.nan if value is None else value for _, value in targets]], "f4").reshape(1, -1)
    (found,) = Bootstrap(np.array([cluster for cluster, _ in targets], int)).means(row)
    assert (found is None) == (not values)
    if found:
        assert found.mean == pytest.approx(np.mean(values))
        assert min(values) - 1e-6 <= found.low <= found.high <= max(values) + 1e-6


def test_a_row_has_the_same_interval_to_the_last_bit_whatever_rows_are_beside_it():
    random = np.random.default_rng(1)
    bootstrap = Bootstrap(random.integers(700, size=1000))
    values = random.random((23, 1000), "f4") * 10 ** random.integers(-2, 6, (23, 1)).astype("f4")
    values[random.random(values.shape) < 0.2] = np.nan
    together = bootstrap.means(values)
    for rows in (1, 2, 5, 22):
        assert bootstrap.means(values[-rows:]) == together[-rows:]
