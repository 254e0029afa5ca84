"""What went wrong with the input, counted and then listed."""

from collections import Counter
from collections.abc import Sequence

from cameo_ops.reports.cases.problems import Problem, Trouble
from cameo_ops.reports.display.paper.cells import capitalised
from cameo_ops.reports.display.paper.document import Exhibit, Section
from cameo_ops.reports.display.tables import PROSE, Cell, Column, Table, label

_ALL = "(all)"


def problems(found: Sequence[Problem]) -> Section:
    exhibits = [Exhibit("problem-counts", _counts(found)), Exhibit("problems", _list(found))] if found else []
    return Section("problems", "Problems with the input", "Each of these cost only itself.", exhibits)


def _counts(found: Sequence[Problem]) -> Table:
    counts = Counter((problem.trouble, problem.method) for problem in found)
    methods = dict.fromkeys(method for _, method in counts)
    rows = (
        [capitalised(trouble), *(counts[trouble, method] for method in methods)]
        for trouble in Trouble
        if any(counts[trouble, method] for method in methods)
    )
    columns = [label("problem"), *(Column(f"{method or _ALL}_count", method or "All methods") for method in methods)]
    return Table.of("Problems with the input, counted by sort and by the method that they concern.", columns, rows)


def _prose(text: str) -> Cell:
    """A file's name may hold bytes that are no text."""
    return Cell(text.encode(errors="backslashreplace").decode(), tone=PROSE)


def _list(found: Sequence[Problem]) -> Table:
    """The rarest sorts come first, so that a common one does not push them off the page."""
    counts = Counter(problem.trouble for problem in found)
    rows = [
        [Cell(capitalised(trouble)), Cell(method or _ALL), _prose(where), _prose(cause)]
        for trouble, method, where, cause in sorted(
            found, key=lambda problem: (counts[problem.trouble], problem.trouble)
        )
    ]
    columns = list(map(label, ("problem", "method", "where", "cause")))
    return Table("Each problem with the input, with its place and its cause.", columns, rows, has_blocks=True)
