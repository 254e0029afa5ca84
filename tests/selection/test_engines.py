"""The outside programs, for real, beside the built-in engines."""

import shutil
import subprocess
from collections import defaultdict
from datetime import date
from pathlib import Path

import pytest

from cameo_ops.domain.errors import CameoError
from cameo_ops.selection import Engines, select
from cameo_ops.templates.library import TemplateView
from cameo_ops.wwpdb.library import open_library
from cameo_ops.wwpdb.prerelease import parse_prerelease, read_prerelease_folder
from tests.support.wwpdb import demo_file, demo_sequences, prerelease_files, write_mirror

SATURDAY = date(2020, 1, 4)
TEMPLATES = ("1ceq", "1bda", "1mld", "2pcb")  # the last is released on that Saturday
ANNOUNCED = {"9zz1": "1cet", "9zz2": "1ceq", "9zz3": "2f91", "9zz4": "2f91", "9zz5": "2pwz", "9zz6": "1lfm"}
EXPECTED = [("close", "1CEQ"), "close_template", ("remote", "1BDA"), "redundant", ("remote", "1MLD"), ("none", None)]


def program(name):
    """Debian keeps cstranslate off the PATH, in a build for each instruction set."""
    return shutil.which(name) or shutil.which(f"{name}-plain", path="/usr/libexec/hhsuite") or pytest.skip(f"no {name}")


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engines")
    entries = {name: (demo_file(name), SATURDAY if name == "2pcb" else date(2019, 1, 2)) for name in TEMPLATES}
    templates = open_library(str(write_mirror(folder, entries)), folder).before(SATURDAY)
    prerelease = parse_prerelease(prerelease_files({pdb_id: demo_file(name) for pdb_id, name in ANNOUNCED.items()}))
    return lambda engines: [
        verdict.reason or (verdict.targets[0].template_class, verdict.targets[0].template)
        for verdict in select(prerelease, templates, engines=engines)
    ]


def hhblits_database(folder, names):
    (folder / "chains").mkdir(parents=True)
    for name in names:
        (folder / "chains" / f"{name}_A").write_text(f">{name.upper()}_A A chain\n{demo_sequences(name)[0]}\n")
    msa, hhmake = ("db_a3m.ffdata", "db_a3m.ffindex"), ("hhmake", "-i", "stdin", "-o", "stdout", "-v", "0")
    for command in (
        ("ffindex_build", "-s", *msa, "chains"),
        ("ffindex_apply", *msa, "-d", "db_hhm.ffdata", "-i", "db_hhm.ffindex", "--", *hhmake),
        ("cstranslate", "-f", "-x", "0.3", "-c", "4", "-I", "a3m", "-i", "db_a3m", "-o", "db_cs219"),
    ):
        subprocess.run([program(command[0]), *command[1:]], cwd=folder, check=True, capture_output=True)
    return str(folder / "db")


def test_the_default_needs_no_program(outcomes, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert outcomes(Engines()) == EXPECTED
    assert "pyhmmer" in Engines().versions()["remote_templates"]


def test_cd_hit_and_blast(outcomes):
    program("cd-hit"), program("blastp")
    engines = Engines(clustering="cd-hit", close_templates="blast")
    assert outcomes(engines) == EXPECTED
    assert [version.split(".")[0] for version in engines.versions().values()][:2] == ["cd-hit 4", "blastp 2"]


@pytest.mark.slow
def test_hhblits_sees_no_entry_of_its_database_past_the_cut_off(outcomes, tmp_path):
    program("hhblits")
    sequences = hhblits_database(tmp_path / "sequences", ("1hne", "1bmd", "1cih"))
    engines = Engines("built-in", "built-in", "hhblits", sequences, hhblits_database(tmp_path / "pdb", TEMPLATES))
    assert outcomes(engines) == EXPECTED
    assert engines.versions()["remote_templates"].startswith("hhblits 3.")

    Path(f"{sequences}_a3m.ffdata").unlink()
    with pytest.raises(CameoError, match="hhblits failed"):
        outcomes(engines)
    with pytest.raises(CameoError, match="is no HHblits database"):
        Engines(remote_templates="hhblits", hhblits_structures=str(tmp_path / "absent")).versions()


@pytest.mark.slow
def test_the_real_week_has_the_same_clusters_and_verdicts_by_cd_hit(test_data):
    program("cd-hit")
    prerelease = parse_prerelease(read_prerelease_folder(test_data / "pdb-sample/prerelease/2016-12-10"))

    def outcome(engines):
        verdicts, clusters = select(prerelease, TemplateView((), {}.get), engines=engines), defaultdict(set)
        for polymer in (polymer for verdict in verdicts for polymer in verdict.entry.polymers):
            clusters[polymer.cluster].add(polymer.sequence)
        return set(map(frozenset, clusters.values())), [verdict.reason for verdict in verdicts]

    assert outcome(Engines(clustering="cd-hit")) == outcome(Engines())
