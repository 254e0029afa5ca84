"""A real PostgreSQL for the session, and for each test a new database, file store and mail server."""

import itertools
import os
import shutil

import pytest
import sqlalchemy as sa

from cameo_ops.local.postgres.server import Cluster
from cameo_ops.settings import load_settings
from cameo_ops.steps.services import open_services
from cameo_ops.steps.workers import isolation
from cameo_ops.store.database import connect, migrate
from tests.support.clock import Clock
from tests.support.forking import start_worker
from tests.support.peers import mail_server
from tests.support.rounds import configure

NEEDLESS_FOR_SCRATCH_DATA = ("fsync", "synchronous_commit", "full_page_writes", "autovacuum")


@pytest.fixture(scope="session", autouse=True)
def _no_settings_from_outside():
    """The suite must never touch the home, database or mail server of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("CAMEO_", "AIRFLOW_")) and name != "CAMEO_TEST_DATA":
                patch.delenv(name)
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        yield


@pytest.fixture(scope="session", autouse=True)
def _forked_workers():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(isolation, "_start_child", start_worker)
        yield


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("CAMEO_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    cluster = Cluster(load_settings(tmp_path_factory.mktemp("cluster")))
    if not cluster.installed_binaries():
        pytest.skip("PostgreSQL is not installed; `make install` fetches it")
    with cluster.in_use():
        engine = connect(cluster.url("cameo"))
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            for name in NEEDLESS_FOR_SCRATCH_DATA:
                db.execute(sa.text(f"ALTER SYSTEM SET {name} = off"))
            db.execute(sa.select(sa.func.pg_reload_conf()))
        migrate(engine)
        engine.dispose()
        yield cluster


@pytest.fixture(scope="session")
def new_database(cluster):
    """Makes a database, empty or migrated, and gives its URL."""
    numbers = itertools.count()
    engine = connect(cluster.url("postgres")).execution_options(isolation_level="AUTOCOMMIT")

    def make(migrated=False):
        name = f"test_{next(numbers)}"
        with engine.connect() as db:
            db.execute(sa.text(f"CREATE DATABASE {name} TEMPLATE {'cameo' if migrated else 'template0'}"))
        return cluster.url(name)

    yield make
    engine.dispose()


@pytest.fixture
def mailbox():
    with mail_server() as mailbox:
        yield mailbox


@pytest.fixture
def services(home, new_database, mailbox):
    """Its settings are in the home's file too, so that commands and triggers find the same database."""
    url = new_database(migrated=True)
    nowhere = str(home / "no-wwpdb")
    configure(
        home,
        database={"url": url, "airflow_url": url},
        smtp={"host": "127.0.0.1", "port": mailbox.port, "security": "none"},
        dispatch={"timeout_seconds": 5, "interval_seconds": 0},
        wwpdb=dict.fromkeys(("prerelease_url", "archive_url", "rcsb_url", "cath_url"), nowhere),
    )
    with open_services() as services:
        yield services


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[only_loopback, "--enable-unsafe-swiftshader"])
