import csv
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.programs.outputs import find_outputs, rank_samples
from tests.support import cofolding as write
from tests.support.cofolding import WRITERS, cofolding  # noqa: F401
from tests.support.output_trees import put

MODELS = [(b"third", 0.61), (b"first", 0.83), (b"second", 0.72)]
IN_ORDER = [b"first", b"second", b"third"]
WITH_SCORES = [program for program in WRITERS if program != "ColabFold"]


def samples(folder, by_name=False):
    return rank_samples(find_outputs(folder).models, by_name=by_name)


def contents(ranked):
    return [data for sample in ranked for data in sample.files(1).values()]


@pytest.mark.parametrize("program", WRITERS)
@settings(max_examples=5)
@given(scores=st.lists(st.integers(-100, 150), min_size=1, max_size=12, unique=True), shuffler=st.randoms())
def test_all_samples_come_in_the_programs_own_order(program, scores, shuffler):
    with tempfile.TemporaryDirectory() as folder:
        paths = WRITERS[program](Path(folder), "Job_1", [(b"%d" % score, score / 100) for score in scores])
        found = find_outputs(Path(folder))
        shuffler.shuffle(found.models)
        ranked = pickle.loads(pickle.dumps(rank_samples(found.models, by_name=False)))
        assert list(map(int, contents(ranked))) == sorted(scores, reverse=True)
    assert not found.warnings
    for sample in ranked:
        n = paths.index(Path(sample.facts.source))
        assert (sample.facts.program, sample.facts.is_ranked, sample.facts.fault) == (program, True, "")
        assert int(sample.facts.seed) == (1 if program == "AlphaFold Server" else 1 + n // 5)
        assert sample.facts.ranking_score == (None if program == "ColabFold" else pytest.approx(scores[n] / 100))


@pytest.mark.parametrize("prefixed", [True, False])
def test_alphafolds_table_has_the_digits_that_its_summaries_lack(tmp_path, prefixed):
    write.alphafold3(tmp_path, "Job", [(b"third", 0.801), (b"first", 0.804), (b"second", 0.803)], prefixed)
    assert contents(samples(tmp_path)) == IN_ORDER
    next(tmp_path.rglob("*sample-1/*summary_confidences.json")).unlink()
    first = samples(tmp_path)[0].facts
    assert (first.is_ranked, first.ranking_score, first.program) == (True, 0.804, "AlphaFold 3")
    assert first.fault.endswith("summary_confidences.json is missing")


def test_alphafold_without_its_table_or_its_samples(tmp_path):
    write.alphafold3(tmp_path, "job", MODELS)
    put(tmp_path / "job/job_ranking_scores.csv", "seed,sample,ranking_score\n1,1,nan\n")
    assert contents(samples(tmp_path)) == [b"second", b"third", b"first"]
    put(tmp_path / "job/job_ranking_scores.csv", "seed;sample\n1;2")
    assert contents(samples(tmp_path)) == IN_ORDER
    assert "job_ranking_scores.csv cannot be read" in samples(tmp_path)[0].facts.fault
    for folder in list(tmp_path.glob("job/seed-*")):
        shutil.rmtree(folder)
    (only,) = samples(tmp_path)
    assert (only.facts.source, only.facts.ranking_score) == (str(tmp_path / "job/job_model.cif"), 0.83)


@pytest.mark.parametrize("program", WITH_SCORES)
def test_several_runs_are_ranked_together(tmp_path, program):
    WRITERS[program](tmp_path / "a", "job", MODELS[:2])
    WRITERS[program](tmp_path / "b", "job", MODELS[2:])
    assert contents(samples(tmp_path)) == IN_ORDER


def test_the_servers_own_order_decides_between_its_rounded_scores(tmp_path):
    write.alphafold_server(tmp_path, "job", [(b"%d" % n, 0.8 + n / 10**4) for n in range(12)])
    assert list(map(int, contents(samples(tmp_path)))) == list(range(11, -1, -1))


@pytest.mark.parametrize("damage", [None, b"", b"PK\x03\x04", b"[1]", b"{}", b'{"a": "\xff', "NaN", "true", '"high"'])
@pytest.mark.parametrize(
    ("program", "pattern"),
    [
        ("AlphaFold Server", "*summary_confidences_0.json"),
        ("Boltz", "confidence_job_model_0.json"),
        ("Chai", "scores.model_idx_1.npz"),
        ("Protenix", "*summary_confidence_sample_0.json"),
        ("OpenFold3", "*sample_2_confidences_aggregated.json"),
        ("RF3", "*sample-1_summary_confidences.json"),
    ],
)
def test_a_bad_confidence_file_costs_only_its_sample(tmp_path, program, pattern, damage):
    WRITERS[program](tmp_path, "job", MODELS)
    (tmp_path / "job/job_ranking_scores.csv").unlink(missing_ok=True)
    (file,) = tmp_path.rglob(pattern)
    if isinstance(damage, str):
        damage = file.read_bytes().replace(b"0.83", damage.encode()) if file.suffix == ".json" else b"?"
    file.unlink() if damage is None else put(file, damage)
    ranked = samples(tmp_path)
    assert contents(ranked) == [b"second", b"third", b"first"]
    assert [(s.facts.program, s.facts.is_ranked) for s in ranked] == [(program, True)] * 2 + [(program, False)]
    assert [str(file) in sample.facts.fault for sample in ranked] == [False, False, True]


@pytest.mark.parametrize("program", WRITERS)
def test_copies_count_once(tmp_path, program):
    folder = tmp_path / "out"
    paths = WRITERS[program](folder / "run", "job", MODELS)
    write.zipped(folder / "run", folder / "a_download.zip")
    (folder / "a_link").symlink_to(folder / "run")
    (folder / "best.cif").symlink_to(paths[1])
    for path in paths:
        put(path.with_name(f"{path.stem}_postprocessed.cif"), b"rewritten " + path.read_bytes())
        put(path.with_suffix(".pdb.gz"), b"converted " + path.read_bytes())
    assert [sample.facts.source for sample in samples(folder)] == [str(paths[n]) for n in (1, 2, 0)]


def test_plain_files_are_alike_only_with_all_their_bytes_and_their_ligands(tmp_path):
    long = b"x" * 50_000
    files = {"a.pdb": long + b"1", "b.pdb": long + b"1", "c.pdb": long + b"2", "d.pdb": b"", "e.pdb": b""}
    files |= {"f.pdb": b"receptor", "f.sdf": b"pose 1", "g.pdb": b"receptor", "g.sdf": b"pose 2"}
    for name, data in files.items():
        put(tmp_path / name, data)
    assert "".join(Path(sample.facts.source).stem for sample in samples(tmp_path)) == "acdefg"


def test_a_zip_of_many_jobs_is_read_in_place(tmp_path, monkeypatch):
    write.alphafold_server(tmp_path / "jobs", "One", MODELS)
    write.alphafold_server(tmp_path / "jobs", "Two", [(b"other", 0.5)])
    write.zipped(tmp_path / "jobs", tmp_path / "out/folds.zip")
    monkeypatch.chdir(tmp_path)
    for given_path, label in ((Path("out"), "out/folds.zip"), (Path("out/folds.zip"), "folds.zip")):
        *first, other = find_outputs(given_path).models
        assert other.source == "out/folds.zip/two/fold_two_model_0.cif"
        assert str(other.label) == f"{label}/two/fold_two_model_0.cif"
        ranked = rank_samples(first, by_name=False)
    monkeypatch.chdir("/")
    assert contents(ranked) == IN_ORDER


def test_what_is_not_read_is_named(tmp_path):
    put(tmp_path / "cut.zip", b"PK\x03\x04")
    put(tmp_path / "job/seed-1_sample-0/model.cif.zst", b"")
    found = find_outputs(tmp_path)
    assert (found.models, len(found.warnings)) == ([], 2)
    assert "cut.zip cannot be read" in found.warnings[0]
    assert "model.cif.zst are not read" in found.warnings[1]
    for name, words in (("cut.zip", "cannot be read"), ("absent", "does not exist")):
        with pytest.raises(InputError, match=words):
            find_outputs(tmp_path / name)


def test_a_model_that_cannot_be_read_costs_only_itself(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("1.pdb", b"damaged")
        archive.writestr("2.pdb", b"healthy")
    put(tmp_path / "a.zip", (tmp_path / "a.zip").read_bytes().replace(b"damaged", b"Damaged"))
    (tmp_path / "b").mkdir()
    (tmp_path / "b/3.pdb").symlink_to("nowhere")
    os.mkfifo(tmp_path / "b/4.pdb")
    broken = [sample for sample in samples(tmp_path) if not sample.facts.source.endswith("2.pdb")]
    for sample, words in zip(broken, ("3.pdb is missing", "4.pdb is not a file", "1.pdb cannot be read"), strict=True):
        with pytest.raises(InputError, match=words):
            sample.files(1)
    assert contents(sample for sample in samples(tmp_path) if sample not in broken) == [b"healthy"]


def test_two_programs_are_refused(tmp_path):
    write.alphafold3(tmp_path / "a", "job", MODELS[:2])
    write.rf3(tmp_path / "b", "job", MODELS[2:])
    with pytest.raises(InputError, match="output of AlphaFold 3 and RF3"):
        samples(tmp_path)


def test_a_relaxed_model_stands_for_its_rank(tmp_path):
    first = write.colabfold(tmp_path, "job", MODELS)[1]
    put(first.with_name(first.name.replace("unrelaxed", "relaxed")), b"relaxed")
    put(first.with_suffix(".r0.pdb"), b"before the last recycle")
    put(tmp_path / "job_unrelaxed_alphafold2_ptm_model_1_seed_009.pdb", b"from an interrupted run")
    assert contents(samples(tmp_path)) == [b"relaxed", b"second", b"third"]


def test_colabfolds_order_is_never_guessed(tmp_path):
    write.colabfold(tmp_path / "unfinished", "job", [])
    assert samples(tmp_path) == []
    for n in (1, 2):
        put(tmp_path / f"unfinished/job_unrelaxed_alphafold2_ptm_model_{n}_seed_000.pdb", b"%d" % n)
        write.colabfold(tmp_path / f"twice/{n}", "job", MODELS[n : n + 1])
    for folder, words in (("unfinished", "not ranked"), ("twice", "apart")):
        with pytest.raises(InputError, match=words):
            samples(tmp_path / folder, by_name=True)
        assert [(s.facts.is_ranked, words in s.facts.fault) for s in samples(tmp_path / folder)] == [(False, True)] * 2


def test_names_rank_plain_files_only_on_request(tmp_path):
    for name in ("m10.pdb", "m2.CIF.gz", "m2.pdb", "m2.sdf", "._m1.pdb", "work/m0.pdb", "notes.txt"):
        put(tmp_path / name, name)
    (tmp_path / "loop").symlink_to(tmp_path)
    first, second = samples(tmp_path, by_name=True)
    assert first.files(1) == {"model_1.cif.gz": b"m2.CIF.gz", "model_1.sdf": b"m2.sdf"}
    assert (second.files(2), first.facts.is_ranked, first.facts.program) == ({"model_2.pdb": b"m10.pdb"}, True, None)
    assert [sample.facts.is_ranked for sample in samples(tmp_path)] == [False, False]
    (tmp_path / "m10.pdb").unlink()
    assert [sample.facts.is_ranked for sample in samples(tmp_path)] == [True]


def test_templates_and_inputs_are_no_models(tmp_path):
    names = "t/input.pdb t_template.cif inputs/t.pdb t/templates/1abc.cif fold_t_template_hit_0_chains_a.cif t/a/m.pdb"
    for name in names.split():
        put(tmp_path / name, name)
    assert contents(samples(tmp_path)) == [b"t/a/m.pdb"]
    write.boltz(tmp_path, "input", MODELS)
    assert contents(samples(tmp_path)) == IN_ORDER


def test_ligand_files_go_with_the_model_that_they_are_named_after(tmp_path):
    names = "a.bcif.gz a.mol2 a.sdf b.pdb b.pdbqt b_ligand.pdbqt b_ligand_2.pdb b_ligand_2.sdf c.pqr c_ligand_bound.pdb"
    for name in names.split():
        put(tmp_path / name, name.encode())
    ranked = enumerate(samples(tmp_path, by_name=True), 1)
    assert {name: data for rank, sample in ranked for name, data in sample.files(rank).items()} == {
        "model_1.bcif.gz": b"a.bcif.gz",
        "model_1.sdf": b"a.sdf",
        "model_2.pdb": b"b.pdb",
        "model_2_ligand_2.sdf": b"b_ligand_2.sdf",
        "model_2_ligand.pdbqt": b"b_ligand.pdbqt",
        "model_3.pqr": b"c.pqr",
        "model_4.pdb": b"c_ligand_bound.pdb",
    }


@pytest.mark.parametrize("program", ["AlphaFold 3", "Boltz"])
def test_no_folder_or_zip_is_listed_twice(tmp_path, monkeypatch, program):
    WRITERS[program](tmp_path / "run", "job", [(b"%d" % n, n / 100) for n in range(12)])
    write.zipped(tmp_path / "run", tmp_path / "run.zip")
    listed, scandir, open_zip = Counter(), os.scandir, zipfile.ZipFile
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", lambda path: listed.update([path]) or scandir(path))
        patch.setattr(zipfile, "ZipFile", lambda path: listed.update([path]) or open_zip(path))
        assert len(samples(tmp_path)) == 12
    assert set(listed.values()) == {1}


@pytest.mark.slow
def test_ranking_needs_no_structure_library():
    code = "import json, sys, cameo_ops.participants.programs.outputs; print(json.dumps(list(sys.modules)))"
    assert {"numba", "gemmi", "rdkit"}.isdisjoint(json.loads(subprocess.check_output([sys.executable, "-c", code])))


@pytest.mark.slow
def test_the_shared_samples_come_in_the_published_order(cofolding, test_data):  # noqa: F811
    """Runs N' Poses' example: AlphaFold 3's best pose is its sixth, and Protenix's first is not that of seed one."""
    outputs = cofolding / "8c3u" / "outputs"
    ranked = {name: [s.facts for s in samples(outputs / name)] for name in ("af3", "boltz", "chai", "protenix")}
    for facts in ranked.values():
        assert Counter(Counter(sample.seed for sample in facts if sample.is_ranked).values()) == {5: 5}
    with (test_data / "cofolding" / "openstructure.tsv").open() as table:
        poses = [row for row in csv.DictReader(table, delimiter="\t") if row["method"] == "af3" and row["bisyrmsd"]]
    assert Path(ranked["af3"][5].source).parent.name == min(poses, key=lambda row: float(row["bisyrmsd"]))["sample"]
    assert ranked["protenix"][0].source.endswith("_seed_2242028199_sample_0.cif")
