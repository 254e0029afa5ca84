"""The log files of the parts, kept to a bounded size."""

import os
import shutil
from pathlib import Path

MAX_BYTES = 10_000_000
KEPT = 3


def rotate(folder: Path) -> None:
    """Copy and empty each large log in place, since its writers hold it open and are never told."""
    for log in folder.glob("*.log"):
        if log.stat().st_size > MAX_BYTES:
            older = [log.with_name(f"{log.name}.{number}") for number in range(1, KEPT + 1)]
            for source, target in zip(older[-2::-1], older[:0:-1], strict=True):
                if source.exists():
                    source.replace(target)
            try:
                shutil.copyfile(log, older[0])
            finally:
                os.truncate(log, 0)  # on a full disk the room is worth more than the lines


def tail(log: Path, lines: int = 8) -> str:
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - 4000))
        return "\n".join(stream.read().decode(errors="replace").strip().splitlines()[-lines:])
