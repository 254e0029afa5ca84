"""The manual names only what exists, and its generated page is up to date."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from cameo_ops.cli.main import build_app
from scripts.make_reference import PAGE, reference_page

ROOT = Path(__file__).parents[2]
DOCS = sorted(ROOT.glob("docs/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "examples/README.md", *DOCS]
SOURCE_FOLDERS = ("cameo_ops", "dags", "plugins", "sql", "email_templates", "deploy", "docker", "examples")
FOLDERS = (*SOURCE_FOLDERS, "benchmarks", "scripts", "tests")
FENCED = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text())


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def defined_names(module):
    nodes = list(ast.walk(ast.parse(module.read_text())))
    return {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)} | {
        node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }


def test_the_reference_is_up_to_date():
    assert PAGE.read_text() == reference_page(), "Run `python scripts/make_reference.py`"


def test_the_readme_lists_every_page():
    assert {ROOT / link for link in links(ROOT / "README.md")} >= set(DOCS)


@each_page
def test_links_and_their_anchors_lead_somewhere(page):
    assert [link for link in links(page) if not leads_somewhere(link, page)] == []


@each_page
def test_named_files_exist(page):
    text = page.read_text()
    paths = re.findall(rf"(?<![\w/.-])(?:{'|'.join(FOLDERS)})/[\w/.-]*[\w/]", text)
    paths += [f"{module.replace('.', '/')}.py" for module in re.findall(r"python -m ([\w.]+)", text)]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_modules_and_functions_in_the_architecture_exist():
    """That page writes them as `folder/module.py` or `folder/module.py::name`, mostly from below cameo_ops."""
    named = re.findall(r"`(\w+/(?:[\w/]+(?:/|\.py))?)(?:::(\w+))?`", (ROOT / "docs/architecture.md").read_text())
    assert len(named) > 30
    missing = []
    for path, name in named:
        file = ROOT / path if path.startswith(FOLDERS) else ROOT / "cameo_ops" / path
        if not file.exists() or (name and name not in defined_names(file)):
            missing.append((path, name))
    assert missing == []


def test_pages_that_the_source_names_exist():
    files = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*") if path.is_file()]
    texts = [path.read_text(errors="ignore") for path in files if path.suffix not in (".pyc", ".gz", ".nbi", ".nbc")]
    named = {link for text in texts for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", text)}
    assert named
    assert [link for link in named if not leads_somewhere(link, ROOT / "README.md")] == []


@each_page
def test_commands_and_their_options_exist(page):
    root = typer.main.get_command(build_app())
    unknown = []
    for line in re.findall(r"(?:^|`|\$ )cameo ([a-z][^`#'|\n]*)", page.read_text(), re.MULTILINE):
        command, words = root, line.split()
        while hasattr(command, "commands") and words:
            command = command.commands.get(words.pop(0))
        known = {"--help", *(name for p in getattr(command, "params", ()) for name in (*p.opts, *p.secondary_opts))}
        if command is None or any(word.startswith("--") and word not in known for word in words):
            unknown.append(line)
    assert unknown == []


@pytest.mark.slow
def test_the_python_examples_run():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/formats.md").read_text(), re.DOTALL)
    files, training = (subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) for code in examples)
    assert files.startswith("best-hit 0.85")
    lddts = [float(value) for value in re.findall(r"no_stereo': ([\d.]+)", training)]
    assert 1 == lddts[0] > lddts[1] > lddts[2] > 0
