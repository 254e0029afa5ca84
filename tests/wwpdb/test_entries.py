import csv
import gzip
import re
from contextlib import suppress
from datetime import date

import gemmi
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cameo_ops.domain.errors import InputError
from cameo_ops.wwpdb.entries import read_entry
from tests.support.wwpdb import DEMO, as_archive_entry, demo_file, entry_file


def text_of(name):
    return gzip.decompress(demo_file(name).read_bytes())


def chains(*sequences):
    """A bare PDB file with a chain of Cα atoms for each list of residue names."""
    return "TER\n".join(
        "".join(
            f"ATOM  {i:5}  CA  {residue} {name}{i:4}    {3.8 * i:8.3f}{0:8.3f}{0:8.3f}  1.00  0.00           C\n"
            for i, residue in enumerate(residues, 1)
        )
        for name, residues in zip("ABCD", sequences, strict=False)
    ).encode()


def test_a_pdb_file_with_a_header():
    """The values are those of its HEADER, REVDAT, EXPDTA, REMARK and SEQRES records."""
    deposit = read_entry(demo_file("3o21").read_bytes(), "receptor")
    assert (deposit.entry.name, deposit.entry.pdb_id) == ("receptor", "pdb_00003o21")
    assert [(polymer.type, len(polymer.sequence)) for polymer in deposit.entry.polymers] == [("protein", 389)]
    assert [ligand.component_id for ligand in deposit.entry.ligands] == ["NAG", "PO4"]
    assert (deposit.release_date, deposit.method) == (date(2011, 3, 9), "X-RAY DIFFRACTION")
    assert (deposit.resolution_angstrom, deposit.entry.ph) == (2.2, 4.6)


def test_an_mmcif_file_in_the_old_dictionary():
    deposit = read_entry(text_of("4zhl"), "4zhl")
    protein, peptide = deposit.entry.polymers
    assert (protein.type, peptide.type, peptide.sequence) == ("protein", "peptide", "CPAYSRYIGC")
    assert deposit.release_date == date(2015, 9, 16)


def test_a_chain_without_a_name_is_a_polymer():
    atom = "ATOM  {0:5}  CA  {1}  {0:4}    {2:8.3f}   0.000   0.000  1.00  0.00           C\n"
    text = "".join(atom.format(i, name, 3.8 * i) for i, name in enumerate(("MET", "LYS", "VAL"), 1))
    assert [polymer.sequence for polymer in read_entry(text.encode(), "x").entry.polymers] == ["MKV"]


def test_bare_atoms_state_no_id_or_date():
    header, _, atoms = text_of("1cet").partition(b"\n")
    assert read_entry(header + b"\n" + atoms, "mine").entry.pdb_id == "pdb_00001cet"
    deposit = read_entry(atoms, "1cet")
    assert (deposit.entry.pdb_id, deposit.release_date, deposit.method, deposit.resolution_angstrom) == (None,) * 4
    assert [ligand.component_id for ligand in deposit.entry.ligands] == ["CLQ"]


def test_copies_with_different_gaps_are_one_polymer_and_a_mutant_is_another():
    sequence = "MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQAPILSRVGDGTQDNLSGAEKAVQVKVKALPDAQFEVV"
    whole = gemmi.expand_one_letter_sequence(sequence, gemmi.ResidueKind.AA)
    mutant = [*whole[:30], "TRP", *whole[31:]]
    polymers = read_entry(chains(whole[3:], whole[:40] + whole[45:-2], mutant, whole[10:22]), "x").entry.polymers
    assert [polymer.sequence for polymer in polymers] == [sequence, f"{sequence[:30]}W{sequence[31:]}", sequence[10:22]]


def test_a_modified_residue_has_its_parents_letter_and_a_bracket():
    (polymer,) = read_entry(chains(["GLY", "MSE", "LYS", "SEP", "ALA"]), "x").entry.polymers
    assert (polymer.sequence, polymer.bracketed) == ("GMKSA", "G(MSE)K(SEP)A")


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: re.sub(rb"(?m)^(ATOM.{68}).*", rb"\g<1>1CET2607", text),
        lambda text: re.sub(rb"(?m)^(ATOM.{62}).*", rb"\1", text),
        lambda text: re.sub(rb"(?m)^TER.*\n", b"", text),
        lambda text: b"REMARK  99 \xc5ngstr\xf6m\n" + text,
    ],
    ids=["crlf", "bom", "numbered-lines", "no-elements", "no-ter", "latin-1"],
)
def test_other_spellings_give_the_same_entry(rewrite):
    assert read_entry(rewrite(text_of("1cet")), "x") == read_entry(text_of("1cet"), "x")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "no atoms"),
        (b"data_x\n_entry.id x\n", "no atoms"),
        (b"data_x\nloop_\n_a.b\n_a.c\n1\n", "truncated_file"),
        (demo_file("1lfm").read_bytes()[:999], "cut off"),
        (b"HETATM    1  O   HOH A   1       0.000   0.000   0.000  1.00  0.00           O\n", "no chain"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(data, cause):
    with pytest.raises(InputError, match=f"^model.pdb: .*{cause}"):
        read_entry(data, "model.pdb")


@pytest.mark.parametrize("as_mmcif", [False, True])
def test_damage_gives_an_entry_or_an_input_error(as_mmcif):
    text = as_archive_entry(demo_file("1lfm"), "1lfm") if as_mmcif else text_of("1lfm")

    @given(st.integers(0, 5000), st.integers(0, 200), st.binary(max_size=8))
    def check(start, length, junk):
        with suppress(InputError):
            assert read_entry(text[:start] + junk + text[start + length :], "x").entry.polymers

    check()


def test_the_demo_data_is_small_and_credited():
    files = sorted(DEMO.glob("*/*.gz"))
    credits = (DEMO / "CREDITS.md").read_text()
    assert len([file for file in files if file.parent.name == "targets"]) >= 12
    assert sum(file.stat().st_size for file in files) <= 5_000_000
    assert [file.name for file in files if file.name[:4].upper() not in credits] == []


@pytest.mark.slow
def test_real_entries_agree_with_the_samples_index(test_data):
    archive = test_data / "pdb-sample/archive"
    rows = list(csv.DictReader((archive / "index.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(rows) == 286
    for row in rows:
        deposit = read_entry((archive / entry_file(row["id"])).read_bytes(), row["id"])
        entry = deposit.entry
        assert entry.pdb_id == f"pdb_0000{row['id']}"
        assert (str(deposit.release_date), deposit.method) == (row["release_date"], row["method"])
        assert deposit.resolution_angstrom == (float(row["resolution"]) if row["resolution"] else None)
        assert [f"{p.type}:{len(p.sequence)}" for p in entry.polymers] == re.findall(
            r"\w+:\d+", row["polymer_entities"]
        )
        assert {ligand.component_id for ligand in entry.ligands} == set(re.findall(r"\w+", row["ligands"]))
