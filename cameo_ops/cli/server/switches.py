"""The commands of `cameo server` that set one flag of a server."""

import shlex

from cameo_ops.cli.common.home import open_home, server_named
from cameo_ops.cli.common.options import RevokeOption, ServerArgument
from cameo_ops.domain.errors import InputError
from cameo_ops.steps.accounts.servers import set_flags
from cameo_ops.steps.tasks import TASKS
from cameo_ops.store.estimates import competes_for
from cameo_ops.store.queries import read_servers
from cameo_ops.store.rows import Server


def pause(name: ServerArgument) -> None:
    """Leave a server out of live weeks.

    What this week still has for it is held back.
    """
    print(f"{_set(name, is_paused=True).name} is paused, until `cameo server resume`.")


def resume(name: ServerArgument) -> None:
    """End a pause."""
    print(f"{_set(name, is_paused=False).name} is active.")


def publish(name: ServerArgument) -> None:
    """Make a development server and all its results public."""
    server = _set(name, is_public=True)
    print(f"server{server.id} is public, as {server.name}.")


def approve(name: ServerArgument, revoke: RevokeOption = False) -> None:
    """Let a quality estimator be sent others' blind models."""
    estimator = _set(name, is_approved=not revoke)
    print(f"{estimator.name} is {'not ' * revoke}approved.")
    if revoke or not estimator.transport.is_remote:
        return
    print(f"{estimator.owner} gets others' models before the deadline, and could pass them on to a competitor.")
    with open_home() as services, services.engine.connect() as db:
        competitors = ", ".join(server.name for server in read_servers(db, competes_for(estimator)))
    if competitors:
        print(f"It is sent no models of a blind call in which its owner competes with {competitors}.")


def allow_private(name: ServerArgument, revoke: RevokeOption = False) -> None:
    """Let a server's URL lead into your own network.

    Only a server that was registered or moved on the site needs this.
    """
    server = _set(name, allows_private=not revoke)
    print(f"{server.profile['url']} may {'not ' * revoke}lead to a private address.")


def allow_network(name: ServerArgument, revoke: RevokeOption = False) -> None:
    """Let a local program have the network for unpublished data.

    This covers sequences and models, and holds until its command changes.
    """
    server = _set(name, allows_network=not revoke)
    print(f"{shlex.join(server.profile['command'])}\nmay {'not ' * revoke}send unpublished sequences and models away.")


def _set(name: str, **flags: bool) -> Server:
    """Set the flags of the server of that name, and return it as it was before."""
    with open_home() as services:
        server = server_named(services, name)
        task = TASKS[server.task]
        if "is_approved" in flags and not task.is_about_models:
            raise InputError(f"{server.name} predicts {task.plural}, which needs no approval")
        if "allows_network" in flags and not server.transport.runs_command:
            raise InputError(f"{server.name} is no local program")
        set_flags(services, server.id, **flags)
    return server
