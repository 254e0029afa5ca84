"""Past weeks and a custom round through the real scheduler."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
import sqlalchemy as sa

from cameo_ops.baselines import DEMO_PREDICTORS
from cameo_ops.domain.weeks import WEEK
from cameo_ops.local.airflow import setup
from cameo_ops.local.airflow.on_demand import on_demand
from cameo_ops.local.demo.predictors import serving
from cameo_ops.local.home import set_live_since
from cameo_ops.local.ports import free_port
from cameo_ops.reports.mails.troubles import missed_week_letter
from cameo_ops.settings import load_settings
from cameo_ops.steps.mailing import outbox
from cameo_ops.steps.rounds.replay import prepare_week
from cameo_ops.store import tables
from cameo_ops.store.database import connect
from cameo_ops.wwpdb.library import open_library
from tests.support.airflow import processes_of
from tests.support.peers import WebServer
from tests.support.rounds import (
    CYTOCHROME,
    DIMER,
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

WEDNESDAY = date(2020, 2, 5)
WEEKS = ["2020-02-01", "2020-02-08"]
ENTRIES = {
    "1zz1": (demo_file("2pcb"), WEDNESDAY - WEEK),  # the template of the cytochrome
    "1zz2": (demo_file("1ceq"), WEDNESDAY - WEEK),  # 3zz1 without its ligand
    "1zz3": (demo_file("1mld"), WEDNESDAY - WEEK),  # the template of the dimer
    "2zz1": (demo_file(CYTOCHROME), WEDNESDAY),
    "2zz2": (demo_file(TRYPSIN), WEDNESDAY),
    "3zz1": (demo_file("1cet"), WEDNESDAY + WEEK),
}


@pytest.fixture
def mirror(tmp_path):
    """An archive in which one entry of the first week is cut short."""
    mirror = write_mirror(tmp_path / "mirror", ENTRIES)
    (mirror / entry_file("2zz2")).write_bytes(b"\x1f\x8b\x08\x00")
    return mirror


@pytest.fixture(autouse=True)
def _own_airflow(services, home, new_database):
    configure(home, database={"airflow_url": new_database()}, quality={"max_models": 0})
    configure(home, **{part: {"port": free_port()} for part in ("airflow", "intake", "site")})


def airflow_rows(query):
    engine = connect(load_settings().database.airflow_url.get_secret_value())
    with engine.connect() as db:
        found = db.execute(sa.text(query)).all()
    engine.dispose()
    return found


def test_weeks_are_replayed_and_later_runs_add_only_what_is_missing(services, home, mirror):
    prepare_week(services, date.fromisoformat(WEEKS[0]), str(mirror))
    assert len(rows(services, tables.target)) == 1
    write_mirror(mirror, ENTRIES)

    with on_demand(load_settings(), print, expects_mail=True):  # the commands below find it running
        done = cameo("backfill", WEDNESDAY, "2020-02-14", "--archive", mirror.name, "--json", cwd=mirror.parent)
        mended, _ = lines = json_lines(done)
        assert [(line["round"], line["kind"], line["succeeded"]) for line in lines] == [
            (week, "replay", True) for week in WEEKS
        ]
        assert (mended["targets"], mended["scored"]) == (2, 2), "the trypsin has no template"
        assert f"{WEEKS[1]} scoring.score (batch 1): done" in done.stderr
        results = {
            (line["pdb_id"], line["server"]): line
            for week in WEEKS
            for line in json_lines(cameo("results", week, "--json"))
        }
        assert not any(line["blind"] for line in results.values())
        assert 0.3 < results["2ZZ1", "naive-template"]["scores"]["chain_lddt"] < 0.99
        assert any("bisyrmsd" in ligand["scores"] for ligand in results["3ZZ1", "naive-complex"]["ligands"])
        assert airflow_rows("SELECT DISTINCT run_type FROM dag_run") == [("backfill",)]
        scoring_pools = "SELECT DISTINCT pool FROM task_instance WHERE task_id = 'scoring.score'"
        assert airflow_rows(scoring_pools) == [("cameo_other",)]

        before = snapshot(services)
        assert "done" in cameo("backfill", WEEKS[1]).stdout
        assert snapshot(services) == before

        # One week gets a new server, while an offline round of the user's own runs beside it.
        templates = open_library(str(mirror), home / "cache").before(date.fromisoformat(WEEKS[0]))
        cameo("round", "create", "own", demo_file(DIMER), "--archive", mirror, "--cutoff", WEDNESDAY, "--offline")
        with (
            serving(DEMO_PREDICTORS["best-hit"], templates, "lab@example.test", load_settings().intake.port) as url,
            ThreadPoolExecutor() as pool,
        ):
            own_round = pool.submit(cameo, "round", "run", "own", "--json")
            cameo("server", "add", "new", "--url", url, "--owner", "lab@example.test")
            cameo("backfill", WEEKS[0], "--server", "NEW")
        lines = json_lines(cameo("results", WEEKS[0], "--json"))
        assert any(line["scores"] for line in lines if line["server"] == "new")
        assert all(line == results[line["pdb_id"], line["server"]] for line in lines if line["server"] != "new")
        built = {line["server"]: line["scores"] for line in json_lines(own_round.result())}
        assert built["naive-complex"]["qs_global"] > 0.5

        assert rows(services, tables.outbox) == []
        assert airflow_rows("SELECT task_id FROM log WHERE event = 'state mismatch'") == [], "none was retried"
    assert (load_settings().live_since, processes_of(home)) == (None, [])


def test_a_live_home_that_is_down_does_the_backfill_alone(services, home, mailbox, mirror):
    with StandIn() as wwpdb, WebServer() as server:
        # It has missed two Saturdays, and owes a blind request and a mail.
        wwpdb.announce(prerelease_files({"9zz1": demo_file(TRYPSIN)}))
        configure(home, wwpdb=wwpdb.settings)
        set_live_since(home, first_week := this_week() - 2 * WEEK)
        subprocess.run(setup.MIGRATE, env=os.environ | setup.environment(load_settings()), check=True)
        register(services, "lab", server.url)
        open_round(services, [CYTOCHROME], ["lab"])
        with services.engine.begin() as db:
            db.execute(sa.update(tables.call).values(is_blind=True))
        outbox.post(services, missed_week_letter("operator@localhost", first_week))

        (half,) = json_lines(cameo("backfill", WEDNESDAY, "--archive", mirror, "--json", status=1))
    assert (half["succeeded"], half["targets"], half["scored"], "2ZZ2" in half["error"]) == (False, 1, 2, True)
    assert (wwpdb.requests, server.requests, mailbox.mails) == ([], [], [])
    assert {row.week for row in rows(services, tables.round_)} == {None, date.fromisoformat(WEEKS[0])}
    assert airflow_rows("SELECT schemaname FROM pg_tables WHERE tablename = 'dag_run'") == [("public",)]
    assert airflow_rows("SELECT dag_id FROM dag_run UNION SELECT job_type FROM job") == []
    assert (load_settings().live_since, processes_of(home)) == (first_week, [])
