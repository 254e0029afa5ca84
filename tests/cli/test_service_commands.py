import socket
from datetime import date

import psutil
import pytest
from typer.testing import CliRunner

from cameo_ops.cli.main import COMMANDS, build_app
from cameo_ops.local import processes
from cameo_ops.local.home import set_live_since, subfolder
from cameo_ops.local.ports import free_port
from cameo_ops.local.state import State
from tests.support.peers import WebServer, dead_url
from tests.support.rounds import cameo, configure, json_lines, register
from tests.support.wwpdb import StandIn, demo_file, prerelease_files


def invoke(*arguments):
    return CliRunner().invoke(build_app(arguments[:1]), arguments, catch_exceptions=False)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    assert "Usage" in invoke(name, "--help").stdout


def test_init_keeps_an_existing_file(home):
    assert "Wrote" in invoke("init").stdout
    (home / "cameo.toml").write_text("# mine\n")
    assert "Kept" in invoke("init").stdout
    assert (home / "cameo.toml").read_text() == "# mine\n"


def test_looking_at_a_new_home_creates_nothing(home):
    assert json_lines(cameo("status", "--json", status=1))[0]["running"] is False
    assert cameo("results", "2026-05-16", status=2).stderr.startswith("cameo: there is no round named '2026-05-16'")
    assert not home.exists()


@pytest.mark.slow
def test_the_doctor_passes_a_sound_setup(services, home):
    with StandIn() as wwpdb, WebServer() as web:
        wwpdb.release({"1zz1": demo_file("1ceq")})
        wwpdb.announce(prerelease_files({"9zz1": demo_file("1cet")}))
        register(services, "alive", web.url)
        register(services, "dead")
        addresses = {"prerelease_url": wwpdb.prerelease_url, "archive_url": wwpdb.archive_url}
        configure(home, wwpdb=addresses, intake={"port": free_port()})
        result = invoke("doctor", "--json")
    levels = {line["subject"]: line["level"] for line in json_lines(result)}
    assert (result.exit_code, web.requests) == (0, [])
    assert [levels[name] for name in ("database", "outgoing mail", "pre-release", "archive", "server alive")] == [
        "ok"
    ] * 5
    assert [levels[name] for name in ("server dead", "service", "replies")] == ["warning"] * 3


def test_the_doctor_names_each_problem_with_a_remedy(home):
    url = f"postgresql://cameo:hunter2@127.0.0.1:{free_port()}/cameo"
    with StandIn() as empty, socket.create_server(("127.0.0.1", 0)) as taken:
        configure(
            home,
            database={"url": url, "airflow_url": url},
            smtp={"host": "127.0.0.1", "port": free_port()},
            intake={"port": taken.getsockname()[1]},
            wwpdb={"prerelease_url": empty.prerelease_url, "archive_url": empty.archive_url},
        )
        result = invoke("doctor", "--json")
    problems = {line["subject"]: line["remedy"] for line in json_lines(result) if line["level"] == "problem"}
    assert problems.keys() == {"database", "outgoing mail", "replies", "pre-release", "archive"}
    assert (result.exit_code, all(problems.values()), "hunter2" in result.stdout) == (1, True, False)


def test_a_commands_own_service_does_not_pass_for_the_live_one(home):
    set_live_since(home, date(2026, 5, 16))
    subfolder(home, "run")
    supervisor = processes.identify(psutil.Process())
    State(supervisor, {}, dead_url(), ("127.0.0.1", free_port()), is_ready=True, is_on_demand=True).write(home)
    assert "is not live" in cameo("up", status=1).stderr
    assert "The service is not running" in cameo("status", status=1).stdout
