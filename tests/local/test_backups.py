import json
import os
import threading
from contextlib import closing

import pytest
import sqlalchemy as sa

from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.local.airflow import setup
from cameo_ops.local.backups import back_up, restore
from cameo_ops.local.home import set_live_since
from cameo_ops.local.postgres.database import local_services
from cameo_ops.settings import load_settings
from cameo_ops.store import tables
from cameo_ops.store.database import connect
from tests.support.rounds import (
    CYTOCHROME,
    ROUND,
    answer,
    cameo,
    close_and_score,
    configure,
    open_round,
    rows,
    snapshot,
    structure,
    this_week,
)


def quiet(line):
    pass


def new_home(folder, new_database):
    configure(folder, database={"url": new_database(), "airflow_url": new_database()})
    return folder


def in_airflow(settings, statement):
    engine = connect(settings.database.airflow_url.get_secret_value())
    with engine.begin() as db, closing(db.execute(sa.text(statement))) as found:
        value = found.scalar() if found.returns_rows else None
    engine.dispose()
    return value


def stored_files(services):
    return {row.sha256: services.files.get(row.sha256) for row in rows(services, tables.file)}


@pytest.mark.slow
def test_a_private_home_comes_back_whole_and_its_open_round_goes_on(cluster, home, tmp_path):
    configure(home, site={"title": "Our benchmark"})
    set_live_since(home, this_week())
    with local_services(load_settings()) as services:
        open_round(services, [CYTOCHROME], ["one"])
        answer(services, "one", structure(CYTOCHROME))
        keys = setup.environment(services.settings)["AIRFLOW__CORE__FERNET_KEY"], setup.password(home)
        in_airflow(services.settings, "CREATE TABLE dag_run AS SELECT 'in flight' AS state")
        assert "2 files, 2 of them new" in cameo("backup", tmp_path / "backups").stdout
        before = snapshot(services), stored_files(services)
    assert (tmp_path / "backups").stat().st_mode & 0o077 == 0

    other = tmp_path / "another home"
    there = os.environ | {"CAMEO_HOME": str(other)}
    cameo("init", env=there)
    cameo("restore", tmp_path / "backups", env=there)
    assert (other / "cameo.toml").read_text() == (home / "cameo.toml").read_text()
    with local_services(load_settings(other)) as services:
        assert (snapshot(services), stored_files(services)) == before
        restored = setup.environment(services.settings)["AIRFLOW__CORE__FERNET_KEY"]
        assert (restored, setup.password(other)) == keys
        assert in_airflow(services.settings, "SELECT state FROM dag_run") == "in flight"
        close_and_score(services)
        assert [row.lddt for row in rows(services, tables.evaluation)] == [pytest.approx(1, abs=0.01)]
    assert ROUND in cameo("results", ROUND, env=there).stdout
    assert "is not empty" in cameo("restore", tmp_path / "backups", env=there, status=2).stderr


@pytest.mark.slow
def test_backups_share_their_files_and_the_latest_is_restored(services, tmp_path, new_database):
    place = tmp_path / "backups"
    open_round(services, [CYTOCHROME], ["one"])
    first = back_up(services.settings, place, quiet)
    answer(services, "one", structure(CYTOCHROME))
    services.settings.live_since = week = this_week()
    second = back_up(services.settings, place, quiet)
    assert (first.new_files, second.files, second.new_files) == (1, 2, 1)

    with pytest.raises(InputError, match="name empty databases"):
        restore(tmp_path / "same databases", place, quiet)
    for source, messages, live_since in ((place, 1, week), (first.backup, 0, None)):
        other = new_home(tmp_path / f"home-{messages}", new_database)
        restore(other, source, quiet)
        with local_services(load_settings(other)) as restored:
            assert (len(rows(restored, tables.message)), restored.settings.live_since) == (messages, live_since)


@pytest.mark.slow
def test_a_backup_beside_a_writer_lacks_no_file_that_it_names(services, tmp_path, new_database):
    stop = threading.Event()

    def write():
        while not stop.wait(0.005):
            with services.engine.begin() as db:
                services.files.put(db, os.urandom(8))

    (writer := threading.Thread(target=write)).start()
    try:
        back_up(services.settings, tmp_path / "backups", quiet)
    finally:
        stop.set()
        writer.join()
    restore(new_home(tmp_path / "other", new_database), tmp_path / "backups", quiet)
    with local_services(load_settings(tmp_path / "other")) as restored:
        assert 0 < len(stored_files(restored)) < len(stored_files(services))


@pytest.mark.slow
def test_a_damaged_file_is_named_and_costs_no_other(services, home, tmp_path):
    with services.engine.begin() as db:
        cut, gone, _ = (services.files.put(db, data) for data in (b"cut", b"gone", b"sound"))
    next(home.glob(f"files/*/{cut}.zst")).write_bytes(b"\x1f\x8b\x08")
    (unreadable := next(home.glob(f"files/*/{gone}.zst"))).unlink()
    unreadable.mkdir()
    done = cameo("backup", tmp_path / "backups", status=1)
    assert "3 files, 1 of them new" in done.stdout
    assert done.stderr.split()[-2:] == sorted([cut, gone])


def test_what_is_no_usable_backup_is_refused_before_anything_is_written(services, home, tmp_path):
    with pytest.raises(InputError, match="lie in one another"):
        back_up(services.settings, home / "backups", quiet)
    with pytest.raises(InputError, match="holds no backup"):
        restore(tmp_path / "other", tmp_path, quiet)
    manifest = back_up(services.settings, tmp_path / "backups", quiet).backup / "backup.json"
    sound = json.loads(manifest.read_text())
    for change, words in (({"schema": "9999"}, "newer"), ({"format": 2}, "newer"), ({"format": None}, "damaged")):
        manifest.write_text(json.dumps(sound | change))
        with pytest.raises(CameoError, match=words):
            restore(tmp_path / "other", tmp_path / "backups", quiet)
    manifest.with_name("cameo.dump").unlink()
    with pytest.raises(InputError, match=r"lacks cameo\.dump"):
        restore(tmp_path / "other", tmp_path / "backups", quiet)
    assert not (tmp_path / "other").exists()


@pytest.mark.slow
def test_a_move_keeps_the_other_settings_and_mends_a_store_that_it_shares(services, home, tmp_path, new_database):
    configure(home, files={"url": str(home / "files")}, site={"title": "Ours", "link_days": 3})
    with services.engine.begin() as db:
        sha256 = services.files.put(db, b"a model")
    back_up(load_settings(), tmp_path / "backups", quiet)
    next(home.glob(f"files/*/{sha256}.zst")).write_bytes(b"rot")
    configure(other := new_home(tmp_path / "other", new_database), site={"title": "Moved"})
    assert restore(other, tmp_path / "backups", quiet).new_files == 1
    moved = load_settings(other)
    assert (moved.site.title, moved.site.link_days, moved.smtp) == ("Moved", 3, services.settings.smtp)
    assert services.files.get(sha256) == b"a model"
