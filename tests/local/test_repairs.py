"""Backup and restore verify both sides, and repair from whichever is whole."""

import os
from dataclasses import replace
from itertools import takewhile

import pytest

from cameo_ops.local.backups import back_up, restore
from cameo_ops.store.files import FileStore
from tests.local.test_backups import new_home, quiet
from tests.support.rounds import cameo, configure
from tests.support.traps import damage

pytestmark = pytest.mark.slow

CONTENTS = [word * 50 for word in (b"first", b"second", b"third", b"fourth", b"fifth")]


@pytest.fixture
def stored(services, tmp_path):
    """The files' hashes, and the services as if the backup were their store."""
    with services.engine.begin() as db:
        hashes = [services.files.put(db, data) for data in CONTENTS]
    back_up(services.settings, tmp_path / "backups", quiet)
    return hashes, replace(services, files=FileStore(str(tmp_path / "backups" / "files")))


def listed_under(text, heading):
    return {*takewhile(lambda line: len(line) == 64, text.partition(f"{heading}:\n")[2].splitlines())}


def test_a_backup_repairs_either_side_and_says_so(services, stored, tmp_path):
    hashes, backup = stored
    for side, (flipped, lost) in ((services, hashes[:2]), (backup, hashes[2:4])):
        damage(side, flipped)
        damage(side, lost, lose=True)
    said = cameo("backup", tmp_path / "backups").stdout
    assert "5 files, 0 of them new" in said
    assert listed_under(said, "in the store, from the backup") == set(hashes[:2])
    assert listed_under(said, "in the backup, from the store") == set(hashes[2:4])
    assert list(map(services.files.get, hashes)) == list(map(backup.files.get, hashes)) == CONTENTS
    assert "Repaired" not in cameo("backup", tmp_path / "backups").stdout

    damage(services, hashes[4])
    damage(backup, hashes[4])
    assert cameo("backup", tmp_path / "backups", status=1).stderr.split()[-1] == hashes[4]


def test_a_restore_repairs_its_backup_from_a_store_that_is_whole(services, stored, tmp_path, new_database):
    hashes, backup = stored
    damage(backup, hashes[0])
    configure(other := new_home(tmp_path / "other", new_database), files={"url": str(services.files.folder)})
    said = cameo("restore", tmp_path / "backups", env=os.environ | {"CAMEO_HOME": str(other)}).stdout
    assert listed_under(said, "in the backup, from the store") == {hashes[0]}
    assert backup.files.get(hashes[0]) == CONTENTS[0]


def test_a_restore_names_what_neither_side_has(stored, tmp_path, new_database):
    hashes, backup = stored
    damage(backup, hashes[0])
    copied = restore(new_home(tmp_path / "other", new_database), tmp_path / "backups", quiet)
    assert (copied.new_files, copied.damaged) == (4, hashes[:1])
