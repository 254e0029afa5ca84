"""One long-running program of the service: started, ended with all that it began, and started again."""

import hashlib
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from cameo_ops.domain.errors import CameoError
from cameo_ops.local import logs, processes
from cameo_ops.local.home import subfolder

# Descendants inherit it, so it finds them even when their parent is dead and they have a session of their own.
MARK = "PART_OF_CAMEO"  # not CAMEO_, which is withheld from local programs
MAX_PAUSE_SECONDS = 60
STEADY_SECONDS = 300


class BackOff:
    """Paces restarts. The first is at once, and while failures follow each other closely the pause doubles."""

    def __init__(self) -> None:
        self._pause = 0.0
        self._due = float("-inf")

    def is_due(self, now: float) -> bool:
        return now >= self._due

    def note_attempt(self, now: float) -> None:
        has_been_steady = now > self._due + STEADY_SECONDS
        self._pause = 2 if has_been_steady else min(2 * self._pause, MAX_PAUSE_SECONDS)
        self._due = now + self._pause


class Part:
    """A running program of the service, which writes to a log of its name."""

    def __init__(self, home: Path, name: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.name = name
        self.back_off = BackOff()
        self._home = home
        self._command = command
        # Airflow renames its processes, which without SPT_NOENV overwrites what others see of their variables.
        self._environment = {**environment, MARK: f"{_owner(home)}:{name}", "SPT_NOENV": "1"}
        self._log = subfolder(home, "logs") / f"{name}.log"
        self._start()

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def restart(self) -> None:
        processes.end([self.process])
        processes.kill(marked(self._home, self.name))
        self._start()

    def failure(self) -> CameoError:
        return CameoError(f"{self.name} stopped. The end of {self._log}:\n{logs.tail(self._log)}")

    def _start(self) -> None:
        self.process = processes.spawn(self._command, self._environment, self._log)
        self.identity = processes.identify(self.process)
        self.heard_at = time.monotonic()


def marked(home: Path, name: str | None = None) -> list[psutil.Process]:
    """Return the living processes of one part of this home's service, or of all its parts."""
    ours, members = _owner(home), []
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            owner, _, part = process.environ().get(MARK, "").rpartition(":")
            if owner == ours and name in (None, part):
                members.append(process)
    return members


def _owner(home: Path) -> str:
    """Identify a home by more than its path, at which a container on this machine may have another."""
    return hashlib.sha256(b"%d:%s" % (home.stat().st_ino, bytes(home))).hexdigest()[:32]
