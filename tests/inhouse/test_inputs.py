"""The paths, ids and table that a custom round is made from."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cameo_ops.domain.days import read_day
from cameo_ops.domain.errors import InputError
from cameo_ops.inhouse.sources import find_structures
from cameo_ops.inhouse.table import read_rows, rows_by_structure


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("ATOM  \n")


def names(*arguments):
    return [source.name for source in find_structures(arguments, [])]


def test_every_file_gets_a_name_of_its_own(tmp_path):
    touch(tmp_path, "a.v1.pdb", "a.v2.PDB.gz", "b.cif", "b.pdb", "x/final.pdb", "y/final.pdb", "._a.pdb", "notes.docx")
    assert names(tmp_path, tmp_path / "b.cif") == ["a.v1", "a.v2", "b.cif", "b.pdb", "x/final", "y/final"]
    warnings = []
    find_structures([tmp_path], warnings)
    (warning,) = warnings
    assert warning.endswith("notes.docx")


def test_ids_are_typed_or_listed_in_any_spelling(tmp_path):
    (tmp_path / "ids.txt").write_text("\ufeffPDB ID\r\n1OUT, 4hhb # haemoglobins\r\n\r\npdb_00001dgc\r\n1out")
    expected = ["pdb_00001out", "pdb_00004hhb", "pdb_00001dgc"]
    assert names(tmp_path / "ids.txt") == names("1out,4HHB", "1dgc") == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1out\n4hhbb\n", "line 2: '4hhbb' is not a PDB id"),
        ("file,smiles\na,C\n", "a table goes after --table"),
        (None, "no such file"),
    ],
)
def test_a_bad_list_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "ids.txt").write_text(content)
    with pytest.raises(InputError, match=cause):
        names(tmp_path / "ids.txt")


@pytest.mark.parametrize(
    "text",
    [
        "file,sequence,copies,smiles,date\na.pdb,MKV,2,CCO,2024-03-25\n",
        "\ufeffMy set;;;;\r\n;;;;\r\nFile Name;Sequence;Copies;Ligand SMILES;Release date\r\n"
        "a.pdb;mkv;2,0;CCO;25.03.2024\r\n;;;;\r\n",
        'Date\tID\tFile\tSMILES\tSeq\tCopy number\n3/25/2024 0:00\t17\t a.pdb \tCCO\t">a\nMK\nV*"\t2',
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, text):
    (tmp_path / "t").write_text(text, newline="")
    (row,) = read_rows(tmp_path / "t", [])
    assert (row.file, row.sequence, row.copies, row.smiles, row.day) == ("a.pdb", "MKV", 2, "CCO", date(2024, 3, 25))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,smiles\na,C1CC", "line 2: 'C1CC' is not a valid SMILES"),
        ('file,smiles\na,"CCO\nCCN"', "is not a valid SMILES"),
        ("file,sdf\na,gone.sdf", r"line 2: .*gone\.sdf: No such file"),
        ("file,sdf\na,t", "line 2: .*no ligand in the SDF"),
        ("file,date\na,03/04/2024", "may be 2024-03-04 or 2024-04-03"),
        ("file,date\na,14/03/25", "may be 2014-03-25 or 2025-03-14"),
        ("file,date\na,45376", "not a date"),
        ("file,copies\na,1.5", "not a number of copies"),
        ("file,sequence\na,MKV:GGS", "a row of its own"),
        ("file,sequence\n,MKV", "names no file"),
        ("file,smiles\na,InChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3", "more cells than the header"),
        ("a.pdb,MKV", "no header"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, text, cause):
    (tmp_path / "t").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_rows(tmp_path / "t", [])


@given(
    st.dates(date(1972, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["%F", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y", "%Y%m%d", "%FT10:00:00Z"]),
)
def test_a_date_is_read_in_any_plain_spelling(day, spelling):
    assert read_day(day.strftime(spelling)) == day


@pytest.mark.parametrize(("other", "month"), [("25/03/2024", 4), ("3/25/2024", 3)])
def test_another_row_settles_the_order_of_day_and_month(tmp_path, other, month):
    (tmp_path / "t").write_text(f"file,date,smiles,ligand\na,03/04/2024,NA,NA\nb,{other}")
    first = read_rows(tmp_path / "t", [])[0]
    assert (first.day.month, first.smiles, first.ligand) == (month, "", "NA")


def test_a_year_of_two_digits_is_read_as_an_american_spreadsheet_saves_it(tmp_path):
    (tmp_path / "t").write_text("PDB file,Deposition date\na,3/14/25\nb,1/2/03")
    assert [str(row.day) for row in read_rows(tmp_path / "t", [])] == ["2025-03-14", "2003-01-02"]


def test_a_row_finds_its_structure_or_says_why_not(tmp_path):
    touch(tmp_path, "set/A1.pdb", "set/x/final.pdb", "set/y/final.pdb", "other.pdb")
    sources = find_structures([tmp_path / "set", "1out"], [])

    def lines_by_name(*files):
        (tmp_path / "t").write_text("file,copies\n" + "".join(f"{name},1\n" for name in files))
        found = rows_by_structure(tmp_path / "t", sources, [])
        return {source.name: len(rows) for source, rows in found.items() if rows}

    spellings = ("a1", "A1.pdb", "set/A1.pdb", "x\\final.pdb", "1OUT", "other.pdb")
    assert lines_by_name(*spellings) == {"A1": 3, "x/final": 1, "pdb_00001out": 1}
    with pytest.raises(InputError, match="may be any of x/final, y/final"):
        lines_by_name("final.pdb")
    with pytest.raises(InputError, match=r"line 2: there is no gone\.pdb"):
        lines_by_name("gone.pdb")
