"""Taking up again the weeks whose run has failed."""

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import BaseOperator, Context

from cameo_ops.domain.rounds import WEEK_DAG
from cameo_ops.orchestration.failures import task_services
from cameo_ops.orchestration.timetable import scheduled_run_id
from cameo_ops.steps.rounds.prerelease import recent_openings


class FailedWeeksOperator(BaseOperator):
    """Lists the runs that the scheduler started in the last quarter of a year, and that have failed."""

    def execute(self, context: Context) -> list[str]:
        with task_services() as services:
            runs = [scheduled_run_id(opens_at) for opens_at in recent_openings(services)]
        return [run for run in runs if context["ti"].get_dr_count(WEEK_DAG, run_ids=[run], states=["failed"])]


def resume(failed: BaseOperator) -> None:
    TriggerDagRunOperator.partial(
        task_id="resume",
        doc_md="Clears a failed run, which then does what it still owes.",
        trigger_dag_id=WEEK_DAG,
        logical_date=None,
        reset_dag_run=True,
    ).expand(trigger_run_id=failed.output)
