"""Dates as people type them, or as a spreadsheet saves them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from time import strptime

from cameo_ops.domain.errors import InputError

_TIME = re.compile(r"[ T]\d\d?:\d\d.*")
_ORDERS = ("%d %m %Y", "%m %d %Y")
_SHORT_YEAR = re.compile(r"\d\d? \d\d? \d\d")
_DAY_FORMATS = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")


def read_day(text: str, orders: Sequence[str] = _ORDERS) -> date:
    """Read a date in any unambiguous spelling, or raise InputError. `orders` is as from `day_orders`."""
    bare = _TIME.sub("", text.strip())
    words = " ".join(re.split(r"[\s,./-]+", bare))
    orders = _ORDERS[:1] if "." in bare else orders
    if _SHORT_YEAR.fullmatch(words):
        may_lead = "." not in bare and _ORDERS[0] in orders  # 14/03/25 is also a day of 2014
        orders = [*(order.replace("%Y", "%y") for order in orders), *["%y %m %d"] * may_lead]
    for readings in (*([day_format] for day_format in _DAY_FORMATS), orders):
        days = set()
        for reading in readings:
            with suppress(ValueError):
                days.add(date(*strptime(words, reading)[:3]))
        if len(days) > 1:
            raise InputError(f"{text!r} may be {min(days)} or {max(days)}; write dates as YYYY-MM-DD")
        if days and min(days).year > 1900 and not (bare.isdigit() and len(bare) < 8):
            return min(days)
    raise InputError(f"{text[:40]!r} is not a date; write it as YYYY-MM-DD")


def day_orders(cells: Sequence[str]) -> Sequence[str]:
    """The orders of day and month that a column of dates may have. Any day past the 12th settles it."""
    pairs = [match.groups() for cell in cells if (match := re.match(r"([0-9]{1,2})[/-]([0-9]{1,2})[/-]", cell))]
    settled = [order for at, order in enumerate(_ORDERS) if any(int(pair[at]) > 12 for pair in pairs)]
    return settled if len(settled) == 1 else _ORDERS
