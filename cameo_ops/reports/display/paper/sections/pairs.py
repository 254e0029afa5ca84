"""Methods against each other, case by case."""

from collections.abc import Iterator, Sequence

from cameo_ops.domain.scores import Score
from cameo_ops.ranking.means import FEWEST_CLUSTERS, Mean
from cameo_ops.ranking.pairs import MISS
from cameo_ops.reports.cases.findings import KindFindings
from cameo_ops.reports.cases.pairs import MethodPair, Move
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


def compared_scores(kind: KindFindings, pair: MethodPair) -> list[Score]:
    """The leading score and the graded one, which for monomers are the same."""
    return list({score.name: score for score in (kind.results.scores[0], pair.graded)}.values())


def _rows(kind: KindFindings, pair: MethodPair) -> Iterator[list[Cell]]:
    for score in compared_scores(kind, pair):
        difference = pair.differences[score.name]
        names = [cells.kind_cell(kind), *_methods(kind, pair), Cell(cells.heading_of(score), data=score.name)]
        wins = map(Cell.of, pair.wins) if score.name == pair.graded.name else [Cell("", data=cells.NO_VALUE)] * 2
        shown = cells.side_by_side(cells.mean_cell(difference, score, is_signed=True))
        yield [*names, *shown, verdict_of(difference), *wins]


def _table(kinds: Sequence[KindFindings]) -> Table:
    rows = [row for kind in kinds for pair in kind.pairs for row in _rows(kind, pair)]
    every = [pair for kind in kinds for pair in kind.pairs]
    differences = [mean for pair in every for mean in pair.differences.values()]
    who = ["the two best methods of each kind"] * any(not pair.are_checkpoints for pair in every)
    who += ["each checkpoint and the one before it"] * any(pair.are_checkpoints for pair in every)
    caption = cells.sentences(
        f"Paired differences between first-ranked samples, for {', and for '.join(who)}.",
        "A difference is A less B on the same cases. It is beyond noise if its interval excludes 0 and rests on",
        f"{FEWEST_CLUSTERS} or more clusters, with no correction for the number of comparisons.",
        cells.success_note(kinds),
        cells.interval_note(differences),
        _unranked_note(rows),
    )
    columns = [label("kind"), label("method_a", "A"), label("method_b", "B"), label("score"), count("difference")]
    columns += [cells.interval_column(differences), label("verdict")]
    columns += [Column("wins_a", "A", over="Cases won"), Column("wins_b", "B", over="Cases won")]
    return Table(caption, columns, rows, has_blocks=True)


def _moved_table(kinds: Sequence[KindFindings]) -> Table:
    rows = [row for kind in kinds for pair in kind.pairs if pair.are_checkpoints for row in _moved_rows(kind, pair)]
    caption = cells.sentences(
        "The cases whose first-ranked sample moved most between two checkpoints.",
        "A miss has no usable prediction, and counts as 0." * any(c.text == cells.MISSED for row in rows for c in row),
        _unranked_note(rows),
    )
    columns = [*map(label, ("kind", "entry", "case")), *map(count, ("before", "after", "change"))]
    return Table(caption, columns, rows, has_blocks=True)


def _moved_rows(kind: KindFindings, pair: MethodPair) -> Iterator[list[Cell]]:
    late, early = (cell.text for cell in _methods(kind, pair))
    terms = {"score": pair.graded.name, "before": pair.methods[1], "after": pair.methods[0]}
    heading = cells.kind_cell(kind, f"{pair.graded.label}, from {early} to {late}", **terms)
    for move in pair.moved:
        change = move.values[0] - move.values[1]
        moved = Cell(cells.written(change, pair.graded, is_signed=True), data=change)
        yield [heading, Cell(move.case.entry), Cell(move.case.case.name), *before_and_after(kind, pair, move), moved]


def before_and_after(kind: KindFindings, pair: MethodPair, move: Move) -> list[Cell]:
    """A case's values for the earlier and the later checkpoint, with a word for a miss."""
    place = kind.results.cases.index(move.case)

    def cell(name: str, value: float) -> Cell:
        outcomes = next(outcomes for outcomes in kind.results.outcomes if outcomes.method.name == name)
        is_missed = not value and outcomes.values[pair.graded.name][outcomes.starts[place]] == MISS
        return Cell(cells.MISSED) if is_missed else cells.plain_cell(value)

    return list(map(cell, pair.methods, move.values))[::-1]
