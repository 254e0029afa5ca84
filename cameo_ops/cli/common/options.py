"""Arguments and options that several commands take."""

from enum import StrEnum
from typing import Annotated

import typer


class Stoichiometry(StrEnum):
    """What a program is told of the number of copies of each chain."""

    UNKNOWN = "unknown"
    REFERENCE = "reference"


ServerArgument = Annotated[str, typer.Argument(help="The server's name, or serverN.")]
TargetArgument = Annotated[str, typer.Argument(help="A target's name, such as 2026-05-16_00000012.")]
AnyRoundArgument = Annotated[str | None, typer.Argument(metavar="[ROUND]", help="A round's name. Default: all.")]
FirstWeekArgument = Annotated[str, typer.Argument(metavar="FROM", help="Any day of the first week, as YYYY-MM-DD.")]
LastWeekArgument = Annotated[str | None, typer.Argument(metavar="[TO]", help="Any day of the last week.")]

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line, and nothing else.")]
ReasonOption = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why; it is shown with the correction.")]
YesOption = Annotated[bool, typer.Option("--yes", help="Confirm the deletion, which cannot be undone.")]
RevokeOption = Annotated[bool, typer.Option("--revoke", help="Undo an earlier use of this command.")]
ServersOption = Annotated[
    list[str] | None, typer.Option("--server", metavar="NAME", help="Ask this server too. May be repeated.")
]
ArchiveOption = Annotated[
    str,
    typer.Option(metavar="DIR", help="A PDB mirror, a folder of structures or an address. Default: wwpdb.archive_url."),
]
MirrorOption = Annotated[str, typer.Option(metavar="DIR", help="A mirror of the PDB. Default: wwpdb.archive_url.")]
