"""A schema in Airflow's database for a second, short-lived Airflow, which sees none of the live service's runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from cameo_ops.domain.errors import CameoError
from cameo_ops.store.database import cause_of, connected

_NAME = "cameo_on_demand"
# Airflow imports these two, for psycopg2 and for asyncpg.
SYNC_ARGUMENTS = {"options": f"-c search_path={_NAME}"}
ASYNC_ARGUMENTS = {"server_settings": {"search_path": _NAME}}
ENVIRONMENT = {
    "AIRFLOW__DATABASE__SQL_ALCHEMY_CONNECT_ARGS": f"{__name__}.SYNC_ARGUMENTS",
    "AIRFLOW__DATABASE__SQL_ALCHEMY_CONNECT_ARGS_ASYNC": f"{__name__}.ASYNC_ARGUMENTS",
}


@contextmanager
def created(airflow_url: str) -> Iterator[None]:
    """Keep the schema for the block. It is empty at the start, whatever a killed command left."""
    drop = f"DROP SCHEMA IF EXISTS {_NAME} CASCADE"
    _execute(airflow_url, f"{drop}; CREATE SCHEMA {_NAME}")
    try:
        yield
    finally:
        _execute(airflow_url, drop)


def _execute(url: str, statement: str) -> None:
    try:
        with connected(url) as engine, engine.begin() as db:
            db.exec_driver_sql(statement)
    except sa.exc.DBAPIError as error:
        raise CameoError(f"the schema {_NAME} cannot be kept in Airflow's database: {cause_of(error)}") from error
