"""Options that choose rounds, for the commands that read results."""

from typing import Annotated

import typer

from cameo_ops.reports.rankings.filters import PERIOD_WEEKS

RoundOption = Annotated[
    list[str] | None, typer.Option("--round", metavar="NAME", help="May be repeated. Default: all rounds.")
]
PeriodOption = Annotated[
    str | None, typer.Option(help=f"{', '.join(PERIOD_WEEKS)}: up to --to, or the latest results.")
]
FromOption = Annotated[str | None, typer.Option("--from", metavar="DATE", help="Rounds of this day or later.")]
ToOption = Annotated[str | None, typer.Option("--to", metavar="DATE", help="Rounds of this day or earlier.")]
PublicOption = Annotated[bool, typer.Option("--public", help="Only what a stranger sees on the site.")]
