"""Tables as LaTeX."""

import random
import re
import shutil
import subprocess

import pytest

from cameo_ops.reports.display.latex import escaped
from cameo_ops.reports.display.tables import LEADING, Cell, Column, Table, label
from tests.support.studies import HOSTILE


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("50% R&D_#1", r"50\% R\&D\_\#1"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("≥ 2 Å", r"$\geq$ 2 \AA{}"),
        ("\N{ANGSTROM SIGN}", r"\AA{}"),
        ("−1–2 --by", "$-$1--2 -{}-by"),
        ("Škrinjar, α", r"{\v{S}}krinjar, $\alpha$"),
        ("[a]\n\n中", "{[}a{]}  {[}U+4E2D{]}"),
    ],
)
def test_text_is_escaped(text, latex):
    assert escaped(text) == latex


def test_any_text_becomes_ascii_with_balanced_braces_and_no_live_signs():
    chance, letters = random.Random(0), [*map(chr, range(0x400)), *HOSTILE * 20]
    for _ in range(300):
        latex = escaped("".join(chance.choices(letters, k=12)))
        bare = re.sub(r"\\[^a-zA-Z]", "", latex).replace(r"^\circ", "")
        assert latex.isascii() and latex.isprintable()
        assert bare.count("{") == bare.count("}") and bare.count("$") % 2 == 0
        assert not set(bare) & set("%&#_^")


def table(rows):
    columns = [
        label("kind"),
        label("method"),
        Column("a", "A", note="n = 3", over="Both"),
        Column("b", "B", over="Both"),
    ]
    row = [Cell("Ligands"), Cell(HOSTILE), Cell("0.5", "0.4–0.6", tone=LEADING), Cell("2 Å†")]
    return Table(HOSTILE, columns, [row] * rows, has_blocks=True)


def test_a_table_has_spanning_headings_blocks_bold_and_notes():
    latex = table(2).latex("x")
    assert r"\begin{tabular}{@{}lrr@{}}" in latex and r"\label{tab:x}" in latex
    assert r"\multicolumn{2}{c}{Both}" in latex and r"\cmidrule(lr){2-3}" in latex
    assert latex.count(r"\textit{Ligands}") == 1
    assert latex.count(r"\textbf{0.5}") == latex.count(r"{\scriptsize 0.4--0.6}") == 2


def test_a_long_table_runs_over_pages_with_all_its_rows():
    latex = table(80).latex("x")
    assert r"\begin{longtable}" in latex and latex.count(r"\textbf{0.5}") == 80


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_pdflatex_compiles_both_forms(tmp_path):
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text(
        "\n".join([preamble, table(2).latex("a"), table(80).latex("b"), r"\end{document}"])
    )
    run = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
