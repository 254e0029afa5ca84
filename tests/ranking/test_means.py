import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cameo_ops.ranking.means import MOST_RESAMPLED, Significance, mean_of


@pytest.mark.parametrize("size", [MOST_RESAMPLED, 2 * MOST_RESAMPLED])
def test_the_interval_is_that_of_normal_theory_and_copies_of_a_target_do_not_narrow_it(size):
    values = np.random.default_rng(3).normal(0.7, 0.1, size)
    margin = 1.96 * values.std() / size**0.5
    for copies in (1, 10):
        found = mean_of(np.repeat(values, copies), np.repeat(np.arange(size), copies))
        # A quantile of 1,000 resamples scatters by 4% of the margin.
        assert (found.low, found.high) == pytest.approx(
            (values.mean() - margin, values.mean() + margin), abs=margin / 8
        )
        assert (found.targets, found.clusters) == (size * copies, size)


def test_past_the_most_resampled_clusters_the_interval_is_that_of_scipys_bootstrap():
    random = np.random.default_rng(4)
    clusters = np.repeat(np.arange(MOST_RESAMPLED + 1), random.geometric(0.5, MOST_RESAMPLED + 1))
    values = (random.random(len(clusters)) < random.beta(1, 3, MOST_RESAMPLED + 1)[clusters]).astype(float)
    theirs = stats.bootstrap(
        (np.bincount(clusters, values), np.bincount(clusters)),
        lambda sums, sizes, axis: sums.sum(axis) / sizes.sum(axis),
        paired=True,
        method="percentile",
        n_resamples=20_000,
        rng=1,
    )
    found = mean_of(values, clusters)
    assert (found.low, found.high) == pytest.approx(tuple(theirs.confidence_interval), abs=0.1 * theirs.standard_error)


@pytest.mark.parametrize("targets", [600, 2400])
def test_equal_servers_are_told_apart_about_one_time_in_twenty(targets):
    random = np.random.default_rng(0)
    clusters = random.zipf(1.8, targets) % 7 + 7 * np.arange(targets) // 30
    of_cluster = random.normal(0, 0.1, (1000, clusters.max() + 1))
    differences = of_cluster[:, clusters] + random.normal(0, 0.05, (1000, targets))
    assert 0.03 < np.mean([mean_of(row, clusters).verdict is Significance.BEYOND_NOISE for row in differences]) < 0.08


def test_too_few_clusters_is_a_verdict_of_its_own_and_a_lead_on_two_targets_alone_is_noise():
    assert mean_of(np.full(9, 0.3), np.arange(9)).verdict is Significance.TOO_FEW_CLUSTERS
    assert mean_of(np.full(10, 0.3), np.arange(10)).verdict is Significance.BEYOND_NOISE
    assert mean_of(np.array([0.07, 0.11, *[0] * 13], "f4"), np.arange(15)).verdict is Significance.WITHIN_NOISE


@given(st.lists(st.tuples(st.integers(0, 5), st.none() | st.floats(0, 1, width=32)), max_size=30))
def test_an_interval_lies_within_the_values(targets):
    values = [value for _, value in targets if value is not None]
    row = np.array([np.nan if value is None else value for _, value in targets], "f4")
    found = mean_of(row, np.array([cluster for cluster, _ in targets], int))
    assert (found is None) == (not values)
    if found:
        assert found.mean == pytest.approx(np.mean(values))
        assert min(values) - 1e-6 <= found.low <= found.high <= max(values) + 1e-6


@pytest.mark.parametrize("size", [40, 1000])
def test_targets_without_a_value_change_no_bit_of_an_interval(size):
    random = np.random.default_rng(1)
    values, clusters = random.random(size, "f4"), random.integers(size, size=size)
    values[random.random(size) < 0.4] = np.nan
    has_value = ~np.isnan(values)
    assert mean_of(values, clusters) == mean_of(values[has_value], clusters[has_value])
