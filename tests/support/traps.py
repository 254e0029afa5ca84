"""The real child processes, which misbehave on files that ask for it, or on all."""

from functools import partial

import pytest

from cameo_ops.steps.workers.isolation import Worker
from tests.support.trapped_jobs import CRASH, HANG, ONCE, trapped

__all__ = ["CRASH", "HANG", "ONCE", "damage", "trap"]


@pytest.fixture
def trap(tmp_path, monkeypatch):
    """`trap(at=...)` sets traps in that job, `always` breaks a job for every file, and `trap()` takes them all away.

    `breaks` maps bytes in a file to a function, as module and name, that raises while that file is worked on.
    """
    call = Worker.call

    def set_traps(at=None, always=None, breaks=None):
        def trapped_call(worker, job, *arguments, **options):
            name = getattr(job, "name", None) or job.__name__
            hangs = name == at and "REMARK HANG" in repr(arguments)  # a busy machine fails no sound file
            worker._time_limit = 1 if hangs else 600
            job = partial(trapped, job, name == at, name == always, breaks or {}, tmp_path / "mark")
            return call(worker, job, *arguments, **({} if hangs else options))

        monkeypatch.setattr(Worker, "call", trapped_call if at or always or breaks else call)

    return set_traps


def damage(services, sha256, *, lose=False):
    """Flip a bit in a stored file, or lose it."""
    (path,) = services.files.folder.glob(f"*/{sha256}.*")
    if lose:
        path.unlink()
    else:
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
