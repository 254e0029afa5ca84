"""Structure servers side by side, on their own targets or on a common subset, and two of them head to head."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.measures import Measure
from cameo_ops.ranking.means import TIE, Bootstrap, Mean
from cameo_ops.reports import grids
from cameo_ops.reports.frame import Frame
from cameo_ops.reports.question import Blindness, Question
from cameo_ops.structure.arrays import Floats, Mask


@dataclass(frozen=True)
class Figures:
    """One server's, for one measure."""

    answered: Mean | None
    misses_as_zero: Mean | None  # None also for a measure without a natural zero
    coverage: float  # of the targets that it was asked about and that can have the measure, the share with a value

    def of(self, asked: Question) -> Mean | None:
        return self.misses_as_zero if asked.misses_as_zero and asked.score.has_zero else self.answered


@dataclass(frozen=True)
class Standing:
    server: str
    server_id: int
    asked: int
    answered: int
    compared: int  # the targets behind the mean that orders the table
    non_blind: int  # of the asked
    in_training: int  # released before its training cut-off, and left out unless the question includes them
    method_versions: list[str]
    stoichiometry_given: bool
    scores: dict[str, Figures] = field(default_factory=dict)
    lead: Mean | None = None  # its paired difference from the next in the table


@dataclass(frozen=True)
class Ranking:
    question: Question
    measures: Sequence[Measure]
    standings: list[Standing]
    targets: int  # that any of them was asked about
    versions: dict[str, int]
    notes: list[str]

    def records(self) -> list[dict[str, Any]]:
        """The JSON of the command and of the API."""
        asked = self.question
        terms = {
            "blind": asked.blind,
            "from": asked.since and asked.since.isoformat(),
            "to": asked.until and asked.until.isoformat(),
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
    return asdict(difference) | {"within_noise": difference.is_within_noise}


def rank(frame: Frame, measures: Sequence[Measure], only: int | None = None) -> Ranking:
    """The best first. `measures` holds the question's score. `only` is the id of the one server that is wanted."""
    asked, is_common = frame.question, bool(frame.question.servers)
    rows = np.array([row for row in frame.listed if only in (None, frame.servers[row].id)], int)
    # Without named servers all targets are resampled, so that an interval does not depend on who else can be seen.
    columns = np.asarray(frame.asked.all(axis=0)) if is_common else frame.chosen
    bootstrap = Bootstrap(frame.targets["cluster"][columns])
    figures: list[dict[str, Figures]] = [{} for _ in rows]
    for measure in measures:
        stored = frame.values(measure)[rows]
        answered, with_misses = _counted(stored[:, columns], is_common)
        has_misses = measure.has_zero & (np.isnan(answered) != np.isnan(with_misses)).any(axis=1)
        means = bootstrap.means(np.vstack([answered, with_misses[has_misses]]))
        zeros = dict(zip(np.flatnonzero(has_misses).tolist(), means[len(rows) :], strict=True))
        for place, (valued, due) in enumerate(
            zip((stored >= 0).sum(axis=1), (~np.isnan(stored)).sum(axis=1), strict=True)
        ):
            if due:
                zero = zeros.get(place, means[place]) if measure.has_zero else None
                figures[place][measure.name] = Figures(means[place], zero, float(valued / due))
        if measure == asked.score:
            ordering = with_misses if asked.misses_as_zero and measure.has_zero else answered

    standings = [_standing(frame, row, _widened(ordering[n], columns), figures[n]) for n, row in enumerate(rows)]
    order = sorted(range(len(rows)), key=lambda n: _place(standings[n], asked))
    leads = [*bootstrap.means(ordering[order[:-1]] - ordering[order[1:]]), None]
    standings = [replace(standings[n], lead=lead) for n, lead in zip(order, leads, strict=False)]
    versions = {measure.name: version for measure in measures if (version := frame.version(measure))}
    return Ranking(asked, measures, standings, int(frame.asked.any(axis=0).sum()), versions, _notes(frame, standings))


def compared(frame: Frame) -> Mask:
    """The cells whose first models stand behind the question's score."""
    return ~np.isnan(_counted(frame.values(frame.question.score), bool(frame.question.servers))[0])


def _counted(stored: Floats, is_common: bool) -> tuple[Floats, Floats]:
    """The values of answered targets, and the same with misses as zero."""
    answered, with_misses = np.where(stored >= 0, stored, np.float32(np.nan)), np.maximum(stored, 0)
    if is_common:
        for values in (answered, with_misses):
            values[:, np.isnan(values).any(axis=0)] = np.nan
    return answered, with_misses


def _widened(values: Floats, columns: Mask) -> Mask:
    counts = columns.copy()
    counts[columns] = ~np.isnan(values)
    return counts


def _standing(frame: Frame, row: int, counts: Mask, scores: dict[str, Figures]) -> Standing:
    server = frame.servers[row]
    return Standing(
        server=frame.visitor.name_of(server),
        server_id=server.id,
        asked=int(frame.asked[row].sum()),
        answered=int(frame.answered[row].sum()),
        compared=int(counts.sum()),
        non_blind=int((frame.asked[row] & ~frame.is_blind[row]).sum()),
        in_training=int(frame.in_training[row].sum()),
        method_versions=frame.methods(row, counts),
        stoichiometry_given=bool((frame.cells["flags"][row, counts] & grids.STOICHIOMETRY_GIVEN).any()),
        scores=scores,
    )


def _place(one: Standing, asked: Question) -> tuple[bool, float, str]:
    mean = one.scores[asked.score.name].of(asked) if asked.score.name in one.scores else None
    return mean is None, mean.mean * (-1 if asked.score.higher_is_better else 1) if mean else 0, one.server


def _notes(frame: Frame, standings: Sequence[Standing]) -> list[str]:
    asked, notes = frame.question, []
    if outdated := frame.outdated(asked.score):
        notes.append(f"Left out until they are rescored: {outdated} of the rounds, with an older {asked.score.name}.")
    if len(asked.servers) > 1 and not any(one.compared for one in standings):
        notes.append(f"These servers have no target in common that has {asked.score.label}.")
    for one in standings:
        if len(one.method_versions) > 1:
            notes.append(f"{one.server} pools the method versions {', '.join(map(repr, one.method_versions))}.")
        if one.stoichiometry_given:
            notes.append(f"{one.server} was told the stoichiometry.")
        if one.in_training:
            fate = "included" if asked.include_training else "left out"
            notes.append(f"{one.server}: targets from before its training cut-off are {fate} ({one.in_training}).")
        if asked.blindness is Blindness.MIXED and one.non_blind:
            notes.append(f"{one.server}: {one.non_blind} of {one.asked} results are not blind.")
    return notes


@dataclass(frozen=True)
class Pairing:
    target: str
    values: tuple[float, float]
    is_blind: bool  # both


@dataclass(frozen=True)
class Duel:
    question: Question
    servers: tuple[str, str]
    means: list[Mean | None]
    difference: Mean | None  # the first's value less the second's
    wins: tuple[int, int]
    ties: int
    pairings: list[Pairing]

    @property
    def verdict(self) -> str:
        score = self.question.score
        if not self.difference:
            return f"{' and '.join(self.servers)} have no target in common that has {score.label}."
        if self.difference.is_within_noise:
            return "The difference is within noise."
        return f"{self.servers[(self.difference.mean > 0) != score.higher_is_better]} is ahead, beyond noise."

    def record(self) -> dict[str, Any]:
        return {
            "servers": self.servers,
            "score": self.question.score.name,
            "blind": self.question.blind,
            "means": [mean and asdict(mean) for mean in self.means],
            "difference": self.difference and difference_record(self.difference),
            "wins": self.wins,
            "ties": self.ties,
        }


def head_to_head(frame: Frame) -> Duel:
    asked = frame.question
    if len(asked.servers) != 2:
        raise InputError("a head to head needs two different servers")
    columns = np.flatnonzero(frame.asked.all(axis=0))
    values = _counted(frame.values(asked.score)[:, columns], True)[asked.misses_as_zero and asked.score.has_zero]
    *means, difference = Bootstrap(frame.targets["cluster"][columns]).means(np.vstack([values, values[0] - values[1]]))
    columns, values = columns[~np.isnan(values[0])], values[:, ~np.isnan(values[0])]
    lead = (values[0] - values[1]) * (1 if asked.score.higher_is_better else -1)
    wins = int((lead >= TIE).sum()), int((lead <= -TIE).sum())
    rows = zip(columns.tolist(), *values.tolist(), np.logical_and(*frame.is_blind[:, columns]).tolist(), strict=True)
    pairings = [Pairing(frame.target_name(column), (one, other), is_blind) for column, one, other, is_blind in rows]
    return Duel(asked, (asked.servers[0], asked.servers[1]), means, difference, wins, len(lead) - sum(wins), pairings)
