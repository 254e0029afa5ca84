"""Finding PostgreSQL's programs on the machine, or fetching conda-forge's."""

import asyncio
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from cameo_ops.domain.errors import CameoError

SUPPORTED_MAJORS = range(14, 19)  # Airflow's
FETCHED_MAJOR = 18

# Packagers keep the server's programs off PATH.
_USUAL_PLACES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql@*/bin",
    "usr/local/opt/postgresql@*/bin",
)
_COMPLETE = ".complete"


def find_binaries(cache: Path, major: int | None = None) -> Path | None:
    """Return the folder of `pg_ctl`. A cluster needs the major version that made it; a new one takes the latest."""
    by_major = {}
    for folder in _candidates(cache):
        if all((folder / name).exists() for name in ("postgres", "initdb", "pg_ctl")):
            answer = subprocess.run([folder / "postgres", "--version"], capture_output=True, text=True, check=False)
            if version := re.search(r"\(PostgreSQL\) (\d+)", answer.stdout):
                by_major[int(version[1])] = folder
    return by_major.get(major or max(by_major.keys() & SUPPORTED_MAJORS, default=0))


def fetch_binaries(cache: Path, channel: str, major: int | None = None) -> Path:
    """Install PostgreSQL from a conda channel into the cache, once, and return the folder of `pg_ctl`."""
    major = major or FETCHED_MAJOR
    prefix = cache / f"postgresql-{major}"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "postgresql.lock"):
        if not (prefix / _COMPLETE).exists():
            print(f"Fetching PostgreSQL {major} into {prefix}", file=sys.stderr)
            # In a child, since the installer's native threads can crash an interpreter as it exits.
            command = [sys.executable, "-P", "-m", __name__, channel, str(major), str(prefix)]
            answer = subprocess.run(command, capture_output=True, text=True, check=False)
            if not (prefix / _COMPLETE).exists():
                cause = answer.stderr.strip().rpartition("\n")[2]
                raise CameoError(
                    f"PostgreSQL {major} is not on this machine and could not be fetched ({cause}). "
                    "Install it with your package manager, or name your own server under [database]"
                )
    return prefix / "bin"


def _candidates(cache: Path) -> Iterator[Path]:
    yield from (marker.parent / "bin" for marker in cache.glob(f"postgresql-*/{_COMPLETE}"))
    for pattern in _USUAL_PLACES:
        yield from Path("/").glob(pattern)
    if on_path := shutil.which("pg_ctl"):
        yield Path(on_path).resolve().parent


async def _install(channel: str, major: str, prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve([channel], [f"postgresql {major}.*"], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)
    (prefix / _COMPLETE).touch()


if __name__ == "__main__":
    asyncio.run(_install(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
