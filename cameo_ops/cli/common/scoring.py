"""Works through a stored round in this process, without Airflow."""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import psutil

from cameo_ops.cli.common.output import progress
from cameo_ops.steps.calls.opening import is_blind_now
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.evaluation.scoring import score_owed
from cameo_ops.steps.rounds.references import prepare_references
from cameo_ops.steps.services import Services
from cameo_ops.steps.tasks import evaluate_round
from cameo_ops.steps.workers.isolation import keeping_children
from cameo_ops.store.queries import get_round

_BYTES_A_JOB = 10**9
_MOST_JOBS = 20  # each may hold a connection to the database
_SECONDS_A_LINE = 10


@contextmanager
def working(services: Services, jobs: int | None = None) -> Iterator[Services]:
    """Yield services whose steps show their progress, and use so many cores: by default all that memory allows."""
    if jobs is None:
        process = psutil.Process()
        cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
        jobs = max(1, min(cores, psutil.virtual_memory().available // _BYTES_A_JOB))
    with keeping_children():
        yield replace(services, jobs=min(jobs, _MOST_JOBS), progress=_Progress())


class _Progress:
    """One line for each piece of work, which a terminal sees count up. A log gets a further line now and then."""

    def __init__(self) -> None:
        self._started = self._shown = 0.0

    def __call__(self, work: str, done: int, total: int) -> None:
        moment, line = time.monotonic(), f"{work}: {done:,} of {total:,}"
        if not done:
            self._started = self._shown = moment
        elif done < total and (minutes := round((moment - self._started) * (total - done) / done / 60)):
            line += f", about {minutes} min to go"
        if sys.stderr.isatty():
            print(f"\r{line}\x1b[K", end="\n" * (done == total), file=sys.stderr, flush=True)
        elif done == total or moment - self._shown > _SECONDS_A_LINE:
            self._shown = moment
            progress(line)


def score_round(services: Services, name: str, *, retry_failed: bool = False) -> Counter[str]:
    """Score what a round owes, and bring its rankings up to date. Returns how many models had each outcome."""
    counts = score_owed(services, name, retry_failed=retry_failed)
    evaluate_round(services, name)
    aggregate(services, name)
    return counts


def score_new_models(services: Services, name: str) -> None:
    """Score a round as `score_round` does, after preparing the references that it lacks, unless it is still blind."""
    with services.engine.connect() as db:
        if is_blind_now(db, get_round(db, name)):
            return
    prepare_references(services, name)
    score_round(services, name)
