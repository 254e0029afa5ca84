"""Dropping our DAGs' old runs and logs. Those of other DAGs in the same Airflow are left alone.

`airflow db clean` will not do. It deletes by age alone, runs in flight too, and the one run that it spares is the last
that started. After a backfill that is some old week, from which the scheduler would run every live week again.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from cameo_ops.domain.rounds import ROUND_DAG, SWEEP_DAG, WEEK_DAG
from cameo_ops.settings import Settings
from cameo_ops.steps.services import now
from cameo_ops.steps.upkeep.dropping import Dropped, drop_files, written_before
from cameo_ops.store.database import connected

_DAGS = [WEEK_DAG, ROUND_DAG, SWEEP_DAG]

# The scheduler goes on from the latest date that is not manual. Tasks, their tries and XComs go with their run.
_OLD_RUNS = """
    SELECT id FROM dag_run AS run
    WHERE dag_id = ANY(:dags) AND state IN ('success', 'failed') AND end_date < :before
        AND (run_type = 'manual' AND logical_date IS NULL OR logical_date < (
            SELECT max(logical_date) FROM dag_run WHERE dag_id = run.dag_id AND run_type IN ('scheduled', 'backfill')))
        AND NOT EXISTS (SELECT FROM backfill WHERE id = run.backfill_id AND completed_at IS NULL)
    FOR UPDATE SKIP LOCKED
"""
_HAS_NO_OTHER_DAGS = "NOT EXISTS (SELECT FROM dag WHERE dag_id <> ALL(:dags))"
_DELETIONS = (
    "DELETE FROM dag_run WHERE id = ANY(:runs)",
    """DELETE FROM backfill WHERE dag_id = ANY(:dags) AND completed_at < :before
        AND NOT EXISTS (SELECT FROM dag_run WHERE backfill_id = backfill.id)""",
    f"""DELETE FROM log WHERE dttm < :before AND (dag_id = ANY(:dags) OR dag_id IS NULL AND {_HAS_NO_OTHER_DAGS})
        AND NOT EXISTS (SELECT FROM dag_run WHERE (dag_id, run_id) = (log.dag_id, log.run_id))""",
    f"DELETE FROM job WHERE latest_heartbeat < :before AND {_HAS_NO_OTHER_DAGS}",
    """DELETE FROM dag_version AS version WHERE dag_id = ANY(:dags) AND created_at < :before
        AND version_number < (SELECT max(version_number) FROM dag_version WHERE dag_id = version.dag_id)
        AND NOT EXISTS (SELECT FROM dag_run WHERE created_dag_version_id = version.id)
        AND NOT EXISTS (SELECT FROM task_instance WHERE dag_version_id = version.id)""",
)
_CELERY_RESULTS = f"DELETE FROM celery_taskmeta WHERE date_done < :before AND {_HAS_NO_OTHER_DAGS}"


def prune_history(settings: Settings, logs: Path, dry_run: bool) -> list[Dropped]:
    """Drop the runs and logs that are older than `prune.airflow_days`. `logs` is Airflow's folder of logs."""
    url = settings.database.airflow_url.get_secret_value()
    if not (url and settings.prune.airflow_days):
        return []
    before = now() - timedelta(days=settings.prune.airflow_days)
    values = {"dags": _DAGS, "before": before}
    with connected(url) as engine, engine.begin() as db:
        if not db.scalar(sa.select(sa.func.to_regclass("dag_run"))):
            return []  # Airflow has never run here
        old = db.scalars(sa.text(_OLD_RUNS), values).all()
        others = sa.text("SELECT dag_id, run_id FROM dag_run WHERE dag_id = ANY(:dags) AND id <> ALL(:runs)")
        kept = {logs / f"dag_id={dag}" / f"run_id={run}" for dag, run in db.execute(others, values | {"runs": old})}
        dropped = drop_files("airflow_logs", _old_logs(logs, kept, before), dry_run)
        if not dry_run:
            for deletion in _DELETIONS:
                db.execute(sa.text(deletion), values | {"runs": old})
            if db.scalar(sa.select(sa.func.to_regclass("celery_taskmeta"))):
                db.execute(sa.text(_CELERY_RESULTS), values)
    if not dry_run:
        _remove_empty_folders(logs, kept, before)
    return [Dropped("airflow_runs", len(old)), dropped]


def _ended_runs(logs: Path, kept: set[Path]) -> list[Path]:
    return [folder for dag in _DAGS for folder in logs.glob(f"dag_id={dag}/run_id=*") if folder not in kept]


def _old_logs(logs: Path, kept: set[Path], before: datetime) -> Iterator[Path]:
    for folder in _ended_runs(logs, kept):
        yield from written_before(list(folder.rglob("*")), before)
    for dag in _DAGS:
        yield from written_before(list(logs.glob(f"dag_processor/[0-9]*/**/{dag}.py.log")), before)


def _remove_empty_folders(logs: Path, kept: set[Path], before: datetime) -> None:
    days = [day for day in logs.glob("dag_processor/[0-9]*") if day.name <= f"{before:%F}"]
    for top in (*_ended_runs(logs, kept), *days):
        for folder in sorted(top.glob("**"), reverse=True):
            with suppress(OSError):  # it is not empty
                folder.rmdir()
