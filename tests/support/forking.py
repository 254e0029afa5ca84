"""Child processes that start in milliseconds, as forks of a server that has imported the product and its kernels.

The suite starts about a thousand workers and commands, and a new interpreter takes one to three seconds to get as far.
A fork is a process of its own all the same, which can crash, hang and be killed. `test_isolation.py`, and everything
that Airflow starts, use new interpreters.
"""

import atexit
import gc
import importlib
import os
import pkgutil
import select
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from cameo_ops.steps.workers import isolation

start_new_interpreter = isolation._start_child

_CHECKOUT = Path(__file__).parents[2]
_PRELOADED = ("cli", "steps")
_starting = threading.Lock()
_address = None


class Fork:
    """Runs `function(*descriptors, *arguments)`, by default with this process's variables and folder.

    It has the members of `subprocess.Popen` that a worker uses.
    """

    def __init__(self, function, descriptors, arguments=(), env=None, cwd=None):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(_server_address())
        socket.send_fds(connection, [b"."], descriptors)
        self._reports = Connection(connection.detach())
        self._reports.send((function, arguments, dict(env or os.environ), cwd or Path.cwd()))
        self.pid, self.returncode = self._reports.recv(), None

    def kill(self):
        if self.returncode is None and not self._reports.poll():
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    def wait(self):
        if self.returncode is None:
            with self._reports:
                self.returncode = self._reports.recv()
        return self.returncode


def start_worker():
    """Takes the place of `isolation._start_child`."""
    ours, theirs = Pipe()
    with theirs:
        return isolation._Child(Fork(_work, [sys.__stderr__.fileno(), theirs.fileno()]), ours)


def run_command(arguments, **options):
    """Runs `cameo` with these arguments, and returns what `subprocess.run` would."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        command = Fork(_command, [stdout.fileno(), stderr.fileno()], [arguments], **options)
        try:
            status = command.wait()
        finally:
            command.kill()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(arguments, status, stdout.read(), stderr.read())


def _server_address():
    """Starts the server when it is first needed. It ends when this process does, which closes its input."""
    global _address
    with _starting:
        if not _address:
            command = [sys.executable, "-c", f"import {__name__} as forking; forking._serve()"]
            of_no_home = {name: value for name, value in os.environ.items() if name != "CAMEO_HOME"}
            server = subprocess.Popen(
                command, cwd=_CHECKOUT, env=of_no_home, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
            atexit.register(server.stdin.close)
            _address = server.stdout.readline().strip()
            assert _address, "the fork server did not start"
    return _address


# What follows runs in the server, or in its forks.


def _serve():
    from cameo_ops.baselines.warm import compile_kernels
    from cameo_ops.scoring.warm import warm_up

    for package in _PRELOADED:
        path = importlib.import_module(f"cameo_ops.{package}").__path__
        for module in pkgutil.walk_packages(path, f"cameo_ops.{package}."):
            if not module.name.endswith("__main__"):
                importlib.import_module(module.name)
    warm_up()
    compile_kernels()
    gc.freeze()
    isolation._start_child = start_worker

    global _address
    with tempfile.TemporaryDirectory() as folder, _Server(_address := f"{folder}/socket", _Supervisor) as server:
        print(_address, flush=True)
        while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
            server.handle_request()
            server.collect_children()


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    request_queue_size = max_children = 1000
    block_on_close = False


class _Supervisor(socketserver.BaseRequestHandler):
    """Forks once more, so that it can report the id and then the exit status of the process that does the work."""

    def handle(self):
        _, descriptors, _, _ = socket.recv_fds(self.request, 1, 2)
        reports = Connection(self.request.detach())
        job = reports.recv()
        if not (pid := os.fork()):
            reports.close()
            os._exit(_run(descriptors, *job))
        for descriptor in descriptors:
            os.close(descriptor)
        reports.send(pid)
        with suppress(ConnectionError):  # a command that was killed no longer waits for its worker
            reports.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _run(descriptors, function, arguments, env, cwd):
    """Returns the status with which an interpreter would end."""
    try:
        os.setsid()
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update({name: str(value) for name, value in env.items()})
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        tempfile.tempdir = None
        function(*descriptors, *arguments)
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
            return 1
        return end.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
    return 0


def _work(output, connection):
    os.dup2(output, 1)
    os.dup2(output, 2)
    isolation._serve(Connection(connection))


def _command(stdout, stderr, arguments):
    from cameo_ops.cli.main import main

    os.dup2(stdout, 1)
    os.dup2(stderr, 2)
    sys.argv = ["cameo", *arguments]
    main()
