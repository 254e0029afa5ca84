"""The environment and commands of a home's Airflow."""

import base64
import json
import secrets
import sys
from importlib.resources import files
from pathlib import Path

from cameo_ops.domain.rounds import LIVE_POOL, OTHER_POOL, PROGRAM_POOL
from cameo_ops.fileio.writing import write_private
from cameo_ops.local.home import subfolder
from cameo_ops.local.ports import http_url
from cameo_ops.settings import Settings
from cameo_ops.store.database import driver_url

USER = "admin"
_OTHER_SLOTS = 3  # for tasks outside our pools: of two replayed weeks, and of the live one

_AIRFLOW = (sys.executable, "-P", "-m", "airflow")
MIGRATE = (*_AIRFLOW, "db", "migrate")
# Not `airflow standalone`, whose log servers listen on every interface.
PARTS = {
    "api-server": (*_AIRFLOW, "api-server"),
    "scheduler": (sys.executable, "-P", "-m", "cameo_ops.orchestration.scheduler", "--skip-serve-logs"),
    "dag-processor": (*_AIRFLOW, "dag-processor"),
    "triggerer": (*_AIRFLOW, "triggerer", "--skip-serve-logs"),
}
# What any Airflow that runs our DAGs should set. The Compose file and the manual repeat it.
TUNING = {
    "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "120",  # a machine that is busy scoring parses slowly
    "AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": "150",
    "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "30",
    # Airflow often sleeps this long before it sees that a task has ended, and fails one that has resumed meanwhile.
    "AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": "1",
    "AIRFLOW__WORKERS__MAX_FAILED_HEARTBEATS": "15",  # as patient as the defaults, of 3 times 5 seconds
}


def base_url(settings: Settings) -> str:
    return settings.airflow.url or http_url(settings.airflow.host, settings.airflow.port)


def pools(settings: Settings) -> dict[str, int]:
    """Return the number of slots of each of our pools."""
    scoring = settings.airflow.scoring_slots
    return {LIVE_POOL: scoring, OTHER_POOL: scoring, PROGRAM_POOL: settings.airflow.program_slots}


def password_file(home: Path) -> Path:
    return home / "airflow" / "password.json"


def password(home: Path) -> str:
    """Return the password of the Airflow that `cameo up` starts. The first call makes it."""
    return _generated(password_file(home), {USER: secrets.token_urlsafe(15)})[USER]


def login_of(settings: Settings) -> dict[str, str]:
    if settings.airflow.url:
        return {"username": settings.airflow.user, "password": settings.airflow.password.get_secret_value()}
    return {"username": USER, "password": password(settings.home)}


def environment(settings: Settings) -> dict[str, str]:
    """Return the variables that configure the home's Airflow. The first call makes its keys."""
    folder = subfolder(settings.home, "airflow")
    password(settings.home)  # or Airflow makes one, logs it and leaves it readable
    keys = {
        "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_urlsafe(64),
        "AIRFLOW__API__SECRET_KEY": secrets.token_urlsafe(32),
        "AIRFLOW__CORE__FERNET_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
    }
    database = driver_url(settings.database.airflow_url.get_secret_value())
    return {
        **_generated(folder / "keys.json", keys),
        **TUNING,
        "AIRFLOW_HOME": str(folder),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database.render_as_string(hide_password=False),
        "AIRFLOW__CORE__DAGS_FOLDER": str(files("cameo_ops.dags")),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__EXECUTOR": "cameo_ops.orchestration.executor.WatchedLocalExecutor",
        "AIRFLOW__CORE__PARALLELISM": str(sum(pools(settings).values()) + _OTHER_SLOTS),
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(password_file(settings.home)),
        "AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "300",  # the DAGs change only with an upgrade
        "AIRFLOW__SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": "30",  # tasks that a restart cut off go on soon
        "AIRFLOW__API__HOST": settings.airflow.host,
        "AIRFLOW__API__PORT": str(settings.airflow.port),
        "AIRFLOW__API__BASE_URL": base_url(settings),
        "AIRFLOW__API__INSTANCE_NAME": "cameo-ops",
    }


def _generated(path: Path, fresh: dict[str, str]) -> dict[str, str]:
    """Return the secrets in that file, which gets the fresh ones if it does not exist."""
    if not path.exists():
        write_private(path, json.dumps(fresh) + "\n")
    return dict(json.loads(path.read_text()))
