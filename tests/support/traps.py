"""The real child processes, which misbehave on files that ask for it, or on all."""

import pytest

from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.replies import intake
from cameo_ops.steps.workers.isolation import Worker

CRASH, HANG, ONCE = b"REMARK CRASH\n", b"REMARK HANG\n", b"REMARK ONCE\n"

_MODULE = """
import ctypes, importlib, os, pathlib, pickle, time

REAL = importlib.import_module({module!r})

def _break(module, name):
    def broken(*arguments, **options):
        raise ZeroDivisionError("trapped")
    owner = importlib.import_module(module)
    original = getattr(owner, name)
    setattr(owner, name, broken)
    return lambda: setattr(owner, name, original)

def __getattr__(name):
    job = getattr(REAL, name)
    def trapped(*arguments):
        seen = pickle.dumps(arguments)
        if name == {always!r} or (name == {at!r} and b"REMARK CRASH" in seen):
            os.abort()
        if name == {at!r} and b"REMARK HANG" in seen:
            time.sleep(3600)
        if name == {at!r} and b"REMARK ONCE" in seen and not (mark := pathlib.Path({mark!r})).exists():
            mark.touch()
            raise MemoryError
        mend = [_break(*where) for word, where in {breaks!r}.items() if word in seen]
        try:
            return job(*arguments)
        finally:
            for undo in mend:
                undo()
    return trapped
"""


@pytest.fixture
def trap(tmp_path, monkeypatch):
    """`trap(at=...)` sets traps in that job, `always` breaks a job for every file, and `trap()` takes them all away.

    `breaks` maps bytes in a file to a function, as module and name, that raises while that file is worked on.
    """

    def set_traps(at=None, always=None, breaks=None):
        class Trapped(Worker):
            def __init__(self, module, *limits):
                values = {"at": at, "always": always, "breaks": breaks or {}, "mark": str(tmp_path / "mark")}
                (tmp_path / "traps.py").write_text(_MODULE.format(module=module, **values))
                super().__init__("traps", *limits)

            def call(self, function, *arguments, **options):
                if function == at and "REMARK HANG" in repr(arguments):  # a busy machine fails no sound file
                    self._time_limit, options = 1, {}
                try:
                    return super().call(function, *arguments, **options)
                finally:
                    self._time_limit = 600

        for step in (scoring, intake):
            monkeypatch.setattr(step, "Worker", Trapped if at or always or breaks else Worker)

    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return set_traps


def damage(services, sha256, *, lose=False):
    """Flip a bit in a stored file, or lose it."""
    path = services.files.folder / sha256[:2] / f"{sha256}.gz"
    if lose:
        path.unlink()
    else:
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
