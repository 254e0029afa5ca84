"""`cameo evaluate` on bad input, after a kill, and with more to do."""

import signal
import subprocess
import sys

import pytest
import sqlalchemy as sa

from cameo_ops.store import tables
from tests.cli.test_interruptions import KILLED
from tests.support import cofolding as programs
from tests.support.evaluations import docked, evaluate, folded, means, references
from tests.support.output_trees import put
from tests.support.rounds import cameo, json_lines, open_round, rows, structure

pytestmark = pytest.mark.slow

SEVEN = [(docked(40 + n), 0.8 - n / 100) for n in range(7)]


def test_only_new_samples_are_scored(services, tmp_path):
    given, folder = references(tmp_path, a=docked(), fold=folded()), tmp_path / "out"
    programs.chai(folder, "a", SEVEN)
    programs.chai(folder, "fold", [(folded(), 0.5)])
    before, said = evaluate(given, f"mine={folder}")
    assert "Scoring models: 8 of 8" in said

    programs.chai(folder, "a", [*SEVEN, (docked(), 0.99)])
    put(tmp_path / "rival/fold.pdb", folded(60))
    after, said = evaluate(given, f"mine={folder}", f"rival={tmp_path / 'rival'}")
    assert "Scoring models: 2 of 2" in said
    assert "Reading references" not in said
    assert means(before["mine", "protein_peptide"]) == [0, 0, 0]
    assert means(after["mine", "protein_peptide"]) == [1, 1, 1 / 8]
    old, new = (means(lines["mine", "protein_peptide"], "lrmsd")[2] for lines in (before, after))
    assert (old, new) == pytest.approx((43, 43 * 7 / 8), abs=0.001), "the seven have kept their interfaces"

    put(given / "b.pdb", docked())
    more, said = evaluate(given, f"mine={folder}")
    assert "Scoring models" not in said, "another reference makes another round, of the same samples"
    assert means(more["mine", "protein_peptide"]) == [1 / 2, 1 / 2, 1 / 16]


def test_what_is_gone_from_the_folder_is_gone_from_the_table(services, tmp_path):
    given = references(tmp_path, a=docked(), b=docked())
    for name in "ab":
        put(tmp_path / "out" / f"{name}.pdb", docked())
    assert means(evaluate(given, f"mine={tmp_path / 'out'}")[0]["mine", "protein_peptide"])[0] == 1
    (tmp_path / "out/b.pdb").unlink()
    assert means(evaluate(given, f"mine={tmp_path / 'out'}")[0]["mine", "protein_peptide"])[0] == 0.5


@pytest.mark.parametrize(
    "moment", ["replies.receiving.intake receive_files 2", "evaluation.scoring store_evaluation 4"]
)
def test_a_rerun_finishes_what_was_killed(services, tmp_path, moment):
    programs.chai(tmp_path / "out", "a", [*SEVEN, (docked(), 0.1)])
    arguments = [references(tmp_path, a=docked()), f"mine={tmp_path / 'out'}", "--jobs", "1"]
    assert subprocess.call([sys.executable, "-c", KILLED, moment, "evaluate", *arguments]) == -signal.SIGKILL
    scored = len(rows(services, tables.evaluation))
    lines, said = evaluate(*arguments)
    assert means(lines["mine", "protein_peptide"]) == [0, 1, 1 / 8]
    assert f"Scoring models: {8 - scored} of {8 - scored}" in said
    assert all(row.seal for row in rows(services, tables.call))


def test_bad_input_is_named_and_costs_only_itself(services, tmp_path):
    given, folder = references(tmp_path, a=docked(), broken=b"no atoms"), tmp_path / "out"
    samples = [(docked(), 0.9), (b"ATOM  cut off", 0.8), (docked(0.1), 0.7), (docked(40), 0.6)]
    _, broken, unranked, _ = programs.chai(folder, "a", samples)
    (lost := unranked.with_name("scores.model_idx_2.npz")).unlink()
    programs.chai(folder, "stranger", samples[:1])
    put(tmp_path / "empty/readme.txt", "nothing")
    lines, said = evaluate(given, f"mine={folder}", f"empty={tmp_path / 'empty'}", "--out", tmp_path / "report")
    assert means(lines["mine", "protein_peptide"]) == [1, 1, 1 / 2]
    assert lines["empty", "protein_peptide"]["answered"] == 0
    page = (tmp_path / "report/index.html").read_text()
    for named in (broken, lost, folder / "stranger", tmp_path / "empty", "broken"):
        assert str(named) in said
        assert str(named) in page


def test_a_rerun_takes_what_has_been_mended(services, tmp_path):
    put(tmp_path / "archive/1lfm.pdb", structure("1lfm"))
    (model,) = programs.alphafold3(tmp_path / "out", "1lfm", [(structure("1lfm"), 0.9)], prefixed=False)
    summary = (path := model.with_name("summary_confidences.json")).read_bytes()
    path.write_bytes(summary[:9])
    arguments = "1lfm", "2f91", f"mine={tmp_path / 'out'}", "--archive", tmp_path / "archive"
    (line,) = evaluate(*arguments)[0].values()
    assert (line["cases"], "ptm" in line["confidence"]) == (1, False)
    path.write_bytes(summary)
    assert "ptm" in evaluate(*arguments)[0]["mine", "protein_monomer"]["confidence"]
    put(tmp_path / "archive/2f91.pdb", structure("2f91"))
    assert evaluate(*arguments)[0]["mine", "protein_monomer"]["cases"] == 2


def test_a_checkpoint_leaves_an_open_blind_week_alone(services, tmp_path):
    open_round(services, ["1lfm", "2f91"], ["mine"])
    with services.engine.begin() as db:
        db.execute(sa.update(tables.round_).values(kind="live"))
        db.execute(sa.update(tables.call).values(is_blind=True))
    put(tmp_path / "step/a.pdb", docked())
    evaluate(references(tmp_path, a=docked()), f"mine@step-9={tmp_path / 'step'}")
    assert json_lines(cameo("server", "list", "--json"))[0]["method_version"] == ""
    put(tmp_path / "week/trial_00000001.pdb", structure("1lfm"))
    first, _ = json_lines(cameo("submit", "mine", tmp_path / "week", "--json"))
    assert (first["blind"], first["models"]) == (True, 1)


def test_mistakes_in_the_command_name_their_cause(services, tmp_path):
    given = references(tmp_path, a=docked())
    put(tmp_path / "out/other.pdb", docked())
    mine = f"mine={tmp_path / 'out'}"
    for arguments, cause in {
        (): "name the references first",
        (given, tmp_path / "out"): "name each method with its folder",
        (given, "mine="): "must look like NAME=FOLDER",
        (given, "mine=nowhere"): "nowhere is not a folder",
        (given, mine, mine.replace("mine=", "Mine=")): "mine is given 2 times",
        (given, mine.replace("mine=", "<b>=")): "the name '<b>'",
        (given, mine, "--training-cutoff", "yours=2021-09-30"): "'yours' is none of the methods",
        ("--round", "r", "--training-cutoff", "2021-09-30"): "is for methods given as NAME=FOLDER",
        (given, mine, "--by", "family"): "name a table with --targets",
        (given, mine): "no model's path names a reference",
        ("--round", "absent"): "there is no round named 'absent'",
    }.items():
        assert cause in cameo("evaluate", *arguments, status=2).stderr
    assert rows(services, tables.server) == []


def test_submit_keeps_every_sample_of_a_program(services, tmp_path):
    cameo("round", "create", "r", references(tmp_path, a=docked()))
    paths = programs.protenix(tmp_path / "out", "a", [*SEVEN, (docked(), 0.99)])
    cameo("submit", "mine@v1", tmp_path / "out", "--round", "r")
    results = json_lines(cameo("results", "r", "--json"))
    assert [line["source"] for line in results] == [str(path) for path in (paths[-1], *paths[:-1])]
    assert [(line["model"], line["seed"], line["ranking_score"]) for line in results[:2]] == [
        (1, "2", 0.99),
        (2, "1", 0.8),
    ]
    assert {line["method_version"] for line in results} == {"v1"}
    lines, _ = evaluate("--round", "r")
    assert means(lines["mine", "protein_peptide"]) == [1, 1, 1 / 8]
    cameo("export", tmp_path / "set", "--round", "r")
    assert len((tmp_path / "set/pairs.tsv").read_text().splitlines()) == 1 + 8
    assert str(paths[6]) in (tmp_path / "set/r/scores.csv").read_text()
