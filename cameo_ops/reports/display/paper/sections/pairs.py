"""Methods against each other, case by case."""

from collections.abc import Sequence

from cameo_ops.ranking.means import FEWEST_CLUSTERS, Mean
from cameo_ops.reports.cases.findings import KindFindings
from cameo_ops.reports.cases.pairs import MethodPair
from cameo_ops.reports.display.paper import cells
from cameo_ops.reports.display.paper.document import Exhibit, Section
from cameo_ops.reports.display.tables import Cell, Column, Table, count, label


def pairs(findings: Sequence[KindFindings]) -> Section:
    kinds = [kind for kind in findings if kind.pairs]
    exhibits = [Exhibit("pairs", _table(kinds))] if kinds else []
    if moved := [kind for kind in kinds if any(pair.are_checkpoints and pair.moved for pair in kind.pairs)]:
        exhibits.append(Exhibit("moved", _moved_table(moved)))
    return Section("pairs", "Paired comparisons", "Whether a lead is more than noise.", exhibits)


def verdict_of(difference: Mean | None) -> Cell:
    return Cell(difference.verdict.words, data=difference.verdict.value) if difference else Cell(cells.NO_VALUE)


def _methods(kind: KindFindings, pair: MethodPair) -> list[Cell]:
    by_name = {summary.method.name: summary for summary in kind.summaries}
    return [cells.method_cell(by_name[name]) for name in pair.methods]


def _unranked_note(rows: Sequence[Sequence[Cell]]) -> str:
    return cells.UNRANKED_NOTE * any(cells.UNRANKED in cell.text for row in rows for cell in row)


def _table(kinds: Sequence[KindFindings]) -> Table:
    rows = []
    for kind in kinds:
        for pair in kind.pairs:
            for score in {score.name: score for score in (kind.results.scores[0], pair.graded)}.values():
                difference = pair.differences[score.name]
                wins = (
                    map(Cell.of, pair.wins) if score.name == pair.graded.name else [Cell("", data=cells.NO_VALUE)] * 2
                )
                rows.append(
                    [
                        cells.kind_cell(kind),
                        *_methods(kind, pair),
                        Cell(cells.heading_of(score), data=score.name),
                        cells.mean_cell(difference, score, is_signed=True),
                        verdict_of(difference),
                        *wins,
                    ]
                )
    every = [pair for kind in kinds for pair in kind.pairs]
    who = ["the two best methods of each kind"] * any(not pair.are_checkpoints for pair in every)
    who += ["each checkpoint and the one before it"] * any(pair.are_checkpoints for pair in every)
    caption = cells.sentences(
        f"Paired differences between first-ranked samples, for {', and for '.join(who)}.",
        "A difference is A less B on the same cases. It is beyond noise if its interval excludes 0 and rests on",
        f"{FEWEST_CLUSTERS} or more clusters, with no correction for the number of comparisons.",
        cells.success_note(kinds),
        cells.interval_note(mean for pair in every for mean in pair.differences.values()),
        _unranked_note(rows),
    )
    columns = [label("kind"), label("method_a", "A"), label("method_b", "B"), label("score"), count("difference")]
    columns += [label("verdict"), Column("wins_a", "A", over="Cases won"), Column("wins_b", "B", over="Cases won")]
    return Table(caption, columns, rows, has_blocks=True)


def _moved_table(kinds: Sequence[KindFindings]) -> Table:
    rows = []
    for kind in kinds:
        for pair in (pair for pair in kind.pairs if pair.are_checkpoints):
            late, early = (cell.text for cell in _methods(kind, pair))
            terms = {"": kind.results.kind, "score": pair.graded.name, "from": pair.methods[1], "to": pair.methods[0]}
            heading = Cell(cells.kind_cell(kind, f"{pair.graded.label}, from {early} to {late}").text, data=terms)
            rows += [
                [
                    heading,
                    Cell(shown.entry),
                    Cell(shown.case.name),
                    cells.plain_cell(before),
                    cells.plain_cell(after),
                    Cell(cells.written(after - before, pair.graded, is_signed=True), data=after - before),
                ]
                for shown, (after, before) in pair.moved
            ]
    caption = cells.sentences(
        "The cases whose first-ranked sample moved most between two checkpoints.",
        "A case without a prediction counts as 0.",
        _unranked_note(rows),
    )
    columns = [*map(label, ("kind", "entry", "case")), *map(count, ("before", "after", "change"))]
    return Table(caption, columns, rows, has_blocks=True)
