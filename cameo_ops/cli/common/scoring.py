"""Scores a stored round in this process, without Airflow."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from cameo_ops.cli.common.output import progress
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.evaluation.scoring import plan_batches, score_batch
from cameo_ops.steps.services import Services
from cameo_ops.steps.tasks import evaluate_round


def score_round(services: Services, name: str, jobs: int = 1, *, retry_failed: bool = False) -> Counter[str]:
    """Score what a round owes, and bring its rankings up to date. Returns how many models had each outcome."""
    total: Counter[str] = Counter()
    batches = plan_batches(services, name, retry_failed=retry_failed)
    with ThreadPoolExecutor(jobs) as pool:  # each batch has its own child process
        for counts in pool.map(partial(score_batch, services, name, retry_failed=retry_failed), batches):
            total += counts
            progress(f"{name}: {total.total()} of {sum(map(len, batches))} models")
    evaluate_round(services, name)
    aggregate(services, name)
    return total
