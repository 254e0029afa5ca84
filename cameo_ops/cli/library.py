"""`cameo library`: builds the template library, or brings it up to date."""

from collections.abc import Iterable
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from cameo_ops.cli.common.output import JsonOption, print_json, progress
from cameo_ops.local.home import subfolder
from cameo_ops.settings import Settings, load_settings
from cameo_ops.templates.library import TemplateLibrary
from cameo_ops.wwpdb.library import open_library

ArchiveOption = Annotated[
    str, typer.Option(help="A PDB mirror, a folder of structures, or an address. Default: archive_url under \\[wwpdb].")
]


def command(archive: ArchiveOption = "", as_json: JsonOption = False) -> None:
    """Build the template library, or bring it up to date. It resumes after an interruption."""
    library = library_at(archive, load_settings())
    view = library.before(None)
    latest = max((template.release_date for template in library.templates if template.release_date), default=None)
    obsolete = len(library.templates) - len(view)
    if as_json:
        counts = {"entries": len(view), "proteins": len(view.proteins), "obsolete": obsolete}
        print_json([counts | {"latest_release": latest and latest.isoformat()}])
    else:
        print(
            f"{len(view):,} entries with {len(view.proteins):,} distinct protein sequences, and {obsolete:,} obsolete."
            f" Latest release: {latest or 'none stated'}."
        )


def library_at(archive: str, settings: Settings) -> TemplateLibrary:
    """With a progress bar and warnings on standard error. The commands and the service share one cache."""
    wwpdb, location = settings.wwpdb, archive or settings.wwpdb.archive_url
    library = open_library(
        location, subfolder(settings.home, "cache"), wwpdb.timeout_seconds, reading_bar, wwpdb.rcsb_url
    )
    for warning in library.warnings:
        progress(f"cameo: warning: {warning}")
    if undated := sum(template.release_date is None for template in library.templates):
        progress(f"cameo: warning: {location}: files that state no release date are no templates; there are {undated}")
    return library


def reading_bar(names: list[str]) -> Iterable[str]:
    console = Console(stderr=True)
    if names and not console.is_terminal:
        progress(f"Reading {len(names):,} entries into the template library")
    return track(names, "Reading entries", console=console, transient=True) if console.is_terminal else names
