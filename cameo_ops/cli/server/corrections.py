"""`cameo server rename` and `remove`."""

from typing import Annotated

import typer

from cameo_ops.cli.common.home import open_home
from cameo_ops.cli.common.options import ReasonOption, ServerArgument, YesOption
from cameo_ops.domain.errors import InputError
from cameo_ops.steps.accounts.removal import removable_server, remove_server
from cameo_ops.steps.accounts.servers import rename_server
from cameo_ops.steps.evaluation.aggregation import aggregate


def rename(
    old: ServerArgument,
    new: Annotated[str, typer.Argument(help="A name that no other server has or had.")],
    reason: ReasonOption = "",
) -> None:
    """Give a server a new name.

    The old one still leads to it.
    """
    with open_home() as services:
        if rename_server(services, old, new, reason):
            print(f"{old} is called {new.strip()}, and its old name still leads to it.")
        else:
            print("It has that name already.")


def remove(name: ServerArgument, yes: YesOption = False, reason: ReasonOption = "") -> None:
    """Delete a server and its owner's data.

    Its owner, its address and its other results go. Its sealed blind results stay, as serverN.
    """
    with open_home() as services:
        with services.engine.connect() as db:
            if (server := removable_server(db, name)) and not yes:
                raise InputError(f"this deletes all of {server.name} but its sealed blind results, for good. Add --yes")
        number = remove_server(services, name, reason)
        aggregate(services)
    if number:
        print(f"{name} is removed. Any sealed blind results stay, as server{number}.")
    else:
        print("It was removed already.")
