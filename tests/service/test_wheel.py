"""The built wheel, outside the checkout."""

import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import zipfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import sqlalchemy as sa
from uv import find_uv_bin

from cameo_ops.local.postgres.database import local_services
from cameo_ops.settings import load_settings
from cameo_ops.store.database import connect
from tests.support.airflow import processes_of
from tests.support.rounds import cameo, json_lines

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
MAPPED = ("dags", "plugins", "sql", "email_templates")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, since a build leaves folders that would hide a missing file from the next one."""
    source = tmp_path_factory.mktemp("source")
    for name in ("cameo_ops", *MAPPED):
        shutil.copytree(CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    run(find_uv_bin(), "build", "--wheel", "--offline", "--no-build-isolation", "--python", sys.executable, cwd=source)
    return next(source.glob("dist/*.whl"))


def test_the_wheel_holds_the_whole_tree(wheel):
    tree = {
        ("cameo_ops/" if name in MAPPED else "") + path.relative_to(CHECKOUT).as_posix()
        for name in ("cameo_ops", *MAPPED)
        for path in (CHECKOUT / name).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == tree


@pytest.mark.timeout(1200)
def test_the_installed_demo_runs_with_its_ports_taken_and_leaves_nothing_behind(wheel, cluster, tmp_path, monkeypatch):
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    run(find_uv_bin(), "pip", "install", "--offline", "--no-deps", "--compile-bytecode", "--python", python, wheel)
    # The dependencies are borrowed, so that the test needs no network. The checkout's editable link is not followed.
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert str(packages) in run(python, "-c", "import cameo_ops.dags as d; print(d.__file__)", cwd=tmp_path).stdout
    for kernel in CHECKOUT.glob("cameo_ops/**/*.nb[ic]"):  # compiling them again would take a minute
        shutil.copy(kernel, packages / kernel.relative_to(CHECKOUT))

    home = tmp_path / "a home with spaces"
    monkeypatch.setenv("CAMEO_HOME", str(home))
    offline = {**os.environ, "no_proxy": ""} | dict.fromkeys(("http_proxy", "https_proxy"), "http://127.0.0.1:9")
    with ExitStack() as stack:
        for port in (8080, 8000, 2525, 5432):
            with suppress(OSError):  # taken already
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
        done = run(python.with_name("cameo"), "demo", "--exit", cwd=tmp_path, env=offline)
    assert processes_of(home) == []
    for words in ("15 bundled structures", "best-hit", "http://127.0.0.1:", "password", "index.html"):
        assert words in done.stdout
    assert len(done.stdout.splitlines()) <= 24

    lines = json_lines(cameo("results", "demo", "--json"))
    assert len({line["pdb_id"] for line in lines}) >= 12
    total = {
        server: sum(line["scores"]["lddt"] for line in lines if line["server"] == server)
        for server in {line["server"] for line in lines}
    }
    assert total["best-hit"] > total["distant-hit"] > total["backbone-only"] > 0
    assert total["naive-complex"] == pytest.approx(total["best-hit"], rel=0.01), "one method, as a task and a server"
    chloroquine = next(line for line in lines if (line["pdb_id"], line["server"]) == ("1CET", "naive-complex"))
    assert any(ligand["component"] == "CLQ" and "bisyrmsd" in ligand["scores"] for ligand in chloroquine["ligands"])
    judged = json_lines(cameo("compare", "--round", "demo", "--qe", "--json"))
    areas = {line["server"]: line["confidence"]["roc_auc"] for line in judged}
    assert areas["baseline-potential"] > areas["naive-conservation"]
    table = cameo("compare", "--round", "demo", "--qe").stdout
    assert all(name in table for name in areas)
    mails = [path.name for path in (home / "mail").glob("*.eml")]
    assert sum("summary" in name for name in mails) == 3
    assert any(name.startswith("backbone-only") and "alert" in name for name in mails)
    assert not any(name.startswith("best-hit") and "alert" in name for name in mails)
    assert {path.stat().st_mode & 0o777 for path in (home / "airflow").glob("*.json")} == {0o600}

    with local_services(load_settings()) as services:
        engine = connect(services.settings.database.airflow_url.get_secret_value())
        with engine.connect() as db:
            assert db.execute(sa.text("SELECT dag_id, state FROM dag_run")).all() == [("cameo_round", "success")]
        engine.dispose()
    assert load_settings().live_since is None

    assert (
        run(python.with_name("cameo"), "demo", cwd=tmp_path, env=offline).stdout.split("http://")[0]
        == done.stdout.split("http://")[0]
    )
    assert len(list((home / "mail").glob("*.eml"))) == len(mails)
    assert processes_of(home) == []
