"""A model's content is stored once, and stays readable whatever becomes of the reply that holds it."""

import gzip
import hashlib
import random
import subprocess
import sys

import pytest

from cameo_ops.local.backups import back_up, restore
from cameo_ops.steps.calls import closing
from cameo_ops.steps.rounds import erasing
from cameo_ops.store import tables
from cameo_ops.store.compression import Compressed
from cameo_ops.store.files import DamagedFileError, FileStore
from cameo_ops.store.pruning import kept_hashes
from tests.local.test_backups import new_home, quiet
from tests.support.rounds import CYTOCHROME, ROUND, answer, atoms_only, cameo, open_round, rows, structure
from tests.support.traps import damage

pytestmark = pytest.mark.slow

CONTENTS = [random.Random(0).randbytes(9000 - 1000 * step) for step in range(5)]  # each begins the one before


def put_chain(services, contents=CONTENTS[:3]):
    """Store each against the one before, and return their hashes."""
    hashes = [None]
    with services.engine.begin() as db:
        for data in contents:
            hashes.append(services.files.put(db, data, hashes[-1] and services.files.as_base(hashes[-1])))
    return hashes[1:]


def bases(files, hashes):
    return [files.fetch(sha256).base for sha256 in hashes]


def mark(services, *hashes):
    with services.engine.begin() as db:
        erasing.mark_pruned(db, erasing.listed_files(hashes))


def test_a_reply_with_its_models_and_copies_takes_half_the_room_of_gzip(services):
    open_round(services, [CYTOCHROME], ["one"])
    models = [atoms_only(structure(CYTOCHROME), lambda line, n=n: int(line[22:26]) <= n) for n in (100, 90)]
    answer(services, "one", *models)
    closing.close_call(services, ROUND, 1)
    stored = rows(services, tables.model)
    hashes = [rows(services, tables.message)[0].file, *(h for row in stored for h in (row.file, row.anonymous_file))]
    sizes = {sha256: len(services.files.fetch(sha256).stored) for sha256 in hashes}
    assert [services.files.get(row.file) for row in stored] == models
    assert all(sizes[row.file] < 300 for row in stored)
    assert sum(sizes.values()) < sum(len(gzip.compress(services.files.get(sha256), 4)) for sha256 in hashes) / 2

    command = [sys.executable, "-m", "cameo_ops.cli", "cat", hashes[0].upper()]
    assert hashlib.sha256(subprocess.run(command, capture_output=True, check=True).stdout).hexdigest() == hashes[0]
    assert "no stored file" in cameo("cat", hashes[0][:12], status=2).stderr


def test_no_chain_grows_too_long_to_read(services):
    hashes = put_chain(services, CONTENTS)
    assert bases(services.files, hashes) == [None, hashes[0], hashes[1], None, hashes[3]]
    assert list(map(services.files.get, hashes)) == CONTENTS


def test_a_base_that_is_far_larger_damaged_or_about_to_go_is_not_used(services):
    large, damaged, marked = (put_chain(services, [data])[0] for data in CONTENTS[:3])
    damage(services, damaged)
    mark(services, marked)
    with services.engine.begin() as db:
        wanted = {large: CONTENTS[0][:100], damaged: CONTENTS[3], marked: CONTENTS[4]}
        hashes = [services.files.put(db, data, services.files.as_base(base)) for base, data in wanted.items()]
    assert bases(services.files, hashes) == [None] * 3


def test_a_gzipped_file_of_an_earlier_version_can_be_a_base(services):
    (old,) = put_chain(services, CONTENTS[:1])
    services.files.write(old, Compressed(gzip.compress(CONTENTS[0])))
    hashes = put_chain(services)
    assert [path.suffix for path in services.files.folder.glob(f"*/{old}.*")] == [".gz"]
    assert (bases(services.files, hashes)[1], list(map(services.files.get, hashes))) == (old, CONTENTS[:3])


@pytest.mark.parametrize("dropped", [[0], [1], [2], [0, 1], [0, 2], [1, 2], [0, 1, 2]])
def test_erasing_any_files_leaves_the_others_readable(services, monkeypatch, dropped):
    monkeypatch.setattr(erasing, "_DUE", erasing._DUE.limit(1))
    hashes = put_chain(services)
    mark(services, *(hashes[place] for place in dropped))
    erasing.erase_released(services)
    assert list(map(services.files.read, hashes)) == [None if n in dropped else CONTENTS[n] for n in range(3)]


def test_a_delta_that_comes_again_while_its_base_waits_to_be_erased_stays(services):
    hashes = put_chain(services)
    mark(services, *hashes)
    with services.engine.begin() as db:
        services.files.put(db, CONTENTS[2])
    erasing.erase_released(services)
    assert list(map(services.files.read, hashes)) == [None, None, CONTENTS[2]]


def test_a_base_waits_while_a_delta_that_stays_cannot_be_read(services):
    hashes = put_chain(services)
    sound = services.files.fetch(hashes[1])
    damage(services, hashes[1])
    mark(services, hashes[0])
    erasing.erase_released(services)
    services.files.write(hashes[1], sound)
    assert list(map(services.files.read, hashes)) == CONTENTS[:3]
    erasing.erase_released(services)
    assert list(map(services.files.read, hashes)) == [None, *CONTENTS[1:3]]


def test_a_delta_is_read_while_its_base_is_erased(services, monkeypatch):
    hashes, fetch = put_chain(services), services.files.fetch
    mark(services, hashes[0])

    def fetch_base_too_late(sha256):
        monkeypatch.setattr(services.files, "fetch", fetch)
        erasing.erase_released(services)
        return fetch(sha256)

    monkeypatch.setattr(services.files, "fetch", fetch_base_too_late)
    assert (services.files.get(hashes[1]), services.files.has(hashes[0])) == (CONTENTS[1], False)


def test_a_leftover_delta_does_not_hide_what_older_code_has_written(services):
    hashes = put_chain(services)
    services.files.remove(hashes[:1])
    (services.files.folder / hashes[1][:2] / f"{hashes[1]}.gz").write_bytes(gzip.compress(CONTENTS[1]))
    assert services.files.get(hashes[1]) == CONTENTS[1]


def test_a_damaged_base_costs_its_deltas_until_a_backup_repairs_it(services, tmp_path):
    put_chain(services, CONTENTS[:1])
    back_up(services.settings, tmp_path / "backups", quiet)
    hashes = put_chain(services)
    damage(services, hashes[0])
    with pytest.raises(DamagedFileError):
        services.files.get(hashes[2])
    copied = back_up(services.settings, tmp_path / "backups", quiet)
    assert (copied.repaired_in_store, copied.new_files, copied.damaged) == (hashes[:1], 2, [])
    kept = FileStore(str(tmp_path / "backups" / "files"))
    assert bases(kept, hashes) == [None, *hashes[:2]]
    assert list(map(kept.get, hashes)) == list(map(services.files.get, hashes)) == CONTENTS[:3]


@pytest.mark.parametrize("is_erased", [False, True])
def test_a_backup_needs_no_file_that_it_does_not_list(services, tmp_path, new_database, is_erased):
    hashes, place = put_chain(services), tmp_path / "backups"
    back_up(services.settings, place, quiet)
    mark(services, hashes[0])
    if is_erased:
        erasing.erase_released(services)
    back_up(services.settings, place, quiet)
    FileStore(str(place / "files")).remove(hashes[:1])
    assert restore(other := new_home(tmp_path / "other", new_database), place, quiet).damaged == []
    with services.engine.connect() as db:
        assert kept_hashes(db) == sorted(hashes[1:])
    assert list(map(FileStore(str(other / "files")).read, hashes)) == [None, *CONTENTS[1:3]]
