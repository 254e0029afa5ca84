"""The rules behind a performance alert. `benchmarks/alert_rates.py` simulates how often they err."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, median, stdev

WeekScores = Mapping[int, Mapping[str, float]]  # the values of one score, by server and target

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
    leads = _usual_leads(server, week, earlier)
    current = _residuals(server, week, leads)
    weeks = [residuals for scores in earlier if (residuals := _residuals(server, scores, leads))]
    record = [residual for residuals in weeks for residual in residuals]
    if len(current) < _FEWEST_TARGETS or len(weeks) < _FEWEST_EARLIER_WEEKS or len(record) < _FEWEST_EARLIER_TARGETS:
        return None
    size = fmean(record) - fmean(current)
    error = stdev(record) * sqrt(1 / len(current) + 1 / len(record))
    if size < max(margin / 2 if leads else margin, _DEVIATIONS * error):
        return None
    return Drop(size, len(current), len(weeks), len(leads))


def _usual_leads(server: int, week: WeekScores, earlier: Sequence[WeekScores]) -> dict[int, float]:
    """The server's mean lead in earlier weeks over each peer: a server that shares enough targets, then and now."""
    leads = {}
    for other in week.keys() - {server}:
        before = [lead for scores in earlier for lead in _leads(scores, server, other)]
        if len(before) >= _FEWEST_EARLIER_TARGETS and len(_leads(week, server, other)) >= _FEWEST_TARGETS:
            leads[other] = fmean(before)
    return leads


def _leads(scores: WeekScores, server: int, other: int) -> list[float]:
    peer_values = scores.get(other, {})
    return [value - peer_values[target] for target, value in scores.get(server, {}).items() if target in peer_values]


def _residuals(server: int, scores: WeekScores, leads: Mapping[int, float]) -> list[float]:
    """The server's values less what its peers and its usual leads predict; without peers, the values themselves."""
    values = scores.get(server, {})
    if not leads:
        return list(values.values())
    peers = [(scores[other], lead) for other, lead in leads.items() if other in scores]
    residuals = []
    for target, value in values.items():
        if expected := [peer_values[target] + lead for peer_values, lead in peers if target in peer_values]:
            residuals.append(value - median(expected))
    return residuals
