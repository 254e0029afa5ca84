import gzip
import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from datetime import date
from pathlib import Path

import pytest

from cameo_ops.domain.errors import InputError
from cameo_ops.templates.library import TemplatePolymer
from cameo_ops.wwpdb import library as libraries
from cameo_ops.wwpdb import rcsb
from cameo_ops.wwpdb.archive import Archive
from cameo_ops.wwpdb.download import DownloadError
from cameo_ops.wwpdb.index import index_path
from cameo_ops.wwpdb.library import open_library
from tests.support.wwpdb import GRAPHQL, HOLDINGS, REMOVED, demo_file, demo_sequences, entry_file, write_mirror

SATURDAY = date(2020, 1, 4)
OLD = date(2019, 1, 2)


@pytest.fixture
def mirror(tmp_path):
    days = {"1cih": date(2020, 1, 3), "1lfm": SATURDAY, "2pcb": date(2020, 1, 8)}
    return write_mirror(tmp_path / "mirror", {name: (demo_file(name), day) for name, day in days.items()})


def reopen(folder):
    """The library, and the files that had to be read for it."""
    read = []
    return open_library(str(folder), folder.parent / "cache", progress=lambda names: read.extend(names) or names), read


def test_nothing_released_on_or_after_the_cut_off_is_seen(mirror):
    library, _ = reopen(mirror)
    view = library.before(SATURDAY)
    assert view.pdb_ids == {"pdb_00001cih"}
    assert [hit.sequence for hit in view.homologs.search(*demo_sequences("1lfm"))] == demo_sequences("1cih")
    with pytest.raises(KeyError):
        view.structure(next(template for template in library.templates if template.label == "1LFM"))
    assert len(library.before(None)) == 3


def test_a_file_without_a_date_counts_only_without_a_cut_off(tmp_path):
    folder = tmp_path / "structures"
    (folder / "old").mkdir(parents=True)
    shutil.copy(demo_file("1cih"), folder / "old/Yeast.PDB.GZ")
    shutil.copy(demo_file("4zhl"), folder)
    (folder / "notes.txt").write_text("not a structure")
    library, _ = reopen(folder)
    assert [template.name for template in library.templates] == ["4zhl.cif.gz", "old/Yeast.PDB.GZ"]
    assert (len(library.before(None)), len(library.before(SATURDAY)), library.warnings) == (2, 1, ())


def test_only_changed_files_are_read_again_and_the_mirror_is_untouched(mirror):
    before = sorted(mirror.rglob("*"))
    first, read = reopen(mirror)
    assert len(read) == 3
    second, read = reopen(mirror)
    assert (second.templates, read, sorted(mirror.rglob("*"))) == (first.templates, [], before)

    write_mirror(mirror, {"1cih": (demo_file("1f0t"), SATURDAY)})
    (mirror / entry_file("2pcb")).unlink()
    third, read = reopen(mirror)
    assert read == ["pdb_00001cih"]
    assert third.before(None).proteins == demo_sequences("1f0t") + demo_sequences("1lfm")


def test_an_interrupted_index_resumes(mirror):
    def interrupted(names):
        yield from names[:2]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        open_library(str(mirror), mirror.parent / "cache", progress=interrupted)
    (index,) = (mirror.parent / "cache").glob("*.jsonl")
    index.write_bytes(index.read_bytes()[:-20])
    resumed, read = reopen(mirror)
    whole = open_library(str(mirror), mirror.parent / "other")
    assert (resumed.templates, read) == (whole.templates, ["pdb_00001lfm", "pdb_00002pcb"])
    assert reopen(mirror)[1] == []


def test_a_damaged_snapshot_is_built_again(mirror):
    whole, _ = reopen(mirror)
    (snapshot,) = (mirror.parent / "cache").glob("*.snapshot")
    snapshot.write_bytes(snapshot.read_bytes()[:-20])
    assert reopen(mirror)[0].templates == whole.templates


def test_opening_an_unchanged_library_writes_nothing(mirror):
    def written():
        return {path: path.stat().st_mtime_ns for path in (mirror.parent / "cache").iterdir() if path.stat().st_size}

    reopen(mirror)
    before = written()
    assert (reopen(mirror)[1], written()) == ([], before)


@pytest.mark.parametrize(("day", "left"), [(None, ["1LFM"]), (date(2020, 1, 5), ["1LFM"]), (SATURDAY, [])])
def test_named_entries_are_left_out_of_a_view(mirror, day, left):
    library, _ = reopen(mirror)
    view = library.before(day, without=["1CIH", "pdb_00002pcb", "9xyz"])
    assert [template.label for template in library.templates if view.named(template.name)] == left
    assert demo_sequences("1cih")[0] not in view.proteins


def test_a_corrupt_file_costs_only_itself(mirror):
    file = mirror / entry_file("1lfm")
    file.write_bytes(file.read_bytes()[:500])
    for _ in range(2):
        library, _ = reopen(mirror)
        assert [template.label for template in library.templates] == ["1CIH", "2PCB"]
        assert len(library.warnings) == 1
        assert "1lfm.cif.gz: the gzip file is cut off" in library.warnings[0]


def test_a_mirror_whose_files_are_out_of_reach_is_unfinished(mirror):
    links = [(mirror / entry_file("1cih")).with_name(f"2ci{letter}.cif.gz") for letter in "abcdefghijk"]
    for link in links:
        link.symlink_to(mirror / "unmounted")
    with pytest.raises(DownloadError, match="entries are still to be read"):
        reopen(mirror)
    links[0].unlink()
    library, _ = reopen(mirror)
    assert (len(library.templates), len(library.warnings)) == (3, 10)


@pytest.mark.parametrize("part", ["", "pub/pdb/data/structures/divided/mmCIF"])
def test_a_mirror_that_was_unpacked_in_place(mirror, tmp_path, part):
    packed, _ = reopen(mirror)
    for file in list(mirror.rglob("*.gz")):
        file.with_suffix("").write_bytes(gzip.decompress(file.read_bytes()))
        file.rename(file.with_suffix(".gz.old"))
    assert open_library(str(mirror / part), tmp_path / "cache").templates == packed.templates
    assert Archive(str(mirror / part)).fetch("1lfm").startswith(b"data_1LFM")


def test_a_mirrors_entry_has_the_id_of_its_place(mirror):
    shutil.copy(mirror / entry_file("1cih"), mirror / entry_file("9cih"))
    assert "pdb_00009cih" in reopen(mirror)[0].before(None, without=["1cih"]).pdb_ids


def test_a_second_builder_says_that_it_waits_and_reads_nothing_twice(mirror, monkeypatch, caplog):
    monkeypatch.setattr("cameo_ops.wwpdb.index._QUIET_WAIT_SECONDS", 0)

    def meanwhile(names):
        second.append(pool.submit(reopen, mirror))
        while "Waiting for another process" not in caplog.text and not second[0].done():
            time.sleep(0.01)
        return names

    with ThreadPoolExecutor(1) as pool:
        second = []
        first = open_library(str(mirror), mirror.parent / "cache", progress=meanwhile)
    library, read = second[0].result()
    assert (library.templates, read) == (first.templates, [])


@pytest.mark.parametrize(("name", "cause"), [("absent", "no such folder"), ("", "no readable")])
def test_a_folder_without_structures_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        open_library(str(tmp_path / name), tmp_path / "cache")


def test_years_of_revisions_do_not_grow_the_index(mirror):
    sizes = []
    for _ in range(12):
        (mirror / entry_file("1cih")).write_bytes((mirror / entry_file("1cih")).read_bytes())
        library, read = reopen(mirror)
        sizes.append(sum(path.stat().st_size for path in (mirror.parent / "cache").iterdir()))
    assert (len(library.templates), read) == (3, ["pdb_00001cih"])
    assert sizes[-1] <= sizes[1]


@pytest.fixture
def update(wwpdb, tmp_path, monkeypatch):
    """Opens the library of a server with five entries, two to a query."""
    monkeypatch.setattr(rcsb, "BATCH", 2)
    monkeypatch.setattr(rcsb, "_PAUSE_SECONDS", 0)
    wwpdb.release(map(demo_file, ("4zhl", "1cih", "1cet", "2pcb", "1lfm")), OLD)

    def update():
        del wwpdb.requests[:], wwpdb.asked_about[:]
        return open_library(wwpdb.archive_url, tmp_path, 5, rcsb_url=wwpdb.rcsb_url)

    return update


def test_a_server_gives_dates_and_ligands_and_coordinates_only_when_needed(wwpdb, update):
    library = update()
    assert wwpdb.requests == [HOLDINGS, GRAPHQL, GRAPHQL, GRAPHQL]
    view = library.before(SATURDAY)
    assert (len(library.before(OLD)), len(view)) == (0, 5)
    assert view.named("pdb_00001cet").ligands == {"CLQ"}
    (template,) = view.holding(TemplatePolymer("CPAYSRYIGC", is_nucleic=False))
    assert [chain.name for chain in view.structure(template)[0]] == ["U", "P"]


def test_offline_opens_no_connection_and_has_the_coordinates_that_were_fetched(wwpdb, update, tmp_path):
    with pytest.raises(InputError, match="not built yet"):
        open_library(wwpdb.archive_url, tmp_path, rcsb_url=wwpdb.rcsb_url, offline=True)
    assert wwpdb.requests == []
    online = update()
    fetched, other = online.templates[:2]
    online.before(None).structure(fetched)
    del wwpdb.requests[:]
    offline = open_library(wwpdb.archive_url + "/", tmp_path, rcsb_url=wwpdb.rcsb_url, offline=True)
    view = offline.before(SATURDAY)
    assert view.structure(fetched)[0].count_atom_sites()
    assert (offline.templates, view.structure(other), wwpdb.requests) == (online.templates, None, [])


@pytest.mark.slow
def test_a_revised_entry_is_not_taken_from_the_cache(wwpdb, update):
    def residues():
        view = update().before(None)
        return len(view.structure(view.named("pdb_00001cih")).entities[0].full_sequence)

    assert residues() == len(*demo_sequences("1cih"))
    wwpdb.release({"1cih": demo_file("1f0t")}, OLD)
    assert residues() == len(*demo_sequences("1f0t"))


@pytest.mark.slow
def test_a_weeks_update_reads_the_new_and_revised_and_drops_the_obsolete(wwpdb, update):
    update()
    wwpdb.release({"1cih": demo_file("1f0t")}, OLD)
    wwpdb.release([demo_file("1hne")], SATURDAY)
    wwpdb.make_obsolete("2pcb", date(2020, 1, 8))
    library = update()
    assert wwpdb.asked_about == [["1CIH", "1HNE"]]
    then, now = library.before(SATURDAY), library.before(date(2020, 1, 11))
    assert (then.pdb_ids - now.pdb_ids, now.pdb_ids - then.pdb_ids) == ({"pdb_00002pcb"}, {"pdb_00001hne"})
    assert library.before(None).pdb_ids == now.pdb_ids
    assert then.structure(then.named("pdb_00002pcb"))
    assert demo_sequences("1cih")[0] not in now.proteins

    wwpdb.switch_layout()
    wwpdb.failures[REMOVED] = [503] * 4
    assert (update().before(None).pdb_ids, wwpdb.asked_about) == (now.pdb_ids, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    "failure",
    [[503] * 4, [204], [b""], [b"<html>"], [b'{"errors": [{"message": "no"}]}'], [b'{"data": {"entries": []}}']],
)
def test_a_first_build_that_rcsb_fails_is_unfinished_and_resumes(wwpdb, update, monkeypatch, failure):
    monkeypatch.setattr(libraries, "MOST_FILES", 4)
    wwpdb.failures[GRAPHQL] = [429, None, *failure]
    with pytest.raises(DownloadError, match="3 of 5 entries are still to be read"):
        update()
    assert set(wwpdb.requests) == {HOLDINGS, GRAPHQL}, "the archive is never downloaded in its place"
    assert (len(update().templates), wwpdb.asked_about) == (5, [["1CET", "2PCB"], ["1LFM"]])


@pytest.mark.slow
def test_what_rcsb_cannot_describe_is_read_from_its_file(wwpdb, update):
    del wwpdb.described["1CIH"], wwpdb.described["2PCB"]
    wwpdb.described["1CET"]["polymer_entities"] = [{"entity_poly": None}]
    wwpdb.files[f"/{entry_file('2pcb')}"] = b"\x1f\x8b broken"
    library = update()
    assert [template.label for template in library.templates] == ["1CET", "1CIH", "1LFM", "4ZHL"]
    assert ["2pcb.cif.gz" in warning for warning in library.warnings] == [True]

    wwpdb.release([demo_file("2pcb")], OLD)
    wwpdb.failures[GRAPHQL], wwpdb.failures[f"/{entry_file('2pcb')}"] = [503] * 8, [503] * 8
    with pytest.raises(DownloadError, match="1 of 5"):
        update()
    assert len(update().templates) == 5


def test_entries_that_rcsb_lacks_are_downloaded_in_parallel_and_once(wwpdb, tmp_path):
    names = ("1cih", "1lfm", "2pcb")
    wwpdb.release(map(demo_file, names))
    together = threading.Barrier(len(names), timeout=20)
    wwpdb.before_answer = lambda: wwpdb.requests == [HOLDINGS] or together.wait()
    assert len(open_library(wwpdb.archive_url, tmp_path, 30).templates) == len(wwpdb.requests[1:]) == 3


def test_rcsbs_error_in_one_entry_does_not_stop_a_first_build(wwpdb, update, monkeypatch):
    monkeypatch.setattr(libraries, "MOST_FILES", 1)
    entries = [wwpdb.described["1CET"] | {"nonpolymer_entities": None}, wwpdb.described["2PCB"]]
    error = {"message": "Internal error", "path": ["entries", 0, "nonpolymer_entities"]}
    wwpdb.failures[GRAPHQL] = [None, json.dumps({"errors": [error], "data": {"entries": entries}}).encode()]
    view = update().before(None)
    assert (len(view), view.named("pdb_00001cet").ligands) == (5, {"CLQ"})


@pytest.mark.slow
@pytest.mark.parametrize("content", [None, b"", b"{}", b"<html></html>"])
def test_a_server_without_holdings_is_not_an_empty_library(wwpdb, update, content):
    wwpdb.files[HOLDINGS] = content
    with pytest.raises(DownloadError, match="last_modified_dates"):
        update()


@pytest.mark.slow
def test_rcsb_and_a_mirror_give_the_same_real_entries(wwpdb, tmp_path, test_data):
    """A hybrid of types, modified residues, five-character ligands, sugars, NMR and a capsid."""
    names = ("1pfe", "1ehz", "13jk", "1n8z", "1l2y", "1a34", "1a8o", "6q9t", "1cbn")
    for name in names:
        (tmp_path / "copies").mkdir(exist_ok=True)
        shutil.copy(test_data / "pdb-sample/archive" / entry_file(name), tmp_path / "copies")
    wwpdb.release((tmp_path / "copies").iterdir())
    asked = open_library(wwpdb.archive_url, tmp_path, rcsb_url=wwpdb.rcsb_url).templates
    read = open_library(str(tmp_path / "copies"), tmp_path).templates
    assert (len(asked), wwpdb.requests) == (len(names), [HOLDINGS, GRAPHQL])
    assert [astuple(template)[1:] for template in asked] == [astuple(template)[1:] for template in read]


def test_real_obsolete_entries(wwpdb, test_data):
    wwpdb.files[REMOVED] = (test_data / "pdb-sample/holdings/all_removed_entries.json.gz").read_bytes()
    assert Archive(wwpdb.archive_url).obsolete_dates()["pdb_0000116l"] == date(1994, 7, 31)


def test_the_index_that_the_first_release_wrote_still_opens(tmp_path):
    """It is a pickle, which names classes. This one holds 1CIH, and 1LFM as obsolete since 2021."""
    location = "http://127.0.0.1:1"
    shutil.copy(
        Path(__file__).parents[1] / "data/index-4.snapshot", index_path(tmp_path, location).with_suffix(".snapshot")
    )
    current, obsolete = open_library(location, tmp_path, offline=True).templates
    assert (current.label, current.release_date) == ("1CIH", OLD)
    assert [polymer.sequence for polymer in (*current.polymers, *current.entities)] == 2 * demo_sequences("1cih")
    assert (obsolete.label, obsolete.obsolete_date) == ("1LFM", date(2021, 1, 6))
