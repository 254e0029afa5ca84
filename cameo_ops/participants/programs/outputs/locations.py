"""Files and folders that are on disk or inside a zip, read the same way."""

# Paths are text here: for tens of thousands of samples, pathlib would take most of the time.
# ruff: noqa: PTH112, PTH113, PTH116, PTH123

import lzma
import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Self

from cameo_ops.domain.errors import InputError

# zipfile raises RuntimeError for a member with a password, or with a compression that it does not know.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Location:
    """Where a file or a folder is. The paths of a zip's members lead through the zip."""

    source: str  # as the user would write it
    path: str  # absolute
    archive: str = ""  # the zip with which the path begins, if any

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(str(path), str(path.resolve() if ".." in path.parts else path.absolute()))

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        head, _, tail = self.source.rpartition("/")
        source = os.path.normpath(f"{self.source}/..") if not head or tail == ".." else head
        return Location(source, self.path.rpartition("/")[0], "" if self.path == self.archive else self.archive)

    def __truediv__(self, name: str) -> "Location":
        source = name if self.source == "." else f"{self.source.rstrip('/')}/{name}"
        return Location(source, f"{self.path}/{name}", self.archive)

    def as_archive(self) -> "Location":
        """This zip as a folder."""
        return Location(self.source, self.path, self.path)

    def identity(self) -> tuple[int, int] | str:
        """What is the same for all paths to this place, through links too."""
        try:
            status = os.stat(self.path)
        except OSError:  # as inside a zip
            return self.path
        return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(self.path)

    def size(self) -> int:
        """The file's bytes. Raises InputError, as all reading here does."""
        with self._errors():
            return _archive(self.archive).members[self.path].file_size if self.archive else os.stat(self.path).st_size

    def read(self, max_bytes: int) -> bytes:
        """The content of a file that is within a limit."""
        if (size := self.size()) > max_bytes:
            raise InputError(f"{self.source} is larger than {max_bytes // 10**6} MB")
        return self.read_part(0, size)

    def read_part(self, start: int, length: int) -> bytes:
        with self._errors(), self._open() as stream:
            stream.seek(start)
            return stream.read(length)

    def _open(self) -> IO[bytes]:
        if self.archive:
            archive = _archive(self.archive)
            return archive.file.open(archive.members[self.path])
        if not os.path.isfile(self.path):  # a pipe may never end
            raise InputError(f"{self.source} is not a file")
        return open(self.path, "rb")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (FileNotFoundError, KeyError):
            raise InputError(f"{self.source} is missing") from None
        except (OSError, *ZIP_ERRORS) as error:
            raise InputError(f"{self.source} cannot be read ({getattr(error, 'strerror', None) or error})") from None

    def entries(self) -> tuple[set[str], set[str], set[str]]:
        """The names of this folder's files, of its folders, and of its links to folders."""
        files, folders, links = set[str](), set[str](), set[str]()
        with self._errors():
            if self.archive:
                archive = _archive(self.archive)
                return archive.files.get(self.path, files), archive.folders.get(self.path, folders), links
            with os.scandir(self.path or "/") as entries:
                for entry in entries:
                    if entry.is_symlink():
                        (links if os.path.isdir(entry.path) else files).add(entry.name)
                    else:
                        (folders if entry.is_dir() else files).add(entry.name)
        return files, folders, links


@dataclass(eq=False)
class Folder:
    """The names in a folder."""

    location: Location
    files: set[str]
    folders: set[str]
    links: set[str]  # to folders
    listings: "Listings"
    _matches: dict[re.Pattern[str], set[str]] = field(default_factory=dict)

    @property
    def parent(self) -> "Folder":
        return self.listings.of(self.location.parent)

    def matches(self, pattern: re.Pattern[str]) -> set[str]:
        """What the pattern's first group holds in the names of files. They are searched once for all models."""
        if pattern not in self._matches:
            self._matches[pattern] = {match[1] for name in self.files if (match := pattern.fullmatch(name))}
        return self._matches[pattern]


class Listings:
    """Lists each folder once. One that cannot be read is empty, and the cause is kept."""

    def __init__(self) -> None:
        self._folders: dict[Location, Folder] = {}
        self.faults: dict[Location, str] = {}

    def of(self, location: Location) -> Folder:
        if location not in self._folders:
            try:
                entries = location.entries()
            except InputError as error:
                entries, self.faults[location] = (set(), set(), set()), error.message
            self._folders[location] = Folder(location, *entries, self)
        return self._folders[location]


class _Archive:
    """An open zip, with its members and the content of its folders by their paths."""

    def __init__(self, path: str) -> None:
        self.file = zipfile.ZipFile(path)
        self.members: dict[str, zipfile.ZipInfo] = {}
        self.files: dict[str, set[str]] = defaultdict(set)
        self.folders: dict[str, set[str]] = defaultdict(set)
        for member in self.file.infolist():
            *parents, name = member.filename.replace("\\", "/").split("/")
            folder = path
            for parent in (parent for parent in parents if parent not in ("", ".")):
                self.folders[folder].add(parent)
                folder = f"{folder}/{parent}"
            if name:
                self.files[folder].add(name)
                self.members[f"{folder}/{name}"] = member


def _archive(path: str) -> _Archive:
    """A zip stays open, since reading its index for each member would take quadratic time."""
    if not os.path.isfile(path):
        raise FileNotFoundError(path)
    status = os.stat(path)
    return _open_archive(path, (os.getpid(), status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=16)
def _open_archive(path: str, _version: tuple[int, ...]) -> _Archive:
    """The version has the process in it: a forked one would share the position in the file."""
    return _Archive(path)
