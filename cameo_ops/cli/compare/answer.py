"""What each part of `cameo compare` hands over for printing."""

from dataclasses import dataclass, field
from typing import Any

from cameo_ops.reports.display.plots import Plot
from cameo_ops.reports.display.tables import Table

LEFT_OUT = "Results that are not blind are left out. --non-blind shows them; --include-non-blind adds them."


@dataclass
class Answer:
    records: list[dict[str, Any]]
    tables: list[Table]
    plot: Plot | None
    notes: list[str] = field(default_factory=list)
