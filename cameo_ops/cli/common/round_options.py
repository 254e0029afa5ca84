"""Options that choose rounds, for the commands that read results."""

from typing import Annotated

import typer

from cameo_ops.reports.rankings.filters import PERIOD_WEEKS

RoundOption = Annotated[
    list[str] | None, typer.Option("--round", metavar="NAME", help="Only this round. May be repeated.")
]
PeriodOption = Annotated[
    str | None, typer.Option(help=f"Only this span, up to --to or the latest results: {', '.join(PERIOD_WEEKS)}.")
]
FromOption = Annotated[str | None, typer.Option("--from", metavar="DATE", help="Only rounds from this day on.")]
ToOption = Annotated[str | None, typer.Option("--to", metavar="DATE", help="Only rounds up to this day.")]
PublicOption = Annotated[bool, typer.Option("--public", help="Only what a stranger sees on the site.")]
