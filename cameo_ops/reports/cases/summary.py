"""One method on one kind of case: its means for each way to choose a sample, and how good its confidence is."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from cameo_ops.domain.case_scores import Success, truth_of
from cameo_ops.domain.cases import CaseKind
from cameo_ops.domain.scores import Score
from cameo_ops.ranking import samples
from cameo_ops.ranking.means import Mean, mean_of, rate_of
from cameo_ops.ranking.pairs import has_value, with_misses
from cameo_ops.reports.cases.study import KindResults, Method, Outcomes
from cameo_ops.structure.arrays import Floats, Indices

_MOST_POINTS = 50  # of a curve


class Pick(StrEnum):
    """Which of a case's samples counts."""

    FIRST = "first"
    ORACLE = "oracle"  # for each score, the sample that is best by it
    RANDOM = "random"  # the mean over the samples


class Means(NamedTuple):
    """A score's mean over all cases, where a miss counts as 0, and over those that the method answered.

    A distance has no value for a miss, so both are then over the cases that have one.
    """

    all: Mean | None
    answered: Mean | None


class SamplingPoint(NamedTuple):
    """What the leading score can be expected to be, if each case has only so many of its samples."""

    samples: int
    first: float
    oracle: float


@dataclass(frozen=True, eq=False)
class ConfidenceJudgement:
    """One confidence held against the truth, over all samples that have both."""

    confidence: Floats
    truth: Floats  # DockQ, BiSyRMSD or lDDT
    pearson: float | None
    spearman: float | None
    roc_auc: float | None  # of telling success from failure
    chosen: Mean | None  # the leading score, if each case takes its most confident sample


@dataclass(frozen=True)
class Summary:
    """One line of the field's table."""

    method: Method
    kind: CaseKind
    cases: int
    answered: int
    unranked: int  # cases whose samples have no known order, so that `first` is `random` there
    most_samples: int  # that a case has
    means: dict[Pick, dict[str, Means]]  # by score
    ranking_loss: Mean | None  # in the leading score: oracle less first, case by case
    sampling: list[SamplingPoint]
    confidence: dict[str, ConfidenceJudgement]

    def record(self) -> dict[str, Any]:
        """Return it as JSON."""
        judged = {
            name: {key: getattr(judgement, key) for key in ("pearson", "spearman", "roc_auc")}
            | {"samples": len(judgement.truth), "chosen": mean_record(judgement.chosen)}
            for name, judgement in self.confidence.items()
        }
        return {
            "server": self.method.name,
            "server_id": self.method.server_id,
            "method_versions": self.method.versions,
            "kind": self.kind.value,
            **{key: getattr(self, key) for key in ("cases", "answered", "unranked", "most_samples")},
            **{
                pick.value: {
                    name: mean_record(means.all) | {"answered": mean_record(means.answered)}
                    for name, means in by_score.items()
                }
                for pick, by_score in self.means.items()
            },
            "ranking_loss": mean_record(self.ranking_loss),
            "sampling": [point._asdict() for point in self.sampling],
            "confidence": judged,
        }


def mean_record(mean: Mean | None) -> dict[str, Any]:
    """Return a mean over cases as JSON, with nulls if there is none."""
    if not mean:
        return {"mean": None, "low": None, "high": None, "cases": 0, "clusters": 0}
    return {"mean": mean.mean, "low": mean.low, "high": mean.high, "cases": mean.targets, "clusters": mean.clusters}


def average(score: Score, values: Floats, clusters: Indices) -> Mean | None:
    """Return a score's mean over cases, with its interval."""
    return (rate_of if isinstance(score, Success) else mean_of)(values, clusters)


def picked(results: KindResults, score: Score, pick: Pick) -> Floats:
    """Return (methods, cases) values with misses as 0, or as NaN for a distance.

    A case on which we have failed for one method is NaN for all.
    """

    def of(outcomes: Outcomes) -> Floats:
        values = outcomes.values[score.name]
        if pick is Pick.FIRST:
            return samples.first_of(values, outcomes.starts, outcomes.is_ranked, score.has_zero)
        if pick is Pick.ORACLE:
            return samples.oracle_of(values, outcomes.starts, score.higher_is_better)
        return samples.random_of(values, outcomes.starts, score.has_zero)

    cells = np.array([of(outcomes) for outcomes in results.outcomes])
    return with_misses(np.where(np.isnan(cells).any(axis=0), np.nan, cells), score.has_zero)


def summaries(results: KindResults) -> list[Summary]:
    """Summarise each method on one kind, in the order of the methods."""
    clusters, leading = results.clusters, results.scores[0]
    cells = {pick: {score.name: picked(results, score, pick) for score in results.scores} for pick in Pick}

    def summary(row: int, outcomes: Outcomes) -> Summary:
        def means(pick: Pick, score: Score) -> Means:
            values = cells[pick][score.name][row]
            answered = np.where(outcomes.is_answered, values, np.nan)
            return Means(average(score, values, clusters), average(score, answered, clusters))

        most = int(np.add.reduceat(outcomes.ranks > 0, outcomes.starts, dtype=int).max())
        return Summary(
            outcomes.method,
            results.kind,
            cases=len(results.cases),
            answered=int(outcomes.is_answered.sum()),
            unranked=int((~outcomes.is_ranked).sum()),
            most_samples=most,
            means={pick: {score.name: means(pick, score) for score in results.scores} for pick in Pick},
            ranking_loss=mean_of(
                cells[Pick.ORACLE][leading.name][row] - cells[Pick.FIRST][leading.name][row], clusters
            ),
            sampling=_sampling(outcomes, leading, most),
            confidence={name: _judged(results, outcomes, name) for name in outcomes.confidences},
        )

    return [summary(row, outcomes) for row, outcomes in enumerate(results.outcomes)]


def _sampling(outcomes: Outcomes, leading: Score, most: int) -> list[SamplingPoint]:
    drawn = (
        np.arange(1, most + 1)
        if most <= _MOST_POINTS
        else np.unique(np.geomspace(1, most, _MOST_POINTS).round()).astype(int)
    )
    first, oracle = np.zeros((2, len(drawn)))
    for values, is_ranked in zip(
        outcomes.of_case(with_misses(outcomes.values[leading.name])), outcomes.is_ranked, strict=True
    ):
        values = values[~np.isnan(values)]
        first += samples.first_among(values, drawn) if is_ranked else values.mean()
        oracle += samples.first_among(np.sort(values)[::-1], drawn)
    cases = len(outcomes.starts)
    return list(map(SamplingPoint, drawn.tolist(), (first / cases).tolist(), (oracle / cases).tolist()))


def _judged(results: KindResults, outcomes: Outcomes, name: str) -> ConfidenceJudgement:
    leading, confidence = results.scores[0], outcomes.confidences[name]
    truth, merit = outcomes.values[truth_of(results.kind).name], with_misses(outcomes.values[leading.name])
    is_due = ~np.isnan(merit)
    is_stated = is_due & ~np.isnan(confidence)
    has_both = is_stated & has_value(truth)
    by_case = zip(*map(outcomes.of_case, (confidence, merit)), strict=True)
    chosen = [samples.chosen_by(stated[~np.isnan(values)], values[~np.isnan(values)]) for stated, values in by_case]
    return ConfidenceJudgement(
        confidence[has_both],
        truth[has_both],
        pearson=samples.correlation(confidence[has_both], truth[has_both]),
        spearman=samples.rank_correlation(confidence[has_both], truth[has_both]),
        roc_auc=samples.roc_auc(confidence[is_stated], merit[is_stated] >= 0.5)
        if isinstance(leading, Success)
        else None,
        chosen=average(leading, np.array(chosen), results.clusters),
    )
