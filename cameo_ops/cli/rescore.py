"""`cameo rescore`: bring stored rounds up to this version's scores, without Airflow."""

from collections import Counter
from typing import Annotated

import typer

from cameo_ops.cli.common.home import open_stored_home
from cameo_ops.cli.common.options import AnyRoundArgument
from cameo_ops.cli.common.output import describe_counts
from cameo_ops.cli.common.scoring import score_round, working
from cameo_ops.domain.reasons import FileReason
from cameo_ops.steps.evaluation.scoring import sealed_rounds
from cameo_ops.steps.upkeep.pruning import outdated_for_good
from cameo_ops.store.queries import get_round


def command(
    round_name: AnyRoundArgument = None,
    jobs: Annotated[int, typer.Option(min=1, help="How many models are scored at once.")] = 1,
) -> None:
    """Score the models whose scores are missing or outdated.

    Also tries again those on which scoring has failed.
    """
    with open_stored_home(round_name) as home, working(home, jobs) as services:
        if round_name:
            with services.engine.connect() as db:
                get_round(db, round_name)
        total: Counter[str] = Counter()
        for name in [round_name] if round_name else sealed_rounds(services):
            total += score_round(services, name, retry_failed=True)
            total += Counter({FileReason.PRUNED.value: outdated_for_good(services, name)})
    print(describe_counts(total) or "All scores are up to date.")
