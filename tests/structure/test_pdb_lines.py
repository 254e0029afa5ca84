"""The fields of atom lines, however their columns lie."""

import gemmi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cameo_ops.bundled import bundled_file
from cameo_ops.domain.errors import InputError
from cameo_ops.structure.files import open_structure, parse_structure
from cameo_ops.structure.records.pdb import pdb_sections

TIDY = "ATOM     12  CA  SER A  52      11.104  -6.134   0.500  1.00 23.50           C"


def records_of(text):
    return next(pdb_sections(parse_structure(f"{text}\n".encode(), "model"))).read()


def fields(line):
    records = records_of(line)
    place = f"{records.spans[0].chain_id}/{records.number[0]}{chr(records.insertion[0]).strip()}"
    return records.name[0].decode(), records.residue_name[0].decode(), place, *records.xyz[0], records.b_factor[0]


@pytest.mark.parametrize(
    ("line", "residue", "place"),
    [
        (TIDY, "SER", "A/52"),
        (TIDY.replace("ATOM", "atom"), "SER", "A/52"),
        ("  " + TIDY, "SER", "A/52"),
        (TIDY.replace("   12", "*****"), "SER", "A/52"),
        (TIDY.replace("   12", "100012"), "SER", "A/52"),
        (TIDY.replace("SER A", "SERPA"), "SERP", "A/52"),
        (TIDY.replace("SER A", "A1ABC A"), "A1ABC", "A/52"),
        (TIDY.replace("SER A", "SER E1"), "SER", "E1/52"),
        (TIDY.replace("SER A", "SERPAX"), "SERP", "AX/52"),
        (TIDY.replace("  52 ", "  52B"), "SER", "A/52B"),
        (TIDY.replace("  52 ", " -52 "), "SER", "A/-52"),
        (TIDY.replace("  52 ", "10052"), "SER", "A/10052"),
        (TIDY.replace("  52 ", "A001 "), "SER", "A/10001"),  # hybrid-36
        (TIDY.replace("  52 ", "2a1f "), "SER", "A/10783"),  # hexadecimal, as from VMD
        (" ".join(TIDY.split()), "SER", "A/52"),
        ("\t".join(TIDY.split()), "SER", "A/52"),
        (" ".join(TIDY.replace(" A ", " ").split()), "SER", "/52"),
        ("\t".join(TIDY.replace(" A ", " ").split()), "SER", "/52"),
        (" ".join(TIDY.replace("ATOM     12", "HETATM 1200").split()), "SER", "A/52"),
        (TIDY.replace(" SER ", "SER  "), "SER", "A/52"),
        (TIDY.replace("SER A  52 ", " SER A  52"), "SER", "A/52"),  # as in ParmEd's PQR
    ],
)
def test_a_line_gives_its_fields(line, residue, place):
    assert fields(line) == ("CA", residue, place, 11.104, -6.134, 0.5, 23.5)


@pytest.mark.parametrize("start", [30, 38, 46])
def test_the_occupancy_never_stands_in_for_a_coordinate(start):
    with pytest.raises(InputError, match="a coordinate is not a number"):
        records_of(TIDY[:start] + " " * 8 + TIDY[start + 8 :])


def test_coordinates_with_four_places_may_touch():
    assert records_of(TIDY[:30] + "-11.1041-16.1342-10.5003" + TIDY[54:]).xyz.tolist() == [
        [-11.1041, -16.1342, -10.5003]
    ]


@given(st.lists(st.integers(-999_999, 9_998_999), min_size=3, max_size=3))
def test_coordinates_are_the_numbers_that_python_reads(thousandths):
    written = [f"{value / 1000:8.3f}" for value in thousandths]
    assert records_of(TIDY[:30] + "".join(written)).xyz.tolist() == [list(map(float, written))]


@pytest.mark.parametrize("name", ["1npm", "1cet"])
def test_a_tidy_file_is_read_as_gemmi_reads_it(name):
    records = next(pdb_sections(open_structure(bundled_file(name)))).read()
    structure = gemmi.read_structure(str(bundled_file(name)), merge_chain_parts=False)
    atoms = list(structure[0].all())
    np.testing.assert_array_equal(records.xyz, [cra.atom.pos.tolist() for cra in atoms])
    assert records.name.astype(str).tolist() == [cra.atom.name for cra in atoms]
    assert records.element.tolist() == [cra.atom.element.atomic_number for cra in atoms]
    assert records.number.tolist() == [cra.residue.seqid.num for cra in atoms]
    assert list(map(chr, records.insertion)) == [cra.residue.seqid.icode for cra in atoms]


@pytest.mark.parametrize("words", ["atom_pair_constraint 0.312", "atom pairs 3", "ATOM records follow", " hetatm x"])
def test_a_line_of_words_is_passed_over(words):
    assert len(records_of(f"{TIDY}\n{words}\nEND").xyz) == 1


def test_a_line_whose_fields_cannot_be_told_apart_is_refused_with_its_number():
    with pytest.raises(InputError, match="line 2: its columns are shifted"):
        records_of(f"{TIDY}\nATOM 1 CA SER ?? what 1.000 2.000 3.000 1.00 0.00\nEND")
