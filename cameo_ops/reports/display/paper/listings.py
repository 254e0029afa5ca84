"""The CSV files from which a reader can work everything out again: of samples, of samples on cases, and of means."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from cameo_ops.domain.case_scores import CONFIDENCES
from cameo_ops.domain.reasons import in_words
from cameo_ops.ranking.pairs import MISS
from cameo_ops.reports.cases.findings import KindFindings
from cameo_ops.reports.cases.samples import SAMPLE_SCORES, ScoredSample
from cameo_ops.reports.cases.study import NearestEntry, Study, TargetCase, TargetSamples
from cameo_ops.reports.display.paper.cells import MISSED, NO_VALUE, mean_data, summaries_of
from cameo_ops.reports.spreadsheets import as_text, csv_bytes
from cameo_ops.structure.arrays import Floats

NOT_SCORED, NO_PREDICTION = "not scored", "no prediction"
_STATED = ("ranking_score", "iptm", "ptm")
_SAMPLE_KEYS = (
    *("method", "target", "entry", "rank", "ranked", "source", "seed", *_STATED),
    *(score.name for score in SAMPLE_SCORES),
    "reason",
)
_CASE_KEYS = (
    *("method", "kind", "target", "entry", "case", "cluster", "ranked"),
    *("nearest_entry", "similarity", "similarity_is_lower_bound"),
)


def sample_records(targets: Iterable[TargetSamples]) -> Iterator[dict[str, Any]]:
    """Yield a record for each sample, and one for each target that a method has none for."""
    for method, target, entry, samples in targets:
        names = {"method": method, "target": target, "entry": entry}
        if not samples:
            missed = dict.fromkeys((score.name for score in SAMPLE_SCORES), MISSED)
            yield dict.fromkeys(_SAMPLE_KEYS, NO_VALUE) | names | missed | {"reason": NO_PREDICTION}
        yield from (names | _sample_record(sample) for sample in samples)


def _sample_record(sample: ScoredSample) -> dict[str, Any]:
    facts = sample.facts
    record: dict[str, Any] = {"rank": sample.rank, "ranked": facts.is_ranked, "source": facts.source}
    for key in ("seed", *_STATED):
        record[key] = NO_VALUE if (value := getattr(facts, key)) is None else value
    for name in (score.name for score in SAMPLE_SCORES):
        value = sample.scores.get(name)
        record[name] = in_words(sample.unscored.get(name, NOT_SCORED)) if value is None else value
    return record | {"reason": in_words(sample.reason or "")}


def samples_csv(study: Study) -> bytes:
    return csv_bytes(_SAMPLE_KEYS, sample_records(study.samples))


def means_csv(findings: Sequence[KindFindings]) -> bytes:
    """Every mean, for each way to choose a sample, over all cases and over the answered ones."""
    keys = ("kind", "method", "unranked_cases", "pick", "score", "over", "mean", "low", "high", "cases", "clusters")
    rows = (
        (summary.kind, summary.method.name, summary.unranked, pick, score, over, *mean_data(mean).values())
        for summary in summaries_of(findings)
        for pick, by_score in summary.means.items()
        for score, means in by_score.items()
        for over, mean in means._asdict().items()
    )
    return csv_bytes(keys, (dict(zip(keys, row, strict=True)) for row in rows))


def cases_csv(study: Study) -> bytes:
    """A row for each sample on each case. It is written by columns, since it may have millions of cells."""
    scores = list(dict.fromkeys(score.name for kind in study.kinds for score in kind.scores))
    stated = [name for name in CONFIDENCES if any(name in o.confidences for kind in study.kinds for o in kind.outcomes)]
    columns = list(dict.fromkeys(name for kind in study.kinds for shown in kind.cases for name in shown.case.columns))
    own = [*_CASE_KEYS, "rank", *scores, *stated]
    content = io.BytesIO()
    stream = io.TextIOWrapper(content, "utf-8-sig", "replace", newline="")
    writer = csv.writer(stream)
    writer.writerow([*own, *(as_text(f"{name} (listed)" if name in own else name) for name in columns)])
    for kind in study.kinds:
        listed = [[as_text(shown.case.columns.get(name, "")) for name in columns] for shown in kind.cases]
        for outcomes in kind.outcomes:
            names = [
                _case_cells(outcomes.method.name, *case)
                for case in zip(kind.cases, outcomes.is_ranked, outcomes.nearest, strict=True)
            ]
            has = {score.name for score in kind.scores}
            cells = zip(
                [rank or NO_PREDICTION for rank in outcomes.ranks.tolist()],
                *(_column(outcomes.values[name], NOT_SCORED) if name in has else repeat(NO_VALUE) for name in scores),
                *(
                    _column(outcomes.confidences[name], NO_VALUE) if name in outcomes.confidences else repeat(NO_VALUE)
                    for name in stated
                ),
                strict=False,
            )
            places = np.repeat(np.arange(len(names)), np.diff(outcomes.starts, append=len(outcomes.ranks))).tolist()
            writer.writerows((*names[n], *row, *listed[n]) for n, row in zip(places, cells, strict=True))
    stream.flush()
    return content.getvalue()


def _case_cells(method: str, shown: TargetCase, is_ranked: bool, near: NearestEntry | None) -> list[Any]:
    """The cells that a case's samples share, in the order of `_CASE_KEYS`."""
    names = map(as_text, (method, shown.case.kind, shown.target, shown.entry, shown.case.name))
    nearest: Sequence[Any] = [NO_VALUE] * 3
    if near:
        nearest = as_text(near.entry or "none"), round(near.similarity, 6), str(near.is_lower_bound).lower()
    return [*names, shown.cluster, str(is_ranked).lower(), *nearest]


def _column(values: Floats, unknown: str) -> list[Any]:
    cells = values.astype(float).round(6).astype(object)
    cells[values == MISS], cells[np.isnan(values)] = MISSED, unknown
    return list(cells)
