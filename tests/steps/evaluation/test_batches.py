import random

import pytest

from cameo_ops.steps.evaluation.batches import Owed, cut_batches

ORDINARY = 200_000


def week(sizes, servers=40):
    models = [(target, rank, size) for target, size in enumerate(sizes) for _ in range(servers) for rank in range(1, 6)]
    return [Owed(number, *model) for number, model in enumerate(models)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_batches_are_even_put_first_models_first_and_keep_a_huge_target_apart(seed):
    chance = random.Random(seed)
    owed = week([30 * ORDINARY, *(min(int(chance.lognormvariate(12, 0.8)), 9 * ORDINARY) for _ in range(149))])
    batches = [[owed[i] for i in ids] for ids in cut_batches(chance.sample(owed, len(owed)), 500, 2)]
    in_order = [model for batch in batches for model in batch]
    assert sorted(model.id for model in in_order) == list(range(30_000))
    assert {model.rank for model in in_order[:6000]} == {1}
    assert in_order[5999].target == in_order[-1].target == 0
    assert all(batch[0].target == batch[-1].target for batch in batches if any(model.target == 0 for model in batch))
    megabytes = [sum(model.size_bytes for model in batch) / 1e6 for batch in batches]
    assert 50 < min(megabytes) < max(megabytes) < 120, "500 ordinary models are 100 MB"
    assert sum(len({model.target for model in batch}) for batch in batches) < 300 + len(batches)


def test_a_small_round_fills_the_slots_and_a_tiny_one_is_one_task():
    assert list(map(len, cut_batches(week([ORDINARY] * 80, 4), 500, 2))) == [400] * 4
    assert len(cut_batches(week([ORDINARY], 2), 500, 2)) == 1
    assert cut_batches([], 500, 2) == []


@pytest.mark.slow
@pytest.mark.parametrize("size", [ORDINARY, 50 * ORDINARY])
def test_there_are_never_more_batches_than_airflow_maps(size):
    batches = cut_batches(week([size] * 1500, 1), 1, 2)
    assert 400 < len(batches) <= 1000
    assert sum(map(len, batches)) == 7500
