"""The private PostgreSQL of a home: on a Unix socket only, and running while any command uses it."""

import fcntl
import hashlib
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
import psutil
import psycopg2

from cameo_ops.domain.errors import CameoError
from cameo_ops.local import logs, processes
from cameo_ops.local.home import private_folder, subfolder
from cameo_ops.local.postgres.binaries import fetch_binaries, find_binaries
from cameo_ops.settings import Settings

DATABASES = ("cameo", "airflow")

# PostgreSQL refuses root. In a user namespace root passes for nobody, and no permission has to change.
_IN_NAMESPACE = ["unshare", "--user", "--map-user=65534", "--map-group=65534"]
# Where namespaces are forbidden it really runs as nobody, who cannot enter root's home.
_NOBODYS_FOLDER = Path("/var/lib/cameo-ops")
_START_SECONDS = 600  # recovery after a crash can take minutes
_SOCKET_FOLDER = re.compile(r"[\w/.-]{1,85}", re.ASCII)  # a socket's whole path has about 100 bytes


class Cluster:
    """The home's PostgreSQL server. `major` is the version to use while the home has none."""

    def __init__(self, settings: Settings, major: int | None = None) -> None:
        self._wanted_major = major
        self._channel = settings.database.conda_channel
        self._home = settings.home
        self._folder = settings.home / "postgres"  # a link, where the server runs as nobody
        self._server: subprocess.Popen[bytes] | None = None

    def url(self, database: str) -> str:
        return f"postgresql+psycopg2://postgres@/{database}?host={self._socket_folder}&port=5432"

    def installed_binaries(self) -> Path | None:
        return find_binaries(self._cache, self._major)

    def binaries(self) -> Path:
        """Return the folder of PostgreSQL's programs, which are fetched if the machine has none."""
        return self.installed_binaries() or fetch_binaries(self._cache, self._channel, self._major)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the server running for the block. Each user holds a shared lock, and the last one stops the server."""
        with (subfolder(self._home, "run") / "postgres.users").open("w") as users:
            fcntl.flock(users, fcntl.LOCK_SH)
            try:
                self.ensure_running()
                yield
            finally:
                with self._exclusively():
                    try:
                        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    except BlockingIOError:
                        pass  # others still use it
                    else:
                        self._stop()
                    fcntl.flock(users, fcntl.LOCK_UN)

    def ensure_running(self) -> None:
        with self._exclusively():
            if not self._data.exists():
                self._create()
            if not self.answers():
                self._start()
            with closing(self._connect()) as connection, connection.cursor() as cursor:
                cursor.execute("SELECT datname FROM pg_database")
                for name in set(DATABASES) - {row[0] for row in cursor.fetchall()}:
                    cursor.execute(f"CREATE DATABASE {name}")

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        with (subfolder(self._home, "run") / "postgres.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _create(self) -> None:
        if not self._folder.exists() and self._runs_as_nobody:
            _NOBODYS_FOLDER.mkdir(mode=0o755, exist_ok=True)
            self._folder.symlink_to(self._hand_over(Path(tempfile.mkdtemp(prefix="cluster-", dir=_NOBODYS_FOLDER))))
        partial = private_folder(self._folder.resolve()) / "data.partial"
        shutil.rmtree(partial, ignore_errors=True)
        # Trust is safe here: the only way in is a socket in a folder of mode 700.
        if self._spawn("initdb", "-D", partial, "-U", "postgres", "--auth=trust", "-E", "UTF8", "--locale=C").wait():
            raise self._failure("could not be set up")
        partial.rename(self._data)

    def _start(self) -> None:
        folder = self._socket_folder
        if not folder.exists():
            self._hand_over(private_folder(folder))
        if folder.is_symlink() or folder.stat().st_uid != self._data.stat().st_uid or folder.stat().st_mode & 0o077:
            raise CameoError(f"{folder} is open to other users, so PostgreSQL's socket cannot go there. Remove it")
        deadline = time.monotonic() + _START_SECONDS
        while self._postmaster():  # it is recovering from the death of a child, or on its way down
            if self.answers():
                return
            if time.monotonic() > deadline:
                raise self._failure("runs but does not answer")
            time.sleep(0.2)
        self._clear_remains()
        # Our own child, unlike pg_ctl's, leaves no zombie in a container whose first process reaps nothing.
        options = "-k", folder, "-p", "5432", "-c", "listen_addresses=", "-c", "max_connections=200"
        self._server = self._spawn("postgres", "-D", self._data, *options)
        while not self.answers():
            if self._server.poll() is not None or time.monotonic() > deadline:
                raise self._failure("did not start")
            time.sleep(0.05)

    def _postmaster(self) -> psutil.Process | None:
        with suppress(FileNotFoundError, ValueError, psutil.Error):
            process = psutil.Process(int((self._data / "postmaster.pid").read_text().partition("\n")[0]))
            if self._is_our_server(process, if_hidden=True):
                return process
        return None

    def _clear_remains(self) -> None:
        """Remove a killed server's children and lock files, beside which PostgreSQL would refuse to start."""
        if self._server:
            self._server.poll()  # reaps it
        processes.kill(process for process in psutil.process_iter() if self._is_our_server(process, if_hidden=False))
        for lock in (self._data / "postmaster.pid", self._socket_folder / ".s.PGSQL.5432.lock"):
            lock.unlink(missing_ok=True)

    def _is_our_server(self, process: psutil.Process, if_hidden: bool) -> bool:
        """Say whether a process serves our data. In a container its folder may be hidden, even from root."""
        with suppress(psutil.Error):
            if process.name() == "postgres" and process.uids().real == self._data.stat().st_uid:
                try:
                    return processes.is_alive(process) and process.cwd() == str(self._data)
                except psutil.AccessDenied:
                    return if_hidden
        return False

    def _stop(self) -> None:
        if self._server and self._server.poll() is None:
            self._server.send_signal(signal.SIGINT)  # a fast shutdown, even while it is still starting
            self._server.wait()
        elif self.answers() and self._spawn("pg_ctl", "stop", "-D", self._data, "--mode=fast", "-t", "600").wait():
            raise self._failure("did not stop")
        if self._socket_folder.parent != self._data.parent:
            shutil.rmtree(self._socket_folder, ignore_errors=True)

    def answers(self) -> bool:
        try:
            self._connect().close()
        except psycopg2.OperationalError:
            return False
        return True

    def _connect(self) -> Any:
        connection = psycopg2.connect(
            host=str(self._socket_folder), port=5432, user="postgres", dbname="postgres", connect_timeout=60
        )
        connection.autocommit = True
        return connection

    def _spawn(self, program: str, *arguments: str | Path) -> subprocess.Popen[bytes]:
        command = [self.binaries() / program, *arguments]
        identity: dict[str, Any] = {}
        if self._runs_as_nobody:
            nobody = pwd.getpwnam("nobody")
            identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        elif os.geteuid() == 0:
            command = [*_IN_NAMESPACE, *command]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        with self._log.open("ab") as log:
            return subprocess.Popen(
                command,
                env={**environment, "LC_ALL": "C"},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **identity,
            )

    def _failure(self, what: str) -> CameoError:
        return CameoError(f"PostgreSQL {what}. The end of {self._log}:\n{logs.tail(self._log)}")

    def _hand_over(self, folder: Path) -> Path:
        if self._runs_as_nobody:
            shutil.chown(folder, "nobody")
        return folder

    @property
    def _runs_as_nobody(self) -> bool:
        if os.geteuid() != 0:
            return False
        return self._folder.stat().st_uid != 0 if self._folder.exists() else not _has_user_namespaces()

    @property
    def _data(self) -> Path:
        return self._folder.resolve() / "data"

    @property
    def _log(self) -> Path:
        return subfolder(self._home, "logs") / "postgres.log"

    @property
    def _major(self) -> int | None:
        return int((self._data / "PG_VERSION").read_text()) if self._data.exists() else self._wanted_major

    @property
    def _cache(self) -> Path:
        return _NOBODYS_FOLDER if self._runs_as_nobody else platformdirs.user_cache_path("cameo-ops")

    @property
    def _socket_folder(self) -> Path:
        folder = self._folder.resolve() / "socket"
        if _SOCKET_FOLDER.fullmatch(str(folder)):
            return folder
        return Path("/tmp") / f"cameo-ops-{hashlib.sha256(bytes(folder)).hexdigest()[:16]}"


@cache
def _has_user_namespaces() -> bool:
    if not shutil.which("unshare"):
        return False
    return subprocess.run([*_IN_NAMESPACE, "true"], capture_output=True, check=False).returncode == 0
