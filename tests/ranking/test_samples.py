from itertools import combinations

import numpy as np
import pytest
from scipy.stats import binomtest, pearsonr, spearmanr
from sklearn.metrics import roc_auc_score

from cameo_ops.ranking import samples
from cameo_ops.ranking.means import rate_of
from cameo_ops.ranking.pairs import MISS

NAN = np.nan


def test_a_miss_is_a_zero_or_stays_out_and_our_failure_always_does():
    cases = [[0.2, MISS, 0.7], [MISS], [NAN, 0.4], [NAN], [MISS, NAN]]
    values, starts = np.concatenate(cases), np.cumsum([0, *map(len, cases[:-1])])
    expected = {
        "first": (samples.first_of(values, starts, np.ones(5, bool), True), [0.2, MISS, NAN, NAN, MISS]),
        "unranked": (samples.first_of(values, starts, np.zeros(5, bool), True), [0.3, MISS, 0.4, NAN, MISS]),
        "highest": (samples.oracle_of(values, starts, True), [0.7, MISS, 0.4, NAN, MISS]),
        "lowest": (samples.oracle_of(values, starts, False), [0.2, MISS, 0.4, NAN, MISS]),
        "distance": (samples.random_of(values, starts, False), [0.45, MISS, 0.4, NAN, MISS]),
    }
    for name, (ours, by_hand) in expected.items():
        np.testing.assert_allclose(ours, by_hand, err_msg=name)


@pytest.mark.parametrize("seed", range(10))
def test_the_curves_are_the_means_over_all_draws(seed):
    values = np.random.default_rng(seed).random(1 + seed % 7)
    drawn = np.arange(1, len(values) + 3)
    draws = [list(combinations(values, min(count, len(values)))) for count in drawn]
    assert samples.first_among(values, drawn) == pytest.approx([np.mean([draw[0] for draw in of]) for of in draws])
    best = samples.first_among(np.sort(values)[::-1], drawn)
    assert best == pytest.approx([np.mean([max(draw) for draw in of]) for of in draws])


@pytest.mark.parametrize("seed", range(10))
def test_judgements_equal_those_of_scipy_and_scikit_learn(seed):
    random = np.random.default_rng(seed)
    truth = random.random(60).round(1)
    confidence = (truth + random.normal(0, 0.3, 60)).round(1)
    assert samples.correlation(confidence, truth) == pytest.approx(pearsonr(confidence, truth)[0])
    assert samples.rank_correlation(confidence, truth) == pytest.approx(spearmanr(confidence, truth)[0])
    assert samples.roc_auc(confidence, truth > 0.4) == pytest.approx(roc_auc_score(truth > 0.4, confidence))


def test_what_cannot_be_judged_has_no_value():
    assert samples.correlation(np.ones(3), np.arange(3.0)) is None
    assert samples.rank_correlation(np.zeros(0), np.zeros(0)) is None
    assert samples.roc_auc(np.arange(3.0), np.ones(3, bool)) is None


def test_equally_confident_samples_share_the_choice():
    assert samples.chosen_by(np.array([0.5, NAN, 0.5, 0.1]), np.array([1.0, 1, 0, 1])) == 0.5


@pytest.mark.parametrize("successes", [0, 12])
def test_a_rate_of_none_or_all_has_the_exact_binomial_interval(successes):
    rate = rate_of(np.full(24, successes / 12), np.arange(24) // 2)
    assert (rate.low, rate.high) == pytest.approx(tuple(binomtest(successes, 12).proportion_ci()))
