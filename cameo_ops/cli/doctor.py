"""`cameo doctor`: what is missing or unreachable, and how to mend it."""

from dataclasses import asdict
from typing import Annotated

import typer

from cameo_ops.cli.common.options import JsonOption
from cameo_ops.cli.common.output import print_json
from cameo_ops.domain.reasons import spell_out
from cameo_ops.local.doctor import examine
from cameo_ops.settings import load_settings


def command(
    live: Annotated[bool, typer.Option("--live", help="Also mail a model to the reply address, and await it.")] = False,
    wait: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="How long --live awaits its mail.")] = 300,
    quick: Annotated[bool, typer.Option("--quick", help="Do not read the stored files.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Test the settings, every connection and every stored file.

    Exits with 1 for a problem, and not for a warning.
    """
    has_problem = False
    for finding in examine(load_settings(), wait if live else None, reads_files=not quick):
        has_problem |= finding.level == "problem"
        if as_json:
            print_json([asdict(finding)])
        else:
            print(f"{finding.level:8} {finding.subject}: {spell_out(finding.seen)}", flush=True)
            if finding.remedy:
                print(f"{'':8} {finding.remedy}")
    raise typer.Exit(int(has_problem))
