"""`cameo rescore`: bring stored rounds up to this version's scores, without Airflow."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated

import typer

from cameo_ops.cli.common.output import progress
from cameo_ops.cli.results import settings_for
from cameo_ops.domain.reasons import FileReason
from cameo_ops.local.postgres.database import local_services
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.evaluation.estimates import judge_estimates
from cameo_ops.steps.evaluation.scoring import plan_batches, score_batch, sealed_rounds
from cameo_ops.steps.services import Services
from cameo_ops.steps.upkeep.pruning import outdated_for_good
from cameo_ops.store.queries import get_round


def command(
    round_name: Annotated[str | None, typer.Argument(metavar="[ROUND]", help="Default: every round.")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Models scored at once.")] = 1,
) -> None:
    """Score the models whose scores are missing or outdated, or on which scoring has failed."""
    with local_services(settings_for(round_name)) as services:
        if round_name:
            with services.engine.connect() as db:
                get_round(db, round_name)
        total: Counter[str] = Counter()
        for name in [round_name] if round_name else sealed_rounds(services):
            total += score_round(services, name, jobs, retry_failed=True)
            total += Counter({FileReason.PRUNED.value: outdated_for_good(services, name)})
    print(", ".join(f"{count} {outcome}" for outcome, count in total.most_common()) or "All scores are up to date.")


def score_round(services: Services, name: str, jobs: int = 1, *, retry_failed: bool = False) -> Counter[str]:
    """Score what a round owes, and bring its rankings up to date. Returns how many models had each outcome."""
    total: Counter[str] = Counter()
    batches = plan_batches(services, name, retry_failed=retry_failed)
    with ThreadPoolExecutor(jobs) as pool:  # each batch has its own child process
        for counts in pool.map(partial(score_batch, services, name, retry_failed=retry_failed), batches):
            total += counts
            progress(f"{name}: {total.total()} of {sum(map(len, batches))} models")
    judge_estimates(services, name)
    aggregate(services, name)
    return total
