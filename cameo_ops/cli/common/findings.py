"""The findings of a study in short, for a terminal of 100 columns."""

import textwrap
from collections.abc import Sequence

from cameo_ops.cli.common.output import print_table
from cameo_ops.domain.case_scores import Success
from cameo_ops.domain.words import counted
from cameo_ops.reports.cases.breakdowns import Breakdown
from cameo_ops.reports.cases.findings import KindFindings
from cameo_ops.reports.cases.pairs import MethodPair
from cameo_ops.reports.cases.study import Study
from cameo_ops.reports.cases.summary import Pick
from cameo_ops.reports.display.paper import cells
from cameo_ops.reports.display.paper.sections.choosing import PICKS, has_choice
from cameo_ops.reports.display.paper.sections.groups import largest_groups
from cameo_ops.reports.display.paper.sections.pairs import before_and_after, compared_scores, verdict_of
from cameo_ops.reports.display.tables import Cell

_WIDTH, _NAME_WIDTH, _GROUP_WIDTH = 100, 22, 12
_MOST_MOVED, _MOST_GROUPS, _GROUPS_IN_A_ROW = 5, 10, 5


def print_findings(study: Study, findings: Sequence[KindFindings]) -> None:
    """Print each kind's leading score, paired verdicts and breakdowns, and then the notes."""
    for kind in findings:
        _print_means(kind)
        for pair in kind.pairs:
            _print_pair(kind, pair)
        if kind.similarity:
            _print_breakdown(kind, kind.similarity, "similarity to the training set")
        for breakdown in kind.columns:
            _print_breakdown(kind, breakdown, breakdown.by)
    print()
    means = (s.means[Pick.FIRST][kind.results.scores[0].name].all for kind in findings for s in kind.summaries)
    has_misses = any(summary.answered < summary.cases for summary in cells.summaries_of(findings))
    notes = (
        "No case could be counted, so there are no scores to compare." * (not findings),
        "Oracle is each case's best sample, and random the mean over its samples." * any(map(has_choice, findings)),
        "A case that is not answered counts as 0." * has_misses,
        cells.interval_note(means, "Ranges in brackets"),
        cells.unranked_note(findings),
    )
    for note in filter(None, (*notes, *study.notes)):
        _say(note)


def _say(text: str, indent: str = "") -> None:
    print(textwrap.fill(text, _WIDTH, initial_indent=indent, subsequent_indent=indent + "  ", break_on_hyphens=False))


def _with_interval(cell: Cell) -> str:
    return f"{cell.text} [{cell.note}]" if cell.note else cell.text


def _print_means(kind: KindFindings) -> None:
    results, picks = kind.results, list(PICKS) if has_choice(kind) else [Pick.FIRST]
    score, clusters = results.scores[0], len(set(results.clusters.tolist()))
    measure = cells.measure_of(score) + f", where {cells.condition_of(score)}" * isinstance(score, Success)
    size = f"{counted(len(results.cases), 'case')} in {counted(clusters, 'cluster')}"
    print()
    _say(f"{cells.capitalised(results.kind.words)}, {size}: {measure}")
    rows = (
        [textwrap.fill(cells.method_cell(summary).text, _NAME_WIDTH), f"{summary.answered:,}"]
        + [_with_interval(cells.mean_cell(summary.means[pick][score.name].all, score)) for pick in picks]
        for summary in kind.summaries
    )
    print_table(["method"], rows, ["answered", *(PICKS[pick].lower() for pick in picks)])


def _print_pair(kind: KindFindings, pair: MethodPair) -> None:
    first, second = map(cells.marked_names([kind]).get, pair.methods)
    print()
    _say(f"{first} against {second}: {pair.wins[0]:,} won and {pair.wins[1]:,} lost by {pair.graded.label}")
    for score in compared_scores(kind, pair):
        difference = pair.differences[score.name]
        shown = _with_interval(cells.mean_cell(difference, score, is_signed=True))
        _say(f"{cells.measure_of(score)} {shown}, {verdict_of(difference).text}", "  ")
    if pair.are_checkpoints and pair.moved:
        _say(f"moved most in {pair.graded.label}:", "  ")
        for move in pair.moved[:_MOST_MOVED]:
            before, after = before_and_after(kind, pair, move)
            _say(f"{before.text:5} to {after.text:5}  {move.case.entry} {move.case.case.name}", "    ")


def _print_breakdown(kind: KindFindings, breakdown: Breakdown, by: str) -> None:
    score, names = kind.results.scores[0], cells.marked_names([kind])
    places = largest_groups(breakdown, _MOST_GROUPS)
    part = f"; the {_MOST_GROUPS} largest of {len(breakdown.groups):,} groups" * (len(places) < len(breakdown.groups))
    print()
    _say(f"By {by}: first-ranked {cells.measure_of(score)}, with the number of cases{part}")
    for some in (places[start : start + _GROUPS_IN_A_ROW] for start in range(0, len(places), _GROUPS_IN_A_ROW)):
        rows = (
            [textwrap.fill(names[name], _NAME_WIDTH)]
            + [f"{cells.written(m.mean, score)} ({m.targets})" if (m := means[n]) else cells.NO_VALUE for n in some]
            for name, means in breakdown.means.items()
        )
        print_table(["method"], rows, [textwrap.fill(breakdown.groups[n], _GROUP_WIDTH, max_lines=4) for n in some])
