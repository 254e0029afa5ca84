"""Past weeks and a custom round through the real scheduler, on real entries."""

import os
import subprocess
from datetime import date, timedelta

import pytest
import sqlalchemy as sa

from cameo_ops.baselines import DEMO_PREDICTORS
from cameo_ops.local.airflow import setup
from cameo_ops.local.demo.predictors import serving
from cameo_ops.local.home import set_live_since
from cameo_ops.local.ports import free_port
from cameo_ops.local.postgres.database import local_services
from cameo_ops.local.service import running
from cameo_ops.reports.mails.troubles import missed_week_letter
from cameo_ops.settings import load_settings
from cameo_ops.steps.mailing import outbox
from cameo_ops.store import tables
from cameo_ops.store.database import connect
from cameo_ops.wwpdb.library import open_library
from tests.support.airflow import processes_of
from tests.support.peers import WebServer
from tests.support.rounds import (
    CYTOCHROME,
    TRYPSIN,
    cameo,
    configure,
    json_lines,
    open_round,
    register,
    rows,
    snapshot,
    this_week,
)
from tests.support.wwpdb import StandIn, demo_file, entry_file, prerelease_files, write_mirror

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

WEEKS = ["2026-05-16", "2026-05-23"]


def airflow_rows(services, query):
    engine = connect(services.settings.database.airflow_url.get_secret_value())
    with engine.connect() as db:
        found = db.execute(sa.text(query)).all()
    engine.dispose()
    return found


def test_the_sample_weeks_replay_and_later_runs_add_only_what_is_missing(test_data, cluster, home):
    archive = test_data / "pdb-sample/archive"
    nowhere = dict.fromkeys(("prerelease_url", "archive_url", "rcsb_url", "cath_url"), str(home / "no-wwpdb"))
    configure(home, wwpdb=nowhere, dispatch={"interval_seconds": 0})
    configure(home, **{part: {"port": free_port()} for part in ("airflow", "intake", "site")})

    done = cameo("backfill", "2026-05-20", "2026-05-29", "--archive", "archive", "--json", cwd=archive.parent)
    assert [(line["round"], line["kind"], line["succeeded"]) for line in json_lines(done)] == [
        (week, "replay", True) for week in WEEKS
    ]
    assert "2026-05-23 scoring.score (batch 1): done" in done.stderr
    assert processes_of(home) == []
    results = {
        (line["pdb_id"], line["server"]): line
        for week in WEEKS
        for line in json_lines(cameo("results", week, "--json"))
    }
    assert not any(line["blind"] for line in results.values())
    assert 0.3 < results["9RBL", "naive-template"]["scores"]["chain_lddt"] < 0.99
    for pdb_id in ("13JK", "9T0T"):
        assert any("bisyrmsd" in ligand["scores"] for ligand in results[pdb_id, "naive-complex"]["ligands"])

    settings = load_settings()
    with local_services(settings) as services, running(settings, print):
        assert airflow_rows(services, "SELECT DISTINCT run_type FROM dag_run") == [("backfill",)]
        scoring = "SELECT DISTINCT pool FROM task_instance WHERE task_id = 'scoring.score'"
        assert airflow_rows(services, scoring) == [("cameo_other",)]

        # With the service up. One week gets a new server, while an offline round of two ids runs beside it.
        before = snapshot(services)
        assert "done" in cameo("backfill", WEEKS[1]).stdout
        assert snapshot(services) == before

        templates = open_library(str(archive), home / "cache").before(rows(services, tables.round_)[0].week)
        with serving(DEMO_PREDICTORS["best-hit"], templates, "lab@example.test", settings.intake.port) as url:
            cameo("server", "add", "new", "--url", url, "--owner", "lab@example.test")
            cameo("backfill", WEEKS[0], "--server", "NEW")
        lines = json_lines(cameo("results", WEEKS[0], "--json"))
        assert any(line["scores"] for line in lines if line["server"] == "new")
        assert all(line == results[line["pdb_id"], line["server"]] for line in lines if line["server"] != "new")

        files = [archive / entry_file(pdb_id) for pdb_id in ("1out", "1dgc")]
        cameo("round", "create", "old", *files, "--archive", archive, "--cutoff", "1994-01-01", "--offline")
        lines = json_lines(cameo("round", "run", "old", "--json"))
        built = {line["pdb_id"]: line["scores"] for line in lines if line["server"] == "naive-complex"}
        assert min(built["1OUT"]["qs_global"], built["1DGC"]["qs_global"]) > 0.5
        assert rows(services, tables.outbox) == []
        assert airflow_rows(services, "SELECT task_id FROM log WHERE event = 'state mismatch'") == [], (
            "none was retried"
        )
    assert load_settings().live_since is None


def test_a_live_home_that_is_down_does_the_backfill_alone_and_a_rerun_mends_it(
    services, home, new_database, mailbox, tmp_path
):
    day = date(2020, 2, 5)
    entries = {"2zz1": (demo_file(CYTOCHROME), day), "2zz2": (demo_file(TRYPSIN), day)}
    mirror = write_mirror(tmp_path / "mirror", entries | {"1zz1": (demo_file("2pcb"), day - timedelta(days=7))})
    (mirror / entry_file("2zz2")).write_bytes(b"\x1f\x8b\x08\x00")
    with StandIn() as wwpdb, WebServer() as server:
        # It has missed two Saturdays, and owes a blind request and a mail.
        wwpdb.announce(prerelease_files({"9zz1": demo_file(TRYPSIN)}))
        configure(home, wwpdb=wwpdb.settings, database={"airflow_url": new_database()}, quality={"max_models": 0})
        configure(home, **{part: {"port": free_port()} for part in ("airflow", "intake", "site")})
        set_live_since(home, first_week := this_week() - timedelta(weeks=2))
        subprocess.run(setup.MIGRATE, env=os.environ | setup.environment(load_settings()), check=True)
        register(services, "lab", server.url)
        open_round(services, [CYTOCHROME], ["lab"])
        with services.engine.begin() as db:
            db.execute(sa.update(tables.call).values(is_blind=True))
        outbox.post(services, missed_week_letter("operator@localhost", first_week))

        (half,) = json_lines(cameo("backfill", day, "--archive", mirror, "--json", status=1))
        write_mirror(mirror, entries)
        (whole,) = json_lines(cameo("backfill", day, "--json"))
    assert (half["succeeded"], half["targets"], "2ZZ2" in half["error"]) == (False, 1, True)
    assert (whole["succeeded"], whole["targets"], whole["scored"]) == (True, 2, 2)
    assert (wwpdb.requests, server.requests, mailbox.mails) == ([], [], [])
    assert {row.week for row in rows(services, tables.round_)} == {None, date(2020, 2, 1)}
    with local_services(load_settings()) as reloaded:
        assert airflow_rows(reloaded, "SELECT schemaname FROM pg_tables WHERE tablename = 'dag_run'") == [("public",)]
        assert airflow_rows(reloaded, "SELECT dag_id FROM dag_run UNION SELECT job_type FROM job") == []
    assert (load_settings().live_since, processes_of(home)) == (first_week, [])
