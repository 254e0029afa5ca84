"""Which template a predictor takes, and how much of it."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import gemmi
import pytest

from cameo_ops.baselines import DEMO_PREDICTORS
from cameo_ops.domain.entries import Ligand
from cameo_ops.ranking.alerts import is_far_below
from cameo_ops.wwpdb.library import open_library
from tests.support.baselines import COMPLEX, TEMPLATE, chains_of, scored
from tests.support.wwpdb import DEMO, demo_file, demo_sequences


def text_of(name):
    return gzip.decompress(demo_file(name).read_bytes())


def in_a_row(copies, step):
    records = ["BIOMOLECULE: 1", "APPLY THE FOLLOWING TO CHAINS: B"] + [
        f"  BIOMT{row + 1}{n + 1:4}" + "".join(f"{row == column:10.6f}" for column in range(3)) + f"{step * n:15.3f}"
        for n in range(copies)
        for row in range(3)
    ]
    return "".join(f"REMARK 350 {record}\n" for record in records).encode() + text_of("2pcb")


@pytest.mark.slow
def test_the_demo_predictors_differ_in_quality_and_one_earns_an_alert(templates, tmp_path):
    models = [predictor.predict(demo_sequences("2pwz"), templates) for predictor in DEMO_PREDICTORS.values()]
    best, backbone, distant = (
        scored(model, demo_file("2pwz"), tmp_path, "chain_lddt").scores["chain_lddt"] for model in models
    )
    assert best > distant + 0.1 > backbone + 0.2
    assert is_far_below(backbone, [best, distant], 0.1)
    assert not is_far_below(best, [backbone, distant], 0.1)
    assert {cra.atom.name for cra in chains_of(models[1]).all()} == {"N", "CA", "C", "O"}


def test_naive_template_is_one_chain_trimmed_to_what_the_hit_covers(templates):
    (sequence,) = demo_sequences("2pcb")
    prediction = TEMPLATE.predict([f"MHHHHHHSS{sequence}WWPPWW".lower()], templates, [Ligand("HEM")])
    assert (prediction.note, list(prediction.files)) == ("template 2pcb.pdb.gz", ["model_1.pdb"])
    (chain,) = chains_of(prediction)
    assert [residue.seqid.num for residue in chain] == list(range(10, 10 + len(sequence)))
    assert len(chains_of(TEMPLATE.predict(demo_sequences("1guz"), templates))) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("target", "chains"), [("1lfm", 1), ("1bmd", 2), ("1guz", 4)])
def test_without_assembly_records_the_coordinates_are_the_oligomer(target, chains, templates):
    assert len(chains_of(COMPLEX.predict(demo_sequences(target), templates))) == chains


@pytest.mark.slow
def test_assembly_records_pick_the_dimer_out_of_four_chains(view_of):
    assert len(chains_of(COMPLEX.predict(demo_sequences("3o21"), view_of(demo_file("3o21"))))) == 2


@pytest.mark.parametrize(
    ("copies", "step", "chains", "name"),
    [(3, 50, 3, "model_1.pdb"), (63, 50, 1, "model_1.pdb"), (2, -2000, 2, "model_1.cif")],
)
def test_operators_are_applied_unless_the_assembly_is_too_large(tmp_path, view_of, copies, step, chains, name):
    (tmp_path / "t.pdb").write_bytes(in_a_row(copies, step))
    prediction = COMPLEX.predict(demo_sequences("1lfm"), view_of())
    model = chains_of(prediction)
    assert [round(chain[0][0].pos.x - model[0][0][0].pos.x) for chain in model] == [step * n for n in range(chains)]
    assert list(prediction.files) == [name]
    assert scored(prediction, demo_file("1lfm"), tmp_path, "chain_lddt").scores["chain_lddt"] > 0.8


def test_a_new_peptide_goes_where_the_template_has_one(view_of):
    protein = max(demo_sequences("4zhl"), key=len)
    template = gemmi.read_structure(str(demo_file("4zhl")))[0]["P"].get_polymer()
    _, peptide = chains_of(COMPLEX.predict([protein, "GGCPAWSRYLDC"], view_of(demo_file("4zhl"))))
    assert gemmi.one_letter_code([residue.name for residue in peptide]) == "CPAWSRYLDC"  # on CPAYSRYIGC
    assert max(ours["CA"][0].pos.dist(its["CA"][0].pos) for ours, its in zip(peptide, template, strict=True)) < 0.5


@pytest.mark.slow
def test_of_equal_templates_the_one_with_a_like_ligand_is_taken(tmp_path, view_of):
    lines = text_of("1bmd").splitlines(keepends=True)
    (tmp_path / "apo.pdb").write_bytes(b"".join(line for line in lines if not line.startswith(b"HETATM")))
    (tmp_path / "holo.pdb").write_bytes(b"".join(lines))
    view, target = view_of(), demo_sequences("1bmd")
    assert COMPLEX.predict(target, view).note == "template apo.pdb"
    assert COMPLEX.predict(target, view, [Ligand("ADN")]).note.startswith("template holo.pdb; ADN on 19 of its 19")


@pytest.mark.slow
def test_no_template_gives_no_model(tmp_path):
    library = open_library(str(DEMO / "templates"), tmp_path)
    assert TEMPLATE.predict(demo_sequences("3o21"), library.before(date(2010, 6, 16))) is None  # 3HSY's own day
    assert TEMPLATE.predict(demo_sequences("3o21"), library.before(date(2010, 6, 17))) is not None
    for predictor in (TEMPLATE, COMPLEX):
        for sequences in (["ACGU" * 20, "CPAYSRYIGC", ""], [], ["X" * 50], ["é 1*"]):
            assert predictor.predict(sequences, library.before(None), [Ligand("NAD")]) is None


def test_a_template_that_is_gone_or_has_only_ca_gives_way_to_the_next(tmp_path, view_of):
    view = view_of(demo_file("2pcb"), demo_file("1cih"))
    assert "2pcb" in TEMPLATE.predict(demo_sequences("1lfm"), view).note
    trace = b"".join(line for line in text_of("2pcb").splitlines(keepends=True) if b" CA " in line)
    (tmp_path / "2pcb.pdb.gz").write_bytes(gzip.compress(trace))
    assert "1cih" in COMPLEX.predict(demo_sequences("1lfm"), view).note
    (tmp_path / "2pcb.pdb.gz").unlink()
    assert "1cih" in TEMPLATE.predict(demo_sequences("1lfm"), view).note


@pytest.mark.slow
def test_threads_and_repeats_give_the_same_bytes(templates):
    def predict(target):
        return COMPLEX.predict(demo_sequences(target), templates, [Ligand("BEN")])

    targets = ["1npm", "1lfm", "1npm", "1lfm"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(predict, targets)) == 2 * [predict(target) for target in targets[:2]]
