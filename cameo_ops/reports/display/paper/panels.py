"""The panels that several figures share: methods' means in groups, as bars or along a scale."""

from collections.abc import Mapping, Sequence

from cameo_ops.domain.scores import Score
from cameo_ops.ranking.means import Mean
from cameo_ops.reports.display.paper.cells import has_interval, heading_of, scale_of
from cameo_ops.reports.display.paper.figures import FULL, THIRD, Bars, Line, Panel, Pen, Point
from cameo_ops.reports.display.plots import Axis

Pens = Mapping[str, Pen]  # by method
GroupMeans = Mapping[str, Sequence[Mean | None]]  # by method, for each group

_BAR, _AXES = 20, 54  # the widths that they like to have


def score_axis(score: Score) -> Axis:
    """The whole range of a score that has one."""
    return Axis.around(heading_of(score), (0, scale_of(score)))


def fitted_axis(score: Score, values: Sequence[float]) -> Axis:
    """The part of a score's range that holds these values, but so much of it that noise looks no greater than it is."""
    least = scale_of(score) / 20
    return Axis.around(heading_of(score), (max(0, min(*values, max(values) - least)), max(*values, least)))


def group_axis(words: str, groups: Sequence[str]) -> Axis:
    return Axis(words, -0.5, len(groups) - 0.5, list(enumerate(groups)))


def bar_panel(title: str, x: Axis, score: Score, means: GroupMeans, pens: Pens) -> Panel:
    """A bar for each method in each group of `x`."""
    step = min(0.8 / len(means), 0.36)
    marks = [
        Bars(pens[name], _points(its_means, score, step * (n - (len(means) - 1) / 2)), step)
        for n, (name, its_means) in enumerate(means.items())
    ]
    bar = _BAR * (1.4 if len(x.ticks) * len(means) <= 8 else 1)
    width = _AXES + len(x.ticks) * max(bar * len(means) / 0.8, 84)
    return Panel(title, x, score_axis(score), marks, min(max(width, THIRD if title else 0), FULL), 150)


def line_panel(title: str, x: Axis, score: Score, means: GroupMeans, pens: Pens, width: float, joined: int) -> Panel:
    """A line for each method through the first `joined` groups of `x`. They are set apart, to keep whiskers clear."""
    step, marks = min(0.5 / len(means), 0.09), []
    for n, (name, its_means) in enumerate(means.items()):
        points = _points(its_means, score, step * (n - (len(means) - 1) / 2))
        runs = [[point for point in points if (round(point.x) < joined) is on_scale] for on_scale in (True, False)]
        marks += [Line(pens[name], run, has_symbols=True) for run in runs]
    return Panel(title, x, score_axis(score), marks, width, 130 if width <= THIRD else 160)


def _points(means: Sequence[Mean | None], score: Score, shift: float) -> list[Point]:
    scale = scale_of(score)
    return [
        Point(
            place + shift,
            scale * mean.mean,
            (scale * mean.low, scale * mean.high) if has_interval(mean) else None,
            f"{scale * mean.mean:.{0 if scale > 1 else 2}f}",
        )
        for place, mean in enumerate(means)
        if mean
    ]
