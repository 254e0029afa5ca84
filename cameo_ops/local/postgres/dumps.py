"""A database into a file and back, by PostgreSQL's own programs."""

import os
import shutil
import subprocess
from pathlib import Path

import sqlalchemy as sa

from cameo_ops.domain.errors import CameoError
from cameo_ops.local.postgres.server import Cluster
from cameo_ops.settings import Settings
from cameo_ops.store.database import public_url


def dump(settings: Settings, engine: sa.Engine, path: Path, snapshot: str | None = None) -> None:
    """Write a database to a file, as it is now or at an exported snapshot."""
    at_snapshot = [f"--snapshot={snapshot}"] if snapshot else []
    _run(settings, engine, "pg_dump", "--format=custom", f"--file={path}", *at_snapshot)


def load(settings: Settings, engine: sa.Engine, path: Path) -> None:
    """Load a dump into an empty database: whole or not at all, and as the user who connects."""
    _run(settings, engine, "pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(path))
    with engine.begin() as db:
        db.execute(sa.text("ANALYZE"))  # a dump holds no statistics, and the planner is lost without


def is_empty(engine: sa.Engine) -> bool:
    return not sa.inspect(engine).get_table_names()


def _run(settings: Settings, engine: sa.Engine, program: str, *arguments: str) -> None:
    with engine.connect() as db:
        major = int(db.scalars(sa.text("SHOW server_version_num")).one()) // 10_000
    cluster = Cluster(settings, major)  # another version's programs may refuse this server, or speak past it
    on_path = None if cluster.installed_binaries() else shutil.which(program)
    command = [on_path or cluster.binaries() / program, "--no-password", f"--dbname={public_url(engine)}", *arguments]
    secret = {"PGPASSWORD": engine.url.password} if engine.url.password else {}  # others can read a command line
    done = subprocess.run(command, env=os.environ | secret, capture_output=True, text=True, check=False)
    if done.returncode:
        raise CameoError(" ".join(done.stderr.split())[:1000] or f"{program} ended with status {done.returncode}")
