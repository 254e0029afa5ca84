"""Files as they come: formats, clean-up and bad input."""

import bz2
import gzip
import lzma
import re
import subprocess
import sys

import gemmi
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cameo_ops.domain.errors import InputError
from cameo_ops.structure import files, plausibility
from cameo_ops.structure.assemblies import assembly_plans
from cameo_ops.structure.atoms import read_atoms
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.components import component
from cameo_ops.structure.files import open_structure
from cameo_ops.structure.models import read_model
from tests.scoring.structures import as_mmcif, assemble, entry, place, with_assemblies, xyz

DIMER = entry("3d5t", residues=slice(30))
PDB = "".join(line for line in DIMER.make_pdb_string().splitlines(True) if line.startswith(("ATOM", "TER")))
MMCIF = as_mmcif(DIMER)
SEQUENCES = [gemmi.one_letter_code([residue.name for residue in chain]) for chain in DIMER[0]]


def edited(text, edit):
    return "".join(edit(line) if line.startswith("ATOM") else line for line in text.splitlines(True))


def first_x(value):
    return PDB[:30] + value + PDB[38:]


def residue(name, *atom_names, altlocs=" "):
    """One residue, its atoms a little over 1 Å apart on a helix."""
    return "".join(
        f"HETATM{i:5} {atom:<4}{altloc}{name:>3} A   1    {np.cos(i):8.3f}{np.sin(i):8.3f}{i + 10 * k:8.3f}\n"
        for i, atom in enumerate(atom_names, 1)
        for k, altloc in enumerate(altlocs)
    )


def in_a_chain(text):
    """The residue between two standard ones. Alone, it would be a ligand."""
    name = "C3'   U" if "C3'" in text else "CA  GLY"
    before, after = (f"ATOM      1  {name} A{number:4}      20.000{9 * number:8.3f}   1.000\n" for number in (0, 2))
    return before + text + after


def cleaned(path):
    _, polymers, _ = read_model(open_structure(path), ())
    return polymers


def sequences(path):
    polymers = cleaned(path)
    return {name: polymers.sequence(chain) for chain, name in enumerate(polymers.chain_names)}


def first_warning(path):
    _, _, warnings = read_model(open_structure(path), ())
    return warnings[0]


BLANK = edited(PDB, lambda line: line[:21] + " " + line[22:])
SAME_STRUCTURE = {
    "pdb": PDB,
    "mmcif": MMCIF,
    "gzipped pdb": gzip.compress(PDB.encode()),
    "gzipped mmcif": gzip.compress(MMCIF.encode()),
    "comments before the block": "# made by a server\n\n" + MMCIF,
    "byte order mark": "\ufeff" + MMCIF,
    "no name of the block": MMCIF.partition("\n")[2],
    "blanks in the name of the block": "data_my model (1)\n" + MMCIF.partition("\n")[2],
    "END after mmcif": MMCIF + "END\n",
    "joined without a line break": re.sub("TER.*\n", "END", PDB),
    "chain ids a column early": edited(PDB, lambda line: line[:20] + line[21] + " " + line[22:]),
    "residue names a column early": edited(PDB, lambda line: line[:16] + line[17:20] + " " + line[20:]),
    "crlf": PDB.replace("\n", "\r\n"),
    "latin-1 remark": "REMARK Ångström\n".encode("latin-1") + PDB.encode(),
    "no last newline": PDB[: PDB.rindex("TER")].rstrip(),
    "no columns after z": edited(PDB, lambda line: line[:54] + "\n"),
    "line numbers at the end": edited(PDB, lambda line: line[:72] + "1SG 1234\n"),
    "casp, two models": f"PFRMAT TS\nMODEL 1\nPARENT N/A\n{PDB}MODEL 2\n{first_x('  99.000')}END\n",
    "blank chain ids": BLANK,
    "blank chain ids, no ter": re.sub("TER.*\n", "", BLANK),
    "long chain names": as_mmcif(assemble({"heavy_chain": DIMER[0][0], "light_chain": DIMER[0][1]})),
}


@pytest.mark.parametrize("form", SAME_STRUCTURE)
def test_every_form_gives_the_same_chains(write, form):
    path = write(SAME_STRUCTURE[form])
    assert list(sequences(path).values()) == SEQUENCES
    assert not cleaned(path).chain_is_nucleic.any()
    np.testing.assert_allclose(np.sort(cleaned(path).xyz, axis=0), np.sort(xyz(DIMER), axis=0), atol=1e-6)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bz2.compress(PDB.encode()), "packed with bzip2"),
        (lzma.compress(PDB.encode()), "packed with xz"),
        (PDB.encode("utf-16"), "save it as UTF-8"),
        ("data_x\n_struct.title two words\n" + MMCIF.partition("\n")[2], "line 2 is not valid mmCIF"),
    ],
    ids=["bzip2", "xz", "utf-16", "no quotes"],
)
def test_a_refusal_says_what_to_mend(write, content, cause):
    with pytest.raises(InputError, match=cause):
        cleaned(write(content))


def test_ter_at_a_gap_does_not_split_a_blank_chain(write):
    lines = [line for line in BLANK[: BLANK.index("TER")].splitlines(True) if int(line[22:26]) not in (10, 11)]
    gap = next(index for index, line in enumerate(lines) if int(line[22:26]) == 12)
    assert cleaned(write("".join([*lines[:gap], "TER\n", *lines[gap:]]))).n_chains == 1


@pytest.mark.parametrize(
    ("text", "parent", "kept"),
    [
        (residue("ALA", "N", "CA", "C", "O", "CB", "OXT", "H", "1HB", "CEN"), "ALA", "N CA C O CB"),
        (residue("MSE", "N", "CA", "C", "O", "CB", "CG", "SE", "CE"), "MET", "N CA C O CB CG SD CE"),
        (residue("SEP", "N", "CA", "C", "O", "CB", "OG", "P", "O1P"), "SER", "N CA C O CB OG"),
        (residue("AIB", "N", "CA", "C", "O", "CB1", "CB2"), "ALA", "N CA C O CB"),
        (residue("DAL", "N", "CA", "C", "O", "CB"), "DAL", "N CA C O CB"),
        (residue("PSU", "P", "O1P", "C3'", "C5"), "PSU", "P OP1 C3' C5"),
        (residue("SER", "N", "CA", "OG", altlocs="B") + residue("CYS", "SG", altlocs="A"), "SER", "N CA OG"),
    ],
)
def test_clean_up(write, text, parent, kept):
    polymers = cleaned(write(in_a_chain(text) + residue("HOH", "O").replace(" A ", " W "))).select(np.array([1]))
    entry = polymers.components[polymers.residue_component.item()]
    assert entry.id == parent
    assert sorted(entry.atom_names[slot] for slot in polymers.atom_slot) == sorted(kept.split())


def test_the_first_location_of_an_atom_is_taken(write):
    assert cleaned(write(in_a_chain(residue("GLY", "N", "CA", "C", altlocs="BA")))).xyz[:, 2].max() == 3


def test_what_is_left_out_unexpectedly_gets_a_warning(write):
    assert "repeat" in first_warning(write(PDB + PDB))
    assert first_warning(write(PDB.replace("ALA", "ZZ?"))).endswith("nucleotides (ZZ?)")


def collapsed(scale):
    structure = DIMER.clone()
    place(structure, xyz(structure) * scale)
    return structure


BAD_FILES = {
    "empty": ("", "empty_file"),
    "blank": (gzip.compress(b" \n"), "empty_file"),
    "html": ("<html><body>502 Bad Gateway</body></html>", "unreadable_file"),
    "binary": (bytes(range(256)) * 9, "unreadable_file"),
    "mmcif without atoms": ("data_x\n_entry.id x\n", "unreadable_file"),
    "damaged gzip": (b"\x1f\x8b" + bytes(40), "unreadable_file"),
    "cut gzip": (gzip.compress(PDB.encode())[:2000], "truncated_file"),
    "pdb cut in a coordinate": (PDB[: 81 * 100 + 50], "truncated_file"),
    "pdb cut after the coordinates": (PDB[: 81 * 100 + 60], "truncated_file"),
    "cut mmcif": (MMCIF[: MMCIF.index(" LEU ")], "truncated_file"),
    "water": (residue("HOH", "O"), "no_polymer"),
    "nan": (first_x("     nan"), "bad_coordinates"),
    "overflow": (first_x("********"), "bad_coordinates"),
    "no coordinate": (first_x(" " * 8), "bad_coordinates"),
    "unknown in mmcif": (MMCIF.rsplit(" ", 1)[0] + " ?\n", "bad_coordinates"),
    "absurd": (first_x("  1.0e30"), "bad_coordinates"),
    "one point": (collapsed(0), "collapsed_structure"),
    "nanometres": (collapsed(0.1), "collapsed_structure"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_bad_input_has_a_named_reason(write, kind):
    content, reason = BAD_FILES[kind]
    path = write(content)
    with pytest.raises(InputError, match=re.escape(str(path))) as refused:
        cleaned(path)
    assert refused.value.reason == reason


@pytest.mark.parametrize("name", ["absent", "."])
def test_a_missing_file_or_a_folder(tmp_path, name):
    with pytest.raises(InputError) as refused:
        cleaned(tmp_path / name)
    assert refused.value.reason == "missing_file"


@pytest.mark.parametrize(
    ("module", "limit"),
    [(files, "MAX_FILE_BYTES"), *((plausibility, name) for name in ("MAX_ATOMS", "MAX_CHAINS", "MAX_CHAIN_RESIDUES"))],
)
def test_each_limit_of_size(write, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(InputError) as refused:
        cleaned(write(gzip.compress(PDB.encode())))
    assert refused.value.reason == "structure_too_large"


@pytest.mark.slow
@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([PDB, MMCIF]), st.integers(0, 2000), st.integers(0, 20), st.binary(max_size=12))
def test_a_damaged_file_is_read_or_refused_with_a_reason(write, text, at, length, junk):
    try:
        assert cleaned(write(text[:at].encode() + junk + text[at + length :].encode())).n_chains
    except InputError as error:
        assert error.reason


def test_operators_multiply_and_a_broken_assembly_costs_only_itself(write):
    rows = [("1", "(1,2)(1,3)", "A"), ("2", "1-999999999", "A")]
    file = open_structure(write(with_assemblies(DIMER, rows, [(0, 0, 0), (50, 0, 0), (0, 60, 0)])))
    atoms = read_atoms(file)
    (plan,), (warning,) = assembly_plans(file, atoms, clean_polymers(file.name, atoms)[0])
    built, _ = plan.build(plan.polymers)
    assert built.chain_names == ("1.A", "2.A", "3.A", "4.A")
    assert plan.size() == (4, len(built.xyz))
    corners = built.xyz[built.residue_start[built.chain_start[:-1]]] - built.xyz[0]
    np.testing.assert_allclose(corners, [(0, 0, 0), (0, 60, 0), (50, 0, 0), (50, 60, 0)], atol=1e-9)
    assert "assembly 2" in warning


def test_the_component_table_knows_proline():
    proline = component("PRO")
    bonds = {"-".join(sorted(proline.atom_names[atom] for atom in bond)) for bond in proline.bonds}
    assert bonds == {"CA-N", "CD-N", "C-CA", "CA-CB", "C-O", "C-OXT", "CB-CG", "CD-CG"}
    assert (proline.letter, proline.kind, component("DA").kind, component("HEM").kind) == (
        "P",
        "protein",
        "nucleic",
        None,
    )
    assert component("~~~") is None


def test_reading_a_file_needs_no_numba():
    script = "import sys, cameo_ops.structure.cleaning; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_every_real_prediction_gives_its_listed_sequences(test_data):
    folder = test_data / "pdb-sample/predictions"
    listed = {}
    for record in (folder / "sequences.fasta").read_text().split(">")[1:]:
        title, *lines = record.splitlines()
        listed.setdefault(title.split()[0], []).append("".join(lines))
    assert len(listed) >= 23
    for name, expected in listed.items():
        found = [sequence for chain, sequence in sequences(folder / name).items() if chain != "_"]  # two GDP
        assert len(found) == len(expected), name
        for ours, theirs in zip(found, expected, strict=True):
            assert re.fullmatch(re.sub(r"\(\w+\)", ".?", theirs), ours), name


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("value", ["1e200", "-1e308"])
def test_a_coordinate_that_would_overflow_is_refused_quietly(write, value):
    """Glycines under one number are told apart by their distances."""
    text = "".join(f"ATOM      1  CA  GLY A   1    {x:>8}   1.000   1.000\n" for x in (value, "4.800", "8.600"))
    with pytest.raises(InputError) as refused:
        cleaned(write(text))
    assert refused.value.reason == "bad_coordinates"


def test_latin_1_in_the_description_of_an_assembly(write):
    rows = ("".join(f"{value:10.6f}" for value in row) for row in np.eye(3))
    identity = "".join(f"REMARK 350   BIOMT{axis}   1{row}        0.00000\n" for axis, row in enumerate(rows, 1))
    as_pdb = f"REMARK 350 BIOMOLECULE: é\nREMARK 350 APPLY THE FOLLOWING TO CHAINS: A\n{identity}{PDB}"
    for text in (as_pdb, with_assemblies(DIMER, [("'é'", "1", "A")], [(0, 0, 0)])):
        file = open_structure(write(text.encode("latin-1")))
        atoms = read_atoms(file)
        (plan,), _ = assembly_plans(file, atoms, clean_polymers("", atoms)[0])
        assert plan.size()[0] == 1


def test_a_table_of_atoms_that_starts_with_the_tag_of_another(write):
    with pytest.raises(InputError, match="mixed up with another"):
        cleaned(write(MMCIF.replace("_atom_site.id", "_other.id")))


def test_a_single_atom_without_a_loop_or_the_optional_columns(write):
    values = {"label_atom_id": "ZN", "label_comp_id": "ZN", "auth_seq_id": 1, "Cartn_x": 1, "Cartn_y": 2, "Cartn_z": 3}
    text = "data_ion\n" + "".join(f"_atom_site.{tag} {value}\n" for tag, value in values.items())
    assert read_atoms(open_structure(write(text))).xyz.tolist() == [[1, 2, 3]]


def test_a_second_table_of_atoms_in_one_block_does_not_vanish(write):
    with pytest.raises(InputError, match="several tables of atoms"):
        cleaned(write(MMCIF + MMCIF.removeprefix("data_test")))


@pytest.mark.parametrize("text", [PDB, MMCIF], ids=["pdb", "mmcif"])
def test_bytes_are_opened_like_a_file_plain_or_gzipped(text):
    packed = gzip.compress(text.encode())
    for content in (text.encode(), packed):
        _, polymers, _ = read_model(files.open_bytes(content, "model"), ())
        assert [polymers.sequence(chain) for chain in range(polymers.n_chains)] == SEQUENCES
    with pytest.raises(InputError, match=r"^model: .*truncated_file"):
        files.open_bytes(packed[:-50], "model")


def test_a_part_of_the_atoms_is_cleaned_by_its_own_names():
    atoms = read_atoms(files.open_bytes(PDB.encode(), "model"))
    polymers, _ = clean_polymers("model", atoms.take(atoms.name == b"CA"))
    assert np.allclose(polymers.xyz, [residue["CA"][0].pos.tolist() for chain in DIMER[0] for residue in chain])
