"""Text that is written by columns is that which Python's formatting gives line by line."""

import numpy as np
import pytest

from cameo_ops.participants.replies.columns import decimals, integers, joined_rows, texts

RANDOM = np.random.default_rng(0).normal(size=400) * np.logspace(-4, 5, 400)
EDGES = [0.0, -0.0, -0.0004, 0.0005, 2.675, 999.9996, -999.999, 9998.999, 9999.0, -9999.9996, 1e30, np.inf, np.nan]
NUMBERS = np.concatenate([RANDOM, RANDOM.round(2), RANDOM.round(3), EDGES])


def lines(*columns):
    return joined_rows(len(columns[0]), [*columns, b"\n"]).decode().splitlines()


@pytest.mark.parametrize(("places", "width"), [(2, 0), (2, 6), (3, 0), (3, 8)])
def test_decimals(places, width):
    assert lines(*decimals(NUMBERS, places, width)) == [f"{x:.{places}f}".rjust(width) for x in NUMBERS]


def test_decimals_that_keep_their_digits():
    written = lines(*decimals(NUMBERS, 3, keeps_digits=True))
    np.testing.assert_array_equal(list(map(float, written)), NUMBERS)
    assert lines(*decimals(np.array([1.5, -0.12345]), 3, keeps_digits=True)) == ["1.500", "-0.12345"]


def test_integers_and_texts():
    columns = integers(np.array([0, 7, 1023, 1024]), 3), b"|", texts(["", "a b", "Å", "a\0"])
    assert lines(*columns) == ["  0|", "  7|a b", "1023|?", "1024|a\0"]
