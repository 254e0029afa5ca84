import os
import socket
import sys
from datetime import UTC, date, datetime

import pytest

from cameo_ops.domain.errors import CameoError
from cameo_ops.local import daemon, logs, processes
from cameo_ops.local.demo.home import demo_settings
from cameo_ops.local.home import set_live_since, subfolder
from cameo_ops.local.parts import BackOff, Part
from cameo_ops.local.service import only_service
from cameo_ops.local.state import State
from cameo_ops.settings import load_settings
from tests.support.airflow import processes_of
from tests.support.peers import eventually
from tests.support.rounds import cameo, configure

STUBBORN_CHILD = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)"
PARENT = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {STUBBORN_CHILD!r}], start_new_session=True)"


@pytest.mark.parametrize(
    ("moment", "week"),
    [
        (datetime(2026, 5, 15, 23, tzinfo=UTC), date(2026, 5, 16)),
        (datetime(2026, 5, 18, 12, tzinfo=UTC), date(2026, 5, 16)),
        (datetime(2026, 5, 19, 0, tzinfo=UTC), date(2026, 5, 23)),
    ],
)
def test_the_first_live_week_leaves_servers_a_day(home, moment, week):
    assert daemon.first_live_week(load_settings(), moment) == week


@pytest.mark.slow
def test_down_ends_what_a_killed_service_left_but_no_stranger_with_a_reused_id(home, services, tmp_path):
    subfolder(tmp_path, "other")
    subfolder(home, "run")
    part, stranger = (
        Part(folder, "scheduler", [sys.executable, "-c", PARENT], os.environ) for folder in (home, tmp_path / "other")
    )
    try:
        (orphan,) = eventually(part.process.children)
        part.process.kill()
        reused = stranger.process.pid, stranger.identity[1] - 100
        State(reused, {"scheduler": part.identity, "courier": stranger.identity}, "", ("", 0), True).write(home)
        assert "not running" in cameo("status", status=1).stdout
        assert "stopped" in cameo("down").stdout
        assert [processes.is_alive(process) for process in (orphan, stranger.process)] == [False, True]
        assert "was not running" in cameo("down").stdout
    finally:
        processes.end([part.process, stranger.process])


def test_a_restart_ends_the_orphans_of_that_part_alone(home):
    renaming = "import setproctitle; setproctitle.setproctitle('as Airflow does'); " + STUBBORN_CHILD
    command = [sys.executable, "-c", PARENT.replace(repr(STUBBORN_CHILD), repr(renaming))]
    dying, other = (Part(subfolder(home, "."), name, command, os.environ) for name in ("scheduler", "site"))
    try:
        (orphan,), (bystander,) = eventually(dying.process.children), eventually(other.process.children)
        eventually(lambda: orphan.cmdline()[0].startswith("as"))
        dying.process.kill()
        eventually(dying.has_ended)
        dying.restart()
        assert list(map(processes.is_alive, (orphan, bystander, dying.process))) == [False, True, True]
    finally:
        processes.end([dying.process, other.process])


def test_a_part_that_keeps_dying_is_tried_ever_less_often_and_forgiven_later():
    back_off, attempts = BackOff(), []
    for second in (*range(200), *range(1000, 1007)):
        if back_off.is_due(second):
            back_off.note_attempt(second)
            attempts.append(second)
    assert attempts == [0, 2, 6, 14, 30, 62, 122, 182, 1000, 1002, 1006]


def test_logs_rotate_under_a_writer_that_keeps_them_open(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "MAX_BYTES", 10)
    with (tmp_path / "site.log").open("ab", buffering=0) as writer:
        for line in (b"a" * 11, b"b" * 11, b"c" * 11, b"d" * 11, b"short"):
            writer.write(line)
            logs.rotate(tmp_path)
    kept = {path.name: path.read_bytes() for path in tmp_path.glob("site.*")}
    assert kept == {"site.log": b"short", "site.log.1": b"d" * 11, "site.log.2": b"c" * 11, "site.log.3": b"b" * 11}


def test_a_home_has_one_service(home):
    with only_service(home), pytest.raises(CameoError, match="already running"), only_service(home):
        pass


@pytest.mark.slow
def test_up_says_why_it_could_not_start(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        configure(home, intake={"port": taken.getsockname()[1]})
        assert "cameo: the courier cannot listen on 127.0.0.1" in cameo("up", status=1).stderr
    assert processes_of(home) == []
    assert load_settings().live_since is None


def test_the_demo_keeps_out_of_a_live_home_and_the_default_one(home, monkeypatch):
    assert demo_settings().home == home
    set_live_since(home, date(2026, 5, 16))
    assert demo_settings().home != home
    monkeypatch.delenv("CAMEO_HOME")
    assert demo_settings().home != load_settings().home
