import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cameo_ops.ranking.alerts import Drop, drop_from_record, is_far_below

scores = st.floats(0, 1)


@pytest.mark.parametrize(
    ("score", "others", "expected"),
    [
        (0.1, [], False),
        (0.65, [0.8], False),  # one other server: 0.2 is needed
        (0.55, [0.8], True),
        (0.66, [0.78, 0.82], False),  # two or three: 0.15
        (0.64, [0.78, 0.82], True),
        (0.69, [0.79, 0.8, 0.8, 0.81], True),
        (0.65, [0.79, 0.8, 0.8, 0.81, 0.2], True),  # one failure among the others hides nothing
        (0.3, [0.3, 0.45, 0.6, 0.75, 0.9], False),  # all scatter: three robust deviations are 0.67
    ],
)
def test_the_rule(score, others, expected):
    assert is_far_below(score, others, margin=0.1) is expected


@given(scores, scores, st.lists(scores, min_size=1, max_size=9))
def test_a_better_score_is_never_more_alarming(first, second, others):
    low, high = sorted((first, second))
    assert is_far_below(low, others, 0.1) >= is_far_below(high, others, 0.1)
    assert not is_far_below(max(others), others, 0.1)


def week(own, *others, targets=10, scatter=0.0):
    """Server 0 is judged. Its scores lie alternately above and below `own`."""
    board = {number: np.full(targets, value) for number, value in enumerate(others, 1) if value}
    return board | {0: own + scatter * (-1) ** np.arange(targets)}


def test_a_week_is_judged_by_how_hard_it_was_for_the_others():
    record = [week(0.8, 0.7)] * 3
    assert drop_from_record(0, week(0.6, 0.5), record, 0.1) is None
    assert drop_from_record(0, week(0.76, 0.7), record, 0.1) is None
    assert drop_from_record(0, week(0.8, 0.76), record, 0.1) == Drop(pytest.approx(0.06), 10, 3, 1)


def test_a_change_of_the_field_is_no_drop():
    record = [week(0.8, 0.4, 0.4, 0.8)] * 3
    assert drop_from_record(0, week(0.8, None, None, 0.8, 0.95, 0.95), record, 0.1) is None


def test_a_drop_needs_evidence():
    record = [week(0.8, 0.7)] * 3
    assert drop_from_record(0, week(0.5, 0.7), record[:2], 0.1) is None
    assert drop_from_record(0, week(0.5, 0.7, targets=4), record, 0.1) is None
    noisy = [week(0.8, 0.7, scatter=0.1)] * 3  # three standard errors are 0.111
    assert [bool(drop_from_record(0, week(own, 0.7), noisy, 0.1)) for own in (0.70, 0.68)] == [False, True]
    alone = [week(0.8)] * 3
    assert [bool(drop_from_record(0, week(own), alone, 0.1)) for own in (0.72, 0.68)] == [False, True]


@pytest.mark.parametrize("seed", range(5))
def test_a_drop_is_that_of_the_plain_rule_whatever_is_missing(seed):
    random = np.random.default_rng(seed)
    weeks = random.normal(0.7, 0.02, (5, 5, 30))
    weeks[random.random(weeks.shape) < 0.4] = np.nan
    weeks[-1, 0] -= 0.2
    leads = [np.nanmean(weeks[:-1, 0] - weeks[:-1, other]) for other in range(1, 5)]

    def residuals(rows):
        known = [(own, np.add(rest, leads)) for own, *rest in rows.T if not np.isnan([own, np.fmax.reduce(rest)]).any()]
        return [own - np.nanmedian(expected) for own, expected in known]

    *earlier, last = (dict(enumerate(rows)) for rows in weeks)
    current, record = residuals(weeks[-1]), residuals(np.hstack(weeks[:-1]))
    size = pytest.approx(np.mean(record) - np.mean(current))
    assert drop_from_record(0, last, earlier, 0.1) == Drop(size, len(current), 4, 4)
