"""The released entries, on a wwPDB server or in a local mirror, before and after the new layout of July 2027."""

import json
import logging
import os
import re
from collections.abc import Iterable, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from glob import glob
from itertools import islice
from pathlib import Path
from typing import Any

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import long_pdb_id, short_pdb_id
from cameo_ops.fileio.compression import unpack
from cameo_ops.fileio.writing import write_atomically
from cameo_ops.structure.formats import MMCIF_START
from cameo_ops.wwpdb.download import DownloadError, download, is_url

log = logging.getLogger(__name__)

_PARALLEL_DOWNLOADS = 4  # as RCSB's own client
_ROOTS = ("pub/pdb", "pub/wwpdb/pdb")  # the new layout is under the second today, and may move to the first
# The old layout is "divided": ab/1abc.cif.gz. The new one is by entry: ab/pdb_00001abc/structures/pdb_00001abc.cif.gz.
_DIVIDED, _OBSOLETE = (f"{_ROOTS[0]}/data/structures/{part}/mmCIF" for part in ("divided", "obsolete"))
_BY_ENTRY = tuple(f"{root}/data/entries" for root in reversed(_ROOTS))
_ENTRY_FILES = dict.fromkeys(_BY_ENTRY, "??/pdb_*/structures/pdb_*.cif*") | {_DIVIDED: "??/[1-9]???.cif*"}
_DIVIDED_NAME, _BY_ENTRY_NAME = re.compile(r"(..)/[1-9]\1.\.cif(\.gz)?"), re.compile(r"(..)/pdb_.{5}\1.")
_RELEASED_LIST = "released_structures_last_modified_dates.json.gz"  # the smallest list of all entries
_REMOVED_LIST = "all_removed_entries.json.gz"


class CorruptFileError(DownloadError):
    """The file came, and is damaged."""


class Archive:
    """The PDB's archive, from which entries are fetched by id. Failures raise DownloadError.

    `location` is an http(s) address or a folder: the archive's root, or a part that holds the entries. A server's
    entries are kept in `cache`.
    """

    def __init__(self, location: str, timeout_seconds: float = 60, cache: Path | None = None) -> None:
        self.location = location
        self.timeout_seconds = timeout_seconds
        self.is_remote = is_url(location)
        self._cache = cache if self.is_remote else None

    @property
    def is_mirror(self) -> bool:
        """Whether it is a folder in one of wwPDB's layouts, and not just a folder of structures."""
        return not self.is_remote and self._path_below_root is not None

    @property
    def _path_below_root(self) -> str | None:
        """Where the location lies below the archive's root, or None. Most people mirror only the mmCIF files."""
        if self.is_remote:
            return f"{_ROOTS[0]}/" if self.location.rstrip("/").endswith("/pdb") else ""
        folder = Path(self.location).expanduser()
        if any((folder / entries).is_dir() for entries in _ENTRY_FILES):
            return ""
        for entries in _ENTRY_FILES:
            names, shape = entries.split("/"), _DIVIDED_NAME if entries == _DIVIDED else _BY_ENTRY_NAME
            for depth in range(1, len(names) + 1):
                sample = islice(folder.joinpath(*names[depth:]).glob("??/*"), 20)
                if any(shape.fullmatch(f"{path.parent.name}/{path.name}") for path in sample):
                    return "/".join(names[:depth]) + "/"
        return None

    def released_ids(self) -> frozenset[str]:
        """Return the long ids of all entries.

        There is always one: against an empty list, last week's pre-release would look new.
        """
        ids = frozenset(self.holdings() if self.is_remote else self.mirrored_files())
        if not ids:
            raise DownloadError(f"{self.location}: the archive lists no entry")
        return ids

    def holdings(self) -> dict[str, str]:
        """Return when each released entry was last modified, by long id."""
        if not (listed := self._entry_list(_RELEASED_LIST)):
            raise DownloadError(f"{self.location}: holdings/{_RELEASED_LIST} is missing or lists no entry")
        return {pdb_id: str(modified) for pdb_id, modified in listed.items()}

    def obsolete_dates(self) -> dict[str, date]:
        """Return the day on which each removed entry became obsolete, by long id."""
        days = {}
        for pdb_id, removed in self._entry_list(_REMOVED_LIST).items():
            with suppress(ValueError, LookupError, TypeError):  # some state none
                days[pdb_id] = date.fromisoformat(removed["obsolete_date"][:10])
        return days

    def changes(self, pdb_ids: Set[str]) -> tuple[dict[str, str], dict[str, list[str]]]:
        """Return a mark of each entry's present version, and the successors of those entries that are obsolete.

        Only the archive's own word makes an entry obsolete. One that is merely absent is in neither.
        """
        if self.is_remote:
            versions = released = self.holdings()
        else:
            files = self.mirrored_files()
            versions = {pdb_id: file_stamp(files[pdb_id]) for pdb_id in pdb_ids & files.keys()}
            released = self._entry_list(_RELEASED_LIST) or files
        absent = pdb_ids - released.keys()
        removed = self._entry_list(_REMOVED_LIST) if absent else {}
        obsolete = {pdb_id: _successors(removed[pdb_id]) for pdb_id in absent & removed.keys()}
        if not self.is_remote:  # a mirror may hold the obsolete files, and no lists
            unlisted = absent - obsolete.keys() - versions.keys()
            obsolete |= {pdb_id: [] for pdb_id in unlisted if self._has_obsolete_file(pdb_id)}
        return {pdb_id: versions[pdb_id] for pdb_id in pdb_ids & versions.keys()}, obsolete

    def unmirrored(self) -> set[str]:
        """Return the entries that a mirror's own holdings list, and whose files it lacks."""
        return set() if self.is_remote else self._entry_list(_RELEASED_LIST).keys() - self.mirrored_files().keys()

    def fetch(self, pdb_id: str, *, or_obsolete: bool = False) -> bytes | None:
        """Return an entry's mmCIF file, unpacked, or None if the archive does not have it."""
        if data := self.cached(pdb_id):
            return data
        long_id = long_pdb_id(pdb_id)
        divided = _divided_path(long_id)
        paths = [f"{_DIVIDED}/{divided}"]
        paths += [f"{root}/{_subfolder(long_id)}/{long_id}/structures/{long_id}.cif.gz" for root in _BY_ENTRY]
        if or_obsolete:
            paths.append(f"{_OBSOLETE}/{divided}")
        address, packed = self._first_file(paths)
        if packed is None:
            return None
        if not MMCIF_START.match(data := _unpacked(packed, address)):
            raise CorruptFileError(f"{address}: this is not an mmCIF file")
        if path := self._cache_path(long_id):
            try:
                write_atomically(path, packed)
            except OSError as error:
                log.warning("%s is not cached: %s", address, error)
        return data

    def prefetch(self, pdb_ids: Iterable[str], *, or_obsolete: bool = True) -> None:
        """Download entries into the cache, in parallel. A corrupt or missing file is left for `fetch` to report."""

        def keep(pdb_id: str) -> None:
            with suppress(CorruptFileError):
                self.fetch(pdb_id, or_obsolete=or_obsolete)

        absent = (pdb_id for pdb_id in pdb_ids if (path := self._cache_path(pdb_id)) and not path.exists())
        with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
            list(pool.map(keep, absent))  # the first failure cancels those that have not begun

    def cached(self, pdb_id: str) -> bytes | None:
        """Return an entry's file if the cache has it. This opens no connection."""
        if path := self._cache_path(pdb_id):
            with suppress(OSError, InputError):  # a damaged copy is as good as none
                return unpack(path.read_bytes(), pdb_id)
        return None

    def forget(self, pdb_id: str) -> None:
        """Drop the cached copy of an entry that has been revised."""
        if path := self._cache_path(pdb_id):
            path.unlink(missing_ok=True)

    def mirrored_files(self) -> dict[str, str]:
        """Return the paths of a local mirror's entry files, by long id."""
        part, mirror, files = self._required_path_below_root(), Path(self.location).expanduser(), {}
        patterns = (f"{entries}/{pattern}" for entries, pattern in _ENTRY_FILES.items())
        for pattern in (whole.removeprefix(part) for whole in patterns if whole.startswith(part)):
            for path in sorted(glob(pattern, root_dir=mirror)):  # noqa: PTH207 - a Path for each entry takes seconds
                with suppress(InputError):  # not an entry, such as a copy that rsync is still writing
                    pdb_id = long_pdb_id(path.rpartition("/")[2].removesuffix(".gz").removesuffix(".cif"))
                    files[pdb_id] = f"{mirror}/{path}"
        return files

    def _has_obsolete_file(self, pdb_id: str) -> bool:
        _, data = self._first_file([f"{_OBSOLETE}/{_divided_path(pdb_id)}"])
        return bool(data)

    def _cache_path(self, pdb_id: str) -> Path | None:
        long_id = long_pdb_id(pdb_id)
        return self._cache and self._cache / "entries" / _subfolder(long_id) / f"{long_id}.cif.gz"

    def _entry_list(self, name: str) -> dict[str, Any]:
        """One of wwPDB's JSON lists under holdings/, by long id. Empty if the archive lacks it."""
        address, data = self._first_file([f"{root}/holdings/{name}" for root in _ROOTS])
        try:
            items = json.loads("{}" if data is None else _unpacked(data, address)).items()
        except (ValueError, AttributeError) as error:
            raise DownloadError(f"{address}: this is not a JSON object of entries") from error
        listed = {}
        for key, value in items:
            with suppress(InputError):  # one odd key must not stop every week
                listed[long_pdb_id(key)] = value
        return listed

    def _required_path_below_root(self) -> str:
        # An unmounted mirror must not pass for one in which nothing is released.
        if (part := self._path_below_root) is None:
            raise DownloadError(f"{self.location}: there is no folder {_DIVIDED} below it, nor a part of that path")
        return part

    def _first_file(self, paths: Sequence[str]) -> tuple[str, bytes | None]:
        """The address and bytes of the first of these files that exists."""
        part = self._required_path_below_root()
        if not self.is_remote:  # a mirror may have been unpacked in place
            paths = [spelling for path in paths for spelling in (path, path.removesuffix(".gz"))]
        for path in paths:
            address = f"{self.location.rstrip('/')}/{path.removeprefix(part)}"
            if path.startswith(part) and (data := _read_bytes(address, self.timeout_seconds)) is not None:
                return address, data
        return self.location, None


def file_stamp(path: str) -> str:
    """Return what changes when a file does, or nothing if it is gone."""
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116 - a Path for each entry of a mirror takes seconds
        return f"{status.st_size} {status.st_mtime_ns}"
    return ""


def _subfolder(pdb_id: str) -> str:
    """The two characters by which the archive divides its entries: `ab` for 1abc."""
    return pdb_id[-3:-1]


def _divided_path(pdb_id: str) -> str:
    return f"{_subfolder(pdb_id)}/{short_pdb_id(pdb_id).lower()}.cif.gz"


def _successors(removed: Any) -> list[str]:
    with suppress(InputError, LookupError, TypeError, AttributeError):  # many have none
        return [long_pdb_id(pdb_id) for pdb_id in removed["superseded_by"]]
    return []


def absolute_location(archive: str) -> str:
    """Make the folder of `--archive` absolute, since tasks run in another. An address stays as it is."""
    if not archive or is_url(archive):
        return archive
    if not (folder := Path(archive).expanduser().resolve()).is_dir():
        raise InputError(f"--archive: there is no folder {archive}")
    return str(folder)


def read_location(location: str, timeout_seconds: float) -> bytes | None:
    """Return the unpacked content at an address or a path, or None if there is no such file."""
    data = _read_bytes(location, timeout_seconds)
    return None if data is None else _unpacked(data, location)


def _read_bytes(location: str, timeout_seconds: float) -> bytes | None:
    try:
        return download(location, timeout_seconds) if is_url(location) else Path(location).expanduser().read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise DownloadError(str(error)) from error


def _unpacked(data: bytes, location: str) -> bytes:
    try:
        return unpack(data, location)
    except InputError as error:
        raise CorruptFileError(str(error)) from error
