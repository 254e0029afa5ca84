"""`cameo round`: rounds on one's own structures, and corrections to any round."""

import typer

from cameo_ops.cli.round import corrections, create, inputs, listing, run

command = typer.Typer(no_args_is_help=True, help="Make, run and correct benchmarks of your own structures.")
command.command()(create.create)
command.command()(run.run)
command.command()(inputs.inputs)
command.command("list")(listing.list_)
command.command()(listing.publish)
command.command()(corrections.withdraw)
command.command()(corrections.reinstate)
command.command()(corrections.replace_reference)
command.command()(corrections.delete)
