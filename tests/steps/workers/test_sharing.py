import os
import time
from dataclasses import replace

import pytest

from cameo_ops.steps.workers.isolation import Worker, keeping_children
from cameo_ops.steps.workers.sharing import share_out


def test_answers_keep_their_order_and_progress_is_told(services):
    told = []
    services = replace(services, jobs=3, progress=lambda *report: told.append(report))
    assert share_out(services, "work", lambda worker, n: worker.call(abs, -n), range(9), lambda _: 2) == list(range(9))
    assert told == [("work", done, 18) for done in range(0, 19, 2)]


@pytest.mark.timeout(120)
def test_an_error_does_not_wait_for_the_other_workers(services):
    def work(worker, seconds):
        worker.call(time.sleep, seconds, has_limit=False)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        share_out(replace(services, jobs=2), "work", work, [3600, 0.1])


def test_a_kept_child_serves_the_next_worker_and_then_ends():
    def child():
        with Worker(60) as worker:
            return worker.call(os.getpid)

    with keeping_children():
        first, second = child(), child()
    assert first == second != child()
    with pytest.raises(ProcessLookupError):
        os.kill(first, 0)
