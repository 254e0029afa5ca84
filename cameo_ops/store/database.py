"""Connecting to PostgreSQL, and bringing its tables up to date."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.errors import CameoError, InputError

# The number of the last migration.
SCHEMA = max(file.name[:4] for file in (files("cameo_ops.sql") / "versions").iterdir() if file.name[:4].isdecimal())
_MIGRATION_LOCK = 0xCA3E0


def driver_url(url: str) -> sa.URL:
    """Parse a database URL and name our driver in it. A bare `postgresql://` would pick psycopg 3, which we lack."""
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError("a URL under [database] must look like postgresql://user:password@host/database")
    return parsed.set(drivername="postgresql+psycopg2")


def connect(url: str) -> sa.Engine:
    """Return a pool of connections, each of which works in UTC."""
    options = "-c timezone=UTC -c jit=off"  # PostgreSQL overrates our views, and would compile them for a second
    return sa.create_engine(
        driver_url(url),
        pool_pre_ping=True,
        max_overflow=20,
        connect_args={"connect_timeout": 10, "options": options, "client_encoding": "utf8"},
    )


@contextmanager
def connected(url: str) -> Iterator[sa.Engine]:
    """Yield an engine, and close its connections after the block."""
    engine = connect(url)
    try:
        yield engine
    finally:
        engine.dispose()


def cause_of(error: Exception) -> str:
    """Return an error's message on one line. That of a database's error comes without the SQL."""
    return " ".join(str(getattr(error, "orig", error)).split())


def public_url(engine: sa.Engine) -> str:
    """Return the database's URL as psql takes it, without the password."""
    url = engine.url
    return sa.URL.create(
        "postgresql", url.username, None, url.host, url.port, url.database, url.query
    ).render_as_string()


def alembic_config(connection: sa.Connection) -> Any:
    """Return Alembic's configuration for running our migrations on this connection."""
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("cameo_ops.sql")).replace("%", "%%"))
    return config


def migrate(engine: sa.Engine) -> None:
    """Bring the tables up to date, wholly or not at all.

    With nothing to do it costs two queries, so every process does it as it starts.
    """
    with engine.connect() as db:
        if require_known_schema(stored_schema(db), "the database") == SCHEMA:
            return
    from alembic import command  # slow to import

    logging.getLogger("alembic").setLevel(logging.WARNING)
    with engine.begin() as db:
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        require_known_schema(stored_schema(db), "the database")
        command.upgrade(alembic_config(db), "head")


def stored_schema(db: sa.Connection) -> str | None:
    """Return the number of the database's last migration, or None if it has no tables yet."""
    has_tables = db.scalar(sa.select(sa.func.to_regclass("cameo_version")))
    return db.scalar(sa.text("SELECT version_num FROM cameo_version")) if has_tables else None


def require_known_schema(schema: str | None, holder: str) -> str | None:
    """Return `schema`, or refuse one that is newer than this program. `holder` names the database or backup."""
    if schema and schema > SCHEMA:
        raise CameoError(
            f"{holder} was written by a newer cameo-ops: its tables are of version {schema}, and this one knows them "
            f"up to {SCHEMA}. Nothing was changed. Install the newer cameo-ops"
        )
    return schema


def storable(text: str, limit: int = 500) -> str:
    """Return other people's text as one short line that PostgreSQL takes: it refuses NUL and lone surrogates."""
    text = text[:limit]
    return (text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)).strip()
