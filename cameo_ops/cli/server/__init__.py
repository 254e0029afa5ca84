"""`cameo server`: the participants."""

import shlex
import sys
from typing import Annotated, Any

import typer

from cameo_ops.cli.common.output import JsonOption, ReasonOption, YesOption, print_json, print_table
from cameo_ops.cli.server import applications
from cameo_ops.cli.server.options import add_or_edit
from cameo_ops.cli.server.trial import try_server
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import target_name
from cameo_ops.local.postgres.database import local_services
from cameo_ops.participants.registration import stored_values
from cameo_ops.reports.rounds.attempts import latest_attempts
from cameo_ops.settings import load_settings
from cameo_ops.steps.accounts.removal import removable_server, remove_server
from cameo_ops.steps.accounts.servers import rename_server, set_flags
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.store.estimates import competes_for
from cameo_ops.store.queries import Row, current_servers, servers_named

Name = Annotated[str, typer.Argument(help="Its name, or serverN.")]

command = typer.Typer(no_args_is_help=True, help="Register, change and test prediction servers and programs.")
command.command("add", help="Register a web server or a program. It is asked from the next call on.")(add_or_edit)
command.command("edit", help="Change what is given. An empty value restores the default.")(add_or_edit)
command.command("test")(try_server)
command.command("applications")(applications.list_)
command.command("accept")(applications.accept)
command.command("decline")(applications.decline)


@command.command("list")
def list_(as_json: JsonOption = False) -> None:
    """List the registered servers."""
    with local_services(load_settings()) as services, services.engine.connect() as db:
        servers = [
            {"id": row.id, "paused": row.is_paused, "approved": row.is_approved, "transport": row.profile["transport"]}
            | {"allows_network": row.allows_network}
            | stored_values(row)
            for row in db.execute(current_servers())
            if not row.is_removed
        ]
    if as_json:
        print_json(servers)
    elif not servers:
        print("No server is registered. `cameo server add` registers one.")
    else:
        print_table(["Id", "Name", "Owner", "State", "Takes", "Request"], map(_as_row, servers))


def _as_row(server: dict[str, Any]) -> list[str]:
    states = ["public" if server["public"] else "development"] + ["paused"] * server["paused"]
    states += ["network allowed"] * server["allows_network"]
    if server["task"] == "quality":
        states += ["quality", "approved" if server["approved"] else "not approved"]
    request = {
        "http": f"{server['method'].upper()} {server['url']}",
        "command": shlex.join(server["command"]),
        "baseline": "built in",
        "files": "cameo submit",
    }
    lists = ", ".join(states), ", ".join(server["takes"])
    return [f"server{server['id']}", server["name"], server["owner"], *lists, request[server["transport"]]]


@command.command("pause")
def pause(name: Name) -> None:
    """Leave a server out of live weeks, and hold back what this week still has for it."""
    print(f"{_set(name, is_paused=True).name} is paused, until `cameo server resume`.")


@command.command("resume")
def resume(name: Name) -> None:
    """End a pause."""
    print(f"{_set(name, is_paused=False).name} is active.")


@command.command("publish")
def publish(name: Name) -> None:
    """Make a development server public, with its earlier results."""
    server = _set(name, is_public=True)
    print(f"server{server.id} is public, as {server.name}.")


@command.command("approve")
def approve(name: Name, revoke: Annotated[bool, typer.Option("--revoke", help="Take it back.")] = False) -> None:
    """Let a quality estimator be sent others' models while they are blind."""
    judge = _set(name, is_approved=not revoke)
    print(f"{judge.name} is {'not ' * revoke}approved.")
    if revoke or judge.profile["transport"] != "http":
        return
    print(f"{judge.owner} gets others' models before the deadline, and could pass them on to a competitor.")
    with local_services(load_settings()) as services, services.engine.connect() as db:
        own = ", ".join(row.name for row in db.execute(current_servers().where(competes_for(judge))))
    if own:
        print(f"It is sent no models of a blind call in which its owner competes with {own}.")


@command.command("allow-private")
def allow_private(name: Name, revoke: Annotated[bool, typer.Option("--revoke", help="Take it back.")] = False) -> None:
    """Let a server that was registered or moved on the site have a URL inside your network."""
    server = _set(name, allows_private=not revoke)
    print(f"{server.profile['url']} may {'not ' * revoke}lead to a private address.")


@command.command("allow-network")
def allow_network(name: Name, revoke: Annotated[bool, typer.Option("--revoke", help="Take it back.")] = False) -> None:
    """Let a local program have the network while it gets unpublished sequences or models, until its command changes."""
    server = _set(name, allows_network=not revoke)
    print(f"{shlex.join(server.profile['command'])}\nmay {'not ' * revoke}send unpublished sequences and models away.")


@command.command("rename")
def rename(
    old: Name,
    new: Annotated[str, typer.Argument(help="A name that no other server has or had.")],
    reason: ReasonOption = "",
) -> None:
    """Give a server a new name. The old one still leads to it."""
    with local_services(load_settings()) as services:
        is_new = rename_server(services, old, new, reason)
    print(
        f"{old} is called {new.strip()}, and its old name still leads to it." if is_new else "It has that name already."
    )


@command.command("remove")
def remove(name: Name, yes: YesOption = False, reason: ReasonOption = "") -> None:
    """Delete a server's owner, address and other results. Its sealed blind results stay, as serverN."""
    with local_services(load_settings()) as services:
        with services.engine.connect() as db:
            if (found := removable_server(db, name)) and not yes:
                raise InputError(f"this deletes all of {found.name} but its sealed blind results, for good. Add --yes")
        number = remove_server(services, name, reason)
        aggregate(services)
    print(
        f"{name} is removed. Any sealed blind results stay, as server{number}." if number else "It was removed already."
    )


def _set(name: str, **flags: bool) -> Row:
    with local_services(load_settings()) as services:
        with services.engine.connect() as db:
            (server,) = servers_named(db, [name])
        if "is_approved" in flags and server.task != "quality":
            raise InputError(f"{server.name} predicts structures, which needs no approval")
        if "allows_network" in flags and server.profile["transport"] != "command":
            raise InputError(f"{server.name} is no local program")
        set_flags(services, server.id, **flags)
    return server


@command.command("log")
def log(
    name: Name,
    target: Annotated[str | None, typer.Argument(help="Only this target, with the program's output.")] = None,
) -> None:
    """Show a server's latest attempts, with status and time."""
    with local_services(load_settings()) as services, services.engine.connect() as db:
        (server,) = servers_named(db, [name])
        attempts = latest_attempts(db, server.id, target)
        output = services.files.get(attempts[-1].log) if target and attempts and attempts[-1].log else b""
    if not attempts:
        print(f"{server.name} has not been asked{f' about {target}' if target else ''}.")
        return
    rows = (
        [
            f"{row.started_at:%F %T}",
            target_name(row.round, row.target),
            row.reason or "ok",
            row.detail,
            f"{row.seconds:.1f}",
        ]
        for row in attempts
    )
    print_table(["UTC", "Target", "Outcome", "Detail"], rows, ["Seconds"])
    if output:
        sys.stdout.write("\n" + output.decode(errors="replace"))
