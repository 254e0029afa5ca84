"""Puts the sections on one page, which holds its own downloads, and makes the files beside it."""

import base64
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import groupby
from typing import NamedTuple

from cameo_ops.domain.words import counted
from cameo_ops.reports.cases.findings import KindFindings
from cameo_ops.reports.cases.problems import Problem
from cameo_ops.reports.cases.study import Study
from cameo_ops.reports.display.paper import listings
from cameo_ops.reports.display.paper.cells import listed
from cameo_ops.reports.display.paper.citations import cited_in
from cameo_ops.reports.display.paper.document import Exhibit, Section
from cameo_ops.reports.display.paper.figures import pen_of
from cameo_ops.reports.display.paper.methods import methods_paragraph
from cameo_ops.reports.display.paper.sections import groups
from cameo_ops.reports.display.paper.sections.choosing import choosing
from cameo_ops.reports.display.paper.sections.confidences import confidences
from cameo_ops.reports.display.paper.sections.overview import overview
from cameo_ops.reports.display.paper.sections.pairs import pairs
from cameo_ops.reports.display.paper.sections.plddt import has_plddt, plddt
from cameo_ops.reports.display.paper.sections.problems import problems
from cameo_ops.reports.display.paper.sections.samples import first_samples
from cameo_ops.reports.display.paper.sections.scores import scores
from cameo_ops.reports.display.rendering import render, style_sheet
from cameo_ops.reports.display.tables import Table
from cameo_ops.reports.quality.ranking import ConfidenceRanking

PAGE = "index.html"
MOST_EMBEDDED = 2_000_000  # bytes of one file
_MOST_ROWS, _FIRST_ROWS = 100, 40  # of a table with more rows, the page shows about so many
_MOST_IN_TITLE = 6
_FORMATS = {
    "csv": ("CSV", "text/csv"),
    "tex": ("LaTeX", "application/x-tex"),
    "svg": ("SVG", "image/svg+xml"),
    "txt": ("Text", "text/plain"),
    "bib": ("BibTeX", "application/x-bibtex"),
}


class _Download(NamedTuple):
    words: str
    file_name: str
    address: str


@dataclass(frozen=True)
class _Shown:
    """An exhibit as the page has it."""

    anchor: str
    number: str  # as in "Table 2"
    caption: str
    downloads: list[_Download]
    table: Table | None = None
    all_rows: int = 0
    svg: str = ""


def report_files(
    study: Study, findings: Sequence[KindFindings], found: Sequence[Problem], ranking: ConfidenceRanking | None
) -> dict[str, bytes]:
    """Return the content of each of the report's files, by its path. The page comes last."""
    pens = {method.name: pen_of(place) for place, method in enumerate(study.methods)}
    sections = [
        overview(findings, pens),
        scores(findings),
        choosing(findings, pens),
        confidences(findings, pens),
        groups.similarity(findings, pens),
        groups.columns(findings, pens),
        pairs(findings),
        plddt(ranking, findings, pens),
        problems(found),
    ]
    paragraph = methods_paragraph(study, findings, has_plddt(ranking))
    cited = cited_in(paragraph)
    files = {
        "samples.csv": listings.samples_csv(study),
        "cases.csv": listings.cases_csv(study),
        "means.csv": listings.means_csv(findings),
        "methods.txt": _encoded("\n\n".join([paragraph, *(citation.full for citation in cited.values())]) + "\n"),
        "references.bib": _encoded("\n".join(citation.bibtex(key) for key, citation in cited.items())),
    }
    downloads, numbers = {path: _download(path, content) for path, content in files.items()}, Counter[str]()
    shown: list[tuple[Section, list[_Shown]]] = []
    for section in (section for section in sections if section.exhibits):
        shown.append((section, []))
        for exhibit in section.exhibits:
            files |= (its_files := _files_of(exhibit))
            shown[-1][1].append(_shown(exhibit, its_files, numbers))
    page = render(
        "report.html.j2",
        __package__,
        title=_title(study),
        style=style_sheet(__package__),
        version=version("cameo-ops"),
        study=study,
        pens=pens,
        counts=_counts(study),
        problems=counted(len(found), "problem") * bool(found),
        sections=shown,
        samples=_shortened(first_samples(study, _MOST_ROWS + 1)),
        sample_rows=sum(len(target.samples) or 1 for target in study.samples),
        paragraph=paragraph,
        cited=cited.values(),
        downloads=downloads,
    )
    return files | {PAGE: _encoded(page)}


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _title(study: Study) -> str:
    names = [method.name for method in study.methods]
    who = (
        listed(names)
        if 0 < len(names) <= _MOST_IN_TITLE and len("".join(names)) < 70
        else counted(len(names), "method")
    )
    return f"{who} on {counted(len({target.target for target in study.samples}), 'target')}"


def _counts(study: Study) -> list[tuple[int, str]]:
    cases = [shown for kind in study.kinds for shown in kind.cases]
    counts = {
        "method": len(study.methods),
        "target": len({target.target for target in study.samples}),
        "sequence cluster": len({shown.cluster for shown in cases}),
        "case": len(cases),
        "sample": sum(len(target.samples) for target in study.samples),
    }
    return [(number, noun + "s" * (number != 1)) for noun, number in counts.items()]


def _files_of(exhibit: Exhibit) -> dict[str, bytes]:
    name, content = exhibit.name, exhibit.content
    if isinstance(content, Table):
        return {f"tables/{name}.csv": content.csv(), f"tables/{name}.tex": content.latex(name).encode()}
    numbers = {f"tables/{name}.csv": exhibit.numbers.csv()} if exhibit.numbers else {}
    return {f"figures/{name}.svg": content.svg().encode()} | numbers


def _shown(exhibit: Exhibit, files: Mapping[str, bytes], numbers: Counter[str]) -> _Shown:
    """Give an exhibit the next number of its sort."""
    content = exhibit.content
    sort = "Table" if isinstance(content, Table) else "Figure"
    numbers[sort] += 1
    downloads = [_download(*file) for file in files.items()]
    shown = _Shown(f"{sort.lower()}-{exhibit.name}", f"{sort} {numbers[sort]}", content.caption, downloads)
    if not isinstance(content, Table):
        return replace(shown, svg=files[f"figures/{exhibit.name}.svg"].decode())
    return replace(shown, table=_shortened(content), all_rows=len(content.rows))


def _shortened(table: Table) -> Table:
    """A long table's first rows under each of its headings."""
    if len(table.rows) <= _MOST_ROWS:
        return table
    runs = [list(rows) for _, rows in groupby(table.rows, lambda row: table.has_blocks and row[0].text)]
    return replace(table, rows=[row for run in runs for row in run[: math.ceil(_FIRST_ROWS / len(runs))]])


def _download(path: str, content: bytes) -> _Download:
    words, media_type = _FORMATS[path.rpartition(".")[2]]
    name = path.rpartition("/")[2]
    if len(content) > MOST_EMBEDDED:
        return _Download(f"{words} ({len(content) / 1e6:,.0f} MB, beside this page)", name, path)
    return _Download(words, name, f"data:{media_type};base64,{base64.b64encode(content).decode()}")
