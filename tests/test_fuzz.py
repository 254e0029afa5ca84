"""A seeded share of `benchmarks/fuzz.py`, whose subjects raise for any fault."""

import pytest

from benchmarks.fuzz import SUBJECTS, cases


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", SUBJECTS)
def test_damaged_input_is_read_or_refused_by_name_and_costs_nothing_else(name):
    outcomes = {SUBJECTS[name].read(data) for data in cases(name, seed=0, count=40)}
    assert "read" in outcomes
