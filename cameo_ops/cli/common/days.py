"""Days and periods on the command line."""

from datetime import date

from cameo_ops.domain.days import read_day
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.weeks import WEEK, week_of


def day_of(text: str, argument: str) -> date:
    """Read a day. An error names the argument that gave it."""
    try:
        return read_day(text)
    except InputError as error:
        raise InputError(f"{argument}: {error}") from None


def weeks_between(first: str, last: str) -> list[date]:
    """Return the Saturdays from FROM's week to TO's."""
    start, end = day_of(first, "FROM"), day_of(last, "TO")
    if start > end:
        raise InputError(f"the range is reversed: FROM, {first}, is after TO, {last}")
    return [week_of(start) + n * WEEK for n in range((week_of(end) - week_of(start)) // WEEK + 1)]
