"""What a report is made of: sections of numbered tables and figures."""

from collections.abc import Sequence
from dataclasses import dataclass

from cameo_ops.reports.display.paper.figures import Figure
from cameo_ops.reports.display.tables import Table


@dataclass(frozen=True)
class Exhibit:
    """A table or a figure."""

    name: str  # of its files
    content: Table | Figure
    numbers: Table | None = None  # behind a figure, where no table on the page has them


@dataclass(frozen=True)
class Section:
    """Some exhibits under a title. Without any, it is left out."""

    anchor: str
    title: str
    lead: str
    exhibits: Sequence[Exhibit]
