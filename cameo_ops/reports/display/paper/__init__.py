"""The report of a study: one page that opens offline, and its tables and figures as files for a paper.

Each module of `sections` makes a part of the `document`, out of `cells` and `figures`. `page` renders it with the
`listings` and the paragraph of `methods`, and `folder` writes the files.
"""

from collections.abc import Sequence
from pathlib import Path

from cameo_ops.reports.cases.findings import KindFindings
from cameo_ops.reports.cases.problems import Problem
from cameo_ops.reports.cases.study import Study
from cameo_ops.reports.display.paper.folder import check_folder, replace_files
from cameo_ops.reports.display.paper.page import PAGE, report_files
from cameo_ops.reports.quality.ranking import ConfidenceRanking

__all__ = ["check_folder", "write_report"]


def write_report(
    folder: Path,
    study: Study,
    findings: Sequence[KindFindings],
    problems: Sequence[Problem],
    confidence: ConfidenceRanking | None = None,
) -> Path:
    """Write the report in place of an earlier one, and return its page. Raises InputError rather than harm a file."""
    replace_files(folder, report_files(study, findings, problems, confidence))
    return folder / PAGE
