"""A kind's leading score in groups of cases: by similarity to the training set, or by a column of the user's table."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from cameo_ops.domain.days import read_day
from cameo_ops.domain.errors import InputError
from cameo_ops.ranking.means import Mean
from cameo_ops.reports.cases.study import KindResults
from cameo_ops.reports.cases.summary import Pick, average, mean_record, picked
from cameo_ops.structure.arrays import ABSENT, Indices

SIMILARITY = "similarity"
NO_VALUE = "(none)"

_SIMILARITY_EDGES = (0, 0.2, 0.4, 0.6, 0.8, 1)
_MOST_SINGLE_NUMBERS = 8  # with more, a column of numbers is cut into ranges
_RANGES = 5


@dataclass(frozen=True)
class Breakdown:
    """The mean of first-ranked samples, for each method and each group."""

    by: str  # SIMILARITY, or the column's name
    groups: list[str]
    is_ordered: bool  # whether the groups lie along a scale
    means: dict[str, list[Mean | None]]  # by method, for each group

    def record(self, method: str) -> list[dict[str, Any]]:
        """Return one method's groups as JSON."""
        return [
            {"group": group} | mean_record(mean)
            for group, mean in zip(self.groups, self.means.get(method, ()), strict=False)
        ]


def by_similarity(results: KindResults) -> Breakdown | None:
    """Group the cases by their nearest earlier entry. Methods with other cut-offs have other cases in a group."""
    inner, groups = np.array(_SIMILARITY_EDGES[1:-1]), {}
    for row, outcomes in enumerate(results.outcomes):
        if any(outcomes.nearest):
            places = (np.searchsorted(inner, near.similarity, "right") if near else ABSENT for near in outcomes.nearest)
            groups[row] = np.fromiter(places, int)
    labels = [f"{low:.0%}–{high:.0%}".replace("%", "", 1) for low, high in pairwise(_SIMILARITY_EDGES)]
    return _breakdown(results, SIMILARITY, labels, True, groups) if groups else None


def by_column(results: KindResults, column: str) -> Breakdown | None:
    """Group the cases by a column: by its values, by ranges if they are many numbers, or by year if they are dates."""
    cells = [shown.case.columns.get(column, "").strip() for shown in results.cases]
    if not (given := sorted(set(filter(None, cells)))):
        return None
    group_of, is_ordered = _ordered_groups(given, cells), True
    if group_of is None:
        spelling = {cell.casefold(): cell for cell in reversed(given)}
        group_of, is_ordered = {cell: spelling[cell.casefold()] for cell in sorted(given, key=str.casefold)}, False
    labels = list(dict.fromkeys(group_of.values())) + [NO_VALUE] * any(cell not in group_of for cell in cells)
    place_of = {label: place for place, label in enumerate(labels)}
    places = np.array([place_of[group_of.get(cell, NO_VALUE)] for cell in cells])
    return _breakdown(results, column, labels, is_ordered, dict.fromkeys(range(len(results.outcomes)), places))


def _ordered_groups(given: Sequence[str], cells: Sequence[str]) -> dict[str, str] | None:
    """The group of each value in ascending order, if all are numbers or all are dates. "NA" beside them is no value."""
    given = [cell for cell in given if cell.lower() not in ("na", "n/a", "#n/a", "nan", "-", "none", "null")]
    with suppress(ValueError):
        numbers = {cell: float(cell.removesuffix("%").replace(",", ".")) for cell in given}
        if numbers and all(map(math.isfinite, numbers.values())):
            return _number_groups(dict(sorted(numbers.items(), key=lambda item: item[1])), cells)
    with suppress(InputError):
        days = sorted((read_day(cell), cell) for cell in given)
        return {cell: str(day.year) for day, cell in days} or None
    return None


def _number_groups(numbers: dict[str, float], cells: Sequence[str]) -> dict[str, str]:
    """Ranges hold about equally many cases, and are named by their least and greatest value."""
    if len(set(numbers.values())) <= _MOST_SINGLE_NUMBERS:
        return {cell: f"{number:g}" for cell, number in numbers.items()}
    edges = np.quantile([numbers[cell] for cell in cells if cell in numbers], np.arange(1, _RANGES) / _RANGES)
    values = np.array(list(numbers.values()))
    ranges = np.searchsorted(edges, values)
    labels = {
        n: "–".join(dict.fromkeys(f"{end:.4g}" for end in values[ranges == n][[0, -1]])) for n in set(ranges.tolist())
    }
    return {cell: labels[n] for cell, n in zip(numbers, ranges.tolist(), strict=True)}


def _breakdown(
    results: KindResults, by: str, labels: list[str], is_ordered: bool, groups: dict[int, Indices]
) -> Breakdown:
    cells, clusters = picked(results, results.scores[0], Pick.FIRST), results.clusters
    means = {
        results.outcomes[row].method.name: [
            average(results.scores[0], cells[row][places == n], clusters[places == n]) for n in range(len(labels))
        ]
        for row, places in groups.items()
    }
    return Breakdown(by, labels, is_ordered, means)
