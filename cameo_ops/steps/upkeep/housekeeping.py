"""All that keeps a home from growing without bound."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa

from cameo_ops.domain.weeks import WEEK
from cameo_ops.reports.mails.accounts import account_key
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.upkeep.airflow_history import prune_history
from cameo_ops.steps.upkeep.dropping import Dropped, drop_files, written_before
from cameo_ops.steps.upkeep.pruning import prune_files, prune_sent_mails
from cameo_ops.store.queries import has_row
from cameo_ops.store.tables import application, outbox, round_
from cameo_ops.wwpdb.index import outdated_indices


def tidy(services: Services, airflow_logs: Path, dry_run: bool = False) -> Iterator[Dropped]:
    """Drop what is no part of the results: Airflow's old runs, and lapsed registrations."""
    yield from prune_history(services.settings, airflow_logs, dry_run)
    yield _lapsed_applications(services, dry_run)


def prune(services: Services, airflow_logs: Path, dry_run: bool = False) -> Iterator[Dropped]:
    """Drop all that the settings allow. Plain files go first: on a full disk the database cannot note what it drops."""
    yield _cache(services, dry_run)
    yield from tidy(services, airflow_logs, dry_run)
    yield from prune_files(services, dry_run)
    yield from prune_sent_mails(services, dry_run)


def _cache(services: Services, dry_run: bool) -> Dropped:
    cache, weeks = services.settings.home / "cache", services.settings.prune.cache_weeks
    with services.engine.connect() as db:
        is_needed = has_row(db, round_.c.is_offline)  # such a round cannot fetch again
    if is_needed or not weeks:
        return Dropped("cache", 0, 0)
    entries = written_before(cache.glob("entries/*/*"), now() - weeks * WEEK)
    return drop_files("cache", [*entries, *outdated_indices(cache)], dry_run)


def _lapsed_applications(services: Services, dry_run: bool) -> Dropped:
    """Drop unconfirmed registrations, and their mails, once the link has expired and a day's limit has passed."""
    before = now() - timedelta(days=max(1, services.settings.site.link_days))
    lapsed = application.c.confirmed_at.is_(None), application.c.created_at < before
    with services.engine.begin() as db:
        numbers = db.scalars(sa.select(application.c.id).where(*lapsed).with_for_update()).all()
        if not dry_run:
            db.execute(sa.delete(application).where(application.c.id.in_(numbers)))
            db.execute(sa.delete(outbox).where(outbox.c.key.in_([account_key("confirm", n) for n in numbers])))
    return Dropped("applications", len(numbers))
