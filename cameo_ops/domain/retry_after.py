"""The HTTP header Retry-After (RFC 9110, 10.2.3)."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def seconds_to_wait(retry_after: str, now: datetime, longest: float) -> float:
    """The header is a number of seconds or a date. One that is empty or unreadable asks for no wait."""
    if retry_after.isdecimal():
        return min(float(retry_after), longest)
    try:
        moment = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return 0
    return min(max((moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds(), 0), longest)
