"""How a report writes its numbers and names, and the sentences that its captions share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from cameo_ops.domain.case_scores import Success
from cameo_ops.domain.cases import CaseKind
from cameo_ops.domain.scores import Score
from cameo_ops.ranking.means import FEWEST_CLUSTERS, Mean
from cameo_ops.reports.cases.findings import KindFindings
from cameo_ops.reports.cases.summary import Summary
from cameo_ops.reports.display.tables import LEADING, Cell, Column

NO_VALUE = "n/a"  # which pandas reads as a missing number
MISSED = "miss"
UNRANKED = "†"
UNRANKED_NOTE = (
    f"{UNRANKED} Some or all of this method's samples have no known order; "
    "the mean over a case's samples then stands for its first-ranked one."
)
_SAME = 1e-9


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def listed(words: Iterable[str]) -> str:
    """Join words as in "a, b and c"."""
    *others, last = list(words) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def sentences(*parts: str) -> str:
    """Join those that are not empty."""
    return " ".join(filter(None, parts))


def slug(kind: CaseKind) -> str:
    return kind.replace("_", "-")


def scale_of(score: Score) -> int:
    """The factor with which a score is shown: a rate is in per cent."""
    return 100 if isinstance(score, Success) else 1


def heading_of(score: Score) -> str:
    """A score's label with its unit, as in "Success (%)"."""
    if isinstance(score, Success):
        return f"{capitalised(score.label)} (%)"
    return f"{score.label} ({score.unit})" if score.unit else score.label


def written(value: float, score: Score, *, is_signed: bool = False) -> str:
    """Write a value without its unit, which `heading_of` gives."""
    digits = 1 if isinstance(score, Success) else 2 if score.unit else 3
    size = f"{abs(value) * scale_of(score):.{digits}f}"
    return size if not float(size) else "−" + size if value < 0 else "+" * is_signed + size


def has_interval(mean: Mean) -> bool:
    """Whether resampling says anything. It does not if there is one cluster, or if all agree."""
    return mean.clusters > 1 and mean.high - mean.low > _SAME


def mean_data(mean: Mean | None) -> dict[str, Any]:
    """Return a mean as columns of a CSV file."""
    low, high = (mean.low, mean.high) if mean and has_interval(mean) else (NO_VALUE, NO_VALUE)
    if not mean:
        return {"": NO_VALUE, "low": low, "high": high, "cases": 0, "clusters": 0}
    return {"": mean.mean, "low": low, "high": high, "cases": mean.targets, "clusters": mean.clusters}


def mean_cell(mean: Mean | None, score: Score, *, cases: int | None = None, is_signed: bool = False) -> Cell:
    """Show a mean over its interval, and with its number of cases if that is not `cases`."""
    if not mean:
        return Cell(NO_VALUE, data=mean_data(mean))
    ends = (written(end, score, is_signed=is_signed) for end in (mean.low, mean.high))
    notes = [(" to " if is_signed else "–").join(ends)] * has_interval(mean)
    notes += [f"n = {mean.targets:,}"] * (cases not in (None, mean.targets))
    return Cell(written(mean.mean, score, is_signed=is_signed), "; ".join(notes), data=mean_data(mean))


def side_by_side(cell: Cell) -> list[Cell]:
    """Give a mean's interval a column of its own, for a table with only one mean in a row."""
    return [replace(cell, note=""), Cell(cell.note, tone="quiet", data={})]


def interval_column(means: Iterable[Mean | None]) -> Column:
    """The column for `side_by_side`, which has no heading if it stays empty."""
    return Column("interval", "95% interval" * any(mean and has_interval(mean) for mean in means))


def named_mean(cell: Cell) -> Cell:
    """Call a mean's own column of the CSV "mean", where a user's name goes before it and must clash with no other."""
    return replace(cell, data={key or "mean": value for key, value in cell.data.items()})


def compared_cells(means: Sequence[Mean | None], score: Score, cases: int) -> list[Cell]:
    """Show several methods' means, with the best in bold if they are of the same cases and do not all tie."""
    cells, known = [mean_cell(mean, score, cases=cases) for mean in means], [mean for mean in means if mean]
    are_alike = score.has_zero or all(mean.targets == cases for mean in known)
    if not are_alike or len({written(mean.mean, score) for mean in known}) < 2:
        return cells
    best = written((max if score.higher_is_better else min)(mean.mean for mean in known), score)
    return [replace(cell, tone=LEADING) if cell.text == best else cell for cell in cells]


def plain_cell(value: float | None, digits: int = 3) -> Cell:
    if value is None:
        return Cell(NO_VALUE)
    return Cell(f"{round(value, digits) + 0:.{digits}f}".replace("-", "−"), data=value)


def summaries_of(findings: Iterable[KindFindings]) -> list[Summary]:
    return [summary for kind in findings for summary in kind.summaries]


def marked_names(findings: Iterable[KindFindings]) -> dict[str, str]:
    """Each method's name, with a mark if it has unranked samples in one of these kinds."""
    summaries = summaries_of(findings)
    unranked = {summary.method.name for summary in summaries if summary.unranked}
    return {name: name + UNRANKED * (name in unranked) for name in (summary.method.name for summary in summaries)}


def method_cell(summary: Summary) -> Cell:
    name = summary.method.name
    return Cell(name + UNRANKED * bool(summary.unranked), data={"": name, "unranked_cases": summary.unranked})


def kind_cell(kind: KindFindings, detail: str = "", **terms: str) -> Cell:
    """The heading over a kind's rows. `terms` are further columns of the CSV."""
    results = kind.results
    return Cell(capitalised(results.kind.words) + f": {detail}" * bool(detail), data={"": results.kind.value} | terms)


def unranked_note(findings: Iterable[KindFindings]) -> str:
    return UNRANKED_NOTE * any(summary.unranked for summary in summaries_of(findings))


def interval_note(means: Iterable[Mean | None], shown_as: str = "Ranges") -> str:
    """Say what the intervals of these means are, and why any is absent."""
    known = [mean for mean in means if mean]
    bare = [mean for mean in known if not has_interval(mean)]
    causes = dict.fromkeys("form one sequence cluster" if mean.clusters == 1 else "all agree" for mean in bare)
    why = " or ".join(sorted(causes, reverse=True))
    if len(bare) == len(known):
        return f"There are no intervals, since the cases {why}." * bool(known)
    are_few = any(has_interval(mean) and mean.clusters < FEWEST_CLUSTERS for mean in known)
    return sentences(
        f"{shown_as} are 95% intervals from resampling sequence clusters"
        + f"; there is none where the cases {why}" * bool(bare)
        + ".",
        f"Those that rest on fewer than {FEWEST_CLUSTERS} clusters may be too narrow." * are_few,
    )


def condition_of(score: Score) -> str:
    """What a sense of success demands, as part of a sentence."""
    return score.description.removesuffix(".")


def leading_words(findings: Iterable[KindFindings]) -> str:
    """What leads these kinds' tables, as in "success rate" or "mean lDDT"."""
    leading = (kind.results.scores[0] for kind in findings)
    words = list(dict.fromkeys("success rate" if isinstance(s, Success) else f"mean {s.label}" for s in leading))
    return f"{words[0]} (for monomers, {words[-1]})" if len(words) > 1 else words[0]


def success_note(findings: Sequence[KindFindings]) -> str:
    """Say what a success is in these kinds, and what a miss counts as."""
    senses = {
        "a ligand" if kind.results.kind is CaseKind.PROTEIN_LIGAND else "an interface": condition_of(score)
        for kind in findings
        if isinstance(score := kind.results.scores[0], Success)
    }
    clauses = [f"{what} {'is a success ' * (not n)}if its {sense}" for n, (what, sense) in enumerate(senses.items())]
    costs = dict.fromkeys("an lDDT of 0" if kind.results.kind.is_monomer else "a failure" for kind in findings)
    return sentences(
        capitalised(", and ".join(clauses)) + "." * bool(clauses),
        f"A case without a prediction counts as {', or as '.join(costs)}.",
    )


def bold_note(rows: Iterable[Sequence[Cell]]) -> str:
    return "The best is in bold." * any(cell.tone == LEADING for row in rows for cell in row)


def measure_of(score: Score) -> str:
    """What a leading score's means are, within a sentence."""
    return "success (%)" if isinstance(score, Success) else f"mean {score.label}"
