"""The graphs of the DAGs. Their task ids are stored data: a run is in flight four days in seven."""

from datetime import datetime, timedelta
from typing import Any

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import BaseOperator, TaskGroup, chain

from cameo_ops.domain.rounds import OTHER_POOL, PROGRAM_POOL, PROGRAM_QUEUE, SCORING_QUEUE, TRIES, WEEK_DAG
from cameo_ops.domain.weeks import week_of
from cameo_ops.orchestration import operators, sensors, sweep
from cameo_ops.orchestration.failures import give_up_requests, mail_operator, mail_operator_if_stuck
from cameo_ops.steps.rounds.prerelease import round_of_week
from cameo_ops.steps.services import open_services

DEFAULT_ARGS = {
    "owner": "cameo-ops",
    "retries": TRIES - 1,  # the cluster policy gives far more to a week that runs unattended
    "retry_delay": timedelta(seconds=30),
    "retry_exponential_backoff": 3,  # twenty minutes in all
    "max_retry_delay": timedelta(minutes=15),
    "on_failure_callback": mail_operator,
    "on_retry_callback": mail_operator_if_stuck,
}


def build_round(round_name: str, pool: str) -> None:
    """Add the tasks of one round to the DAG that is being defined. `round_name` is a template."""

    def task(kind: type[BaseOperator], task_id: str, **options: Any) -> BaseOperator:
        return kind(task_id=task_id, round_name=round_name, doc_md=kind.__doc__, **options)

    with TaskGroup("prerelease", tooltip="Saturday: the announced sequences, and the targets among them"):
        announced = task(sensors.PreReleaseSensor, "wait")
        selected = task(sensors.SelectionSensor, "select")
    with TaskGroup("call", tooltip="Saturday to Tuesday: requests go out and models come in"):
        dispatched = task(operators.DispatchOperator, "dispatch")
        _programs(operators.ProgramOperator, "programs", dispatched, round_name)
        answered = task(sensors.HarvestSensor, "wait_for_models")
        harvested = task(operators.HarvestOperator, "harvest")
        _programs(operators.EstimatorOperator, "estimators", harvested, round_name)
        due = task(sensors.ClosingSensor, "wait")
        closed = task(operators.CloseCallOperator, "close")
    with TaskGroup("release", tooltip="Wednesday: the experimental structures"):
        released = task(sensors.PdbReleaseSensor, "wait")
        prepared = task(operators.PrepareReferencesOperator, "prepare_references")
    with TaskGroup("scoring", tooltip="Models against references"):
        planned = task(operators.PlanBatchesOperator, "plan")
        scored = _score(planned, pool)
        # With nothing to score the mapped task is skipped, and owners still hear what they missed.
        judged = task(operators.JudgeOperator, "estimates", trigger_rule="none_failed")
        aggregated = task(operators.AggregateOperator, "aggregate")
    with TaskGroup("mail", tooltip="To the servers' owners, and to the operator"):
        summaries = task(operators.SummaryOperator, "summaries")
        alerts = task(operators.AlertOperator, "alerts")
        digest = task(operators.DigestOperator, "digest")
    chain(announced, selected, dispatched, answered, harvested, due, closed, released, prepared, planned, scored)
    chain(scored, judged, aggregated, [summaries, alerts, digest])


def round_of_run(logical_date: datetime | None, run_after: datetime, policy: str | None) -> str:
    """Return the name of a weekly run's round.

    The run's interval will not do: a run that is triggered by hand for an old date gets this week's.
    """
    week = week_of(logical_date or run_after)
    if not policy:
        return week.isoformat()
    with open_services() as services:
        return round_of_week(services, week, policy)


def build_sweep() -> None:
    """Add the daily tasks to the DAG that is being defined."""
    late = sweep.LateReferencesOperator(task_id="late_references")
    planned = sweep.PlanOwedOperator(task_id="plan", trigger_rule="all_done")  # rescoring needs no wwPDB
    chain(
        late,
        sweep.RevisionsOperator(task_id="revisions", trigger_rule="all_done"),
        planned,
        _score(planned, OTHER_POOL),
        sweep.JudgeOwedOperator(task_id="estimates", trigger_rule="none_failed"),
        sweep.AggregateOwedOperator(task_id="aggregate"),
    )
    chain(late, sweep.AnnotateOperator(task_id="annotate", trigger_rule="all_done"))
    sweep.LibraryOperator(task_id="library")
    sweep.TidyOperator(task_id="tidy")
    TriggerDagRunOperator.partial(
        task_id="resume",
        doc_md="Clears a failed run, which then does what it still owes.",
        trigger_dag_id=WEEK_DAG,
        logical_date=None,
        reset_dag_run=True,
    ).expand(trigger_run_id=sweep.FailedWeeksOperator(task_id="failed_weeks").output)


def _score(planned: BaseOperator, pool: str) -> Any:
    kind = operators.ScoreOperator
    batch = kind.partial(task_id="score", pool=pool, queue=SCORING_QUEUE, doc_md=kind.__doc__)
    return batch.expand_kwargs(planned.output)


def _programs(kind: type[BaseOperator], task_id: str, planned: BaseOperator, round_name: str) -> None:
    """Add a task for each batch of local runs.

    Nothing comes after them: the call waits for their replies as for any other, and closes in time without.
    """
    kind.partial(
        task_id=task_id,
        round_name=round_name,
        pool=PROGRAM_POOL,
        queue=PROGRAM_QUEUE,
        doc_md=kind.__doc__,
        on_failure_callback=[give_up_requests, mail_operator],
    ).expand_kwargs(planned.output)
