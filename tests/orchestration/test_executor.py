import subprocess
import sys

import pytest

SCHEDULER = """
from cameo_ops.orchestration.executor import WatchedLocalExecutor

executor = WatchedLocalExecutor(parallelism=3)
executor.start()
executor.sync()
print("all is well", flush=True)
victim = next(iter(executor.workers.values()))
victim.kill()
victim.join()
executor.sync()
print("goes on", flush=True)
for worker in executor.workers.values():
    worker.kill()
"""


@pytest.mark.slow
def test_the_death_of_a_worker_ends_the_scheduler_and_the_other_workers():
    """A worker that stayed would keep the pipe open."""
    done = subprocess.run([sys.executable, "-c", SCHEDULER], capture_output=True, text=True, timeout=300, check=False)
    assert (done.returncode, "all is well" in done.stdout, "goes on" in done.stdout) == (1, True, False)
    assert "has died" in done.stdout + done.stderr
