"""Child processes that are told apart by id and start time, and that end together with their own children."""

import signal
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ProcessId = tuple[int, float]  # ids alone are reused, after a reboot above all

PATIENCE_SECONDS = 2
GRACE_SECONDS = 30
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def spawn(command: Sequence[str], environment: Mapping[str, str], log: Path) -> psutil.Popen:
    """Start a program in a session of its own, so that Ctrl-C reaches only us and we end the parts in order."""
    with log.open("ab") as stream:
        return psutil.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )


def identify(process: psutil.Process) -> ProcessId:
    return process.pid, process.create_time() - psutil.boot_time()  # since boot, which setting the clock leaves alone


def find(process_id: ProcessId) -> psutil.Process | None:
    """Return the process with that id and start time, if it is alive."""
    with suppress(psutil.Error):
        process = psutil.Process(process_id[0])
        if abs(identify(process)[1] - process_id[1]) < 2 and is_alive(process):
            return process
    return None


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def descendants(process: psutil.Process, recursive: bool = True) -> list[psutil.Process]:
    try:
        return process.children(recursive=recursive)
    except psutil.Error:
        return []


def end(processes: Iterable[psutil.Process]) -> None:
    """Ask processes to end, then kill whatever of them or their descendants remains."""
    asked = list(processes)
    family = {*asked, *(child for process in asked for child in descendants(process))}
    _signal(asked, signal.SIGTERM)
    if not wait_until_gone(asked, PATIENCE_SECONDS):
        # Airflow's parts wait for children that they have not told to end. Every task is safe to cut off.
        family.update(child for process in asked for child in descendants(process))
        _signal([child for process in asked for child in descendants(process, recursive=False)], signal.SIGTERM)
        wait_until_gone(asked, GRACE_SECONDS)
    kill(family)
    for process in asked:
        if isinstance(process, psutil.Popen):
            process.poll()  # reaps it


def kill(processes: Iterable[psutil.Process]) -> None:
    """Kill processes at once, with their descendants."""
    family = {member for process in processes for member in (process, *descendants(process))}
    _signal(family, signal.SIGKILL)
    wait_until_gone(family, GRACE_SECONDS)


def _signal(processes: Iterable[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def wait_until_gone(processes: Iterable[psutil.Process], seconds: float) -> bool:
    """Return whether they all ended in time. Unlike psutil's wait, this does not wait for a zombie."""
    deadline = time.monotonic() + seconds
    while any(map(is_alive, processes)):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


@contextmanager
def interruptible() -> Iterator[None]:
    """Turn Ctrl-C, SIGTERM and a closed terminal into one KeyboardInterrupt; a second would cut the clean-up short."""

    def interrupt(*_: object) -> None:
        for number in _ENDING_SIGNALS:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    before = {number: signal.signal(number, interrupt) for number in _ENDING_SIGNALS}
    if before[signal.SIGHUP] == signal.SIG_IGN:  # under nohup
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
