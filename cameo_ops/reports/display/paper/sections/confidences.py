"""Each confidence that the programs state, against the truth."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cameo_ops.domain.case_scores import CONFIDENCES, Success, truth_of
from cameo_ops.reports.cases.findings import KindFindings
from cameo_ops.reports.cases.summary import ConfidenceJudgement
from cameo_ops.reports.display.paper import cells
from cameo_ops.reports.display.paper.document import Exhibit, Section
from cameo_ops.reports.display.paper.figures import HALF, QUARTER, THIRD, Dots, Figure, Key, Panel, Point
from cameo_ops.reports.display.paper.panels import Pens, fitted_axis, score_axis
from cameo_ops.reports.display.paper.sections.choosing import has_choice
from cameo_ops.reports.display.plots import Axis
from cameo_ops.reports.display.tables import Cell, Table, count, label
from cameo_ops.structure.arrays import Floats

_MOST_DOTS = 300  # of a method in a panel
_RMSD_TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)
_LOWEST_CONFIDENCE = -2  # AlphaFold 3 takes 100 off a clash's ranking score, which would squeeze all other dots


def confidences(findings: Sequence[KindFindings], pens: Pens) -> Section:
    exhibits = []
    for kind in findings:
        judged = {
            name: its
            for name in CONFIDENCES
            if (its := {s.method.name: j for s in kind.summaries if (j := s.confidence.get(name)) and len(j.truth)})
        }
        if judged:
            name = f"confidence-{cells.slug(kind.results.kind)}"
            exhibits += [Exhibit(name, _figure(kind, judged, pens)), Exhibit(name, _table(kind, judged))]
    lead = "Whether a program's confidence tells its good samples from its bad ones."
    return Section("confidence", "Confidence against the truth", lead, exhibits)


_Judged = dict[str, dict[str, ConfidenceJudgement]]  # by confidence and method


def _table(kind: KindFindings, judged: _Judged) -> Table:
    leading, truth = kind.results.scores[0], truth_of(kind.results.kind)
    has_area, is_chosen = isinstance(leading, Success), has_choice(kind)
    chosen = [judgement.chosen for by_method in judged.values() for judgement in by_method.values()]
    rows = [
        [Cell(_heading(name), data=name), Cell(method), Cell.of(len(judgement.truth))]
        + [cells.plain_cell(judgement.pearson, 2), cells.plain_cell(judgement.spearman, 2)]
        + [cells.plain_cell(judgement.roc_auc, 2)] * has_area
        + cells.side_by_side(cells.mean_cell(judgement.chosen, leading)) * is_chosen
        for name, by_method in judged.items()
        for method, judgement in by_method.items()
    ]
    caption = cells.sentences(
        f"{cells.capitalised(kind.results.kind.words)}: each confidence against the true {truth.label}.",
        "Correlations are pooled over the samples of all cases"
        + ", and a good confidence has a negative one" * (not truth.higher_is_better)
        + ".",
        f"The ROC area is for telling success, where {cells.condition_of(leading)}, from failure." * has_area,
        f"“If chosen by it” is the {cells.leading_words([kind])} if each case takes its most confident sample."
        * is_chosen,
        cells.interval_note(chosen) * is_chosen,
        f"{cells.NO_VALUE}: the confidence or the outcome never varies."
        * any(cell.text == cells.NO_VALUE for row in rows for cell in row),
    )
    columns = [label("confidence"), label("method"), count("samples")]
    columns += [count("pearson", "Pearson r"), count("spearman", "Spearman ρ")]
    columns += [count("roc_auc", "ROC area")] * has_area
    if is_chosen:
        of_choice = count(f"chosen_{leading.name}", cells.heading_of(leading)), cells.interval_column(chosen)
        columns += (replace(column, over="If chosen by it") for column in of_choice)
    return Table(caption, columns, rows, has_blocks=True)


def _heading(name: str) -> str:
    return "Ranking score" if name == "ranking_score" else CONFIDENCES[name]


def _figure(kind: KindFindings, judged: _Judged, pens: Pens) -> Figure:
    leading, truth = kind.results.scores[0], truth_of(kind.results.kind)
    everything = [judgement for by_method in judged.values() for judgement in by_method.values()]
    low, high = float(min(j.truth.min() for j in everything)), float(max(j.truth.max() for j in everything))
    y, is_off_scale = score_axis(truth) if isinstance(leading, Success) else fitted_axis(truth, (low, high)), False
    if truth.unit:
        first = max((tick for tick in _RMSD_TICKS if tick <= min(low, 1)), default=_RMSD_TICKS[0])
        last = min((tick for tick in _RMSD_TICKS if tick >= max(high, 5)), default=_RMSD_TICKS[-1])
        ticks = [(float(np.log(tick)), f"{tick:g}") for tick in _RMSD_TICKS if first <= tick <= last]
        y, is_off_scale = Axis(cells.heading_of(truth), ticks[0][0], ticks[-1][0], ticks), low < first or high > last

    def height(values: Floats) -> Floats:
        return (np.log(values.clip(_RMSD_TICKS[0])) if truth.unit else values).clip(y.low, y.high)

    panels, width = [], HALF if len(judged) == 1 else THIRD if len(judged) in (2, 3, 5, 6) else QUARTER
    for name, by_method in judged.items():
        stated = np.concatenate([judgement.confidence for judgement in by_method.values()])
        usual = stated[stated >= _LOWEST_CONFIDENCE]
        usual = usual if 2 * len(usual) > len(stated) else stated
        x, clouds = Axis.around(_heading(name), (float(usual.min()), float(usual.max()))), []
        is_off_scale |= len(usual) < len(stated)
        for method, judgement in by_method.items():
            kept = np.random.default_rng(0).permutation(len(judgement.truth))[:_MOST_DOTS]
            across, up = judgement.confidence[kept].clip(x.low, x.high), height(judgement.truth[kept])
            clouds.append(Dots(pens[method], list(map(Point, across.tolist(), up.tolist()))))
        guide = None
        if isinstance(leading, Success):
            limit = float(height(np.array(leading.conditions[0][2])))
            guide = Point(x.low, limit), Point(x.high, limit)
        panels.append(Panel("", x, y, clouds, width, min(width - 60, 190), guide))
    caption = cells.sentences(
        f"{cells.capitalised(kind.results.kind.words)}: the true {truth.label} against each confidence.",
        f"A dot is one sample on one case{', on a logarithmic scale' * bool(truth.unit)}.",
        f"The dotted line is the limit of success: {leading.description}" * isinstance(leading, Success),
        f"Where a method has more than {_MOST_DOTS} dots, a seeded random {_MOST_DOTS} are drawn."
        * any(len(judgement.truth) > _MOST_DOTS for judgement in everything),
        "Values beyond an axis are drawn at its end." * bool(is_off_scale),
    )
    shown = [name for name in pens if any(name in by_method for by_method in judged.values())]
    return Figure(caption, panels, [Key(name, Dots(pens[name], ())) for name in shown])
