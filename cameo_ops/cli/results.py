"""`cameo results`: a round's stored scores."""

from typing import Annotated

import typer

from cameo_ops.cli.common.home import open_stored_home
from cameo_ops.cli.common.options import JsonOption
from cameo_ops.cli.common.round_tables import print_round, print_round_json


def command(
    round_name: Annotated[str, typer.Argument(metavar="ROUND", help="A week's Saturday, or a name such as demo.")],
    missing: Annotated[
        bool, typer.Option("--missing", help="With --json: also a line for each request that gave no model.")
    ] = False,
    ligands: Annotated[bool, typer.Option("--ligands", help="Also a row for each relevant ligand.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show every score of a round, and why any is missing."""
    with open_stored_home(round_name) as services:
        if as_json:
            print_round_json(services, round_name, with_missing=missing)
        else:
            print_round(services, round_name, each_ligand=ligands)
