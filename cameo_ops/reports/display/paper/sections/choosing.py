"""Choosing among samples: first-ranked, random and oracle, and what more samples bring."""

from collections.abc import Sequence

from cameo_ops.domain.words import counted
from cameo_ops.reports.cases.findings import KindFindings
from cameo_ops.reports.cases.summary import Pick
from cameo_ops.reports.display.paper import cells
from cameo_ops.reports.display.paper.document import Exhibit, Section
from cameo_ops.reports.display.paper.figures import HALF, INK, THIRD, Figure, Key, Line, Panel, Pen, Point
from cameo_ops.reports.display.paper.panels import Pens, fitted_axis
from cameo_ops.reports.display.plots import Axis
from cameo_ops.reports.display.tables import Cell, Table, count, label

PICKS = {Pick.FIRST: "First-ranked", Pick.ORACLE: "Oracle", Pick.RANDOM: "Random"}


def has_choice(kind: KindFindings) -> bool:
    return any(summary.most_samples > 1 for summary in kind.summaries)


def choosing(findings: Sequence[KindFindings], pens: Pens) -> Section:
    kinds, exhibits = list(filter(has_choice, findings)), []
    if kinds:
        exhibits = [Exhibit("choosing", _table(kinds)), Exhibit("sampling", _figure(kinds, pens), _numbers(kinds))]
    lead = "How much a method could gain from a better ranking of its samples, and how much from drawing more."
    return Section("choosing", "Choosing among samples", lead, exhibits)


def _table(kinds: Sequence[KindFindings]) -> Table:
    rows, shown = [], []
    for kind in kinds:
        score, cases = kind.results.scores[0], len(kind.results.cases)
        means = [[summary.means[pick][score.name].all for summary in kind.summaries] for pick in PICKS]
        shown += [mean for of_pick in means for mean in of_pick]
        heading = cells.kind_cell(kind, f"{cells.measure_of(score)} on {counted(cases, 'case')}", score=score.name)
        by_pick = (cells.compared_cells(of_pick, score, cases) for of_pick in means)
        rows += [
            [
                heading,
                cells.method_cell(summary),
                Cell.of(summary.most_samples),
                *picks,
                cells.mean_cell(summary.ranking_loss, score),
            ]
            for summary, *picks in zip(kind.summaries, *by_pick, strict=True)
        ]
    caption = cells.sentences(
        f"{cells.capitalised(cells.leading_words(kinds))} for three ways to choose among a case's samples.",
        "First-ranked is the method's own choice, oracle the best sample in hindsight, and random the mean over all.",
        "The ranking loss is oracle less first-ranked, and Samples is the most that any case has.",
        cells.success_note(kinds),
        cells.interval_note(shown),
        cells.bold_note(rows),
        cells.unranked_note(kinds),
    )
    columns = [label("kind"), label("method"), count("samples"), *(count(*pick) for pick in PICKS.items())]
    return Table(caption, [*columns, count("ranking_loss")], rows, has_blocks=True)


def _figure(kinds: Sequence[KindFindings], pens: Pens) -> Figure:
    caption = cells.sentences(
        f"{cells.capitalised(cells.leading_words(kinds))} against the number of samples.",
        "Each line is the exact expectation when that many of a case's samples are drawn at random, and the",
        "highest-ranked (solid) or the best (dashed) of them counts. A case with fewer samples gives all it has.",
        cells.success_note(kinds),
        cells.unranked_note(kinds),
    )
    has_symbols = all(summary.most_samples <= 10 for summary in cells.summaries_of(kinds))
    legend = [Key(shown, Line(pens[name], (), False, has_symbols)) for name, shown in cells.marked_names(kinds).items()]
    legend += [Key("first-ranked", Line(Pen(INK), ())), Key("oracle", Line(Pen(INK), (), is_dashed=True))]
    width = HALF if len(kinds) in (1, 2, 4) else THIRD
    return Figure(caption, [_panel(kind, pens, width, has_symbols) for kind in kinds], legend)


def _panel(kind: KindFindings, pens: Pens, width: float, has_symbols: bool) -> Panel:
    score, lines = kind.results.scores[0], []
    scale, most = cells.scale_of(score), max(summary.most_samples for summary in kind.summaries)
    for summary in kind.summaries:
        pen, points = pens[summary.method.name], summary.sampling
        lines += [
            Line(pen, [Point(point.samples, scale * point.oracle) for point in points], is_dashed=True),
            Line(pen, [Point(p.samples, scale * p.first) for p in points], has_symbols=has_symbols or len(points) == 1),
        ]
    round_ticks = (value for value, _ in Axis.around("", (0, most)).ticks)
    ticks = [1, *(value for value in round_ticks if value % 1 == 0 and 1 + most / 12 < value <= most)]
    margin = (most - 1) / 30
    x = Axis("Samples", 1 - margin, most + margin, [(value, f"{value:g}") for value in ticks])
    y = fitted_axis(score, [point.y for line in lines for point in line.points])
    return Panel(cells.capitalised(kind.results.kind.words), x, y, lines, width, 130 if width == THIRD else 170)


def _numbers(kinds: Sequence[KindFindings]) -> Table:
    rows = (
        [
            kind.results.kind.value,
            kind.results.scores[0].name,
            cells.method_cell(summary),
            point.samples,
            cells.plain_cell(point.first),
            cells.plain_cell(point.oracle),
        ]
        for kind in kinds
        for summary in kind.summaries
        for point in summary.sampling
    )
    return Table.of("", [*map(label, ("kind", "score", "method")), *map(count, ("samples", "first", "oracle"))], rows)
