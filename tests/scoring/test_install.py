"""The scorer's own distribution, which a training environment installs without the service."""

import ast
import json
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from cameo_ops.bundled import bundled_file
from cameo_ops.scoring import score

CHECKOUT = Path(__file__).parents[2]
WHOLE, ALONE = (tomllib.loads((CHECKOUT / part / "pyproject.toml").read_text()) for part in (".", "deploy/scoring"))
FOLDERS = [
    name.rstrip("*").replace(".", "/") for name in ALONE["tool"]["setuptools"]["packages"]["find"]["include"][1:]
]
SCRIPT = """
import importlib.util, json, sys
import gemmi
from biotite.structure.io.pdbx import CIFFile, get_structure
from cameo_ops.scoring import prepare_model, score

assert not any(map(importlib.util.find_spec, ["airflow", "sqlalchemy", "pydantic", "typer", "cameo_ops.cli"]))
model, reference, dimer = sys.argv[1:]
array = get_structure(CIFFile.deserialize(gemmi.cif.read(dimer).as_string()), model=1, use_author_fields=False)
results = score(model, reference), prepare_model(array, dimer).score(array.coord)
print(json.dumps([[result.scores, result.unscored, result.warnings] for result in results]))
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def imported_names(module):
    for node in ast.walk(ast.parse(module.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def installed_with(requirements, found):
    """The distributions that an installer would fetch for these, from among those that the tests run with."""
    for requirement in map(Requirement, requirements):
        name = canonicalize_name(requirement.name)
        if name not in found and (not requirement.marker or requirement.marker.evaluate({"extra": ""})):
            found[name] = metadata.distribution(name)
            installed_with(found[name].requires or (), found)
    return found


def test_it_has_the_version_and_the_bounds_of_the_plain_install():
    whole, alone = WHOLE["project"], ALONE["project"]
    assert all(alone[key] == whole[key] for key in ("version", "license", "requires-python"))
    assert set(alone["dependencies"]) <= set(whole["dependencies"])


@pytest.mark.slow
def test_it_asks_for_just_what_its_modules_import():
    modules = [module for folder in FOLDERS for module in (CHECKOUT / folder).rglob("*.py")]
    imported = {name for module in modules for name in imported_names(module)}
    assert {"/".join(name.split(".")[:2]) for name in imported if name.startswith("cameo_ops")} <= set(FOLDERS)
    others = {name.split(".")[0] for name in imported} - sys.stdlib_module_names - {"cameo_ops"}
    listed = ALONE["project"]["dependencies"]
    assert {"biopython" if name == "Bio" else name for name in others} == {Requirement(line).name for line in listed}


@pytest.mark.slow
def test_installed_alone_it_gives_every_score(tmp_path):
    pair = bundled_file("9ldb"), bundled_file("1i0z")  # dimers with ligands, whose sequences have to be aligned
    expected = score(*pair)
    source, python = tmp_path / "source", tmp_path / "venv/bin/python"
    for folder in ("cameo_ops", "deploy"):
        shutil.copytree(CHECKOUT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", "build"))
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    build = "build", "--wheel", "--offline", "--no-build-isolation", "--python", sys.executable
    run(find_uv_bin(), *build, cwd=source / "deploy/scoring")
    run(find_uv_bin(), "pip", "install", "--offline", "--no-deps", "--python", python, *source.rglob("*.whl"))

    # The dependencies are linked one by one, so that the test needs no network and nothing else can be imported.
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    for distribution in installed_with(ALONE["project"]["dependencies"], {}).values():
        for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            (packages / name).symlink_to(distribution.locate_file(name))
    for kernel in CHECKOUT.glob("cameo_ops/scoring/**/*.nb[ic]"):  # compiling them again would take half a minute
        (packages / kernel.relative_to(CHECKOUT)).parent.mkdir(exist_ok=True)
        shutil.copy(kernel, packages / kernel.relative_to(CHECKOUT))

    of_files, of_array = json.loads(run(python, "-I", "-c", SCRIPT, *pair, bundled_file("4zhl"), cwd=tmp_path))
    scores, unscored, warnings = of_files
    assert scores == pytest.approx(expected.scores)
    assert (unscored, warnings) == (expected.unscored, list(expected.warnings))
    assert {"oligo_lddt", "tm_score", "dockq_ave", "bisyrmsd", "lddt_pli"} <= scores.keys()
    assert of_array[0]["dockq_ave"] == pytest.approx(1)
