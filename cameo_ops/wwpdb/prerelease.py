"""Saturday's pre-release: fetching its files, reading them, and telling a new set from a stale one."""

import re
from collections.abc import Mapping, Set
from pathlib import Path

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.prerelease import PreRelease
from cameo_ops.wwpdb.announcement import BRACKETED, CANONICAL, FILE_NAMES, Announcement
from cameo_ops.wwpdb.download import download

MAX_FILE_BYTES = 20 * 2**20
_STRAY_FRACTION = 0.05


def fetch_prerelease(url: str, timeout_seconds: float = 60) -> dict[str, bytes]:
    """Download the files that the server has, and return them by name, unchecked."""
    files = {name: download(f"{url.rstrip('/')}/{name}", timeout_seconds, MAX_FILE_BYTES) for name in FILE_NAMES}
    return {name: data for name, data in files.items() if data is not None}


def read_prerelease_folder(path: Path | str) -> dict[str, bytes]:
    """Return a folder's pre-release files by name. One may have been saved again as .csv or .txt."""
    files = {}
    try:
        present = sorted(Path(path).iterdir())
        for name in FILE_NAMES:
            pattern = re.compile(name.removesuffix(".tsv") + r"(\.(tsv|csv|txt))+", re.IGNORECASE)
            matches = [file for file in present if file.name == name]
            matches = matches or [file for file in present if pattern.fullmatch(file.name)]
            if len(matches) > 1:
                raise InputError(f"{path}: both {matches[0].name} and {matches[1].name} could be {name}; keep one")
            if matches:
                if matches[0].stat().st_size > MAX_FILE_BYTES:
                    raise InputError(f"{matches[0]}: the file holds more than {MAX_FILE_BYTES:,} bytes")
                files[name] = matches[0].read_bytes()
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}; expected a folder of pre-release files") from error
    if CANONICAL not in files and BRACKETED not in files:
        raise InputError(f"{path}: the folder has no {CANONICAL}, and no {BRACKETED}")
    return files


def parse_prerelease(files: Mapping[str, bytes]) -> PreRelease:
    """Read the entries. A bad row costs its entry; InputError is only for a file that is no such table at all."""
    return Announcement(files).prerelease()


def why_refused(files: Mapping[str, bytes], released_ids: Set[str]) -> str | None:
    """Say why these files must not be taken as the new week, or return None.

    The addresses never change and the files roll over one by one, so only their content can tell.
    """
    for name in FILE_NAMES:
        if name not in files and name != BRACKETED:  # selection can do without that one
            return f"{name} is missing."
        if name in files and not files[name].strip():
            return f"{name} is empty."
    try:
        ids = Announcement(files).ids
    except InputError as error:
        return f"{error}."
    announced = ids[CANONICAL]
    if not announced:
        return f"{CANONICAL} lists no entry."
    if _too_many(released := announced & released_ids, announced):
        return f"These are an earlier week's files: {_count(released, announced)} are already released."
    for name, listed in ids.items():
        if _too_many(stray := listed - announced, listed):
            return f"The set is half updated: in {name}, {_count(stray, listed)} are not in {CANONICAL}."
    if BRACKETED in ids and _too_many(absent := announced - ids[BRACKETED], announced):
        return f"The set is half updated: in {CANONICAL}, {_count(absent, announced)} are not in {BRACKETED}."
    return None


def _too_many(odd: Set[str], entries: Set[str]) -> bool:
    """Tell whether the odd entries hold up the week. A few only get their own verdicts."""
    return len(odd) > max(1, _STRAY_FRACTION * len(entries)) or 0 < len(odd) == len(entries)


def _count(odd: Set[str], entries: Set[str]) -> str:
    return f"{len(odd)} of {len(entries)} entries (such as {short_pdb_id(min(odd))})"
