"""Small archives that would fill the memory are refused before they are parsed."""

import gzip
import random
import re
import subprocess
import sys

import pytest

from cameo_ops.structure import parsing

LOOP = b"data_x\nloop_\n_atom_site.pdbx_PDB_model_num\n"
ATOM = b"ATOM      1  CA  ALA A   1       1.000   1.000   1.000\n"

# Every reader of others' structures, in a process that has too little memory to parse the file.
READERS = """
import gzip, resource, sys
from cameo_ops.domain.errors import InputError
from cameo_ops.participants.replies.splitting import split
from cameo_ops.participants.replies.unpacking import ReplyFile
from cameo_ops.wwpdb.single_chain import copies_of
from cameo_ops.wwpdb.entries import read_entry
from cameo_ops.structure.files import open_structure
resource.setrlimit(resource.RLIMIT_DATA, (1_200_000_000,) * 2)
text = gzip.open(sys.argv[1]).read()
readers = [lambda: open_structure(sys.argv[1]), lambda: read_entry(text, "x")]
if text.startswith(b"data_x\\nloop_"):
    assert [piece.file.data for piece in split(ReplyFile("model.cif", text))] == [text]
    readers.append(lambda: copies_of("A", text, "x"))
for read in readers:
    try:
        print(read())
    except InputError as error:
        print(error.reason)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("head", "part", "times"),
    [(LOOP, b"1\n", 40_000_000), (b"data_x\n", b"_a 1\n", 12_000_000), (ATOM, b"REMARK\n", 3_000_000)],
)
def test_every_reader_refuses_a_swollen_file(tmp_path, head, part, times):
    path = tmp_path / "swollen.gz"
    path.write_bytes(gzip.compress(head + part * times, 1))
    printed = subprocess.check_output([sys.executable, "-c", READERS, path], text=True)
    assert set(printed.split()) == {"structure_too_large"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_the_limits_are_exact_wherever_a_chunk_ends(monkeypatch, seed):
    choose = random.Random(seed)
    words = choose.choices([b"1", b"1_555", b"some_name", b"_tag", b"LOOP_", b"data_x", b"save_y"], k=200)
    text = b"".join(word + choose.choice([b" ", b"\n", b"\t", b" \r\n"]) for word in words).rstrip()
    limits = {"MAX_MMCIF_VALUES": 200, "MAX_MMCIF_TAGS": len(re.findall(rb"_tag|LOOP_|data_|save_", text))}
    monkeypatch.setattr(parsing, "_CHUNK", seed + 1)
    for name, limit in limits.items():
        monkeypatch.setattr(parsing, name, limit)
    parsing._count_words(text)
    for name, limit in limits.items():
        with monkeypatch.context() as lowered, pytest.raises(parsing.TooManyPartsError):
            lowered.setattr(parsing, name, limit - 1)
            parsing._count_words(text)
