"""A migrated database for one command: the operator's own, or the home's private one."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from pydantic import SecretStr

from cameo_ops.domain.errors import CameoError
from cameo_ops.local.postgres.server import DATABASES, Cluster
from cameo_ops.local.state import State
from cameo_ops.settings import Settings, load_settings
from cameo_ops.steps.services import Services, open_services
from cameo_ops.store.database import cause_of, migrate


def has_database(settings: Settings) -> bool:
    return bool(settings.database.url) or (settings.home / "postgres").exists()


@contextmanager
def with_databases(settings: Settings) -> Iterator[Settings]:
    """Yield the settings with the databases' URLs filled in. A private server runs during the block."""
    if settings.database.url:
        yield settings
        return
    cluster = Cluster(settings)
    with cluster.in_use():
        url, airflow_url = (SecretStr(cluster.url(name)) for name in DATABASES)
        yield settings.changed(database={"url": url, "airflow_url": airflow_url})


@contextmanager
def local_services(settings: Settings) -> Iterator[Services]:
    """Open the home's database, brought up to date, and its file store."""
    with with_databases(settings) as filled, open_services(filled) as services:
        try:
            migrate(services.engine)
        except sa.exc.DBAPIError as error:
            raise CameoError(f"the database cannot be used: {cause_of(error)}") from error
        yield services


def served_settings() -> Settings:
    """Return the settings for a command that writes links: a running service may have moved its site to a free port."""
    settings = load_settings()
    state = State.of_running(settings.home)
    return settings.changed(site={"public_url": state.site_url}) if state and state.site_url else settings
