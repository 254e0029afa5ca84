"""One server among the others: week by week, and where it fell furthest behind."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from cameo_ops.reports.frame import Frame


@dataclass(frozen=True)
class Point:
    round: str
    day: date
    asked: int
    answered: int
    mean: float | None
    others: float | None  # the mean, over the same targets, of the other servers' median


@dataclass(frozen=True)
class Shortfall:
    target: str
    value: float
    others: float | None  # their median


def trend_of(frame: Frame, row: int, most: int) -> tuple[list[Point], list[Shortfall]]:
    """Its worst targets are those furthest behind the others, and after them the lowest."""
    score = frame.question.score
    values = frame.values(score)
    own, others = values[row], np.ma.masked_invalid(np.delete(values, row, axis=0))
    is_scored = own >= 0
    median = np.full(len(own), np.nan)
    if len(others) and is_scored.any():
        median[is_scored] = np.ma.median(np.ma.masked_less(others[:, is_scored], 0), axis=0).filled(np.nan)

    points = []
    for place, one in enumerate(frame.rounds):
        of_round = frame.round_of == place
        if asked := int(frame.asked[row, of_round].sum()):
            parts = own[of_round & is_scored], median[of_round & ~np.isnan(median)]
            mean, theirs = (float(part.mean(dtype=np.float64)) if len(part) else None for part in parts)
            points.append(Point(one.name, one.day, asked, int(frame.answered[row, of_round].sum()), mean, theirs))

    columns, sign = np.flatnonzero(is_scored), 1 if score.higher_is_better else -1
    order = np.lexsort((sign * own[columns], np.nan_to_num(sign * (own - median)[columns]).clip(max=0)))
    worst = [
        Shortfall(
            frame.target_name(column), float(own[column]), None if np.isnan(median[column]) else float(median[column])
        )
        for column in columns[order[:most]].tolist()
    ]
    return points, worst
