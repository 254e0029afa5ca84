"""The default order cannot be won by leaving out, by choosing targets, or through a helper with few targets."""

import numpy as np
import pytest

from cameo_ops.ranking.pairs import MISS, places, with_misses

NAN = np.nan


def fields(count=400):
    """Servers of differing skill on targets of differing ease, each asked about a part, with misses.

    Half of the fields have only a few distinct values, as ligand success has, so that ties and circles abound.
    """
    random = np.random.default_rng(15)
    for number in range(count):
        shape = random.integers(2, 8), random.integers(1, 14)
        ease, skill = random.uniform(0.2, 0.8, shape[1]), random.normal(0, 0.05, (shape[0], 1))
        cells = 1 / (1 + np.exp(2 - 4 * (ease + skill + random.normal(0, 0.15, shape))))
        cells = np.round(cells * 2) / 2 if number % 2 else cells
        cells[random.random(shape) < 0.15] = MISS
        cells[random.random(shape) < random.choice([0, 0.3, 0.7], (shape[0], 1))] = NAN
        yield random, cells.astype("f4"), ease, bool(number % 2)


@pytest.mark.slow
@pytest.mark.parametrize("higher_is_better", [True, False])
def test_not_answering_never_moves_a_server_up(higher_is_better):
    moved = 0
    for random, cells, *_ in fields():
        before = places(cells, higher_is_better)
        for row in np.flatnonzero((cells >= 0).any(axis=1)):
            fewer = cells.copy()
            fewer[row, (cells[row] >= 0) & (random.random(cells.shape[1]) < 0.4)] = MISS
            after = places(fewer, higher_is_better)
            assert after[row] >= before[row], (cells, fewer)
            assert all(new < after[row] for old, new in zip(before, after, strict=True) if old and old < before[row])
            moved += after[row] > before[row]
    assert moved > 200


@pytest.mark.parametrize("part", ["easy targets", "hard targets", "the last weeks"])
def test_the_same_models_have_the_same_place_whichever_targets_a_server_takes(part):
    checked = 0
    for random, cells, ease, is_coarse in fields():
        row, late = random.integers(len(cells)), np.arange(len(ease)) >= len(ease) // 2
        takes = {"easy targets": ease > 0.5, "hard targets": ease < 0.5, "the last weeks": late}[part]
        twin = np.where(takes, cells[row], NAN)
        # Only scores show that two are twins, so there must be some, and no third server may have them too.
        if not is_coarse and 2 * (twin > 0).sum() >= (twin >= MISS).sum() > 0:
            found = places(np.vstack([cells, twin]))
            assert found[-1] == found[row], (cells, twin)
            checked += 1
    assert checked > 100


def test_a_newcomer_that_beats_everyone_on_all_its_targets_leads():
    for random, cells, ease, _ in fields():
        takes = (random.random(len(ease)) < 0.3) & ~np.isnan(cells).all(axis=0)
        if takes.any():
            newcomer = np.where(takes, np.nan_to_num(cells).max(axis=0).clip(0) + 0.001, NAN)
            *others, own = places(np.vstack([cells, newcomer]))
            assert own == 1
            if not np.isnan(cells[:, takes]).all(axis=1).any():  # it has met them all
                assert 1 not in others


def test_servers_that_were_asked_the_same_stand_by_their_means_whoever_joins_with_fewer_targets():
    for random, cells, *_ in fields():
        cells = np.where(np.isnan(cells), MISS, cells)
        means = with_misses(cells).mean(axis=1, dtype="f8").round(6)
        assert places(cells) == [1 + (means > mean).sum() for mean in means]
        helpers = np.where(random.random(cells.shape) < 0.5, random.permutation(cells), NAN)
        helpers[:, 0] = NAN
        found = np.array(places(np.vstack([cells, helpers]))[: len(cells)])
        assert (np.sign(found - found[:, None]) == np.sign(means[:, None] - means)).all()


def test_answering_only_easy_targets_loses_and_a_server_without_targets_has_no_place():
    honest, picky, selective = [0.9, 0.8, 0.3, 0.2], [0.91, 0.81, MISS, MISS], [0.85, 0.75, NAN, NAN]
    assert places(np.array([picky, [NAN] * 4, selective, honest])) == [2, None, 3, 1]


@pytest.mark.parametrize(("higher_is_better", "expected"), [(True, [3, 2, 1]), (False, [3, 1, 2])])
def test_a_negative_value_is_no_miss(higher_is_better, expected):
    cells = np.array([[-2, MISS, MISS], [-3, -2, -5], [-1, -1, -4]])
    assert places(cells, higher_is_better, has_zero=False) == expected


def test_where_lower_is_better_a_miss_loses_its_target():
    assert places(np.array([[1, MISS, MISS], [50, 60, 70], [55, 65, 10]]), higher_is_better=False) == [3, 1, 2]
