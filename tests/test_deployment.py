"""The Compose file and the systemd unit, as their own tools read them. A drill runs the services."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from cameo_ops.domain.rounds import PROGRAM_QUEUE, SCORING_QUEUE
from cameo_ops.local.airflow.setup import TUNING, pools
from cameo_ops.settings import load_settings
from tests.support.containers import CHECKOUT, compose_folder, compose_services, instructions, program, run

MAIL = {"CAMEO_SMTP__HOST": "mail.example.test", "CAMEO_SMTP__OPERATOR": "operator@example.test"}


def test_every_service_is_checked_restarted_and_on_loopback(tmp_path, home):
    services = compose_services(compose_folder(tmp_path, **MAIL))
    setup = services.pop("setup")
    for service in services.values():
        assert (service["restart"], bool(service["healthcheck"]["test"])) == ("unless-stopped", True)
        assert {port["host_ip"] for port in service.get("ports", ())} <= {"127.0.0.1"}
        assert service["volumes"]
    assert services["scheduler"]["environment"].items() >= TUNING.items()
    queues = {queue for service in services.values() for word in service["command"] for queue in word.split(",")}
    assert queues >= {"default", PROGRAM_QUEUE, SCORING_QUEUE}
    assert set(re.findall(r"pools set (\w+)", setup["command"][-1])) == pools(load_settings()).keys()


def test_no_secret_has_a_default(tmp_path):
    docker = compose_folder(tmp_path, **MAIL)
    env, other = docker / ".env", compose_folder(tmp_path / "other") / ".env"
    assert env.stat().st_mode & 0o777 == 0o600
    run(docker / "new-env.sh", status=2)
    lines = env.read_text().splitlines()
    secrets = [line for line in lines if re.match(r"\w+(PASSWORD|SECRET|KEY)=", line)]
    assert len(secrets) == 6
    assert not set(secrets) & set(other.read_text().splitlines())
    for secret in secrets:
        env.write_text("\n".join(line for line in lines if line != secret))
        refused = run(program("docker-compose"), "config", cwd=docker, env={"HOME": str(docker)}, status=1)
        assert secret.partition("=")[0] in refused.stderr


def test_the_image_is_not_root_and_its_context_holds_all_that_it_copies():
    steps = instructions()
    assert [rest for word, rest in steps if word == "USER"] == ["cameo"]
    copied = {source for word, rest in steps if word == "COPY" for source in rest.split()[:-1]}
    assert copied == set(re.findall(r"^!(.+)", (CHECKOUT / ".dockerignore").read_text(), re.MULTILINE))


def test_the_manual_gives_a_labs_own_airflow_the_same_tuning():
    manual = (CHECKOUT / "docs/deployment.md").read_text()
    assert [name for name, value in TUNING.items() if f"{name}={value}\n" not in manual] == []


def test_systemd_takes_the_unit(tmp_path):
    analyze = shutil.which("systemd-analyze") or pytest.skip("systemd is not installed")
    text = (CHECKOUT / "deploy/cameo-ops.service").read_text()
    installed = re.sub(r"(?<=ExecStart=)\S+/bin", str(Path(sys.executable).parent), text)
    (tmp_path / "cameo-ops.service").write_text(installed)
    assert "cameo-ops.service" not in run(analyze, "verify", tmp_path / "cameo-ops.service").stderr
