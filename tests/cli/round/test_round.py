"""`cameo round create` and `list`, as a user types them."""

import pytest
from typer.testing import CliRunner

from cameo_ops.cli.round import command
from cameo_ops.domain.errors import InputError
from tests.support.inhouse import bare
from tests.support.rounds import cameo, json_lines
from tests.support.wwpdb import demo_file


@pytest.mark.slow
def test_a_dry_run_needs_no_home_and_shows_what_was_understood(home, tmp_path):
    (tmp_path / "[bold]a.pdb").write_text(bare(demo_file("2pwz")))
    (tmp_path / "b.pdb").write_text("nothing")
    (tmp_path / "t.csv").write_text("file,copies,date\n[bold]a,2,2020-05-01\n")
    done = cameo("round", "create", "set-1", tmp_path, "--table", tmp_path / "t.csv", "--dry-run", "--json")
    good, bad = json_lines(done)
    assert (good["entry"], good["cutoff"], good["polymers"][0]["copies"]) == ("[bold]a", "2020-05-01", 2)
    assert (bad["selected"], bad["reason"]) == (False, "unreadable_file")
    assert "[bold]a: chain C has a gap" in done.stderr
    assert not home.exists()


@pytest.mark.slow
def test_a_dry_run_shows_the_date_that_sets_the_cutoff(home, tmp_path):
    (tmp_path / "a.pdb").write_text(f"{'HEADER':50}12-APR-02\n{bare(demo_file('1lfm'))}")
    (found,) = json_lines(CliRunner().invoke(command, ["create", "x", str(tmp_path), "--dry-run", "--json"]))
    assert found["date"] == found["cutoff"] == "2002-04-12"


@pytest.mark.slow
def test_a_created_round_is_listed(services):
    runner = CliRunner()
    created = runner.invoke(command, ["create", "set-1", str(demo_file("1lfm")), "--cutoff", "1 May 2001"])
    assert "protein 103" in created.stdout
    assert "1 target. Templates from before 2001-05-01. Created" in created.stdout
    expected = {"round": "set-1", "kind": "custom", "policy": "all", "cutoff": "2001-05-01"}
    assert json_lines(runner.invoke(command, ["list", "--json"])) == [
        expected | {"entries": 1, "targets": 1, "calls": 0}
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("x --cutoff 2999-01-01", "in the future"),
        ("x --cutoff soon", "--cutoff: 'soon' is not a date"),
        ("x --archive gone", "--archive: there is no folder gone"),
        ("x --archive .", "holds no PDB or mmCIF file"),
        ("x --table gone.csv", "gone.csv: No such file"),
        ("x --policy best", "none of all, complexes, single-chain"),
        ("x .", "the folder holds no file"),
        ("Demo", "the demo's round"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(home, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        CliRunner().invoke(command, ["create", *arguments.split(), str(demo_file("1lfm"))], catch_exceptions=False)
    assert not home.exists()
