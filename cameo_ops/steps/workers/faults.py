"""Whose fault a crash or a time-out is, and what follows from one.

Ours is tried again and is no miss. That of a participant's file is a miss, or breaking the scorer would pay.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import OUR_FAULTS, Reason
from cameo_ops.domain.weeks import WEEK, week_of
from cameo_ops.reports.mails.faults import fault_letter
from cameo_ops.steps.mailing.outbox import post
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.workers.isolation import Answer, Arguments, Caller, Worker

log = logging.getLogger(__name__)

_PATIENCE = 5  # a file may take this many times as long as the control, even if that is past the limit


def controlled(worker: Worker, control: Callable[[], object], blame: Reason) -> Caller:
    """Return a `worker.call` that finds out whether a crash or a time-out is the file's fault.

    After a failure it runs `control`, the same work on a sound file, and then tries again. Only a failure before and
    after the control's success has the reason `blame`.
    """

    def call(function: Callable[[*Arguments], Answer], /, *arguments: *Arguments) -> Answer:
        try:
            return worker.call(function, *arguments)
        except InputError as error:
            if error.reason not in OUR_FAULTS:
                raise
            seconds = _time_control(control, error)
        try:
            return worker.call(function, *arguments, least_seconds=_PATIENCE * seconds)
        except InputError as error:
            if error.reason not in OUR_FAULTS:
                raise
            raise InputError(f"{error.reason}: {error.message}", blame) from None

    return call


@contextmanager
def ignoring_refusal() -> Iterator[None]:
    """Let only our own faults out of a control. One whose file is refused shows the worker at work no less."""
    try:
        yield
    except InputError as error:
        if error.reason in OUR_FAULTS:
            raise


def _time_control(control: Callable[[], object], failure: InputError) -> float:
    started = time.monotonic()
    try:
        control()
    except InputError as error:
        raise InputError(f"{failure.message}; the control failed too: {error.message}", failure.reason) from None
    return time.monotonic() - started


class Retry(NamedTuple):
    """When a check or a scoring is tried again. `message_check` and `evaluation` have these columns."""

    failures: int  # of ours, in a row
    retry_at: datetime | None


def plan_retry(services: Services, earlier_failures: int, *, has_failed: bool) -> Retry:
    """Count a failure of ours, or forget them after a success. A try may cost a time limit, so pauses grow fast."""
    if not has_failed:
        return Retry(0, None)
    pause = timedelta(seconds=services.settings.dispatch.retry_seconds) * 4 ** min(earlier_failures, 10)
    return Retry(earlier_failures + 1, now() + min(pause, WEEK))


def tell_operator(services: Services, round_name: str, work: str, reason: str, case: str) -> None:
    """Write a mail about the first `case` of a reason, and about one more in each week that has any."""
    log.warning("The %s failed (%s): %s", work, reason, case)
    try:
        post(services, fault_letter(services.settings.smtp.operator, round_name, work, reason, case, week_of(now())))
    except Exception:  # it must not cost the verdict
        log.exception("The mail to the operator could not be written")
