"""Which parts of a reply's files are one model, which are further ranks, and which are ligands."""

import gzip

import gemmi
import numpy as np
import pytest

from cameo_ops.participants.replies import unpacking
from cameo_ops.participants.replies.models import read_models
from cameo_ops.participants.replies.opening import read_reply
from tests.support.binary_cif import binary_cif
from tests.support.estimates import edit_atoms, shifted
from tests.support.peers import reply
from tests.support.replies import bundled, casp, checked
from tests.support.rounds import DIMER, atoms_only, backbone, structure

WHOLE = backbone(structure(DIMER))
A, B = (atoms_only(WHOLE, lambda line, id_=id_: line[21] == id_) for id_ in dict.fromkeys(WHOLE[21::81]))
B_AS_A = edit_atoms(B, lambda line: line[:21] + chr(A[21]) + line[22:])
POSE = b"".join(
    b"HETATM%5d  %-3s LIG L   1    %8.3f%8.3f%8.3f  1.00  0.00           %b\n" % (9001 + n, name, *xyz, name[:1])
    for n, (name, xyz) in enumerate({b"C1": (1, 1, 1), b"C2": (2.5, 1, 1), b"O3": (3, 2.3, 1)}.items())
)
MOL2 = b"""@<TRIPOS>MOLECULE
ethanol
3 2 1
SMALL
NO_CHARGES

@<TRIPOS>ATOM
1 C1 1.0 1.0 1.0 C.3 1 LIG
2 C2 2.5 1.0 1.0 C.3 1 LIG
3 O3 3.0 2.3 1.0 O.3 1 LIG
@<TRIPOS>BOND
1 1 2 1
2 2 3 1
"""


def bent(data):
    return shifted(data, lambda number: 0.5 * np.sin(number))


def as_models(*parts):
    return b"".join(b"MODEL %8d\n%bENDMDL\n" % numbered for numbered in enumerate(parts, 1)) + b"END\n"


def as_joined_files(*parts):
    return b"".join(b"REMARK a file\n%bEND\n" % part for part in parts)


def as_mmcif(text):
    read = gemmi.read_pdb_string(text)
    read.setup_entities()
    return read.make_mmcif_document().as_string().encode()


def as_blocks(*parts):
    return b"".join(map(as_mmcif, parts))


def as_mmcif_models(*parts):
    return as_mmcif(as_models(*parts))


def as_binary_models(*parts):
    return binary_cif(as_mmcif_models(*parts))


def ranks_and_chains(files):
    return [(part.rank, part.reason or len(part.chains)) for part in checked(bundled(files))]


@pytest.mark.slow
@pytest.mark.parametrize("write", [as_models, as_joined_files, as_blocks, as_mmcif_models, as_binary_models])
@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ((A, B), [(1, 2)]),
        ((A, B_AS_A), [(1, 2)]),
        ((A, bent(A), A), [(1, 1), (2, 1), (3, 1)]),
        ((A + B, bent(A + B)), [(1, 2), (2, 2)]),
        ((A, B, bent(A), bent(B), A, B), [(1, 2), (2, 2), (3, 2)]),
        ((A, shifted(bent(A), lambda _: 200)), [(1, 1), (2, 1)]),
        ((A, POSE, bent(A), POSE), [(1, 1), (2, 1)]),
    ],
    ids=["spread", "copies", "ensemble", "ranked", "ranked and spread", "other frames", "with ligands"],
)
def test_parts_of_a_complex_are_one_model_and_alternatives_are_ranks(write, parts, expected):
    found = checked(bundled({"result": write(*parts)}))
    assert [(part.rank, part.reason or len(part.chains)) for part in found] == expected
    assert not [warning for part in found for warning in part.warnings if "left out" in warning]
    assert {len(part.ligands) for part in found} == {POSE in parts}


def test_casp_models_are_ranks_wherever_they_lie():
    assert ranks_and_chains({"all": casp((1, A), (2, B))}) == [(1, 1), (2, 1)]


def test_a_spread_model_has_the_rank_in_its_name_and_is_kept_as_it_came():
    (part,) = read_reply(bundled({"model_3.pdb1": as_models(A, B_AS_A)}), read_models)
    assert (part.rank, part.data) == (3, as_models(A, B_AS_A))


def test_each_model_gets_the_header_and_the_bonds_of_its_own_file():
    bonds = b"CONECT 9001 9002\n"
    first = b"REMARK first\n" + as_models(A + POSE, bent(A) + POSE).replace(b"END\n", bonds + b"END\n")
    parts = read_reply(bundled({"all": first + b"REMARK second\n" + A}), read_models)
    found = [(part.data.split(b"\n")[0], part.data.count(bonds)) for part in parts]
    assert found == [(b"REMARK first", 1), (b"REMARK first", 1), (b"REMARK second", 0)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (as_models(A, A[:30] + b"     nan" + A[38:], A), [(1, 1), (2, "bad_coordinates"), (3, 1)]),
        (as_models(A, A)[:-200], [(1, 1), (2, "truncated_file")]),
        (as_blocks(A, A)[:-200], [(1, 1), (2, "truncated_file")]),
    ],
    ids=["no number", "cut off", "cut off in a block"],
)
def test_a_damaged_model_costs_no_other_of_its_file(text, expected):
    assert ranks_and_chains({"all": text}) == expected


def test_further_poses_behind_a_receptor_are_no_models():
    (part,) = checked(bundled({"docked": A + b"END\n" + as_models(POSE, POSE)}))
    assert (part.rank, part.ligands, len(part.warnings)) == (1, ("LIG",), 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "pose",
    [MOL2, POSE, as_models(POSE), b"ROOT\n%bENDROOT\nTORSDOF 0\n" % POSE.replace(b"HETATM", b"ATOM  ")],
    ids=["mol2", "pdb", "in a MODEL", "pdbqt"],
)
def test_a_file_of_only_ligands_belongs_to_its_model(pose):
    (part,) = checked(bundled({"ligand": pose, "receptor.pdbqt": A}))
    assert (part.file_name, part.rank, len(part.ligands)) == ("receptor.pdbqt", 1, 1)


@pytest.mark.slow
def test_a_mol2_file_may_follow_a_model_in_the_body():
    (part,) = checked(reply(body=(A + MOL2).decode()))
    assert (part.reason, len(part.ligands)) == (None, 1)


@pytest.mark.parametrize("name", ["m.pdbqt", "m.pqr", "m.pdb1", "m.bcif"])
def test_a_broken_file_that_is_named_like_a_model_keeps_its_rank(name):
    assert ranks_and_chains({name: b"Killed", "n.pdb": A}) == [(1, "unreadable_file"), (2, 1)]


@pytest.mark.slow
def test_binary_cif_counts_against_what_a_reply_may_unpack_to(monkeypatch):
    packed = binary_cif(as_mmcif(A))
    assert ranks_and_chains({"a.bcif.gz": gzip.compress(packed), "b.bcif": packed[:-9]}) == [
        (1, 1),
        (2, "unreadable_file"),
    ]
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", len(as_mmcif(A)) * 3 // 2)
    assert ranks_and_chains({"a.bcif": packed, "b.bcif": packed}) == [(1, 1), (2, "attachment_too_large")]


@pytest.mark.parametrize("column", [0, 9, -2, -1])
@pytest.mark.parametrize("layout", ["plain", "CRLF", "wrapped", "two rows a line", "comments", "upper case"])
@pytest.mark.parametrize("count", [1, 2])
def test_models_of_mmcif_are_counted_however_its_table_is_laid_out(column, layout, count):
    short = b"".join(A.splitlines(True)[:40])
    block = gemmi.cif.read_string(as_mmcif(as_models(*[short, bent(short)][:count])))[0]
    *columns, numbers = block.get_mmcif_category("_atom_site.", raw=True).items()
    columns.insert(column % (len(columns) + 1), numbers)
    tags = "".join(f"_atom_site.{tag}\n" for tag, _ in columns)
    rows = [" ".join(row) for row in zip(*(values for _, values in columns), strict=True)]
    table = {
        "CRLF": (tags + "\n".join(rows)).replace("\n", " \r\n"),
        "wrapped": tags + "\n".join(row.replace(" ", "\n", 1) for row in rows),
        "two rows a line": tags + "\n".join(map(" ".join, zip(rows[::2], rows[1::2], strict=True))),
        "comments": tags + "\n".join([*rows[:40], "# loop_", *rows[40:]]),
        "upper case": tags.upper().replace("_ATOM_SITE", "_atom_site") + "\n".join(rows),
    }.get(layout, tags + "\n".join(rows))
    parts = read_reply(bundled({"all.cif": f"data_all\nloop_\n{table}\n#\n_entry.id all\n".encode()}), read_models)
    assert [part.rank for part in parts] == [1, 2][:count]
