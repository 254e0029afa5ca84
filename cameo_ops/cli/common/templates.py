"""What selection needs from a command: the template library, with progress and warnings, and checked options."""

import sys
from collections.abc import Iterable

from cameo_ops.cli.common.output import progress, progress_bar, warn
from cameo_ops.domain.errors import InputError
from cameo_ops.local.home import subfolder
from cameo_ops.selection import POLICIES, Engines
from cameo_ops.settings import Settings
from cameo_ops.templates.library import TemplateLibrary
from cameo_ops.wwpdb.archive import Archive, absolute_location
from cameo_ops.wwpdb.download import is_url
from cameo_ops.wwpdb.library import open_library


def library_at(archive: str, settings: Settings) -> TemplateLibrary:
    """Open the library of `--archive`, or of the settings' archive. The commands and the service share one cache."""
    wwpdb, location = settings.wwpdb, archive or settings.wwpdb.archive_url
    cache = subfolder(settings.home, "cache")
    library = open_library(location, cache, wwpdb.timeout_seconds, reading_bar, wwpdb.rcsb_url)
    warn(*library.warnings)
    if undated := sum(template.release_date is None for template in library.templates):
        warn(f"{location}: files that state no release date are no templates; there are {undated}")
    return library


def reading_bar(names: list[str]) -> Iterable[str]:
    if names and not sys.stderr.isatty():
        progress(f"Reading {len(names):,} entries into the template library")
    return progress_bar(names, "Reading entries")


def checked_mirror(archive: str) -> str | None:
    """Return `--archive` as an address or an absolute path, or None if it is not given. A folder must be a mirror."""
    location = absolute_location(archive)
    if location and not (is_url(location) or Archive(location).is_mirror):
        raise InputError(f"--archive: {archive} is no mirror of the PDB, which has pub/pdb/data/structures below it")
    return location or None


def checked_policy(text: str) -> str | None:
    """Return the selection policy that `--policy` names, or None if it is not given."""
    policy = text.strip().lower()
    if policy and policy not in POLICIES:
        raise InputError(f"--policy: {policy!r} is none of {', '.join(POLICIES)}")
    return policy or None


def checked_engines(settings: Settings) -> Engines:
    """Return the programs of selection, and raise now if one is missing: the library's first reading can take long."""
    engines = Engines(**settings.engines.model_dump())
    engines.versions()
    return engines
