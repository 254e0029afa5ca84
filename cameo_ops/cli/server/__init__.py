"""`cameo server`: the participants."""

import typer

from cameo_ops.cli.server import applications, changes, listing, registration, trial

command = typer.Typer(no_args_is_help=True, help="Register, test and change prediction servers and programs.")
command.command("add", help=registration.ADD_HELP)(registration.add_or_edit)
command.command("edit", help=registration.EDIT_HELP)(registration.add_or_edit)
command.command("test")(trial.try_server)
command.command("list")(listing.list_)
command.command()(listing.log)
command.command()(changes.pause)
command.command()(changes.resume)
command.command()(changes.publish)
command.command()(changes.approve)
command.command()(changes.allow_private)
command.command()(changes.allow_network)
command.command("applications")(applications.list_)
command.command()(applications.accept)
command.command()(applications.decline)
command.command()(changes.rename)
command.command()(changes.remove)
