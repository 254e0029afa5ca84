from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.store.database import SCHEMA, connect, driver_url, migrate, storable, stored_schema
from cameo_ops.store.tables import metadata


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
