import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cameo_ops.domain.entries import Entry, Ligand, Polymer
from cameo_ops.domain.errors import InputError
from cameo_ops.wwpdb import prerelease
from cameo_ops.wwpdb.archive import Archive
from cameo_ops.wwpdb.download import DownloadError
from cameo_ops.wwpdb.prerelease import fetch_prerelease, parse_prerelease, read_prerelease_folder, why_refused
from tests.support.wwpdb import BRACKETED, CANONICAL, LIGANDS, PH, demo_file, prerelease_files

GLYCEROL = "InChI=1S/C3H8O3/c4-1-3(6)2-5/h3-6H,1-2H2"
TABLES = {
    CANONICAL: [["9ZZ2", "1", "MKVLA"], ["9ZZ2", "2", "ACGTT"], ["9ZZ1", "1", "GMKGYGL"]],
    BRACKETED: [
        ["PDB_ID", "Sequence_Count", "Sequence"],
        ["9ZZ2", "1", "MKVLA"],
        ["9ZZ2", "2", "(DA)(DC)(DG)(DT)(DT)"],
        ["9ZZ1", "1", "G(MSE)K(CRO)L"],
    ],
    LIGANDS: [
        ["PDB_ID", "Component_ID", "InChI", "SMILES string"],
        ["9ZZ2", "NA", "InChI=1S/Na/q+1", "[Na+]"],
        ["9ZZ1", "GOL", GLYCEROL, "OCC(O)CO"],
        ["9ZZ1", "A1IJ4", "", ""],
    ],
    PH: [["PDB_ID", "_exptl_crystal_grow.pH"], ["9ZZ1", "7.5"]],
}
ENTRIES = (
    Entry(
        "pdb_00009zz2",
        "pdb_00009zz2",
        (Polymer("MKVLA"), Polymer("ACGTT", bracketed="(DA)(DC)(DG)(DT)(DT)")),
        (Ligand("NA", "InChI=1S/Na/q+1", "[Na+]"),),
    ),
    Entry(
        "pdb_00009zz1",
        "pdb_00009zz1",
        (Polymer("GMKGYGL", bracketed="G(MSE)K(CRO)L"),),
        (Ligand("GOL", GLYCEROL, "OCC(O)CO"), Ligand("A1IJ4")),
        7.5,
    ),
)


def saved(change=lambda rows: rows, tables=TABLES, encoding="utf-8", **dialect):
    files = {}
    for name, rows in tables.items():
        text = io.StringIO()
        csv.writer(text, **{"delimiter": "\t", "lineterminator": "\n", **dialect}).writerows(change(rows))
        files[name] = text.getvalue().encode(encoding)
    return files


def has_header(rows):
    return rows[0][0] == "PDB_ID"


def week(first, count=40):
    """The files of a week whose entries all have a ligand and a pH."""
    ids = [f"{first}A{number:02}" for number in range(count)]
    cells = {CANONICAL: ["1", "MKVLA"], BRACKETED: ["1", "MKVLA"], LIGANDS: ["ZN"], PH: ["7"]}
    return saved(tables={name: [[pdb_id, *row] for pdb_id in ids] for name, row in cells.items()})


LAST_WEEK, THIS_WEEK = week(8), week(9)
RELEASED = {f"pdb_00008a{number:02}" for number in range(40)}

SPELLINGS = {
    "clean": saved(),
    "crlf and bom": saved(lineterminator="\r\n", encoding="utf-8-sig"),
    "cr": saved(lineterminator="\r"),
    "commas": saved(delimiter=","),
    "semicolons, all quoted": saved(delimiter=";", quoting=csv.QUOTE_ALL),
    "spaces": saved(delimiter=" "),
    "no headers": saved(lambda rows: rows[has_header(rows) :]),
    "titles": saved(lambda rows: [["2026 export"], [], *rows] if has_header(rows) else rows),
    "titles of two cells": saved(lambda rows: [["Week", "50"], ["2026"], *rows] if has_header(rows) else rows),
    "header sorted last": saved(lambda rows: [*rows[1:], rows[0]] if has_header(rows) else rows),
    "empty rows": saved(lambda rows: [line for row in rows for line in (row, [], ["", "", ""])]),
    "repeated rows": saved(lambda rows: rows * 2),
    "extra column": saved(lambda rows: [[*row, "note"] for row in rows]),
    "empty first column": saved(lambda rows: [["", *row] for row in rows]),
    "columns reversed": saved(lambda rows: [row[::-1] for row in rows] if has_header(rows) else rows),
    "padded": saved(lambda rows: [[f" {cell} " for cell in row] for row in rows]),
    "lower case": saved(
        lambda rows: [[c if "=" in c or c in "[Na+] OCC(O)CO" else c.lower() for c in r] for r in rows]
    ),
    "long ids": saved(lambda rows: [[row[0].replace("9ZZ", "pdb_00009zz"), *row[1:]] for row in rows]),
    "decimal commas": saved(lambda rows: [[{"1": "1,0", "7.5": "7,5"}.get(c, c) for c in row] for row in rows]),
}


@pytest.mark.parametrize("files", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_entries(files):
    parsed = parse_prerelease(files)
    assert (parsed.entries, parsed.faults, parsed.warnings) == (ENTRIES, {}, ())
    assert why_refused(files, RELEASED) is None


@pytest.mark.parametrize(
    ("name", "row", "cause"),
    [
        (CANONICAL, "9ZZ1\t2", "the sequence is missing"),
        (CANONICAL, "9ZZ1\ttwo\tMKV", "'two' is not a sequence number"),
        (CANONICAL, "9ZZ1\t2\tMK*V", "'*' at position 3"),
        (CANONICAL, "9ZZ1\t2\tMKß", "'ß' at position 3"),
        (CANONICAL, "9ZZ1\t1\tMKV", "another sequence the number 1"),
        (CANONICAL, "9ZZ1\t3\tMKV", "sequence 3, where 2 is due"),
        pytest.param(CANONICAL, "9ZZ1\t2\t" + "M" * 200_000, "more than 40,000 residues", id="too long"),
        (BRACKETED, "9ZZ1\t2\tMK(MSE", "'(' at position 3"),
        (BRACKETED, "9ZZ1\t2\tMKV", "has no such row"),
        (LIGANDS, "9ZZ1\tsodium\t", "not a component id"),
        (LIGANDS, "9ZZ1\tZN\t[Zn+2]", "not an InChI"),
        (LIGANDS, f"9ZZ1,GOL,{GLYCEROL},OCC(O)CO", "more cells than headings"),
    ],
)
def test_a_bad_row_costs_its_entry_alone(name, row, cause):
    files = saved()
    files[name] += row.encode()
    parsed = parse_prerelease(files)
    assert parsed.entries[0] == ENTRIES[0]
    assert list(parsed.faults) == [parsed.entries[1].name] == ["pdb_00009zz1"]
    assert parsed.faults["pdb_00009zz1"].startswith(f"{name}, line {len(TABLES[name]) + 1}: ")
    assert cause in parsed.faults["pdb_00009zz1"]
    assert why_refused(files, RELEASED) is None


@pytest.mark.parametrize(("old", "new"), [(b"MKVLA", b"MKVLG"), (b"G(MSE)K", b"G(MSE)W")])
def test_the_two_sequence_files_must_agree(old, new):
    files = saved()
    files[BRACKETED] = files[BRACKETED].replace(old, new)
    (fault,) = parse_prerelease(files).faults.values()
    assert f"the sequence is not that of {CANONICAL}, line" in fault


@pytest.mark.parametrize("text", ["75", "6.5-7.0", "#N/A"])
def test_a_bad_ph_costs_no_target(text):
    files = saved()
    files[PH] += f"9ZZ2\t{text}\n".encode()
    parsed = parse_prerelease(files)
    assert (parsed.entries, parsed.faults, parsed.warnings) == (ENTRIES, {}, (f"{PH}, line 3: {text!r} is not a pH",))


def test_rows_of_no_entry_are_warnings():
    files = saved()
    files[CANONICAL] += b"9.00E+10\t1\tMKV\n"
    files[LIGANDS] += b"1FCZ\tZN\n"
    parsed = parse_prerelease(files)
    assert (parsed.entries, parsed.faults) == (ENTRIES, {})
    assert parsed.warnings == (
        f"{CANONICAL}, line 4: '9.00E+10' is not a PDB id",
        f"{LIGANDS}, line 5: 1FCZ has no sequence",
    )


@given(st.sampled_from(list(TABLES)), st.binary(max_size=40) | st.text('\t,;" ()1A.', max_size=20).map(str.encode))
def test_no_row_harms_another_entry(name, junk):
    files = saved()
    files[name] += b"9ZZ1\t" + junk.replace(b"\n", b"").replace(b"\r", b"")
    parsed = parse_prerelease(files)
    assert parsed.entries[0] == ENTRIES[0]
    assert set(parsed.faults) <= {"pdb_00009zz1"}


def test_text_in_another_encoding_is_refused_with_the_cause():
    with pytest.raises(InputError, match=f"{CANONICAL}.*UTF-8"):
        parse_prerelease(saved(encoding="utf-16"))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (LAST_WEEK, "an earlier week's files: 40 of 40"),
        (week(8, count=1), "an earlier week's files: 1 of 1"),
        ({}, "is missing"),
        *[(THIS_WEEK | {name: LAST_WEEK[name]}, f"half updated: in {name}") for name in (BRACKETED, LIGANDS, PH)],
        (THIS_WEEK | {CANONICAL: LAST_WEEK[CANONICAL]}, "an earlier week's files"),
        (THIS_WEEK | {PH: week(8, count=1)[PH]}, f"half updated: in {PH}"),
        *[(THIS_WEEK | {name: week(9, count=35)[name]}, "half updated") for name in (CANONICAL, BRACKETED)],
        *[(THIS_WEEK | {name: b"\n"}, f"{name} is empty") for name in TABLES],
        *[(THIS_WEEK | {name: b"<!DOCTYPE html>\n<p>Sorry</p>"}, f"{name} is a web page") for name in TABLES],
        *[({n: THIS_WEEK[n] for n in TABLES if n != name}, f"{name} is missing") for name in (CANONICAL, LIGANDS, PH)],
        (THIS_WEEK | {LIGANDS: b"Service unavailable"}, "no row that starts with a PDB id"),
        (THIS_WEEK | {CANONICAL: b"PDB_ID\tSequence_Count\tSequence\n"}, "lists no entry"),
    ],
)
def test_a_set_that_is_not_the_new_week_is_refused(files, cause):
    assert cause in why_refused(files, RELEASED)


def test_one_odd_entry_does_not_hold_up_a_week():
    assert why_refused(week(9, count=2), RELEASED | {"pdb_00009a00"}) is None
    assert why_refused(THIS_WEEK | {CANONICAL: THIS_WEEK[CANONICAL].replace(b"9A07", b"????")}, RELEASED) is None
    assert why_refused(THIS_WEEK | {LIGANDS: b"PDB_ID\tComponent_ID\tInChI\n"}, RELEASED) is None


@pytest.mark.slow
def test_the_week_rolls_over_on_a_server(wwpdb):
    def ask():
        return why_refused(fetch_prerelease(wwpdb.prerelease_url, 5), Archive(wwpdb.archive_url).released_ids())

    old, new = prerelease_files([demo_file("1ceq"), demo_file("9ldb")]), prerelease_files([demo_file("1cet")], ["9zz1"])
    wwpdb.release([demo_file("1ceq"), demo_file("9ldb")])
    assert "missing" in ask()
    wwpdb.announce(old)
    assert "earlier week" in ask()
    wwpdb.announce(new | {LIGANDS: old[LIGANDS]})
    assert "half updated" in ask()
    wwpdb.announce(new)
    assert ask() is None
    assert fetch_prerelease(wwpdb.prerelease_url, 5) == new
    wwpdb.failures[f"/files/{PH}"] = [502] * 9
    with pytest.raises(DownloadError, match="502"):
        ask()


def test_a_file_past_the_limit_is_refused(wwpdb, tmp_path, monkeypatch):
    monkeypatch.setattr(prerelease, "MAX_FILE_BYTES", 100)
    wwpdb.announce(THIS_WEEK)
    (tmp_path / CANONICAL).write_bytes(THIS_WEEK[CANONICAL])
    with pytest.raises(DownloadError, match="more than 100 bytes"):
        fetch_prerelease(wwpdb.prerelease_url, 5)
    with pytest.raises(InputError, match="more than 100 bytes"):
        read_prerelease_folder(tmp_path)


def test_the_real_week(test_data):
    """The counts are those of the sample's README."""
    files = read_prerelease_folder(test_data / "pdb-sample/prerelease/2016-12-10")
    parsed = parse_prerelease(files)
    assert (len(parsed.entries), parsed.faults, parsed.warnings) == (168, {}, ())
    assert sum(len(entry.polymers) for entry in parsed.entries) == 615
    assert sum(len(entry.ligands) for entry in parsed.entries) == 268
    assert sum(entry.ph is not None for entry in parsed.entries) == 97
    assert why_refused(files, RELEASED) is None


@pytest.mark.parametrize("rows", ["PDB ID,Component ID,InChI,Remark\n{},checked", "{},see the lab book"])
def test_a_remark_in_the_fourth_column_is_no_smiles(rows):
    ligands = rows.format("9ZZ1,NA,InChI=1S/Na/q+1").encode()
    prerelease = parse_prerelease({CANONICAL: b"9ZZ1\t1\tMKV", LIGANDS: ligands})
    assert (prerelease.entries[0].ligands, prerelease.faults) == ((Ligand("NA", "InChI=1S/Na/q+1"),), {})


def test_the_bracketed_file_alone_gives_the_parents_letters_but_no_live_week(tmp_path):
    files = {name: data for name, data in saved().items() if name != CANONICAL}
    files[BRACKETED] += b"9ZZ3\t1\t(ACE)G(ZZ9ZZ)(NH2)\n"
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    parsed = parse_prerelease(read_prerelease_folder(tmp_path))
    assert (parsed.entries[0], parsed.faults) == (ENTRIES[0], {})
    assert [entry.polymers[0].sequence for entry in parsed.entries[1:]] == ["GMKTYGL", "XGXX"]  # CRO is Thr-Tyr-Gly
    assert why_refused(files, RELEASED) == f"{CANONICAL} is missing."


@pytest.mark.parametrize("row", [b"9ZZ3\t1\tENTRYID\n", b"9ZZ3\tPDB_ID\tSequence\n", b"<ZZ3\t1\tMKV\n", b"x\tPDB_ID\n"])
def test_a_first_row_that_looks_like_a_header_or_a_web_page_costs_no_other(row):
    files = saved()
    parsed = parse_prerelease(files | {CANONICAL: row + files[CANONICAL]})
    assert parsed.entries[-2:] == ENTRIES
    assert set(parsed.faults) <= {"pdb_00009zz3"}


@pytest.mark.parametrize("end", [b"\n", b"\r"])
def test_a_file_of_too_many_lines_is_refused(end):
    assert "more than 200,000 lines" in why_refused(THIS_WEEK | {PH: THIS_WEEK[PH] + end * 20_000_000}, RELEASED)
