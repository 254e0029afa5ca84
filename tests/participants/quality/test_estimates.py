import gzip
from dataclasses import replace

import gemmi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.quality.confidence import ModelFile
from cameo_ops.participants.quality.judged_models import write_model
from cameo_ops.participants.replies.opening import read_reply
from cameo_ops.steps.workers.estimate_jobs import anonymous_copy, read_estimates
from tests.support.estimates import edit_atoms, shifted, with_b
from tests.support.peers import reply
from tests.support.rounds import CYTOCHROME, DIMER, TRYPSIN, WITH_PEPTIDE, atoms_only, structure

TITLE = "2026-05-16_00000003_model17_4"
WHOLE = anonymous_copy(structure(CYTOCHROME))[1]
SEQUENCE = ModelFile.read(WHOLE).polymers.sequence(0)
SENT = atoms_only(WHOLE, lambda line: 11 <= int(line[22:26]) <= 90)
NUMBERS = np.arange(11, 91)
ANSWER = with_b(SENT, lambda number: number / 10)


def check(*files, body="Results", scale="error-angstrom", sent=SENT):
    mail = reply(*((f"file{i}", data) for i, data in enumerate(files)), body=body)
    return read_reply(mail.as_bytes(), read_estimates, sent, [SEQUENCE], scale, TITLE)


def qa(*rows, target="T0XXX"):
    return "\n".join(["PFRMAT QA", f"TARGET {target}", "METHOD 1 2 3", "MODEL 1", "QMODE 2", *rows, "END"]).encode()


def values(numbers):
    return " ".join(f"{number / 10}" for number in numbers)


def as_mmcif(data):
    read = gemmi.read_pdb_string(data)
    read.setup_entities()
    return read.make_mmcif_document().as_string().encode()


@pytest.mark.slow
@pytest.mark.parametrize("name", [CYTOCHROME, TRYPSIN, DIMER, WITH_PEPTIDE])
@pytest.mark.parametrize("offset", [0, 10_000])
def test_the_copy_has_the_same_residues_and_atoms_in_either_format(name, offset):
    original = ModelFile.read(structure(name)).polymers
    original = replace(original, residue_number=original.residue_number + offset)
    file_name, data = write_model(original)
    copy = ModelFile.read(data)
    assert file_name == ("model.cif" if offset else "model.pdb")
    for column in ("letters", "residue_number", "residue_insertion", "residue_chain", "atom_name", "xyz"):
        np.testing.assert_array_equal(getattr(copy.polymers, column), getattr(original, column))
    assert not copy.b_factors().any()
    estimates = np.arange(original.n_residues) % 7 + 1.0
    assert check(write_model(original, estimates)[1], sent=data).levels.tolist() == (1000 * estimates).tolist()


def test_the_copy_does_not_tell_who_made_the_model():
    rows = atoms_only(ANSWER, bool).splitlines(True)
    rows[0], rows[2] = rows[2], rows[0]
    signed = edit_atoms(b"".join(rows), lambda line: f"{line[:21]}q{line[22:54]}  0.37{line[60:72]}FOLD{line[76:]}")
    assert anonymous_copy(b"REMARK by FoldCo\n" + signed)[1] == anonymous_copy(SENT)[1]


@pytest.mark.parametrize(
    "form",
    [
        ANSWER,
        gzip.compress(b"REMARK estimates\r\n" + ANSWER.replace(b"\n", b"\r\n")),
        edit_atoms(ANSWER, lambda line: f"{line[:21]} {line[22:66]}\n"),
        edit_atoms(ANSWER, lambda line: f"{line[:21]}Z{line[22:]}"),
        edit_atoms(ANSWER, lambda line: line if line[12:16] == " CA " else f"{line[:60]}  0.00{line[66:]}"),
        as_mmcif(ANSWER),
        qa(f"anything 0.5 {values(NUMBERS)}"),
        qa(f"anything X {values(range(1, 104))}", target=TITLE).lower().replace(b" ", b"\t"),
        qa(f"other 0.1 {values(NUMBERS[::-1])}", f"model.pdb 0.5 {values(NUMBERS[:30])}", "", values(NUMBERS[30:])),
        qa(f"model 0.5 {values(NUMBERS)}", target="2026-05-16_00000003"),
    ],
    ids=range(10),
)
def test_every_form_of_a_reply_gives_the_same_estimates(form):
    found = check(b"a log", SENT, form)
    assert (found.levels.tolist(), found.warning) == ((100 * NUMBERS).tolist(), "")


def test_estimates_may_stand_in_the_body():
    assert check(body=ANSWER.decode()).levels.tolist() == (100 * NUMBERS).tolist()


@pytest.mark.parametrize("none", [" -1.00", "   nan", "   inf", "******", "      "])
def test_a_residue_without_a_number_has_no_estimate_and_the_others_count(none):
    found = check(with_b(SENT, lambda number: none if number < 15 else 2))
    assert found.levels.tolist() == [0xFFFF] * 4 + [2000] * 76
    assert found.warning == "4 of 80 residues have no estimate"


@pytest.mark.parametrize("none", [b"?", b".", b"nan", b"-1"])
def test_the_same_holds_in_mmcif(none):
    data = as_mmcif(with_b(SENT, lambda number: 77 if number < 15 else 2))
    assert check(data.replace(b" 1 77 ", b" 1 %s " % none)).levels.tolist() == [0xFFFF] * 4 + [2000] * 76


def test_missing_residues_and_other_atoms_are_named():
    other = atoms_only(with_b(WHOLE, lambda _: 3), lambda line: int(line[22:26]) > 20)
    found = check(other)
    assert found.levels.tolist() == [0xFFFF] * 10 + [3000] * 70
    assert "10 residues are not in the reply" in found.warning
    assert "atoms of the reply were not in the model" in found.warning


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (shifted(ANSWER, lambda number: 0.01 * (number == 40)), "coordinates_changed"),
        (structure(TRYPSIN), "other_model"),
        (qa(f"model 0.5 {values(NUMBERS)}", target="2026-05-16_00000004"), "other_model"),
        (qa(f"model 0.5 {values(NUMBERS)}", target="2026-05-16_00000003_model1"), "other_model"),
        (qa(f"model 0.5 {values(range(50))}"), "other_model"),
        (qa("a 0.5 1 2", "b 0.5 1 2"), "other_model"),
        (qa("model 0.5"), "no_estimates"),
        (qa("model 0.5 0.4 A11:0.9 A12:0.8"), "no_estimates"),
        (qa("model 0.5" + " X" * 80), "no_estimates"),
        (with_b(SENT, lambda _: -1), "no_estimates"),
        (edit_atoms(ANSWER, lambda line: f"{line[:54]}\n"), "no_estimates"),
        (as_mmcif(ANSWER).replace(b"B_iso_or_equiv", b"B_other"), "no_estimates"),
        (b"A log.", "no_model"),
        (with_b(SENT, lambda number: number + 5), "contradicts_scale"),
        (gzip.compress(ANSWER)[:500], "unreadable_mail"),
    ],
    ids=range(15),
)
def test_a_bad_reply_is_refused_with_its_reason(data, reason):
    with pytest.raises(InputError) as refusal:
        check(data)
    assert refusal.value.reason == reason


@given(st.lists(st.sampled_from(["model", "END", "MODEL", "TARGET", "X", "1e999", "nan", "-1", "0.5", "é", "\n"])))
def test_any_words_after_a_qa_header_are_refused_with_a_reason(words):
    with pytest.raises(InputError) as refusal:
        check(("PFRMAT QA\n" + " ".join(words[:70])).encode())
    assert refusal.value.reason in ("no_estimates", "other_model")


def test_real_casp_qa_is_placed_on_a_real_model(test_data):
    folder = test_data / "pdb-sample/predictions"
    text = (folder / "casp_qa/T0644_pcons.qa").read_text()
    (row,) = (line.split() for line in text.splitlines() if line.startswith("Zhang-Server_TS1 "))
    sent = anonymous_copy((folder / "casp_ts/T0644_Zhang-Server_TS1").read_bytes())[1]
    found = check(text.replace("\nZhang-Server_TS1 ", "\nmodel.pdb ").encode(), scale="plddt-1", sent=sent)
    assert found.levels.tolist() == [round(30_000 * (1 - float(word))) for word in row[2:]]


@pytest.mark.parametrize(
    ("name", "fitting"),
    [
        ("pdb/alphafold2_T1160.pdb", {"plddt-100"}),
        ("pdb/esmfold_api_peptide.pdb", {"plddt-1", "error-angstrom"}),
        ("pdb/swissmodel_P84080_01.pdb", {"plddt-1", "error-angstrom"}),  # its ligands have true B-factors
        ("casp_ts/T0865_BAKER-ROSETTASERVER_TS1.pdb", {"error-angstrom"}),
        ("mmcif/alphafold3_8c3u.cif", {"plddt-100"}),
        ("mmcif/boltz_8c3u.cif", {"plddt-1", "plddt-100"}),  # ModelCIF has the one, the B-factors the other
        ("mmcif/chai_8c3u.cif", {"plddt-100"}),
        ("mmcif/protenix_5sbj.cif", {"plddt-100"}),
    ],
)
def test_real_models_fit_the_scales_that_their_makers_use(test_data, name, fitting):
    model = ModelFile.read((test_data / "pdb-sample/predictions" / name).read_bytes())
    for scale in ("plddt-1", "plddt-100", "error-angstrom"):
        if scale in fitting:
            assert np.isfinite(model.estimates(scale)).all()
        else:
            with pytest.raises(InputError, match=f"{scale} is declared"):
                model.estimates(scale)


def test_modelcif_metrics_come_before_b_factors():
    polymers = ModelFile.read(SENT).polymers
    _, data = write_model(replace(polymers, residue_number=NUMBERS + 10_000), np.full(80, 30.0))
    data += b"loop_\n_ma_qa_metric.id\n_ma_qa_metric.type\n1 zscore\n2 pLDDT\nloop_\n"
    for column in ("label_asym_id", "label_seq_id", "metric_id", "metric_value"):
        data += f"_ma_qa_metric_local.{column}\n".encode()
    data += "".join(f"A {n + 10_000} 1 7\nA {n + 10_000} 2 {n}\n" for n in NUMBERS).encode()
    assert ModelFile.read(data).estimates("plddt-100").tolist() == NUMBERS.tolist()
    assert set(ModelFile.read(data).estimates("error-angstrom")) == {30}


@pytest.mark.parametrize("word", ["ınf", "٣", "9" * 1_000_000 + "z"], ids=["dotless", "arabic", "long"])
def test_a_qa_value_that_is_no_number_costs_its_residue(word):
    found = check(qa(f"model 0.5 {word} {values(NUMBERS[1:])}"))
    assert found.levels.tolist() == [0xFFFF, *(100 * NUMBERS[1:]).tolist()]


def test_only_a_line_break_ends_a_qa_row():
    assert check(qa("other 0.1 1\fEND", f"model 0.5 {values(NUMBERS)}")).levels.tolist() == (100 * NUMBERS).tolist()


def test_the_metrics_of_another_model_of_the_file_are_not_taken():
    _, data = write_model(replace(ModelFile.read(SENT).polymers, residue_number=NUMBERS + 10_000), np.full(80, 30.0))
    data += b"_ma_qa_metric.id 1\n_ma_qa_metric.type pLDDT\nloop_\n"
    for column in ("model_id", "label_asym_id", "label_seq_id", "metric_id", "metric_value"):
        data += f"_ma_qa_metric_local.{column}\n".encode()
    data += "".join(f"1 A {n + 10_000} 1 {n}\n2 A {n + 10_000} 1 7\n" for n in NUMBERS).encode()
    assert ModelFile.read(data).estimates("plddt-100").tolist() == NUMBERS.tolist()


def test_each_residue_that_is_sent_has_the_key_of_its_original():
    """Two chains lie in one place, and the third is a single residue, which the copy has as a ligand."""
    twin = edit_atoms(SENT, lambda line: f"{line[:21]}Z{line[22:]}")
    lone = edit_atoms(atoms_only(WHOLE, lambda line: int(line[22:26]) == 99), lambda line: f"{line[:21]}L{line[22:]}")
    model = b"SEQRES   1 L    1  LYS\n" + SENT + lone + twin
    assert "L.99." in ModelFile.read(model).keys
    assert anonymous_copy(model)[2] == [f"{chain}.{number}." for chain in "AZ" for number in NUMBERS]
