from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.local.postgres.database import local_services
from cameo_ops.settings import load_settings
from cameo_ops.store.database import SCHEMA, alembic_config, connect, driver_url, migrate, storable, stored_schema
from cameo_ops.store.tables import metadata
from tests.support.rounds import (
    CYTOCHROME,
    ROUND,
    answer,
    cameo,
    close_and_score,
    configure,
    json_lines,
    open_round,
    rows,
    structure,
)


@pytest.mark.slow
def test_the_migrations_give_the_described_schema(new_database):
    engine = connect(new_database())
    with ThreadPoolExecutor() as pool:  # as when two commands start at once
        list(pool.map(migrate, [engine, engine]))
    with engine.connect() as db:
        assert compare_metadata(MigrationContext.configure(db, opts={"version_table": "cameo_version"}), metadata) == []
        assert stored_schema(db) == SCHEMA
    engine.dispose()


def test_a_database_newer_than_the_code_is_refused(services):
    with services.engine.begin() as db:
        db.execute(sa.text("UPDATE cameo_version SET version_num = '9999'"))
    with pytest.raises(CameoError, match="newer cameo-ops"):
        migrate(services.engine)


def test_only_postgresql_is_taken():
    assert driver_url("postgres://u:p@h/d").drivername == "postgresql+psycopg2"
    for url in ("sqlite:///x", "nonsense", "postgresql://h:port/d"):
        with pytest.raises(InputError, match="postgresql://"):
            driver_url(url)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text(st.characters()))
@example(text="a\x00b\udc80\n")
def test_postgresql_takes_any_text_made_storable(services, text):
    with services.engine.connect() as db:
        assert db.scalar(sa.select(sa.cast(storable(text), sa.Text))) == storable(text)


@pytest.mark.slow
@pytest.mark.parametrize("earlier", [f"{number:04d}" for number in range(1, int(SCHEMA))])
def test_a_round_that_was_open_before_a_migration_goes_on_after_it(services, home, new_database, earlier):
    open_round(services, [CYTOCHROME], ["before", "after"])
    answer(services, "before", structure(CYTOCHROME))
    url = new_database()
    engine = connect(url)
    with engine.begin() as db:
        command.upgrade(alembic_config(db), earlier)
        db.execute(sa.text("SET LOCAL session_replication_role = replica"))  # rows may come in any order
        (old := sa.MetaData()).reflect(db)
        for name in old.tables.keys() - {"cameo_version"}:
            for row in rows(services, metadata.tables[name]):
                db.execute(sa.insert(old.tables[name]), {key: row._mapping[key] for key in old.tables[name].c.keys()})  # noqa: SIM118
            if "id" in old.tables[name].c:
                db.execute(sa.text(f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), 1000)"))
    engine.dispose()

    configure(home, database={"url": url})
    with local_services(load_settings()) as upgraded:
        answer(upgraded, "after", structure(CYTOCHROME))
        close_and_score(upgraded)
    lines = json_lines(cameo("compare", "--round", ROUND, "--json"))
    assert {line["server"]: line["answered"] for line in lines} == {"before": 1, "after": 1}


@pytest.mark.slow
def test_stored_custom_targets_get_the_ligand_category_that_new_ones_have(services):
    """1cet has chloroquine, 3d5t only ions, and 1lfm nothing."""
    open_round(services, ["1cet", "3d5t", CYTOCHROME], ["any"])
    close_and_score(services)
    new = {row.entry: row.categories for row in rows(services, metadata.tables["target"])}
    assert new == {"1cet": ["protein", "ligand"], "3d5t": ["protein"], CYTOCHROME: ["protein"]}
    with services.engine.begin() as db:
        db.execute(sa.update(metadata.tables["target"]).values(categories=["protein"]))
        with Operations.context(MigrationContext.configure(db)):
            import_module("cameo_ops.sql.versions.0005_add_samples_and_cases")._add_ligand_category()
    assert {row.entry: row.categories for row in rows(services, metadata.tables["target"])} == new
