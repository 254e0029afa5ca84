"""A child process for work on other people's files, so that a crash or a hang costs one file."""

import gc
import importlib
import math
import os
import signal
import subprocess
import sys
import traceback
from multiprocessing.connection import Connection, Pipe
from typing import Any, Self

from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.domain.reasons import WorkerReason


class Worker:
    """Calls the functions of one module in a child, which starts on first use and again after it has died."""

    def __init__(self, module: str, time_limit_seconds: float) -> None:
        self._module = module
        self._time_limit = time_limit_seconds
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def call(self, function: str, *arguments: Any, has_limit: bool = True, least_seconds: float = 0) -> Any:
        """Call a function of the module. `least_seconds` raises the time limit for this call.

        Raises InputError for a refusal, and with a WorkerReason for a crash or a time-out, whose cause may be the file
        or we: see `faults.controlled`. Other errors are the machine's.
        """
        limit = max(self._time_limit, least_seconds) if has_limit else None
        try:
            return self._call(function, arguments, limit)
        except _ChildDiedError:
            pass  # perhaps killed from outside; only a second death is a crash
        try:
            return self._call(function, arguments, limit)
        except _ChildDiedError as error:
            raise InputError(f"the process ended with status {error}", WorkerReason.CRASHED) from None

    def _call(self, function: str, arguments: tuple[Any, ...], time_limit: float | None) -> Any:
        process, connection = self._child or self._start()
        try:
            connection.send((function, arguments, time_limit))
            is_punctual = connection.poll(time_limit)
            answer = connection.recv() if is_punctual else None
        except (EOFError, ConnectionError):
            self._stop()
            raise _ChildDiedError(process.returncode) from None
        if not is_punctual:
            self._stop()
            raise InputError(f"limit {time_limit:g} s", WorkerReason.TIME_LIMIT)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        # Not multiprocessing: forking copies the caller's threads' locks, and spawning imports Airflow again.
        ours, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, self._module, str(theirs.fileno())]
            process = subprocess.Popen(
                command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL, start_new_session=True
            )
        self._child = process, ours
        try:
            ours.recv()  # imports are done, so a broken installation is not blamed on a file
        except (EOFError, ConnectionError):
            self._stop()
            raise RuntimeError(f"the worker for {self._module} did not start") from None
        return self._child

    def _stop(self) -> None:
        if self._child:
            process, connection = self._child
            self._child = None
            process.kill()
            process.wait()
            connection.close()


class _ChildDiedError(Exception):
    pass


def _serve(module_name: str, connection: Connection) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the other cores have workers of their own
    gc.disable()  # imports make many objects and no garbage
    module = importlib.import_module(module_name)
    gc.freeze()
    gc.enable()
    connection.send(None)
    while True:
        try:
            function, arguments, time_limit = connection.recv()
        except (EOFError, ConnectionError):
            return
        signal.alarm(math.ceil(time_limit) + 10 if time_limit else 0)  # ends a hang even if the parent is gone
        try:
            owner, _, name = function.rpartition(".")  # a dotted name is that of another module's function
            answer = getattr(importlib.import_module(owner) if owner else module, name)(*arguments)
        except Exception as error:
            answer = error
            # A parser may raise OSError too, but only a system call gives it a number.
            if not (isinstance(error, CameoError) or (isinstance(error, OSError) and error.errno)):
                traceback.print_exc()
                answer = InputError(f"{type(error).__name__}: {error}", WorkerReason.CRASHED)
        signal.alarm(0)
        connection.send(answer)


if __name__ == "__main__":
    _serve(sys.argv[1], Connection(int(sys.argv[2])))
