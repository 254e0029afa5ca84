"""A week is named by its Saturday and runs to the next Friday, in UTC."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

WEEK = timedelta(days=7)
_SATURDAY = 5


def week_of(day: date) -> date:
    """The Saturday that names the week of a day or a moment."""
    if isinstance(day, datetime):
        day = day.astimezone(UTC).date()
    return day - timedelta(days=(day.weekday() - _SATURDAY) % 7)


def week_start(week: date) -> datetime:
    """Midnight in UTC at the start of the week's Saturday."""
    return datetime.combine(week, time(), UTC)


@dataclass(frozen=True)
class Moments:
    """When a call opens, when its models are harvested for quality estimation, and when it closes."""

    opens_at: datetime
    harvest_at: datetime
    closes_at: datetime
