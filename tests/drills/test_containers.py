"""The image's steps and the Compose file's services, with Redis, three Celery workers that share no folder, and S3."""

from contextlib import ExitStack

import httpx
import pytest
import sqlalchemy as sa

from cameo_ops import bundled
from cameo_ops.steps.accounts.baselines import register_baselines
from cameo_ops.steps.calls import opening
from cameo_ops.steps.runners.baselines import run_baselines
from cameo_ops.steps.runners.batches import plan_runs
from cameo_ops.store.database import connect
from tests.support.containers import Containers, build_image, compose_folder, compose_services, program
from tests.support.peers import eventually
from tests.support.rounds import cameo, close_and_score, json_lines
from tests.support.s3 import s3_server
from tests.support.wwpdb import demo_file

pytestmark = [pytest.mark.drill, pytest.mark.timeout(2400)]

TARGETS = [demo_file(name) for name in ("1lfm", "2f91", "2pwz", "4zhl", "1cet", "1npm")]
CREATE = ("round", "create", "spread", *map(str, TARGETS), "--archive", str(bundled.TEMPLATES), "--cutoff", "none")
PARTS = ("api-server", "scheduler", "dag-processor", "triggerer", "worker", "scorer.1", "scorer.2", "courier", "site")


def scores_on_one_machine(services):
    cameo(*CREATE)
    register_baselines(services)
    opening.open_call(services, "spread")
    for batch in plan_runs(services, "spread"):
        run_baselines(services, "spread", batch.request_ids)
    close_and_score(services, "spread")
    return json_lines(cameo("results", "spread", "--json"))


def test_a_round_on_several_machines_gives_the_scores_of_one(services, tmp_path, new_database, mailbox):
    program("redis-server")
    image = build_image(tmp_path / "image")
    with ExitStack() as stack:
        files = stack.enter_context(s3_server(tmp_path / "s3"))
        sections = {
            "files": files,
            "smtp": {"host": "127.0.0.1", "port": mailbox.port, "security": "none", "operator": "op@example.test"},
            "wwpdb": services.settings.wwpdb.model_dump(),
            "week": {"poll_seconds": 1},
            "scoring": {"batch_size": 2},
            "monitor": {"low_disk_gigabytes": 0},
        }
        variables = {
            f"CAMEO_{name}__{key}".upper(): value for name in sections for key, value in sections[name].items()
        }
        described = compose_services(compose_folder(tmp_path, **variables, CAMEO_SCORER_SLOTS=1, CAMEO_WORKER_SLOTS=2))
        assert described.keys() == {"postgres", "redis", "setup", *(name.partition(".")[0] for name in PARTS)}
        databases = {"cameo": new_database(), "airflow": new_database()}
        containers = Containers(tmp_path / "containers", image, described, databases)
        stack.callback(containers.stop)

        containers.start("redis", "--bind", "127.0.0.1", "--port", containers.ports["6379"], "--dir", str(tmp_path))
        containers.wait_until_healthy("redis")
        for _ in range(2):  # as at every start
            containers.run("setup")
        for name in PARTS:
            containers.start(name)
        for name in PARTS:
            containers.wait_until_healthy(name)

        def command(*words, status=0):
            return containers.run("worker", "cameo", *words, status=status)

        command(*CREATE)
        spread = json_lines(command("round", "run", "spread", "--json"))
        assert sum("lddt" in line["scores"] for line in spread) >= 10
        assert spread == scores_on_one_machine(services)
        scored = {name for name in PARTS if any(containers.home(name).glob("**/task_id=scoring.score"))}
        assert scored == {"scorer.1", "scorer.2"}
        assert [name for name in PARTS if (containers.home(name) / "files").exists()] == []

        site, airflow = (f"http://127.0.0.1:{containers.ports[port]}" for port in ("8000", "8080"))
        command("round", "publish", "spread")
        assert len(httpx.get(f"{site}/downloads/spread.tar", timeout=60).raise_for_status().content) > 100_000
        login = {"username": "admin", "password": described["site"]["environment"]["CAMEO_AIRFLOW__PASSWORD"]}
        token = httpx.post(f"{airflow}/auth/token", json=login, timeout=60).json()["access_token"]
        assert "naive-complex" in httpx.get(f"{airflow}/cameo/servers", cookies={"_token": token}, timeout=60).text
        assert httpx.get(f"{airflow}/cameo/servers").status_code == 401
        assert httpx.post(f"{airflow}/auth/token", json=login | {"password": "admin"}, timeout=60).status_code == 401

        with connect(databases["airflow"]).connect() as db:
            db.execute(sa.text("UPDATE celery_taskmeta SET date_done = '2000-01-01'"))
            db.commit()
            results = sa.text("SELECT count(*) FROM celery_taskmeta WHERE date_done < '2001-01-01'")
            assert db.scalar(results) > 0
            command("prune")
            assert db.scalar(results) == 0

        # From S3 into a home of one machine.
        command("backup", str(tmp_path / "backup"))
        elsewhere = {"CAMEO_HOME": str(tmp_path / "restored"), "PATH": image["PATH"]}
        cameo("restore", tmp_path / "backup", env=elsewhere)
        assert json_lines(cameo("results", "spread", "--json", env=elsewhere)) == spread

        assert json_lines(command("status", "--json"))[0]["healthy"]
        for name in ("courier", "site"):
            containers.running[name].terminate()
            containers.running[name].wait(120)
        assert "no courier runs" in command("round", "run", "spread", status=1).stderr

        # To `cameo up` this is an Airflow that a lab already has.
        stack.callback(command, "down")
        assert "beside the Airflow" in command("up").stderr
        assert json_lines(command("status", "--json"))[0]["healthy"]
        containers.running["api-server"].terminate()
        eventually(lambda: containers.running["api-server"].poll() is not None)
        assert json_lines(command("status", "--json", status=1))[0]["unhealthy"] == ["api-server"]
