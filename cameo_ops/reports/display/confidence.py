"""The tables and curves of model confidence and of quality estimation."""

from dataclasses import replace
from itertools import starmap, zip_longest
from typing import Any

import numpy as np

from cameo_ops.domain.reasons import EstimateReason, explain
from cameo_ops.domain.scores import EstimateScore
from cameo_ops.domain.words import counted
from cameo_ops.ranking.means import Mean
from cameo_ops.ranking.quality.curves import AREAS, ResiduePool
from cameo_ops.reports.display.comparisons import mark_of, server_cell, terms_of
from cameo_ops.reports.display.plots import Chart, Series, fraction
from cameo_ops.reports.display.tables import NOTHING, Cell, Column, Table, count, label, score_cell, signed
from cameo_ops.reports.quality.packs import QUALITY_GROUPS
from cameo_ops.reports.quality.ranking import ConfidenceRanking, EstimateStanding
from cameo_ops.structure.arrays import Floats

_AREA_HEADINGS = ("ROC AUC", "pROC AUC", "PR AUC", "pPR AUC")
_CURVE_POINTS = 200


def areas_table(ranking: ConfidenceRanking, title: str) -> Table:
    """Lay out a ranking of estimates, with the areas under each server's curves."""
    filter_, score = ranking.filter, ranking.score

    def row(standing: EstimateStanding, below: EstimateStanding | None) -> list[Any]:
        own, shared = standing.confidence, standing.shared
        areas, calibration = (shared.pool.areas(), shared.calibration) if shared else ({}, None)
        reason = shared.pool.reason if shared else EstimateReason.TOO_FEW_SHARED if own else standing.no_confidence
        absent = Cell(NOTHING, hint=explain(reason or ""), data="")
        name = server_cell(standing.server, standing.server_id, mark_of(standing, filter_))
        data = {"": standing.server, "reason": reason, "place": standing.place}
        return [
            replace(name, note=reason or "", data=data),
            _lead_cell(standing.lead, below, score),
            *(score_cell(areas[name]) if areas else absent for name in AREAS),
            score_cell(calibration.mean_absolute_error if calibration else None),
            *(standing.asked, standing.answered, shared.models if shared else 0),
            Cell(f"{own.residue_coverage:.0%}", data=own.residue_coverage) if own else None,
        ]

    columns = [
        label("server"),
        count("lead", hint=f"In {score.label}, over the next server, on the {score.case}s that both were asked."),
        *map(Column, AREAS, _AREA_HEADINGS),
        count("mean_absolute_error", "MAE", "Of a pLDDT against lDDT."),
        *map(count, ("asked", "answered")),
        count("compared", hint=f"The {score.case}s behind the areas."),
        count("residue_coverage", "Residues", "In all its judged models, the share that has an estimate."),
    ]
    rows = starmap(row, zip_longest(ranking.standings, ranking.standings[1:]))
    return Table.of(f"{title}: {_about(ranking)}", columns, rows, **terms_of(filter_))


def _lead_cell(lead: Mean | None, below: EstimateStanding | None, score: EstimateScore) -> Cell:
    data = {"": lead and lead.mean} | {key: lead and getattr(lead, key) for key in ("low", "high", "verdict")}
    if not (lead and below):
        return Cell(NOTHING, data=data)
    hint = f"Over {below.server}, on {counted(lead.targets, score.case)}"
    return Cell(signed(lead.mean), lead.verdict.words, hint=hint, data=data)


def _about(ranking: ConfidenceRanking) -> str:
    shared = f"; pooled over the same {counted(ranking.shared_cases, ranking.score.case)}"
    return ranking.filter.describe() + shared * bool(ranking.shared_cases)


def by_quality_table(ranking: ConfidenceRanking) -> Table:
    """Tabulate each server's ROC AUC for poor, middling and good models apart."""

    def cell(pool: ResiduePool | None) -> Cell:
        return Cell(pool.reason) if pool and pool.reason else score_cell(pool.areas()["roc_auc"] if pool else None)

    rows = (
        [
            server_cell(standing.server, standing.server_id),
            *(cell(standing.shared.by_quality.get(name)) for name in QUALITY_GROUPS),
        ]
        for standing in ranking.standings
        if standing.shared
    )
    columns = label("server"), *(Column(f"roc_auc_{name}", name) for name in QUALITY_GROUPS)
    return Table.of("ROC AUC by the models' lDDT", columns, rows, **terms_of(ranking.filter))


def curve_plots(ranking: ConfidenceRanking) -> dict[str, Chart]:
    """Plot the ROC, precision-recall and reliability curves on the models that the servers share."""
    pools = ((standing.server, standing.shared) for standing in ranking.standings)
    pooled = [(name, shared) for name, shared in pools if shared and not shared.pool.reason]
    roc = [Series(name, _thinned(*shared.pool.roc())) for name, shared in pooled]
    precision = [Series(name, _thinned(*shared.pool.precision_recall()[::-1])) for name, shared in pooled]
    reliability = [
        Series(name, [(part.plddt, part.lddt) for part in shared.calibration.reliability], has_dots=True)
        for name, shared in pooled
        if shared.calibration
    ]

    def chart(title: str, x: str, y: str, series: list[Series], has_diagonal: bool) -> Chart:
        return Chart(f"{title}: {_about(ranking)}", fraction(x), fraction(y), series, 320, has_diagonal)

    plots = {
        "roc": chart("ROC curves", "false positive rate", "true positive rate", roc, has_diagonal=True),
        "precision-recall": chart("Precision and recall", "recall", "precision", precision, has_diagonal=False),
        "reliability": chart("Reliability of pLDDT", "pLDDT", "mean lDDT", reliability, has_diagonal=True),
    }
    return {name: plot for name, plot in plots.items() if plot.series}


def _thinned(x: Floats, y: Floats) -> list[tuple[float, float]]:
    """Points at even steps along the curve."""
    along = np.cumsum(np.hypot(np.diff(x, prepend=x[0]), np.diff(y, prepend=y[0])))
    after = np.searchsorted(along, np.linspace(0, along[-1], _CURVE_POINTS)).clip(max=len(x) - 1)
    kept = np.unique([*after, *(after - 1).clip(min=0)])
    return list(zip(x[kept].tolist(), y[kept].tolist(), strict=True))
