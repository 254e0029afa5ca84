"""Brings the template library of a wwPDB server, a local mirror or a folder of structures up to date, and opens it."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import gemmi

from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.structure.formats import STRUCTURE_SUFFIX
from cameo_ops.templates.library import TemplateLibrary
from cameo_ops.wwpdb import rcsb
from cameo_ops.wwpdb.archive import Archive, CorruptFileError, file_stamp
from cameo_ops.wwpdb.download import DownloadError
from cameo_ops.wwpdb.entries import Deposit, read_entry, read_structure
from cameo_ops.wwpdb.index import Index, IndexContents, index_path, last_finished, open_index

Progress = Callable[[list[str]], Iterable[str]]

MOST_FILES = 2000  # downloaded in one update, in place of RCSB's answers: a week's changes, but never the archive
_STRAY_FRACTION = 0.001  # of an archive's entries may be out of reach, and the library still counts as finished
_STRAY_FILES = 10  # or this many of a small mirror's


def open_library(
    location: str,
    cache: Path,
    timeout_seconds: float = 60,
    progress: Progress = iter,
    rcsb_url: str = "",
    *,
    offline: bool = False,
) -> TemplateLibrary:
    """Read an archive's new and changed entries, and return its template library.

    `progress` wraps the list of entries that have to be read, as `rich.progress.track` does. `offline` opens a server's
    library as it was last finished, with the coordinates that `cache` has. A folder needs no connection anyway.

    Raises DownloadError if the library cannot be finished. What was read by then is kept for the next try.
    """
    archive = Archive(location, timeout_seconds, cache)
    if offline and archive.is_remote:
        if not (contents := last_finished(index_path(cache, location))):
            raise InputError(f"The template library of {location} is not built yet; run `cameo library` while online")
        return _library(contents, archive.cached)
    try:
        if archive.is_remote:
            return _update_from_server(archive, cache, progress, rcsb_url)
        return _update_from_folder(archive, cache, progress)
    except OSError as error:
        raise CameoError(f"The template index cannot be written: {error}") from error


def _update_from_server(archive: Archive, cache: Path, progress: Progress, rcsb_url: str) -> TemplateLibrary:
    """Ask RCSB about the pending entries in batches, and download those that it does not know."""
    stamps, warnings, downloads = archive.holdings(), [], 0
    with open_index(index_path(cache, archive.location)) as index:
        pending = _pending(index, stamps)
        for name in pending:
            archive.forget(name)
        names = iter(progress(pending))
        while batch := list(islice(names, rcsb.BATCH)):
            try:
                described = rcsb.describe(rcsb_url, batch, archive.timeout_seconds) if rcsb_url else {}
            except DownloadError as error:
                if len(pending) > MOST_FILES:
                    raise _unfinished_error(index, stamps, error) from error
                described, rcsb_url = {}, ""
                warnings.append(f"Entries were read from their files, since RCSB failed: {error}")
            for name in described.keys() & batch:
                index.add(name, stamps[name], described[name])
            unknown = [name for name in batch if name not in described]
            downloads += len(unknown)
            if downloads > MOST_FILES or (not described and len(pending) > MOST_FILES):
                raise _unfinished_error(
                    index, stamps, "too many entries are unknown to RCSB; check rcsb_url under [wwpdb]"
                )
            with suppress(DownloadError):  # each entry's own trouble shows below
                archive.prefetch(unknown)
            for name in unknown:
                try:
                    if (data := archive.fetch(name)) is None:
                        raise DownloadError(f"{archive.location} lists {name} but has no file of it")
                    index.add(name, stamps[name], _deposit_or_error(data, name, name))
                except CorruptFileError as error:
                    warnings.append(str(error))  # not recorded, since the next download may be whole
                except DownloadError as error:
                    warnings.append(str(error))
                    if len(warnings) > _STRAY_FRACTION * len(stamps):
                        raise _unfinished_error(index, stamps, error) from error
        contents = _finish(index, stamps, archive, warnings)
    return _library(contents, partial(archive.fetch, or_obsolete=True), warnings)


def _update_from_folder(archive: Archive, cache: Path, progress: Progress) -> TemplateLibrary:
    folder = Path(archive.location).expanduser().resolve()
    if not folder.is_dir():
        raise InputError(f"{archive.location}: there is no such folder")
    is_mirror = archive.is_mirror
    files = archive.mirrored_files() if is_mirror else _structure_files(folder)
    stamps, warnings = {name: file_stamp(path) for name, path in files.items()}, []
    with open_index(index_path(cache, str(folder))) as index:
        for name in progress(_pending(index, stamps)):
            try:
                outcome = _deposit_or_error(Path(files[name]).read_bytes(), files[name], name if is_mirror else None)
            except OSError as error:
                warnings.append(str(error))  # it may be readable next time, though unchanged
                if is_mirror and len(warnings) > max(_STRAY_FILES, _STRAY_FRACTION * len(stamps)):
                    raise _unfinished_error(index, stamps, error) from error
            else:
                index.add(name, stamps[name], outcome)
        contents = _finish(index, stamps, archive, warnings)
    if contents.templates.keys().isdisjoint(files):
        raise InputError(f"{archive.location}: the folder holds no readable PDB or mmCIF file")

    def read(name: str) -> bytes | None:
        return Path(files[name]).read_bytes() if name in files else archive.fetch(name, or_obsolete=True)

    return _library(contents, read, warnings)


def _finish(index: Index, listed: Mapping[str, str], archive: Archive, warnings: list[str]) -> IndexContents:
    """Finish the index. An entry that wwPDB has withdrawn stays a template for the weeks in which it was one."""
    gone, days = index.contents.stamps.keys() - listed.keys(), dict(index.contents.withdrawn)
    if not all(map(days.get, gone)) and (archive.is_remote or archive.is_mirror):
        try:
            days |= archive.obsolete_dates()
        except DownloadError as error:
            warnings.append(f"Newly obsolete entries are left out: {error}")
    return index.finish({name: days.get(name) for name in gone})


def _library(
    contents: IndexContents, read: Callable[[str], bytes | None], warnings: Iterable[str] = ()
) -> TemplateLibrary:
    def load(name: str) -> gemmi.Structure | None:
        """Read coordinates. A template that is gone or unusable is None; a failing disk raises, for another try."""
        try:
            return read_structure(read(name) or b"", name)
        except (InputError, FileNotFoundError):
            return None
        except OSError as error:
            raise CorruptFileError(str(error)) from error

    known, gone = contents.templates, contents.withdrawn
    current = (known[name] for name in sorted(known) if name not in gone)
    obsolete = (replace(known[name], obsolete_date=gone[name]) for name in sorted(gone) if gone[name] and name in known)
    errors = (error for name, error in contents.errors.items() if name not in gone)
    return TemplateLibrary([*current, *obsolete], load, warnings=[*warnings, *errors])


def _pending(index: Index, stamps: Mapping[str, str]) -> list[str]:
    return [name for name, stamp in stamps.items() if index.contents.stamps.get(name) != stamp]


def _unfinished_error(index: Index, stamps: Mapping[str, str], cause: object) -> DownloadError:
    return DownloadError(f"{len(_pending(index, stamps)):,} of {len(stamps):,} entries are still to be read: {cause}")


def _deposit_or_error(data: bytes, name: str, pdb_id: str | None) -> Deposit | str:
    """Read an entry, or say why not. An archive's entry has the id that it is fetched by, whatever its file says."""
    try:
        deposit = read_entry(data, name)
    except InputError as error:
        return str(error)
    return replace(deposit, entry=replace(deposit.entry, pdb_id=pdb_id)) if pdb_id else deposit


def _structure_files(folder: Path) -> dict[str, str]:
    paths = (path for path in sorted(folder.rglob("*")) if STRUCTURE_SUFFIX.search(path.name))
    return {str(path.relative_to(folder)): str(path) for path in paths if not path.name.startswith(".")}
