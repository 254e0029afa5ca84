"""Structure servers in order, with their means on their own targets or on a common subset."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from cameo_ops.domain.scores import RANKED_SCORES, Group, Score
from cameo_ops.ranking.means import FEWEST_CLUSTERS, Mean, Significance, mean_of
from cameo_ops.ranking.pairs import answered, has_value, places, with_misses
from cameo_ops.reports.rankings import grids
from cameo_ops.reports.rankings.filters import Blindness, RankingFilter
from cameo_ops.reports.rankings.matrix import ScoreMatrix
from cameo_ops.structure.arrays import Floats, Mask

IN_PAIRS = (
    "Servers are compared in pairs, on the targets that both were asked, and a missing answer counts as 0. "
    "The fewer servers beat a server, the higher it stands."
)
_BY_WINS = (
    "Servers are compared in pairs, on the targets that both were asked: the {} value wins a target, and a missing "
    "answer loses it. The fewer servers beat a server, the higher it stands."
)
_ON_COMMON = "The order is by the mean over the targets that all these servers were asked, with a missing answer as 0."
_BY_OWN_MEAN = "The order is by each server's mean over its own targets, which may be easier than another's."


@dataclass(frozen=True)
class Figures:
    """One server's, for one measure."""

    answered: Mean | None
    misses_as_zero: Mean | None  # None also for a measure without a natural zero
    coverage: float  # of the targets that it was asked about and that can have the measure, the share with a value

    @property
    def shown(self) -> Mean | None:
        """The mean that stands beside other servers': with misses, unless the measure has no zero for them."""
        return self.misses_as_zero or self.answered


@dataclass(frozen=True)
class Standing:
    server: str
    server_id: int
    asked: int
    answered: int
    compared: int  # the targets behind its mean of the filter's score
    non_blind: int  # of the asked
    in_training: int  # released before its training cut-off, and left out unless the filter includes them
    method_versions: list[str]
    stoichiometry_given: bool
    scores: dict[str, Figures] = field(default_factory=dict)
    place: int | None = None  # shared in a tie; None without a target that counts
    lead: Mean | None = None  # its paired difference from the next in the table


@dataclass(frozen=True)
class Gaps:
    """Where servers were asked different targets: each one's paired difference from the best of those asked most."""

    server: str
    by_server_id: dict[int, Mean | None]


@dataclass(frozen=True)
class Ranking:
    filter: RankingFilter
    measures: Sequence[Score]
    standings: list[Standing]
    targets: int  # that any of them was asked about
    versions: dict[str, int]
    notes: list[str]
    gaps: Gaps | None = None

    @property
    def rule(self) -> str:
        """What decides the order, for a reader."""
        filter_ = self.filter
        if not filter_.score.has_zero:
            return _BY_WINS.format("higher" if filter_.score.higher_is_better else "lower")
        return _ON_COMMON if filter_.servers else _BY_OWN_MEAN if filter_.misses_as_zero else IN_PAIRS

    def records(self) -> list[dict[str, Any]]:
        """The JSON of the command and of the API."""
        filter_ = self.filter
        terms = {
            "blind": filter_.blind,
            "from": filter_.since and filter_.since.isoformat(),
            "to": filter_.until and filter_.until.isoformat(),
        }
        return [
            {"server": one.server, **terms}
            | {key: value for key, value in vars(one).items() if key != "server"}
            | {"scores": {name: self._record(name, found) for name, found in one.scores.items() if found.answered}}
            | {"lead": one.lead and difference_record(one.lead)}
            for one in self.standings
        ]

    def _record(self, name: str, found: Figures) -> dict[str, Any]:
        zero = found.misses_as_zero and asdict(found.misses_as_zero)
        return vars(found.answered) | {
            "coverage": found.coverage,
            "misses_as_zero": zero,
            "version": self.versions.get(name),
        }


def difference_record(difference: Mean) -> dict[str, Any]:
    """`within_noise` is true wherever a difference is not shown to be real; `verdict` says why."""
    verdict = difference.verdict
    return asdict(difference) | {"verdict": verdict.value, "within_noise": verdict is not Significance.BEYOND_NOISE}


def rank(matrix: ScoreMatrix, measures: Sequence[Score], only: int | None = None) -> Ranking:
    """The best first. `measures` holds the filter's score. `only` is the id of the one server that is wanted."""
    filter_, clusters = matrix.filter, matrix.targets["cluster"]
    cells = on_subset(matrix.comparable(filter_.score), filter_)
    place_of = _places(matrix, cells)
    order = [row for row in place_of if only in (None, matrix.servers[row].id)]
    figures = {measure.name: _figures(matrix, measure, order) for measure in measures}
    paired = with_misses(cells, filter_.score.has_zero)
    # A lead over a server without any answer would only repeat the mean.
    leads = [
        mean_of(paired[upper] - paired[lower], clusters) if has_value(cells[lower]).any() else None
        for upper, lower in pairwise(order)
    ]
    counts = ~np.isnan(behind_mean(matrix.values(filter_.score), filter_))
    standings = [
        replace(
            _standing(matrix, row, counts[row]),
            scores={name: by_row[row] for name, by_row in figures.items() if row in by_row},
            place=place_of[row],
            lead=lead,
        )
        for row, lead in zip(order, [*leads, None], strict=False)
    ]
    versions = {measure.name: version for measure in measures if (version := matrix.version(measure))}
    placed = [row for row in order if place_of[row]]
    gaps = None if filter_.misses_as_zero or filter_.servers else _gaps(matrix, paired, placed)
    notes = [*(_uneven_notes(gaps, standings) if gaps else ()), *_notes(matrix, standings)]
    targets = int(matrix.asked.any(axis=0).sum())
    return Ranking(filter_, measures, standings, targets, versions, notes, gaps)


def on_subset(cells: Floats, filter_: RankingFilter) -> Floats:
    """Named servers keep only the targets that count for them all."""
    return np.where(np.isnan(cells).any(axis=0), np.nan, cells) if filter_.servers else cells


def behind_mean(cells: Floats, filter_: RankingFilter) -> Floats:
    """The values behind the JSON's `compared` and a head to head's `means`."""
    return on_subset(with_misses(cells, filter_.misses_as_zero and filter_.score.has_zero), filter_)


def _places(matrix: ScoreMatrix, cells: Floats) -> dict[int, int | None]:
    """By row, in the table's order. Within a place: who took part last, who was asked most, and then by name."""
    filter_, rows = matrix.filter, matrix.listed.tolist()
    rows.sort(key=lambda row: matrix.servers[row].id)  # not by name, which differs with the visitor
    if filter_.misses_as_zero and filter_.score.has_zero:
        means = [mean_of(with_misses(cells[row]), matrix.targets["cluster"]) for row in rows]
        found = places(np.array([[mean.mean if mean else np.nan] for mean in means]).reshape(-1, 1))
    else:
        found = places(cells[rows], filter_.score.higher_is_better, filter_.score.has_zero)

    days = np.array([round_.day.toordinal() for round_ in matrix.rounds], int)[matrix.round_of]

    def position(row: int, place: int | None) -> tuple[float, int, int, str]:
        own = days[~np.isnan(cells[row])]
        return place or np.inf, -own.max(initial=0), -len(own), matrix.visitor.name_of(matrix.servers[row])

    return dict(sorted(zip(rows, found, strict=True), key=lambda placed: position(*placed)))


def _figures(matrix: ScoreMatrix, measure: Score, rows: Sequence[int]) -> dict[int, Figures]:
    cells, clusters = matrix.values(measure), matrix.targets["cluster"]
    values, with_zeros = on_subset(answered(cells), matrix.filter), on_subset(with_misses(cells), matrix.filter)
    found = {}
    for row in rows:
        if due := np.count_nonzero(~np.isnan(cells[row])):
            mean, zero = mean_of(values[row], clusters), None
            if measure.has_zero:
                has_misses = (np.isnan(values[row]) != np.isnan(with_zeros[row])).any()
                zero = mean_of(with_zeros[row], clusters) if has_misses else mean
            found[row] = Figures(mean, zero, np.count_nonzero(has_value(cells[row])) / due)
    return found


def _gaps(matrix: ScoreMatrix, paired: Floats, order: Sequence[int]) -> Gaps | None:
    counts = ~np.isnan(paired[order])
    if (counts == counts[:1]).all():
        return None
    widest, clusters = order[counts.sum(axis=1).argmax()], matrix.targets["cluster"]
    gaps = {matrix.servers[row].id: mean_of(paired[row] - paired[widest], clusters) for row in order}
    return Gaps(matrix.visitor.name_of(matrix.servers[widest]), gaps)


def _standing(matrix: ScoreMatrix, row: int, counts: Mask) -> Standing:
    server = matrix.servers[row]
    return Standing(
        server=matrix.visitor.name_of(server),
        server_id=server.id,
        asked=int(matrix.asked[row].sum()),
        answered=int(matrix.answered[row].sum()),
        compared=int(counts.sum()),
        non_blind=int((matrix.asked[row] & ~matrix.is_blind[row]).sum()),
        in_training=int(matrix.in_training[row].sum()),
        method_versions=matrix.methods(row, counts),
        stoichiometry_given=bool((matrix.cells["flags"][row, counts] & grids.STOICHIOMETRY_GIVEN).any()),
    )


def _uneven_notes(gaps: Gaps, standings: Sequence[Standing]) -> Iterator[str]:
    yield "The servers have different targets, so compare their places and differences, and not their means."
    clusters = {
        standing.server: gap.clusters if (gap := gaps.by_server_id[standing.server_id]) else 0
        for standing in standings
        if standing.place
    }
    if clusters[gaps.server] >= FEWEST_CLUSTERS:  # else every lead says so
        for server in (server for server, count in clusters.items() if count < FEWEST_CLUSTERS):
            yield f"{server} shares too few clusters with {gaps.server} to trust its place ({clusters[server]})."


def _notes(matrix: ScoreMatrix, standings: Sequence[Standing]) -> list[str]:
    filter_, notes = matrix.filter, []
    if outdated := matrix.outdated(filter_.score):
        notes.append(f"Left out until they are rescored: {outdated} of the rounds, with an older {filter_.score.name}.")
    if filter_.score.coverage:
        coverage = RANKED_SCORES[filter_.score.coverage].label
        notes.append(f"{filter_.score.label} ignores what a model lacks, so leaving out can raise it: see {coverage}.")
    if len(filter_.servers) > 1 and not any(one.place for one in standings):
        notes.append(f"These servers have no target in common that has {filter_.score.label}.")
    for one in standings:
        if filter_.score.group is Group.POSE and one.compared and not one.place:
            notes.append(f"{one.server} does not take ligands, so the poses that it offered give it no place.")
        if len(one.method_versions) > 1:
            notes.append(f"{one.server} pools the method versions {', '.join(map(repr, one.method_versions))}.")
        if one.stoichiometry_given:
            notes.append(f"{one.server} was told the stoichiometry.")
        if one.in_training:
            fate = "included" if filter_.include_training else "left out"
            notes.append(f"{one.server}: targets from before its training cut-off are {fate} ({one.in_training}).")
        if filter_.blindness is Blindness.MIXED and one.non_blind:
            notes.append(f"{one.server}: {one.non_blind} of {one.asked} results are not blind.")
    return notes
