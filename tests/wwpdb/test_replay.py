import csv
import gzip
import re
from collections import Counter
from datetime import date, timedelta

import pytest
from biotite.structure.info import get_from_ccd
from rdkit import Chem

from cameo_ops.domain.weeks import week_of
from cameo_ops.selection import select
from cameo_ops.wwpdb.archive import Archive
from cameo_ops.wwpdb.descriptors import describe_ligand
from cameo_ops.wwpdb.download import DownloadError
from cameo_ops.wwpdb.entries import open_entry
from cameo_ops.wwpdb.library import open_library
from cameo_ops.wwpdb.prerelease import parse_prerelease, why_refused
from cameo_ops.wwpdb.replay import rebuild_prerelease, released_in
from tests.support.wwpdb import BRACKETED, CANONICAL, LIGANDS, PH, demo_file, demo_sequences, entry_file, write_mirror

SATURDAY = date(2020, 1, 4)


def test_a_week_runs_from_its_saturday_to_friday(tmp_path):
    offsets = {"1cet": -1, "1cih": 0, "1lfm": 6, "2pcb": 7}
    write_mirror(tmp_path, {name: (demo_file(name), SATURDAY + timedelta(days)) for name, days in offsets.items()})
    library = open_library(str(tmp_path), tmp_path / "cache")
    assert released_in(library, SATURDAY) == released_in(library, date(2020, 1, 8)) == ["pdb_00001cih", "pdb_00001lfm"]
    assert rebuild_prerelease(Archive(str(tmp_path)), released_in(library, date(2021, 1, 2)))[1] == []


def test_a_rebuilt_week_passes_as_a_live_one_and_says_no_more(wwpdb, tmp_path):
    wwpdb.release([demo_file("4zhl"), demo_file("3o21")])
    files, warnings = rebuild_prerelease(Archive(wwpdb.archive_url, 5, tmp_path), ["4zhl", "pdb_00003o21", "4ZHL"])
    assert (why_refused(files, {"pdb_00001lfm"}), warnings) == (None, [])
    (protease, peptide), (receptor,) = demo_sequences("4zhl"), demo_sequences("3o21")  # a homodimer has one row
    assert files[CANONICAL].decode() == f"4ZHL\t1\t{protease}\n4ZHL\t2\t{peptide}\n3O21\t1\t{receptor}\n"
    widths = {name: {len(row.split(b"\t")) for row in data.splitlines()} for name, data in files.items()}
    assert widths == {CANONICAL: {3}, BRACKETED: {3}, LIGANDS: {4}, PH: {2}}
    parsed = parse_prerelease(files)
    assert (parsed.faults, {polymer.type for entry in parsed.entries for polymer in entry.polymers}) == ({}, {None})


def test_a_rebuilt_week_has_the_ph_that_an_entry_states(wwpdb):
    wwpdb.release([demo_file("4zhl")])
    assert rebuild_prerelease(Archive(wwpdb.archive_url), ["4zhl"])[0][PH].splitlines()[1:] == [b"4ZHL\t4.6"]


def test_copies_and_method_leave_no_trace(wwpdb):
    wwpdb.release([demo_file("4zhl")])
    path, archive = f"/{entry_file('4zhl')}", Archive(wwpdb.archive_url)
    first = rebuild_prerelease(archive, ["4zhl"])
    text = gzip.decompress(wwpdb.files[path])
    assert b"X-RAY DIFFRACTION" in text
    assert b" dimeric" in text
    text = text.replace(b"X-RAY DIFFRACTION", b"ELECTRON MICROSCOPY").replace(b" dimeric", b" tetrameric")
    wwpdb.files[path] = gzip.compress(text)
    assert rebuild_prerelease(archive, ["4zhl"]) == first


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "has no file of it"),
        (b"\x1f\x8b broken", "cut off or damaged"),
        (b"<html>", "not an mmCIF file"),
        (b"data_1LFM\n_entry.id 1LFM\n", "no atoms"),
        (b"data_1LFM\nloop_\n_a.b\n_a.c\n1\n", "breaks off"),
    ],
)
def test_a_bad_entry_costs_only_itself(wwpdb, tmp_path, content, cause):
    wwpdb.release(map(demo_file, ("1cih", "2pcb")))
    wwpdb.files[f"/{entry_file('1lfm')}"] = content
    files, (warning,) = rebuild_prerelease(Archive(wwpdb.archive_url, 5, tmp_path), ["1cih", "1lfm", "2pcb"])
    assert [entry.name for entry in parse_prerelease(files).entries] == ["pdb_00001cih", "pdb_00002pcb"]
    assert warning.startswith("1LFM is left out: ")
    assert cause in warning


@pytest.mark.slow
@pytest.mark.parametrize(("failure", "cause"), [([503] * 4, "503"), ([b"<html>"] * 2, "mmCIF"), ([404] * 2, "no file")])
def test_an_outage_does_not_make_a_smaller_week(wwpdb, tmp_path, failure, cause):
    names = ["1cih", "1lfm", "2pcb"]
    wwpdb.release(map(demo_file, names))
    wwpdb.failures |= {f"/{entry_file(name)}": list(failure) for name in names[1:]}
    archive = Archive(wwpdb.archive_url, 5, tmp_path)
    with pytest.raises(DownloadError, match=cause):
        rebuild_prerelease(archive, names)
    wwpdb.failures.clear()
    assert len(parse_prerelease(rebuild_prerelease(archive, names)[0]).entries) == 3


def replayed(library, archive, week):
    files, warnings = rebuild_prerelease(Archive(str(archive)), released_in(library, week))
    assert warnings == []
    return {v.entry.name[-4:]: v for v in select(parse_prerelease(files), library.before(week))}


@pytest.mark.slow
def test_two_real_weeks(sample_library, sample_archive):
    first, second = (replayed(sample_library, sample_archive, date(2026, 5, day)) for day in (16, 23))
    assert (len(first), len(second)) == (22, 13)
    found = {name: [(t.categories, t.template) for t in second[name].targets] for name in ("9rbl", "13jk", "9t0t")}
    assert found["9rbl"] == [(("protein",), "12CA")]  # 6Q9T is nearer, but has a second polymer
    assert found["13jk"] == [(("ligand",), "4JNE")]
    assert found["9t0t"][0][0] == ("ligand",)
    for name in ("13jk", "9t0t"):
        assert all(Chem.MolFromSmiles(own.smiles) and own.inchi for own in second[name].entry.ligands)


@pytest.mark.slow
def test_the_stated_type_does_not_leak(sample_library, sample_archive):
    """1A34 states that its poly-A is RNA, which its letters cannot tell."""
    (template,) = (template for template in sample_library.templates if template.label == "1A34")
    assert all(polymer.type for polymer in template.entities)
    verdict = replayed(sample_library, sample_archive, week_of(template.release_date))["1a34"]
    assert verdict.reason == "ambiguous_polymer_type"


@pytest.mark.slow
def test_no_real_week_sees_itself_or_later_ones(sample_library, sample_archive):
    with (sample_archive / "index.tsv").open() as stream:
        rows = list(csv.DictReader(stream, delimiter="\t"))
    days = {f"pdb_0000{row['id']}": date.fromisoformat(row["release_date"]) for row in rows}
    assert {name[-4:] for name, day in days.items() if day.strftime("%a") == "Sat"} == {"1out", "1pga"}
    for name, released in days.items():
        week = week_of(released)
        assert name in released_in(sample_library, week)
        assert sample_library.before(week).pdb_ids == {other for other, day in days.items() if day < week}


@pytest.mark.slow
def test_descriptors_are_those_that_wwpdb_announced(test_data):
    with (test_data / "pdb-sample/prerelease/2016-12-10" / LIGANDS).open() as stream:
        announced = {row["Component_ID"]: row["InChI"] for row in csv.DictReader(stream, delimiter="\t")}
    ours = {name: describe_ligand(name).inchi for name in announced}
    # Two haems and M0E differ in the layer of E and Z, which wwPDB's programs fill in another way.
    assert (len(ours), {name for name in ours if ours[name] != announced[name]}) == (106, {"HEM", "MH0", "M0E"})
    assert all(re.sub("/b[^/]*", "", ours[name]) == re.sub("/b[^/]*", "", announced[name]) for name in ours)


@pytest.mark.slow
@pytest.mark.parametrize(("pdb_id", "known"), [("1n8z", "NAG"), ("6l07", "PEE"), ("9r41", "T7M")])
def test_a_new_ligand_does_not_tell_which_of_its_atoms_are_unresolved(sample_archive, pdb_id, known):
    """Each lacks atoms at a centre or a double bond. Under a new name, it must still be the dictionary's molecule."""
    renamed = Archive(str(sample_archive)).fetch(pdb_id).replace(known.encode(), b"Z9ZZ9")
    assert describe_ligand("Z9ZZ9", open_entry(renamed, "x")).inchi == describe_ligand(known).inchi is not None


@pytest.mark.slow
@pytest.mark.parametrize("name", ["B12", "B1Z", "KYS"])
def test_a_metal_on_an_aromatic_ring_has_an_inchi_of_all_its_atoms(name):
    """Two cobalamins and a ruthenium arene, against the dictionary's formula."""

    def atoms(formula):
        return Counter(e for e, count in re.findall(r"([A-Z][a-z]?)(\d*)", formula) for _ in range(int(count or 1)))

    inchi = describe_ligand(name).inchi
    counted = atoms(inchi.split("/")[1])
    counted["H"] += int(protons[1]) if (protons := re.search(r"/p([+-]\d+)", inchi)) else 0
    assert counted == atoms(get_from_ccd("chem_comp", name, "formula").as_item())


@pytest.mark.slow
def test_cisplatin_keeps_its_hydrogens():
    assert describe_ligand("CPT").inchi == "InChI=1S/2ClH.2H3N.Pt/h2*1H;2*1H3;/q;;;;+2/p-2"
