"""`cameo round list` and `publish`: which rounds there are, and which the site shows."""

from typing import Annotated

import typer

from cameo_ops.cli.common.home import open_home
from cameo_ops.cli.common.options import JsonOption, RevokeOption
from cameo_ops.cli.common.output import print_json, print_table
from cameo_ops.local.postgres.database import has_database, local_services
from cameo_ops.reports.rounds.overview import list_rounds
from cameo_ops.settings import load_settings
from cameo_ops.steps.rounds.custom.creation import publish_round


def list_(as_json: JsonOption = False) -> None:
    """List the stored rounds, oldest first."""
    settings, rounds = load_settings(), []
    if has_database(settings):
        with local_services(settings) as services, services.engine.connect() as db:
            rounds = list(map(vars, list_rounds(db)))
    if as_json:
        print_json(rounds)
    elif not rounds:
        print(f"No round is stored in {settings.home}. `cameo round create` and `cameo backfill` make one.")
    else:
        columns = ("round", "kind", "policy", "cutoff", "entries", "targets", "calls")
        rows = (["none" if round_[key] is None else round_[key] for key in columns] for round_ in rounds)
        print_table(["Round", "Kind", "Policy", "Cut-off"], rows, ["Entries", "Targets", "Calls"])


def publish(name: Annotated[str, typer.Argument(help="A custom round.")], revoke: RevokeOption = False) -> None:
    """Show a custom round to everyone on the site.

    That includes its structures and models.
    """
    with open_home() as services:
        publish_round(services, name, not revoke)
    print(f"Round {name} is {'private' if revoke else 'public'}.")
