import ast
import inspect
import os
import signal
import subprocess
import sys

import pytest

from cameo_ops.domain.errors import InputError
from cameo_ops.steps.workers import isolation, jobs
from cameo_ops.steps.workers.isolation import Worker
from tests.support.forking import start_new_interpreter


@pytest.fixture(autouse=True)
def _new_interpreters(monkeypatch):
    monkeypatch.setattr(isolation, "_start_child", start_new_interpreter)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("__import__('os').kill(__import__('os').getpid(), 9)", "crashed"),
        ("1 / 0", "crashed"),
        ("__import__('time').sleep(600)", "time_limit"),
    ],
)
def test_a_crash_or_a_hang_costs_one_call(code, reason):
    with Worker(time_limit_seconds=2) as worker:
        with pytest.raises(InputError) as caught:
            worker.call(eval, code)
        assert caught.value.reason == reason
        assert worker.call(abs, -3) == 3


def test_a_child_killed_from_outside_is_not_blamed_on_the_file():
    with Worker(60) as worker:
        first = worker.call(os.getpid)
        assert first == worker.call(os.getpid) != os.getpid()
        os.kill(first, signal.SIGKILL)
        second = worker.call(os.getpid)
    assert second != first
    with pytest.raises(ProcessLookupError):
        os.kill(second, 0)


def test_faults_of_the_machine_are_not_blamed_on_the_file():
    with Worker(60) as worker, pytest.raises(FileNotFoundError):
        worker.call(os.stat, "/no/such/file")
    with Worker(60) as worker, pytest.raises(RuntimeError, match="did not start"):
        worker.call(jobs._LazyModule("no_such_module").anything)


@pytest.mark.slow
def test_imports_are_not_counted_against_the_time_limit(tmp_path, monkeypatch):
    (tmp_path / "slow_to_load.py").write_text("import time\ntime.sleep(1.5)\ndef answer(): return 42\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Worker(time_limit_seconds=1) as worker:
        assert worker.call(abs, -3) == 3
        assert worker.call(jobs._LazyModule("slow_to_load").answer) == 42


def test_each_module_of_jobs_is_the_one_that_type_checkers_see():
    block = next(node for node in ast.parse(inspect.getsource(jobs)).body if isinstance(node, ast.If))
    checked = {name.asname or name.name: f"{node.module}.{name.name}" for node in block.body for name in node.names}
    assert {name: getattr(jobs, name).name for name in jobs.__all__} == checked


@pytest.mark.slow
@pytest.mark.parametrize("module", ["courier.__main__", "site.app", "cli.check"])
def test_those_who_hand_out_jobs_do_not_load_the_scorer(module):
    code = f"import sys, cameo_ops.{module}; print({{'numba', 'rdkit', 'cameo_ops.scoring'}} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
