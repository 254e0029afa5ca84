"""`cameo prune`: make room, as the settings under [prune] say."""

from dataclasses import asdict
from typing import Annotated

import typer

from cameo_ops.cli.common.home import open_stored_home
from cameo_ops.cli.common.options import JsonOption
from cameo_ops.cli.common.output import print_json, progress
from cameo_ops.steps.upkeep.housekeeping import prune


def command(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count what would go.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Make room by dropping old caches, logs, mails and models.

    The settings say from what age. First models, scores, hashes and seals always stay.
    """
    with open_stored_home() as services:
        settings = services.settings
        for dropped in prune(services, settings.home / "airflow" / "logs", dry_run):
            if as_json:
                print_json([asdict(dropped) | {"dry_run": dry_run}])
            else:
                print(f"{'Would drop' if dry_run else 'Dropped'} {dropped}", flush=True)
    if not (settings.prune.raw_mail_weeks or settings.prune.further_model_weeks):
        progress("All mails and models are kept until raw_mail_weeks or further_model_weeks is set under [prune].")
    elif not (settings.prune.raw_mail_weeks and settings.prune.further_model_weeks):
        progress("A mail and its models share their room. To make room, set raw_mail_weeks and further_model_weeks.")
