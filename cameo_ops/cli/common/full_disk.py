"""Tells a full disk from a command's other failures, and says which disk it is."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.settings import load_settings

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_POSTGRES_DISK_FULL = "53100"
_FULL_BYTES = 2**24  # PostgreSQL stops when it cannot add a file of this size to its log
_REMEDY = "What was stored is safe. Make room, and the same command goes on where this one ended"


def full_disk_message(error: BaseException) -> str | None:
    """Return a message that names the full disk, or None if the error has another cause."""
    causes = list(_causes(error))
    refused = next((cause for cause in causes if isinstance(cause, OSError) and cause.errno in _NO_ROOM), None)
    by_postgres = any(getattr(cause, "pgcode", None) == _POSTGRES_DISK_FULL for cause in causes)
    temporary = Path(tempfile.tempdir or os.environ.get("TMPDIR") or "/tmp")
    if refused and refused.filename:
        place = f"the disk of {Path(os.fsdecode(refused.filename)).absolute().parent}"
    elif refused:
        place = _full_disk([*_home_folders(), temporary, Path()]) or "a disk"
    elif any("No usable temporary directory" in str(cause) for cause in causes):  # none took a trial file
        place = _full_disk([temporary])
    elif by_postgres or _is_database_down(error, causes):
        place = _full_disk(_home_folders()[:1]) or "the database's disk" * by_postgres
    else:
        return None
    return f"{place} is full. {_REMEDY}" if place else None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield the error and its causes, also those that were turned into other errors, or met while cleaning up."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _is_database_down(error: BaseException, causes: list[BaseException]) -> bool:
    """A PostgreSQL that cannot write its log stops, or does not start, and may not be able to say why."""
    if isinstance(error, CameoError) and not isinstance(error, InputError) and str(error).startswith("PostgreSQL "):
        return True
    return any(type(cause).__module__.startswith("psycopg2") and not getattr(cause, "pgcode", "") for cause in causes)


def _home_folders() -> list[Path]:
    """Return the folders that the home writes to, the private database's first."""
    with suppress(CameoError):
        settings = load_settings()
        files = settings.files.url.removeprefix("file://") or settings.home / "files"
        return [settings.home / "postgres", settings.home, Path(files).expanduser()]
    return []


def _full_disk(folders: list[Path]) -> str:
    """Name the disk with least room among these folders', if that is next to none."""
    free = {folder: shutil.disk_usage(folder).free for folder in folders if folder.is_dir()}
    fullest = min(free, key=free.__getitem__, default=None)
    return f"the disk of {fullest.absolute()}" if fullest and free[fullest] < _FULL_BYTES else ""
