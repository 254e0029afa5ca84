"""The first rows of the file of samples, for a look at what it holds."""

from itertools import groupby, islice
from operator import attrgetter
from typing import Any

from cameo_ops.reports.cases.study import Study
from cameo_ops.reports.display.paper import cells
from cameo_ops.reports.display.paper.listings import sample_records
from cameo_ops.reports.display.tables import PROSE, Cell, Table, count, label

_NUMBERS = {"ranking_score": "Ranking score", "iptm": "ipTM", "lddt": "lDDT"}


def first_samples(study: Study, most: int) -> Table:
    """Tabulate up to `most` rows of each method."""

    def shown(value: Any) -> Cell:
        return Cell(value) if isinstance(value, str) else cells.plain_cell(value)

    rows = [
        [Cell(record["method"]), Cell(record["entry"]), Cell(str(record["rank"]) if record["ranked"] else "unranked")]
        + [Cell(record["source"], record["reason"], tone=PROSE), Cell(record["seed"])]
        + [shown(record[key]) for key in _NUMBERS]
        for _, targets in groupby(study.samples, attrgetter("method"))
        for record in islice(sample_records(targets), most)
    ]
    columns = [label("method"), label("entry"), count("rank"), label("source"), count("seed")]
    return Table("", [*columns, *(count(*column) for column in _NUMBERS.items())], rows, has_blocks=True)
