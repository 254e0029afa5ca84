import json
import sys
from datetime import date

import pytest

from cameo_ops.cli.main import main
from tests.support.rounds import configure
from tests.support.wwpdb import CANONICAL, DEMO, LIGANDS, StandIn, demo_file, prerelease_files, write_mirror


@pytest.fixture
def cameo(monkeypatch, capsys, home):
    configure(home, wwpdb=dict.fromkeys(("archive_url", "rcsb_url"), str(home / "nowhere")))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cameo", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def cameo_targets(cameo):
    return lambda folder, archive, week, *more: cameo("targets", folder, "--archive", archive, "--week", week, *more)


@pytest.fixture
def prerelease(tmp_path):
    files = prerelease_files({"9zz1": demo_file("1cet"), "9zz2": demo_file("4zhl"), "9zz3": demo_file("4zhl")})
    files[CANONICAL] += b"9ZZ4\t[/bold]:smile:\tMKV\n"
    folder = tmp_path / "prerelease"
    folder.mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture
def mirror(tmp_path):
    return write_mirror(tmp_path / "mirror", {"1ceq": (demo_file("1ceq"), date(2020, 1, 4))})


def reasons(output):
    return [json.loads(line)["reason"] for line in output.splitlines()]


def test_json_has_a_line_for_each_entry(cameo_targets, prerelease, mirror):
    code, output, _ = cameo_targets(prerelease, mirror, "2020-01-11", "--json")
    assert (code, reasons(output)) == (0, [None, None, "redundant", "malformed_row"])
    first, second, third, _ = map(json.loads, output.splitlines())
    assert (first["pdb_id"], first["selected"], first["ligands"]) == ("9ZZ1", True, ["CLQ"])
    assert (first["categories"], first["template_class"], first["targets"][0]["template"]) == (
        ["ligand"],
        "close",
        "1CEQ",
    )
    assert (second["selected"], second["categories"]) == (True, ["peptide", "mixed"])
    assert [polymer["type"] for polymer in second["polymers"]] == ["protein", "peptide"]
    assert second["polymers"] == third["polymers"]
    assert len({polymer["cluster"] for polymer in first["polymers"] + second["polymers"]}) == 3


def test_any_day_names_its_week_and_saturdays_entry_is_no_template(cameo_targets, prerelease, mirror):
    first = json.loads(cameo_targets(prerelease, mirror, "2020-01-10", "--json")[1].splitlines()[0])
    assert (first["categories"], first["template_class"]) == (["protein"], "none")


@pytest.mark.parametrize("day", ["2020.01.11", "2020/1/13", "20200117"])
def test_other_spellings_of_a_date(cameo_targets, prerelease, mirror, day):
    assert "Week of 2020-01-11" in cameo_targets(prerelease, mirror, day)[1]


def test_ligands_are_never_lost_silently_to_a_files_name(cameo_targets, prerelease, mirror):
    def run():
        return cameo_targets(prerelease, mirror, "2020-01-11", "--json")

    clean = run()[1]
    saved = (prerelease / LIGANDS).rename((prerelease / LIGANDS).with_suffix(".CSV"))
    assert run()[:2] == (0, clean)
    (prerelease / f"{LIGANDS}.txt").touch()
    assert "keep one" in run()[2]
    (prerelease / f"{LIGANDS}.txt").unlink()
    saved.rename(prerelease / "ligands.tsv")
    assert "so there are no ligand targets" in run()[2]


def test_the_table_shows_the_users_text_as_it_is(cameo_targets, prerelease, mirror, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    _, output, _ = cameo_targets(prerelease, mirror, "2020-01-11")
    assert "'[/bold]:smile:' is not a sequence number" in output
    assert "ligand; close template 1CEQ" in output
    assert "4 entries, 1 template:" in output.splitlines()[-1]


def test_templates_without_dates_are_warned_of(cameo_targets, prerelease):
    assert "no release date are no templates" in cameo_targets(prerelease, DEMO / "templates", "2020-01-11")[2]


def test_the_library_is_built_once_for_all_commands(cameo, prerelease, home):
    with StandIn() as wwpdb:
        wwpdb.release({"1cet": demo_file("1cet"), "9zz2": demo_file("4zhl")}, date(2020, 1, 8))
        configure(home, wwpdb=wwpdb.settings)
        code, output, _ = cameo("library", "--json")
        assert json.loads(output) == {"entries": 2, "proteins": 3, "obsolete": 0, "latest_release": "2020-01-08"}
        _, output, _ = cameo("targets", prerelease, "--week", "2020-01-11", "--json")
    assert reasons(output) == ["close_template", "already_released", "close_template", "malformed_row"]
    assert (code, len(wwpdb.asked_about)) == (0, 1)


def test_a_missing_engine_is_named_before_any_work(cameo, cameo_targets, prerelease, mirror, home, monkeypatch):
    configure(home, engines={"close_templates": "blast"})
    monkeypatch.setenv("PATH", str(home))
    for code, _, errors in (
        cameo_targets(prerelease, mirror, "2020-01-11"),
        cameo("stats", "2020-01-04", "2020-01-11", "--archive", mirror),
    ):
        assert (code, "blastp is not on PATH" in errors, (home / "cache").exists()) == (1, True, False)
        assert "under [engines]" in errors


def stats(cameo, *arguments):
    code, output, _ = cameo("stats", *arguments, "--json")
    assert code == 0
    return {
        (line.pop("group"), line.pop("subset")): list(line.values()) for line in map(json.loads, output.splitlines())
    }


def test_stats_count_a_periods_entries_clusters_and_targets(cameo, tmp_path, home):
    week = {"9zz1": "1cet", "9zz2": "4zhl", "9zz3": "4zhl", "9zz4": "1ceq"}
    entries = {pdb_id: (demo_file(name), date(2020, 1, 8)) for pdb_id, name in week.items()}
    mirror = write_mirror(tmp_path / "mirror", entries | {"1ceq": (demo_file("1ceq"), date(2020, 1, 1))})
    (tmp_path / "drugs.csv").write_text("DrugBank ID,Name,HET ID\nDB00608,Chloroquine,CLQ\n")
    configure(home, selection={"drugbank_file": str(tmp_path / "drugs.csv")})
    table = stats(cameo, "2020-01-04", "2020-01-05", "--archive", mirror)
    assert table["Protein complexes", "all"] == [4, 2, 0, 0, 2, 2, 1]
    assert table["Mixed complexes", "protein-peptide"] == [2, 2, 0, 0, 0, 1, 1]
    assert table["Protein-ligand complexes", "with a drug"] == [1, 0, 0, 0, 1, 1, 1]
    assert table["Single chains", "all"][-2:] == [2, 1]
    assert "Solution NMR" in cameo("stats", "2020-01-01", "2020-12-31", "--archive", mirror)[1]
    assert (
        "2020-12-26 to Saturday 2021-12-25: 0 entries"
        in cameo("stats", "2021-01-01", "2021-12-31", "--archive", mirror)[2]
    )
    assert cameo("stats", "2021-01-01", "2020-01-01", "--archive", mirror)[0] == 2


@pytest.mark.parametrize(("policy", "complexes", "chains"), [("complexes", 1, 2), ("single-chain", 2, 1)])
def test_the_cap_is_for_the_policy_that_is_set(cameo, tmp_path, home, policy, complexes, chains):
    mirror = write_mirror(tmp_path / "mirror", {name: (demo_file(name), date(2020, 1, 8)) for name in ("1ceq", "1cih")})
    configure(home, selection={"policy": policy, "max_targets": 1})
    table = stats(cameo, "2020-01-04", "2020-01-04", "--archive", mirror)
    assert (table["Protein complexes", "all"][-1], table["Single chains", "all"][-1]) == (complexes, chains)


def test_an_empty_week_says_so(cameo_targets, tmp_path, mirror):
    (tmp_path / CANONICAL).touch()
    code, output, errors = cameo_targets(tmp_path, mirror, "2020-01-11", "--json")
    assert (code, output) == (0, "")
    assert "the pre-release is empty" in errors


def test_bad_input_exits_with_2_and_the_cause(cameo_targets, prerelease, mirror, tmp_path):
    for arguments, cause in [
        ((tmp_path / "absent", mirror, "2020-01-11"), "absent: No such file or directory"),
        ((prerelease / CANONICAL, mirror, "2020-01-11"), "expected a folder"),
        ((mirror, mirror, "2020-01-11"), f"has no {CANONICAL}"),
        ((prerelease, tmp_path / "absent", "2020-01-11"), "absent: there is no such folder"),
        ((prerelease, mirror, "01/02/2020"), "YYYY-MM-DD"),
        ((prerelease, mirror, "2020-01-11", "--policy", "all"), "complexes"),
    ]:
        code, output, errors = cameo_targets(*arguments)
        assert (code, output, errors.count("\n")) == (2, "", 1)
        assert cause in errors


@pytest.mark.slow
def test_the_real_week_and_real_stats(cameo, cameo_targets, test_data):
    sample = test_data / "pdb-sample"
    # By the sample's index: 13 A2A receptors with new ligands, four entries of one Btk domain, and five others.
    table = stats(cameo, "2026-05-16", "2026-05-22", "--archive", sample / "archive")
    assert table["Protein complexes", "all"] == [22, 21, 1, 0, 0, 7, 6]
    assert table["Protein complexes", "hetero-oligomers"] == [1, 0, 1, 0, 0, 1, 1]
    assert table["Protein-ligand complexes", "all"][-2:] == [22, 13]

    code, output, _ = cameo_targets(sample / "prerelease/2016-12-10", sample / "archive", "2016-12-10", "--json")
    verdicts = {line["pdb_id"]: line for line in map(json.loads, output.splitlines())}
    assert (code, len(verdicts)) == (0, 168)
    assert all(line["selected"] == (line["reason"] is None) == bool(line["categories"]) for line in verdicts.values())
    assert verdicts["5MGP"]["reason"] == verdicts["5SZT"]["reason"] == "ambiguous_polymer_type"
    assert verdicts["5DGV"]["reason"] == "unknown_residues"
    assert verdicts["5M93"]["template_class"] == verdicts["5M3R"]["template_class"] == "close"  # ubiquitin, myoglobin
    assert any("NA" in line["ligands"] for line in verdicts.values())
