"""The template library as the steps see it: brought up to date, and cut off for one round."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import sqlalchemy as sa

from cameo_ops.steps.services import Services, now
from cameo_ops.store.queries import TARGET_ENTRY, get_round
from cameo_ops.store.tables import entry, round_, target
from cameo_ops.templates.library import TemplateLibrary, TemplateView
from cameo_ops.wwpdb.download import DownloadError
from cameo_ops.wwpdb.library import Progress, open_library

log = logging.getLogger(__name__)

_LOG_EVERY = 5000  # entries
_MOST_UNMIRRORED = 0.01  # of all entries; a week's new ones, between two runs of rsync, are far fewer


@dataclass(frozen=True)
class TemplateSource:
    """The templates that one round may see, in a form that can be sent to a child process."""

    location: str
    cache: Path
    timeout_seconds: float
    rcsb_url: str
    is_offline: bool
    cutoff: date | None
    own_ids: frozenset[str]
    twins: frozenset[str]  # the templates that are its in-house structures

    def library(self, progress: Progress = iter) -> TemplateLibrary:
        """Open the whole library."""
        return open_library(
            self.location, self.cache, self.timeout_seconds, progress, self.rcsb_url, offline=self.is_offline
        )

    def view(self, progress: Progress = iter) -> TemplateView:
        """Open the templates from before the cut-off, without the round's own structures."""
        return self.library(progress).before(self.cutoff, self.own_ids, self.twins)


def template_source(services: Services, round_name: str) -> TemplateSource:
    """Say where a round's templates come from, and which of them it may not see."""
    with services.engine.connect() as db:
        stored = get_round(db, round_name)
        of_targets = sa.select(entry.c.pdb_id, entry.c.same_as).join(target, TARGET_ENTRY)
        entries = db.execute(of_targets.where(entry.c.round == round_name)).all()
    wwpdb = services.at_archive(stored.archive).settings.wwpdb
    return TemplateSource(
        location=wwpdb.archive_url,
        cache=services.settings.home / "cache",
        timeout_seconds=wwpdb.timeout_seconds,
        rcsb_url=wwpdb.rcsb_url,
        is_offline=stored.is_offline,
        cutoff=stored.template_cutoff,
        own_ids=frozenset(row.pdb_id for row in entries if row.pdb_id),
        twins=frozenset(name for row in entries for name in row.same_as),
    )


def set_template_source(services: Services, round_name: str, archive: str, is_offline: bool) -> None:
    """Give a round another archive, if one is named, or make it offline. An offline round stays so."""
    values = {"archive": archive or round_.c.archive, "is_offline": is_offline or round_.c.is_offline}
    with services.engine.begin() as db:
        db.execute(sa.update(round_).where(round_.c.name == round_name).values(values))


def record_template_count(db: sa.Connection, round_name: str, count: int) -> None:
    """Record how many templates a round has. If they are more than before, its next call asks the baselines again."""
    has_fewer = round_.c.name == round_name, sa.func.coalesce(round_.c.template_count, 0) < count
    db.execute(sa.update(round_).where(*has_fewer).values(template_count=count, templates_grew_at=now()))


def finished_library(services: Services) -> TemplateLibrary:
    """Read the archive's new entries, and return its library. Raises DownloadError while entries are missing."""
    wwpdb = services.settings.wwpdb
    released = services.archive.released_ids()  # also tells an unmounted mirror from a bad setting
    lacking = services.archive.unmirrored()
    if len(lacking) > _MOST_UNMIRRORED * len(released):
        raise DownloadError(f"{wwpdb.archive_url} lacks {len(lacking):,} of the entries that its holdings list")
    cache = services.settings.home / "cache"
    library = open_library(wwpdb.archive_url, cache, wwpdb.timeout_seconds, _logged, wwpdb.rcsb_url)
    for warning in library.warnings:
        log.warning("%s", warning)
    log.info("The template library has %d entries", len(library.templates))
    return library


def _logged(names: list[str]) -> Iterator[str]:
    for done, name in enumerate(names):
        if done % _LOG_EVERY == 0:
            log.info("Reading new and revised entries: %d of %d", done, len(names))
        yield name
