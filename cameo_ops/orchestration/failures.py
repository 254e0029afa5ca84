"""What happens when a task fails."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.rounds import TRIES, UNATTENDED_TRIES
from cameo_ops.reports.mails.troubles import failure_letter
from cameo_ops.steps.mailing.outbox import send_now
from cameo_ops.steps.runners.open_requests import give_up
from cameo_ops.steps.services import Services, open_services
from cameo_ops.store.database import migrate


@contextmanager
def task_services() -> Iterator[Services]:
    """Open the services for one task. Bad input, which no retry can mend, fails the task at once."""
    try:
        with open_services() as services:
            migrate(services.engine)
            yield services
    except InputError as error:
        raise AirflowFailException(str(error)) from error


def mail_operator(context: Context) -> None:
    """Tell the operator that a task has failed for good."""
    _mail(context, context["ti"].try_number)


def mail_operator_if_stuck(context: Context) -> None:
    """Tell the operator of a live week's task that tries on where any other would have given up.

    The mail goes once, but each later try offers it again, since the outage may have hit the mail too.
    """
    instance = context["ti"]
    if instance.max_tries >= UNATTENDED_TRIES and instance.try_number >= TRIES:
        _mail(context, TRIES)


def _mail(context: Context, attempt: int) -> None:
    instance = context["ti"]
    error = context.get("exception") or "The task was stopped from outside, or its process died."
    with open_services() as services:
        failed = instance.dag_id, instance.run_id, instance.task_id, attempt
        cause = str(error) or repr(error)
        send_now(services, failure_letter(services.settings.smtp.operator, *failed, cause, instance.log_url))


def give_up_requests(context: Context) -> None:
    """End the requests of a task of baselines or programs that has failed for good, so that its call does not wait."""
    # From the plan, since the task's own arguments are not at hand once its process has been killed.
    (planned,), instance = context["task"].upstream_task_ids, context["ti"]
    batch = instance.xcom_pull(task_ids=planned)[instance.map_index]
    with open_services() as services:
        give_up(services, batch["request_ids"], "the task that was to run it failed")
