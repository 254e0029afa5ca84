"""Airflow's cluster policy, loaded through the package's entry point. It favours live weeks over backfills."""

from datetime import UTC, datetime
from typing import Any

from airflow import settings
from airflow.policies import hookimpl

from cameo_ops.domain.rounds import LIVE_POOL, OTHER_POOL, UNATTENDED_TRIES, WEEK_DAG
from cameo_ops.domain.weeks import week_of

# Airflow clears this flag only where there is an airflow_local_settings, and else makes a run's tasks without the hook.
settings.task_instance_mutation_hook.is_noop = False  # type: ignore[attr-defined]


@hookimpl
def task_instance_mutation_hook(task_instance: Any, dag_run: Any) -> None:
    """Give a live week more tries, and take its pool and priority from past weeks.

    They share one DAG, and among equals Airflow would serve the oldest week first.
    """
    is_weekly = task_instance.dag_id == WEEK_DAG and dag_run is not None
    if is_weekly and dag_run.run_type == "scheduled":  # an outage, or a series of kills, must not use up its tries
        task_instance.max_tries = max(task_instance.max_tries, UNATTENDED_TRIES)
    if is_weekly and week_of(dag_run.logical_date or dag_run.run_after) < week_of(datetime.now(UTC)):
        task_instance.priority_weight = 0
        if task_instance.pool == LIVE_POOL:
            task_instance.pool = OTHER_POOL
