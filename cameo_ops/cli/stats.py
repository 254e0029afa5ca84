"""`cameo stats`: what the PDB released in a period, and how much of it would be targets."""

from collections import defaultdict
from typing import Annotated

import typer

from cameo_ops.cli.common.days import weeks_between
from cameo_ops.cli.common.options import ArchiveOption, FirstWeekArgument, JsonOption
from cameo_ops.cli.common.output import print_json, print_table, progress
from cameo_ops.cli.common.templates import checked_engines, library_at
from cameo_ops.domain.weeks import week_of
from cameo_ops.selection.statistics import COLUMNS, ReleaseTable
from cameo_ops.settings import load_settings
from cameo_ops.wwpdb.annotations import drug_ids

_HEADINGS = ("Released", "X-ray", "EM", "Solution NMR", "Other", "Clustering", "Selection")


def command(
    start: FirstWeekArgument,
    end: Annotated[str, typer.Argument(metavar="TO", help="Any day of the last week.")],
    archive: ArchiveOption = "",
    as_json: JsonOption = False,
) -> None:
    """Count the entries and targets of past PDB weeks, by kind.

    The table is that of Robin et al. 2021, Table 1.
    """
    period = weeks_between(start, end)
    first, last = period[0], period[-1]
    settings = load_settings()
    drugbank = settings.selection.drugbank_file
    table = ReleaseTable(drug_ids(drugbank, settings.wwpdb.timeout_seconds).keys() if drugbank else frozenset())
    engines = checked_engines(settings)
    library = library_at(archive, settings)
    weeks = defaultdict(list)
    for template in library.templates:
        if template.release_date and first <= (week := week_of(template.release_date)) <= last:
            weeks[week].append(template)
    for week in sorted(weeks):
        progress(f"Week of {week}: {len(weeks[week])} entries")
        table.add_week(weeks[week], library.before(week), engines, settings.selection.cap_of)

    if as_json:
        print_json(
            {"group": line.group, "subset": line.subset} | {name: line.counts[name] for name in COLUMNS}
            for line in table.lines
        )
    elif weeks:
        rows = (
            [line.group * (line.subset == "all"), line.subset, *(f"{line.counts[name]:,}" for name in COLUMNS)]
            for line in table.lines
        )
        print_table(["Group", "Subset"], rows, _HEADINGS)
    count = sum(map(len, weeks.values()))
    progress(f"Released in the whole weeks of Saturday {first} to Saturday {last}: {count:,} entries.")
