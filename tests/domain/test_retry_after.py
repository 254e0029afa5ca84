from datetime import UTC, datetime

import pytest

from cameo_ops.domain.retry_after import seconds_to_wait


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("9" * 5000, 600),
        # One moment in the three spellings of RFC 9110, 5.6.7.
        ("Sun, 06 Nov 1994 08:49:37 GMT", 37),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 37),
        ("Sun Nov  6 08:49:37 1994", 37),
        ("Sat, 05 Nov 1994 08:49:37 GMT", 0),
        *((rubbish, 0) for rubbish in ("", "-5", "nan", "soon", "²", f"Sun, 06 Nov {10**30} 08:49:37 GMT")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_seconds_or_a_date(header, seconds):
    assert seconds_to_wait(header, datetime(1994, 11, 6, 8, 49, tzinfo=UTC), longest=600) == seconds
