"""`cameo prune`: make room, as the settings under [prune] say."""

from dataclasses import asdict
from typing import Annotated

import typer

from cameo_ops.cli.common.output import JsonOption, print_json, progress
from cameo_ops.cli.results import settings_for
from cameo_ops.local.postgres.database import local_services
from cameo_ops.steps.upkeep.housekeeping import prune


def command(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Drop old caches, logs, raw mails and models 2 to 5, as the settings say. Scores, hashes and seals stay."""
    settings = settings_for(None)
    with local_services(settings) as services:
        for dropped in prune(services, settings.home / "airflow" / "logs", dry_run):
            if as_json:
                print_json([asdict(dropped) | {"dry_run": dry_run}])
            else:
                print(f"{'Would drop' if dry_run else 'Dropped'} {dropped}", flush=True)
    if not (settings.prune.raw_mail_weeks or settings.prune.further_model_weeks):
        progress("All mails and models are kept until raw_mail_weeks or further_model_weeks is set under [prune].")
