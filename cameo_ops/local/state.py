"""What a running service tells other commands about itself."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import psutil

from cameo_ops.fileio.writing import write_private
from cameo_ops.local import processes
from cameo_ops.local.processes import ProcessId


@dataclass(frozen=True)
class State:
    """The processes and addresses of a service, kept in the home as run/service.json."""

    supervisor: ProcessId
    parts: dict[str, ProcessId]
    airflow_url: str
    intake: tuple[str, int]
    is_ready: bool
    site_url: str = ""
    own_site_url: str = ""  # past any proxy
    is_on_demand: bool = False  # it ends with the command that started it

    @classmethod
    def read(cls, home: Path) -> Self | None:
        """Return the stored state, which may be that of a service that was killed."""
        try:
            return cls(**json.loads(state_file(home).read_text()))
        except FileNotFoundError:
            return None

    @classmethod
    def of_running(cls, home: Path) -> Self | None:
        state = cls.read(home)
        return state if state and processes.find(state.supervisor) else None

    def write(self, home: Path) -> None:
        write_private(state_file(home), json.dumps(asdict(self)))

    def living_parts(self) -> dict[str, psutil.Process]:
        return {name: process for name, part in self.parts.items() if (process := processes.find(part))}


def state_file(home: Path) -> Path:
    return home / "run" / "service.json"
