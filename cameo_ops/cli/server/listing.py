"""`cameo server list` and `log`: the registered servers, and how asking one went."""

import shlex
import sys
from typing import Annotated, Any

import typer

from cameo_ops.cli.common.home import open_home
from cameo_ops.cli.common.options import JsonOption, ServerArgument
from cameo_ops.cli.common.output import print_json, print_table
from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import in_words
from cameo_ops.participants.registration import stored_values
from cameo_ops.reports.rounds.attempts import latest_attempts
from cameo_ops.store.queries import current_servers, servers_named


def list_(as_json: JsonOption = False) -> None:
    """List the registered servers."""
    with open_home() as services, services.engine.connect() as db:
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
        print_table(["Id", "Name", "Owner", "State", "Takes", "Request"], map(_row, servers))


def _row(server: dict[str, Any]) -> list[str]:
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


def log(
    name: ServerArgument,
    target: Annotated[str | None, typer.Argument(help="Only this target, with the program's output.")] = None,
) -> None:
    """Show how the latest requests to a server went."""
    with open_home() as services, services.engine.connect() as db:
        (server,) = servers_named(db, [name])
        attempts = latest_attempts(db, server.id, target)
        output = services.files.get(attempts[-1].log) if target and attempts and attempts[-1].log else b""
    if not attempts:
        print(f"{server.name} has not been asked{f' about {target}' if target else ''}.")
        return
    rows = (
        [
            f"{attempt.started_at:%F %T}",
            target_name(attempt.round, attempt.target),
            in_words(attempt.reason or "ok"),
            attempt.detail,
            f"{attempt.seconds:.1f}",
        ]
        for attempt in attempts
    )
    print_table(["UTC", "Target", "Outcome", "Detail"], rows, ["Seconds"])
    if output:
        sys.stdout.write("\n" + output.decode(errors="replace"))
