"""BinaryCIF gives the atoms of the mmCIF that it was made from, and a swollen or damaged file is refused."""

import gzip
import io

import msgpack
import numpy as np
import pytest
from biotite.structure.io import pdbx

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.structure.atoms import read_atoms
from cameo_ops.structure.files import open_structure, parse_structure
from tests.support.binary_cif import binary_cif
from tests.support.rounds import CYTOCHROME
from tests.support.wwpdb import as_archive_entry, demo_file

INT32 = {"kind": "ByteArray", "type": 3}


def integers(*values):
    return np.array(values, "<i4").tobytes()


def runs(size):
    return [{"kind": "RunLength", "srcType": 3, "srcSize": size}, INT32]


def table(rows, data, encoding, columns=1):
    described = [{"name": f"c{n}", "data": {"data": data, "encoding": encoding}} for n in range(columns)]
    category = {"name": "_atom_site", "rowCount": rows, "columns": described}
    return msgpack.packb({"version": "0.3.0", "dataBlocks": [{"header": "x", "categories": [category]}]})


def one_string(string, rows):
    offsets = {"offsets": integers(0, len(string)), "offsetEncoding": [INT32]}
    encoding = {"kind": "StringArray", "stringData": string, "dataEncoding": runs(rows), **offsets}
    return table(rows, integers(0, rows), [encoding])


@pytest.mark.slow
def test_it_gives_the_atoms_of_its_mmcif_whatever_its_name(tmp_path):
    text = as_archive_entry(demo_file(CYTOCHROME), "9zz1")
    (tmp_path / "model.pdb").write_bytes(gzip.compress(binary_cif(text)))
    found, expected = read_atoms(open_structure(tmp_path / "model.pdb")), read_atoms(parse_structure(text, "text"))
    assert found.chains == expected.chains
    for name, column in expected.columns().items():
        np.testing.assert_array_equal(found.columns()[name], column, name)


def test_strings_keep_their_blanks_quotes_and_lines():
    titles = ["two words", "O5'", "'a' \"b\" c", "two\nlines", "_tag", "loop_", "#1"]
    categories = {"struct": {"title": titles}, "atom_site": {"Cartn_x": [1.5]}}
    block = pdbx.BinaryCIFBlock({name: pdbx.BinaryCIFCategory(columns) for name, columns in categories.items()})
    pdbx.BinaryCIFFile({"a name": block}).write(stream := io.BytesIO())
    column = parse_structure(stream.getvalue(), "x").block.find_values("_struct.title")
    assert [column.str(row) for row in range(len(column))] == titles


@pytest.mark.parametrize(
    ("content", "reason", "words"),
    [
        (table(2 * 10**9, integers(7, 2 * 10**9), runs(2 * 10**9)), ScoreReason.TOO_LARGE, "mmCIF values"),
        (table(10**5, integers(7, 10**5), runs(10**5), columns=300), ScoreReason.TOO_LARGE, "mmCIF values"),
        (one_string("x" * 10**4, 10**5), ScoreReason.TOO_LARGE, "200 MB"),
        (table(3, integers(7, 2 * 10**9), runs(2 * 10**9)), ScoreReason.UNREADABLE_FILE, "do not fit"),
        (table(3, integers(7, 2 * 10**9), runs(None)), ScoreReason.UNREADABLE_FILE, "damaged"),
        (table(3, integers(7, 3, 7, -3, 7, 3), runs(3)), ScoreReason.UNREADABLE_FILE, "do not fit"),
        (table(-1, integers(7), [INT32]), ScoreReason.UNREADABLE_FILE, "no number of rows"),
        (table(3, integers(7), [INT32]), ScoreReason.UNREADABLE_FILE, "does not have 3 rows"),
        (table(1, integers(7), [{"kind": "Zip"}]), ScoreReason.UNREADABLE_FILE, "Zip"),
        (table(1, integers(7), [INT32])[:-5], ScoreReason.UNREADABLE_FILE, "cut off"),
        (msgpack.packb({"version": "0.3.0"}), ScoreReason.UNREADABLE_FILE, "'dataBlocks' is missing"),
        (msgpack.packb({"dataBlocks": [[0] * 10**4] * 600}), ScoreReason.TOO_LARGE, "entries"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_swollen_or_damaged_file_is_refused_at_once(content, reason, words):
    with pytest.raises(InputError, match=words) as refused:
        parse_structure(content, "model")
    assert refused.value.reason == reason
