"""The rules behind a performance alert. `benchmarks/alert_rates.py` simulates how often they err."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import median

import numpy as np

from cameo_ops.structure.arrays import Floats, Indices

WeekScores = Mapping[int, Floats]  # of one score, each server's values on the week's targets, with NaN for none

# Scores that alert, with their margins as multiples of the setting. Interfaces and poses tend to be right or wrong
# as a whole, so equally good methods differ more there.
MARGINS = {"chain_lddt": 1, "ilddt": 2, "lddt_pli": 2}

_MAD_TO_DEVIATION = 1.4826
_DEVIATIONS = 3
_MARGIN_AMONG_FEW = {1: 2, 2: 1.5, 3: 1.5}  # by the number of other servers

_FEWEST_TARGETS = 5
_FEWEST_EARLIER_WEEKS = 3
_FEWEST_EARLIER_TARGETS = 20


def is_far_below(score: float, others: Sequence[float], margin: float) -> bool:
    """Whether a score lies well under the median of the other servers' on the same target.

    With four or more others, it must also lie three robust deviations under it, so that a target on which all
    methods scatter alerts nobody. Fewer give no spread and a weak median, so the margin grows instead.
    """
    if not others:
        return False
    centre = median(others)
    if len(others) in _MARGIN_AMONG_FEW:
        margin *= _MARGIN_AMONG_FEW[len(others)]
    else:
        margin = max(margin, _DEVIATIONS * _MAD_TO_DEVIATION * median(abs(other - centre) for other in others))
    return centre - score >= margin


@dataclass(frozen=True)
class Drop:
    """How far a week's mean lies under the server's record."""

    size: float
    targets: int
    earlier_weeks: int
    peers: int  # other servers that showed how hard the targets were


def drop_from_record(server: int, week: WeekScores, earlier: Sequence[WeekScores], margin: float) -> Drop | None:
    """Find whether a week lies half the margin, and three standard errors, under what the earlier ones promise.

    Weeks differ in difficulty, so each score is taken relative to what the other servers predict for it: theirs on
    that target, plus this server's usual lead over each. A server that joins or leaves therefore shifts nothing.
    With no such server the scores count as they are, and the whole margin applies.
    """
    others = [other for other in week if other != server]
    before = [_rows(scores, server, others) for scores in earlier if server in scores]
    if server not in week or not before:
        return None
    now = _rows(week, server, others)
    peers, leads = _usual_leads(now, np.hstack(before))
    current = _residuals(now[0], now[peers], leads)
    weeks = [residuals for rows in before if len(residuals := _residuals(rows[0], rows[peers], leads))]
    record = np.concatenate([[], *weeks])
    if len(current) < _FEWEST_TARGETS or len(weeks) < _FEWEST_EARLIER_WEEKS or len(record) < _FEWEST_EARLIER_TARGETS:
        return None
    size = float(record.mean() - current.mean())
    error = record.std(ddof=1) * sqrt(1 / len(current) + 1 / len(record))
    if size < max(margin / 2 if len(leads) else margin, _DEVIATIONS * error):
        return None
    return Drop(size, len(current), len(weeks), len(leads))


def _rows(scores: WeekScores, server: int, others: Sequence[int]) -> Floats:
    """A week's values with the server in the first row, and the others after it."""
    absent = np.full(len(scores[server]), np.nan)
    return np.array([scores.get(key, absent) for key in (server, *others)], np.float64)


def _usual_leads(now: Floats, before: Floats) -> tuple[Indices, Floats]:
    """The rows of the peers, which share enough targets then and now, and the server's earlier mean lead over each."""
    leads = before[0] - before[1:]
    shared_now, shared_before = ((~np.isnan(part)).sum(axis=1) for part in (now[0] - now[1:], leads))
    peers = np.flatnonzero((shared_before >= _FEWEST_EARLIER_TARGETS) & (shared_now >= _FEWEST_TARGETS))
    return peers + 1, np.nansum(leads[peers], axis=1) / shared_before[peers]


def _residuals(own: Floats, peers: Floats, leads: Floats) -> Floats:
    """The server's values less what its peers and its usual leads predict; without peers, the values themselves."""
    if len(leads):
        # The median without NaN, which sorts last. NumPy's own is far slower.
        expected, counts = np.sort(peers + leads[:, None], axis=0), (~np.isnan(peers)).sum(axis=0)
        own = own - np.take_along_axis(expected, np.array([(counts - 1) // 2, counts // 2]), axis=0).mean(axis=0)
    return own[~np.isnan(own)]
