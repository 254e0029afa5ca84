"""Plots as SVG. They are laid out for a phone's width and scale up, follow the page's colours, and hold links."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from cameo_ops.ranking.means import Mean
from cameo_ops.reports.display.rendering import render

WIDTH = 440
# Okabe and Ito's, which the colour-blind can tell apart. Past these, lines are dashed.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f7f7f")
_DASHES = ("", "6 3", "2 3", "8 3 2 3")
_LINE_HEIGHT, _CAPTION_LETTERS, _NAME_LETTERS = 14, 74, 22


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: list[tuple[float, str]]  # each value with its text

    @classmethod
    def around(cls, label: str, values: Sequence[float]) -> "Axis":
        """Return an axis that covers the values in about five round steps."""
        low, high = min(values, default=0), max(values, default=1)
        rough = max(high - low, 0.02 * abs(high), 0.01) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
        first = math.floor(low / step + 1e-6)
        last = max(math.ceil(high / step - 1e-6), first + 1)
        return cls(label, first * step, last * step, [(n * step, f"{n * step:g}") for n in range(first, last + 1)])

    @classmethod
    def of_days(cls, days: Sequence[date]) -> "Axis":
        shown = days[:: math.ceil(len(days) / 4)]
        margin = max(3, (days[-1] - days[0]).days / 30)
        ticks = [(float(day.toordinal()), str(day)) for day in shown]
        return cls("", days[0].toordinal() - margin, days[-1].toordinal() + margin, ticks)

    def at(self, value: float, start: float, end: float) -> float:
        """Return a value's coordinate, on an axis that is drawn from `start` to `end`."""
        return round(start + (end - start) * (value - self.low) / (self.high - self.low), 1)


def fraction(label: str) -> Axis:
    """Return an axis from 0 to 1."""
    return Axis.around(label, (0, 1))


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[tuple[float, float | None]]  # None breaks the line
    has_line: bool = True
    has_dots: bool = False
    hints: Sequence[str] = ()  # for each dot
    links: Sequence[str] = ()
    is_hollow: bool = False


@dataclass(frozen=True)
class Chart:
    """Lines and dots."""

    caption: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    height: int = 220
    has_diagonal: bool = False

    def svg(self, base: str = "") -> str:
        """Draw the chart. `base` goes before each link."""
        caption = textwrap.wrap(self.caption, _CAPTION_LETTERS)
        left, right, top = 46, WIDTH - 14, _LINE_HEIGHT * len(caption) + 14
        bottom = top + self.height
        drawn = []
        for place, series in enumerate(self.series):
            dots = [
                None if y is None else (self.x.at(x, left, right), self.y.at(y, bottom, top)) for x, y in series.points
            ]
            path = "".join(
                f"{'L' if before else 'M'}{dot[0]:g} {dot[1]:g}{'' if before else 'h0'}"
                for before, dot in zip([None, *dots], dots, strict=False)
                if dot
            )
            dash, colour = _DASHES[place // len(COLOURS) % len(_DASHES)], COLOURS[place % len(COLOURS)]
            drawn.append({"series": series, "dots": dots, "path": path, "colour": colour, "dash": dash})
        legend = drawn if len(drawn) > 1 or any(series.has_line for series in self.series) else []
        legend_top = bottom + (52 if self.x.label else 38)
        height = legend_top + 16 * math.ceil(len(legend) / 2) - 8
        frame = {"left": left, "right": right, "top": top, "bottom": bottom, "width": WIDTH, "height": height}
        context = {"drawn": drawn, "legend": legend, "legend_top": legend_top, "base": base, "short": _short}
        return render("chart.svg.j2", plot=self, caption=caption, **frame, **context)


class IntervalRow(NamedTuple):
    name: str
    mean: Mean
    other: float | None  # a second, hollow mark


@dataclass(frozen=True)
class Intervals:
    """Means with their intervals, one to a row."""

    caption: str
    label: str
    rows: Sequence[IntervalRow]
    hollow: str  # what the hollow marks are
    scale: float  # from the values to the axis's unit

    def svg(self, base: str = "") -> str:
        ends = [
            self.scale * end for _, mean, other in self.rows for end in (mean.low, mean.high, other) if end is not None
        ]
        caption = textwrap.wrap(self.caption, _CAPTION_LETTERS)
        left = round(22 + 6.6 * max((len(_short(row.name)) for row in self.rows), default=0))
        top = _LINE_HEIGHT * len(caption) + 12
        bottom = top + 22 * len(self.rows)
        has_hollow = any(row.other is not None for row in self.rows)
        height = bottom + 42 + 18 * has_hollow
        frame = {"left": left, "right": WIDTH - 16, "top": top, "bottom": bottom, "width": WIDTH, "height": height}
        context = {"x": Axis.around(self.label, ends), "has_hollow": has_hollow, "short": _short, "colour": COLOURS[0]}
        return render("intervals.svg.j2", plot=self, caption=caption, **frame, **context)


Plot = Chart | Intervals


def _short(name: str) -> str:
    """Shorten a name in its middle, since a mark or a version stands at its end."""
    return name if len(name) <= _NAME_LETTERS else f"{name[: _NAME_LETTERS - 7]}…{name[-6:]}"
