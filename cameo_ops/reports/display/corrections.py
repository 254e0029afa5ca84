"""The table of corrections on the pages of rounds, targets and servers."""

from cameo_ops.domain.corrections import CorrectionKind
from cameo_ops.reports.display.tables import Cell, Table, label
from cameo_ops.reports.rounds.corrections import Correction


def corrections_table(corrections: list[Correction]) -> Table:
    """Lay corrections out for a page, the latest first."""
    rows = (
        [made.made_at, _subject(made), Cell(_change(made), data=made.kind.value), made.by, made.reason]
        for made in reversed(corrections)
    )
    return Table.of("Corrections", [label("made_at", "When"), *map(label, ("of", "correction", "by", "reason"))], rows)


def _subject(made: Correction) -> Cell:
    if made.target:
        return Cell(made.target, link=f"/targets/{made.target}")
    return Cell(made.server, link=f"/servers/server{made.server_id}") if made.server else Cell(made.round or "")


def _change(made: Correction) -> str:
    if made.kind == CorrectionKind.SERVER_RENAMED:
        return f"renamed from {made.before} to {made.after}"
    return made.kind.replace("_", " ")
