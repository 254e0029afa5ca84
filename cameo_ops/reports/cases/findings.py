"""All that is worked out for one kind of case, as the report, the terminal and the JSON show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cameo_ops.reports.cases.breakdowns import Breakdown, by_column, by_similarity
from cameo_ops.reports.cases.pairs import MethodPair, method_pairs
from cameo_ops.reports.cases.study import KindResults, Study
from cameo_ops.reports.cases.summary import Summary, summaries


@dataclass(frozen=True)
class KindFindings:
    """The methods on one kind: each by itself, in pairs, and in groups of cases."""

    results: KindResults
    summaries: list[Summary]
    pairs: list[MethodPair]
    similarity: Breakdown | None
    columns: list[Breakdown]

    def records(self) -> list[dict[str, Any]]:
        """Return the JSON of the commands and of the API, with an object for each method."""
        return [
            summary.record()
            | {"against": [pair.record() for pair in self.pairs if pair.methods[0] == summary.method.name]}
            | {"by_similarity": self.similarity.record(summary.method.name) if self.similarity else []}
            | {"by": {breakdown.by: breakdown.record(summary.method.name) for breakdown in self.columns}}
            for summary in self.summaries
        ]


def findings_of(study: Study, columns: Sequence[str] = ()) -> list[KindFindings]:
    """Work out each kind that has cases. `columns` are those of the user's table to group them by."""
    return [
        KindFindings(
            results,
            summaries(results),
            method_pairs(results),
            by_similarity(results),
            list(filter(None, (by_column(results, column) for column in columns))),
        )
        for results in study.kinds
    ]
