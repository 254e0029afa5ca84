"""The numbers that order servers, against scikit-learn, against counting by hand, and against tricks."""

from itertools import product

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cameo_ops.ranking.quality.levels import NO_ESTIMATE, to_levels
from cameo_ops.ranking.quality.model_scores import model_roc_auc, pick_accuracy

SEEDS = range(30)


def model(seed, size=60):
    """Its levels, with ties and from good to upside down, and its local lDDT."""
    random = np.random.default_rng(seed)
    lddt = random.uniform(0.2, 1, size)
    plddt = 0.5 + random.uniform(-0.3, 1) * (lddt - 0.6) + random.normal(0, 0.1, size)
    return to_levels(plddt.clip(0, 1).round(1), "plddt-1"), lddt, random


@pytest.mark.parametrize("seed", SEEDS)
def test_a_whole_models_area_is_scikit_learns_but_never_under_a_miss(seed):
    levels, lddt, _ = model(seed)
    assert model_roc_auc(levels, lddt) == pytest.approx(max(roc_auc_score(lddt >= 0.6, -levels.astype(int)), 0.5))


@pytest.mark.parametrize("seed", SEEDS[:5])
def test_pick_accuracy_is_what_trying_every_pick_gives(seed):
    levels, lddt, _ = model(seed)
    levels[:7] = NO_ESTIMATE
    given = list(zip(levels[7:].tolist(), (lddt[7:] >= 0.6).tolist(), strict=True))
    picks = (
        first if doubt < other else second if other < doubt else (first + second) / 2
        for (doubt, first), (other, second) in product(given, repeat=2)
    )
    assert pick_accuracy(levels, lddt, 70) == pytest.approx(sum(picks) / 70**2)


@pytest.mark.parametrize("seed", SEEDS)
def test_leaving_out_any_residue_never_gains(seed):
    levels, lddt, random = model(seed)
    area, picks = model_roc_auc(levels, lddt), pick_accuracy(levels, lddt, len(lddt))
    misjudged = (levels < np.median(levels)) != (lddt >= 0.6)
    for out in (*np.eye(len(lddt), dtype=bool), misjudged, random.random(len(lddt)) < 0.9):
        fewer = np.where(out, NO_ESTIMATE, levels).astype(levels.dtype)
        assert model_roc_auc(fewer, lddt) <= area
        assert pick_accuracy(fewer, lddt, len(lddt)) <= picks
        assert pick_accuracy(levels[~out], lddt[~out], len(lddt)) <= picks


@pytest.mark.parametrize("seed", SEEDS)
def test_spoiling_a_part_of_the_own_model_never_gains(seed):
    levels, lddt, _ = model(seed)
    for share in (0.1, 0.5, 0.9):
        spoiled = np.where(levels >= np.quantile(levels, share), 0, lddt)
        assert pick_accuracy(levels, spoiled, len(lddt)) <= pick_accuracy(levels, lddt, len(lddt))


def test_values_that_say_nothing_are_worth_a_miss():
    levels, lddt, _ = model(0)
    flat, absent = np.full_like(levels, 9), np.full_like(levels, NO_ESTIMATE)
    assert [model_roc_auc(junk, lddt) for junk in (flat, absent)] == [0.5, 0.5]
    assert [pick_accuracy(junk, lddt, len(lddt)) for junk in (flat, absent)] == [0, 0]
    assert model_roc_auc(levels, np.ones(len(lddt))) == model_roc_auc(levels, np.full(len(lddt), np.nan)) == 0.5
