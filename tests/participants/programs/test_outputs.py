import tempfile
from collections import Counter
from pathlib import Path, PurePath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.programs.cluster import find_job, job_name
from cameo_ops.participants.programs.outputs import model_files, rank_models
from tests.support import output_trees
from tests.support.output_trees import TREES, put

MODELS = [(b"third", 0.801), (b"first", 0.804), (b"second", 0.803)]


def ranked(folder):
    return list(rank_models(list(model_files(folder))).files().values())


@pytest.mark.parametrize("program", TREES)
@settings(max_examples=10)
@given(scores=st.lists(st.integers(-1000, 1500), min_size=1, max_size=12, unique=True))
def test_the_five_best_come_in_the_programs_own_order(program, scores):
    with tempfile.TemporaryDirectory() as folder:
        TREES[program](Path(folder), "Job_1", [(str(score).encode(), score / 1000) for score in scores])
        assert rank_models(list(model_files(Path(folder)))).program == program
        assert list(map(int, ranked(Path(folder)))) == sorted(scores, reverse=True)[:5]


def test_alphafolds_first_layout(tmp_path):
    output_trees.alphafold3(tmp_path, "Job", MODELS, prefixed=False)
    assert ranked(tmp_path) == [b"first", b"second", b"third"]


@pytest.mark.parametrize("program", ["AlphaFold 3", "Boltz", "Chai"])
def test_several_runs_are_ranked_together(tmp_path, program):
    TREES[program](tmp_path / "seed_1", "job", MODELS[:2])
    TREES[program](tmp_path / "seed_2", "job", MODELS[2:])
    assert ranked(tmp_path) == [b"first", b"second", b"third"]


def test_a_relaxed_model_stands_for_its_rank(tmp_path):
    output_trees.colabfold(tmp_path, "job", MODELS)
    put(tmp_path / "job_relaxed_rank_001_alphafold2_ptm_model_4_seed_000.pdb", b"relaxed")
    assert ranked(tmp_path) == [b"relaxed", b"second", b"third"]


def test_other_files_go_by_their_names_with_their_ligands(tmp_path):
    for name in ("m10.pdb", "m2.CIF.gz", "m2.pdb", "m2.sdf", "._m1.pdb", "work/m0.pdb", "notes.txt"):
        put(tmp_path / name, name)
    (tmp_path / "loop").symlink_to(tmp_path)
    assert rank_models(list(model_files(tmp_path))).files() == {
        "model_1.cif.gz": b"m2.CIF.gz",
        "model_1.sdf": b"m2.sdf",
        "model_2.pdb": b"m10.pdb",
    }


@pytest.mark.parametrize(
    ("program", "name", "content", "words"),
    [
        ("Chai", "job/scores.model_idx_1.npz", None, "scores.model_idx_1.npz is missing"),
        ("Chai", "job/scores.model_idx_1.npz", b"PK\x03\x04", "cannot be read"),
        ("Boltz", "boltz_results_job/predictions/job/confidence_job_model_1.json", b"{}", "cannot be read"),
        ("Boltz", "boltz_results_job/predictions/job/confidence_job_model_0.json", None, "model_0.json is missing"),
        ("AlphaFold 3", "job/job_ranking_scores.csv", b"seed;sample\n1;2", "cannot be read"),
        ("Boltz", "job/pred.model_idx_0.cif", b"", "output of Boltz and Chai"),
        ("ColabFold", "again/job_unrelaxed_rank_001_alphafold2_ptm_model_1_seed_000.pdb", b"", "apart"),
    ],
)
def test_an_order_is_never_guessed(tmp_path, program, name, content, words):
    TREES[program](tmp_path, "job", MODELS)
    (tmp_path / name).unlink() if content is None else put(tmp_path / name, content)
    with pytest.raises(InputError, match=words):
        ranked(tmp_path)


def test_an_unfinished_colabfold_job_gives_neither_its_templates_nor_unranked_models(tmp_path):
    output_trees.colabfold(tmp_path, "job", [])
    assert ranked(tmp_path) == []
    put(tmp_path / "job_unrelaxed_alphafold2_ptm_model_1_seed_000.pdb", b"")
    with pytest.raises(InputError, match="not ranked"):
        ranked(tmp_path)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("out/boltz_results_2026-05-16_00000001/predictions/x/model.cif", ("week", False)),
        ("2026-05-16_00000001_20260101_120000/seed-1_sample-0/model.cif", ("week", False)),
        ("2026-05-16.single-chain_00000001/model.cif", ("chain", False)),
        (f"{job_name('My-Set_00000001', True)}/my-set_00000001.pdb", ("mine", True)),
        ("2026-05-16_00000001/set_00000001.pdb", ("other", False)),
        ("2026-05-16_000000012/offset_00000001.pdb", None),
    ],
)
def test_a_job_is_found_by_its_name(path, expected):
    names = {"2026-05-16": "week", "2026-05-16.single-chain": "chain", "my-set": "mine", "set": "other"}
    assert find_job(PurePath(path), {f"{name}_00000001": found for name, found in names.items()}) == expected


@pytest.mark.parametrize("program", ["AlphaFold 3", "Boltz"])
def test_a_folder_is_not_listed_again_for_each_model_in_it(tmp_path, monkeypatch, program):
    TREES[program](tmp_path, "job", [(b"%d" % n, n / 100) for n in range(30)])
    listed, glob = Counter(), Path.glob
    monkeypatch.setattr(Path, "glob", lambda *asked: listed.update([asked]) or glob(*asked))
    assert ranked(tmp_path)[0] == b"29"
    assert set(listed.values()) == {1}


def test_ligand_files_go_with_the_model_that_they_are_named_after(tmp_path):
    names = "a.bcif.gz a.mol2 a.sdf b.pdb b.pdbqt b_ligand.pdbqt b_ligand_2.pdb b_ligand_2.sdf c.pqr c_ligand_bound.pdb"
    for name in names.split():
        put(tmp_path / name, name.encode())
    assert rank_models(list(model_files(tmp_path))).files() == {
        "model_1.bcif.gz": b"a.bcif.gz",
        "model_1.sdf": b"a.sdf",
        "model_2.pdb": b"b.pdb",
        "model_2_ligand_2.sdf": b"b_ligand_2.sdf",
        "model_2_ligand.pdbqt": b"b_ligand.pdbqt",
        "model_3.pqr": b"c.pqr",
        "model_4.pdb": b"c_ligand_bound.pdb",
    }
