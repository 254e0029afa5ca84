import os
import signal

import pytest

from cameo_ops.domain.errors import InputError
from cameo_ops.steps.workers.isolation import Worker


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("__import__('os').kill(__import__('os').getpid(), 9)", "crashed"),
        ("1 / 0", "crashed"),
        ("__import__('time').sleep(600)", "time_limit"),
    ],
)
def test_a_crash_or_a_hang_costs_one_call(code, reason):
    with Worker("builtins", time_limit_seconds=2) as worker:
        with pytest.raises(InputError) as caught:
            worker.call("eval", code)
        assert caught.value.reason == reason
        assert worker.call("abs", -3) == 3


def test_a_child_killed_from_outside_is_not_blamed_on_the_file():
    with Worker("os", 60) as worker:
        first = worker.call("getpid")
        assert first == worker.call("getpid") != os.getpid()
        os.kill(first, signal.SIGKILL)
        second = worker.call("getpid")
    assert second != first
    with pytest.raises(ProcessLookupError):
        os.kill(second, 0)


def test_faults_of_the_machine_are_not_blamed_on_the_file():
    with Worker("os", 60) as worker, pytest.raises(FileNotFoundError):
        worker.call("stat", "/no/such/file")
    with Worker("no_such_module", 60) as worker, pytest.raises(RuntimeError, match="did not start"):
        worker.call("anything")
