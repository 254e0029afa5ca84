import gzip
import socket
import subprocess
import sys
import threading
from datetime import date
from types import SimpleNamespace

import gemmi
import pytest

from cameo_ops.fileio import compression
from cameo_ops.wwpdb import download
from cameo_ops.wwpdb.archive import Archive
from cameo_ops.wwpdb.download import DownloadError
from tests.support.wwpdb import demo_file, entry_file, new_entry_file, write_mirror

ENTRY = "/pub/pdb/data/structures/divided/mmCIF/lf/1lfm.cif.gz"
HOLDINGS = "/pub/pdb/holdings/released_structures_last_modified_dates.json.gz"


@pytest.fixture
def archive(wwpdb):
    wwpdb.release([demo_file("1lfm")])
    return Archive(wwpdb.archive_url + "/", timeout_seconds=5)


def test_a_server_gives_its_entries(archive, wwpdb):
    assert archive.released_ids() == {"pdb_00001lfm"}
    assert gemmi.cif.read_string(archive.fetch("pdb_00001lfm")).sole_block().name == "1LFM"
    assert archive.fetch("2PCB") is None
    assert wwpdb.requests[:2] == [HOLDINGS, ENTRY]


def test_downloads_are_cached_and_resume(wwpdb, tmp_path):
    names = ["1cih", "1lfm", "2pcb"]
    wwpdb.release(map(demo_file, names))
    wwpdb.failures[f"/{entry_file('2pcb')}"] = ["cut"] * 4
    archive = Archive(wwpdb.archive_url, 5, tmp_path)
    with pytest.raises(DownloadError, match="2pcb"):
        archive.prefetch(names)
    del wwpdb.requests[:]
    archive.prefetch(names)
    assert [archive.fetch(name)[:9] for name in names] == [b"data_1CIH", b"data_1LFM", b"data_2PCB"]
    assert wwpdb.requests == [f"/{entry_file('2pcb')}"]

    (copy,) = tmp_path.rglob("*1lfm*")
    copy.write_bytes(copy.read_bytes()[:100])
    assert archive.fetch("1lfm") == archive.cached("1lfm") == gzip.decompress(wwpdb.files[ENTRY])


def test_downloads_run_in_parallel(wwpdb, tmp_path):
    names = ["1cih", "1lfm", "2pcb", "1cet"]
    wwpdb.release(map(demo_file, names))
    wwpdb.before_answer = threading.Barrier(len(names), timeout=20).wait
    archive = Archive(wwpdb.archive_url, 30, tmp_path)
    archive.prefetch(names)
    assert all(map(archive.cached, names))


def test_a_mirror_gives_its_entries(tmp_path):
    write_mirror(tmp_path, {"1lfm": (demo_file("1lfm"), date(2002, 7, 31))})
    (tmp_path / entry_file("1lfm")).with_name(".1lfn.part.cif.gz").touch()
    archive = Archive(str(tmp_path))
    assert archive.released_ids() == {"pdb_00001lfm"}
    assert archive.fetch("1LFM").startswith(b"data_1LFM")
    assert archive.fetch("2pcb") is None


@pytest.mark.parametrize("layout", [entry_file, new_entry_file])
def test_any_part_of_the_archive_that_holds_the_entries_is_a_mirror(tmp_path, layout):
    file = tmp_path / layout("1lfm")
    file.parent.mkdir(parents=True)
    file.write_bytes(gzip.compress(b"data_1LFM"))
    parts = next(folder for folder in file.parents if folder.name == "lf").parents
    for part in parts[: parts.index(tmp_path) + 1]:
        archive = Archive(str(part))
        assert (archive.released_ids(), archive.unmirrored()) == ({"pdb_00001lfm"}, set())
        assert (archive.fetch("1lfm"), archive.fetch("2pcb", or_obsolete=True)) == (b"data_1LFM", None)
    assert not Archive(str(file.parent)).is_mirror
    (parts[0] / "lf").rename(parts[0] / "v2")
    assert not Archive(str(parts[0])).is_mirror


def test_a_server_with_the_archive_at_another_path(archive, wwpdb):
    """As PDBe's, at pub/databases/pdb."""
    wwpdb.files = {path.replace("/pub/", "/pub/databases/"): data for path, data in wwpdb.files.items()}
    archive = Archive(f"{wwpdb.archive_url}/pub/databases/pdb/")
    assert (archive.released_ids(), archive.fetch("1lfm")[:9]) == ({"pdb_00001lfm"}, b"data_1LFM")


def test_a_mirror_that_is_not_there_is_not_an_empty_one(tmp_path):
    archive = Archive(str(tmp_path))
    for ask in (archive.released_ids, lambda: archive.fetch("1lfm")):
        with pytest.raises(DownloadError, match="no folder pub/pdb"):
            ask()


def test_the_layout_of_2027_needs_no_new_setting(archive, wwpdb, tmp_path):
    before = archive.fetch("1lfm")
    wwpdb.switch_layout()
    assert (archive.released_ids(), archive.fetch("1LFM")) == ({"pdb_00001lfm"}, before)

    file = tmp_path / new_entry_file("pdb_1abc5678")
    file.parent.mkdir(parents=True)
    file.write_bytes(gzip.compress(before))
    mirror = Archive(str(tmp_path))
    assert (mirror.released_ids(), mirror.fetch("PDB_1ABC5678")) == ({"pdb_1abc5678"}, before)


def test_a_server_that_asks_for_a_pause_gets_it(archive, wwpdb, monkeypatch):
    pauses = []
    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=pauses.append))
    wwpdb.failures[ENTRY] = [(7,), (10**6,), ("soon",)]
    assert archive.fetch("1lfm")
    wwpdb.failures[ENTRY] = [(f"Wed, 21 Jul {year} 07:28:00 GMT",) for year in (1999, 2999)]
    assert archive.fetch("1lfm")
    assert pauses == [7, 120, 0, 0, 120]


def test_passing_trouble_is_retried(archive, wwpdb):
    wwpdb.failures[ENTRY] = [503, 429, "cut"]
    assert archive.fetch("1lfm").startswith(b"data_1LFM")
    assert wwpdb.requests == [ENTRY] * 4


@pytest.mark.slow
@pytest.mark.parametrize(("failure", "tries"), [(500, 4), (429, 4), ("cut", 4), (403, 1)])
def test_lasting_trouble_is_an_error(archive, wwpdb, failure, tries):
    wwpdb.failures[ENTRY] = [failure] * 9
    with pytest.raises(DownloadError, match=r"1lfm\.cif\.gz"):
        archive.fetch("1lfm")
    assert len(wwpdb.requests) == tries


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: gzip.compress(b""), "empty"),
        (lambda data: data[:-100], "cut off"),
        (lambda data: data[:-8] + bytes(8), "damaged"),
        (lambda data: b"<html>Down for maintenance</html>", "not an mmCIF"),
    ],
)
def test_a_spoiled_file_is_an_error(archive, wwpdb, spoil, cause):
    wwpdb.files[ENTRY] = spoil(wwpdb.files[ENTRY])
    with pytest.raises(DownloadError, match=cause):
        archive.fetch("1lfm")


def test_a_file_that_unpacks_past_the_limit_is_refused(archive, monkeypatch):
    monkeypatch.setattr(compression, "MAX_BYTES", 30_000)
    with pytest.raises(DownloadError, match="more than 30,000 bytes"):
        archive.fetch("1lfm")


@pytest.mark.parametrize("content", [b"{}", b"[]", b"<html>", None])
def test_holdings_without_entries_are_an_error(archive, wwpdb, content):
    wwpdb.files[HOLDINGS] = content and gzip.compress(content)
    with pytest.raises(DownloadError):
        archive.released_ids()


@pytest.mark.slow
@pytest.mark.usefixtures("wwpdb")
@pytest.mark.parametrize(("listens", "cause"), [(False, "ConnectError"), (True, "Timeout")])
def test_a_dead_or_silent_server_is_an_error(listens, cause):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        with pytest.raises(DownloadError, match=cause):
            Archive(f"http://127.0.0.1:{server.getsockname()[1]}", timeout_seconds=0.05).fetch("1lfm")


@pytest.mark.slow
def test_real_holdings(archive, wwpdb, test_data):
    wwpdb.files[HOLDINGS] = (test_data / "pdb-sample/holdings" / HOLDINGS.rpartition("/")[2]).read_bytes()
    ids = archive.released_ids()
    assert len(ids) == 182_176  # as the sample's README says
    assert "pdb_0000100d" in ids


def test_what_sensors_import_is_light():
    code = "import sys, cameo_ops.wwpdb.archive, cameo_ops.wwpdb.prerelease; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"gemmi", "numpy", "pyhmmer", "Bio"}.intersection(modules)
