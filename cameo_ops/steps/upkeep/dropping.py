"""Deleting plain files, and saying what has gone."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path


@dataclass(frozen=True)
class Dropped:
    """How much of one kind was dropped, or would be. Its fields are keys of `cameo prune --json`."""

    kind: str
    count: int
    size_bytes: int | None = None  # not known of rows

    def __str__(self) -> str:
        size = f", {self.size_bytes / 1e6:,.1f} MB" if self.size_bytes else ""
        return f"{self.kind.replace('_', ' ')}: {self.count:,}{size}"


def written_before(paths: Iterable[Path], moment: datetime) -> Iterator[Path]:
    """Yield the files among these paths that were last written before the moment."""
    for path in paths:
        with suppress(FileNotFoundError):  # a draft that has been renamed since
            if path.is_file() and path.stat().st_mtime < moment.timestamp():
                yield path


def drop_files(kind: str, paths: Iterable[Path], dry_run: bool) -> Dropped:
    """Delete files, or in a dry run only count them."""
    sizes = []
    for path in paths:
        with suppress(FileNotFoundError):
            sizes.append(path.stat().st_size)
            if not dry_run:
                path.unlink()
    return Dropped(kind, len(sizes), sum(sizes))
