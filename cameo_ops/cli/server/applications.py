"""`cameo server applications`, `accept` and `decline`: registrations from the site."""

from typing import Annotated

import typer

from cameo_ops.cli.common.options import JsonOption
from cameo_ops.cli.common.output import print_json, print_table
from cameo_ops.local.postgres.database import local_services, served_settings
from cameo_ops.participants.profile import Registration
from cameo_ops.participants.registration import stored_values
from cameo_ops.steps.accounts import applications
from cameo_ops.steps.tasks import TASKS

NumberArgument = Annotated[int, typer.Argument(help="Its number in `cameo server applications`.")]


def list_(as_json: JsonOption = False) -> None:
    """List the confirmed registrations from the site that wait for you."""
    with local_services(served_settings()) as services:
        records = [
            {"number": row.id} | stored_values(Registration(**row.registration))
            for row in applications.waiting(services)
        ]
    if as_json:
        print_json(records)
    elif records:
        keys = ("number", "name", "owner", "task", "url")
        print_table(["Number", "Name", "Owner", "Task", "URL"], ([record[key] for key in keys] for record in records))
    else:
        print("No registration waits.")


def accept(
    number: NumberArgument,
    name: Annotated[str, typer.Option(help="A name in place of the one that was asked for.")] = "",
    allow_private: Annotated[bool, typer.Option("--allow-private", help="Its URL may be inside your network.")] = False,
) -> None:
    """Accept a registration, and mail its owner a link."""
    with local_services(served_settings()) as services:
        server_id, registration = applications.accept(services, number, name=name, allows_private=allow_private)
    print(f"Registered {registration.name} as server{server_id}. {registration.owner} gets a mail.")
    if TASKS[registration.task].is_about_models:
        print(f"It gets others' blind models only after `cameo server approve server{server_id}`.")


def decline(number: NumberArgument) -> None:
    """Turn a registration down, and tell its owner."""
    with local_services(served_settings()) as services:
        registration = applications.decline(services, number)
    print(f"Declined {registration.name}. {registration.owner} gets a mail.")
