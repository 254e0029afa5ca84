from pathlib import Path

import pytest

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.programs.outputs import find_outputs, rank_samples
from tests.support import cofolding as write
from tests.support.output_trees import put


@pytest.fixture
def folder(tmp_path):
    for name in "abc":
        put(tmp_path / "out" / "models" / f"{name}.pdb", name)
    return tmp_path / "out"


def read(path):
    found = find_outputs(path)
    return [sample.facts for sample in rank_samples(found.models, by_name=False)], found.warnings


def order(facts):
    return "".join(Path(sample.source).stem if sample.is_ranked else "?" for sample in facts)


@pytest.mark.parametrize("name", ["", "scores.csv"])
@pytest.mark.parametrize(
    "text",
    [
        "path,target,ranking_score\nmodels/a.pdb,t,-2\nmodels/b.pdb,t,0.9\nmodels/c.pdb,t,0\n",
        "\ufeffRun 7\n\nScore;Target ID;File\r\n-2;t;models\\a.pdb\r\n;;\r\n0,9;t;./models/b.pdb\r\n0;t;models/c.pdb",
        "name\tmodel\tmodel_path\tconfidence\nt\t1\tmodels/a.pdb\t1e-3\nt\t2\tmodels/b.pdb\t10\nt\t3\tmodels/c.pdb\t9",
    ],
)
def test_a_table_orders_any_files(folder, name, text):
    put(folder / "scores.csv", text)
    facts, warnings = read(folder / name)
    assert (order(facts), warnings) == ("bca", [])
    assert {str(model.label) for model in find_outputs(folder / name).models} == {"t"}


def test_paths_are_from_the_table_or_else_from_the_working_directory(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    put(folder.parent / "models/a.pdb", "another")
    write.zipped(folder / "models", folder / "packed.zip")
    rows = f"models/a.pdb,t,4\nout/models/b.pdb,t,3\n{folder}/packed.zip/c.pdb,t,2\n../models/a.pdb,t,1"
    put(folder / "t.csv", f"path,target,score\n{rows}")
    ranked = rank_samples(find_outputs(Path("out/t.csv")).models, by_name=False)
    assert [sample.files(1)["model_1.pdb"] for sample in ranked] == [b"a", b"b", b"c", b"another"]
    assert [sample.facts.source for sample in ranked[:2]] == ["out/models/a.pdb", "out/models/b.pdb"]


@pytest.mark.parametrize("cell", ["", "nan", "high", "0,99"])
def test_a_bad_score_costs_only_its_sample(folder, cell):
    put(folder / "t.csv", f"path,target,score\nmodels/a.pdb,t,{cell}\nmodels/b.pdb,t,-1\nmodels/c.pdb,t,1")
    facts, _ = read(folder)
    assert (order(facts), facts[2].ranking_score) == ("cb?", None)
    assert f"line 2 of {folder}/t.csv" in facts[2].fault


def test_rows_and_files_that_are_left_out_are_named(folder):
    rows = "models/a.pdb,t,1\nmodels/z.pdb,t,2\nmodels/b.pdb,,3\nmodels/a.pdb,t,4\nmodels/a.pdb,t,1\nmodels/c.pdb,t,2"
    put(folder / "t.csv", f"path,target,score\n{rows}")
    facts, warnings = read(folder)
    assert order(facts) == "zca", "a sample whose file is gone keeps its rank"
    words = ["without a file: line 3 (models/z.pdb)", "without a target: line 4", "second score", "no table lists"]
    assert [part in warning for part, warning in zip(words, warnings, strict=True)] == [True] * 4


def test_a_table_without_scores_gives_no_order(folder):
    put(folder / "t.csv", "path,target,energy\nmodels/a.pdb,t,1\nmodels/b.pdb,t,2")
    facts, (warning,) = read(folder / "t.csv")
    assert (order(facts), warning.endswith("gives no ranking_score; its other columns are energy")) == ("??", True)
    facts, (warning,) = read(folder)
    assert (order(facts), warning.startswith("not taken for a table of samples")) == ("???", True)
    put(folder / "t.csv", "a,b\n1,2")
    with pytest.raises(InputError, match="no header with the columns 'path' and 'target'"):
        find_outputs(folder / "t.csv")


def test_foldbenchs_table_is_read_as_it_is(tmp_path):
    """Its scores hold, also against those of the program."""
    rows = ["pdb_id,seed,sample,ranking_score,prediction_path"]
    for n, path in enumerate(write.protenix(tmp_path, "7abc-assembly1", [(b"a", 0.9), (b"b", 0.8)])):
        put(copy := path.with_name(f"{path.stem}_postprocessed.cif"), b"%d" % n)
        rows.append(f"7abc-assembly1,42,{n},{n},{copy}")
    put(tmp_path / "prediction_reference.csv", "\n".join(rows))
    (first, _), warnings = read(tmp_path)
    assert (first.source, first.program, first.seed, first.ranking_score) == (str(copy), "Protenix", "42", 1)
    assert not warnings


def test_a_table_may_rank_the_samples_of_several_programs(tmp_path):
    paths = write.chai(tmp_path, "t", [(b"a", 0.9)]) + write.colabfold(tmp_path / "1", "t", [(b"b", 0.1)])
    paths += write.colabfold(tmp_path / "2", "t", [(b"c", 0.1)])
    put(
        tmp_path / "t.tsv",
        "path\ttarget\tscore\tipTM\n" + "".join(f"{p}\tt\t{n}\t0.{n}\n" for n, p in enumerate(paths)),
    )
    found = [(sample.program, sample.iptm, sample.is_ranked) for sample in read(tmp_path)[0]]
    assert found == [("ColabFold", 0.2, True), ("ColabFold", 0.1, True), ("Chai", 0, True)]
