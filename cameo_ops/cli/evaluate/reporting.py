"""Works out a scored round's findings, prints them, and writes the report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Self

from cameo_ops.cli.common.findings import print_findings
from cameo_ops.cli.common.output import naming_os_errors, print_json, progress, warn
from cameo_ops.domain.case_rules import default_cases
from cameo_ops.domain.cases import Case
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.reasons import describe_reason
from cameo_ops.domain.rounds import RoundKind
from cameo_ops.domain.words import first_few
from cameo_ops.inhouse.case_matching import match_cases
from cameo_ops.inhouse.case_table import ListedCase, column_name, read_case_tables
from cameo_ops.reports.cases.findings import findings_of
from cameo_ops.reports.cases.problems import Problem, Trouble, stored_problems
from cameo_ops.reports.cases.study import study_of
from cameo_ops.reports.display.paper import check_folder, write_report
from cameo_ops.reports.quality.ranking import own_confidence
from cameo_ops.reports.rankings.filters import RankingFilter
from cameo_ops.reports.rankings.grids import UNKNOWN
from cameo_ops.reports.rankings.matrix import ScoreMatrix
from cameo_ops.reports.rounds.results import unselected_entries
from cameo_ops.reports.visibility import OPERATOR
from cameo_ops.steps.evaluation.similarity import find_nearest_entries
from cameo_ops.steps.services import Services
from cameo_ops.store.inventories import inventories_of
from cameo_ops.store.queries import get_round

_PROBLEMS_SHOWN = 5  # of each kind and method


@dataclass(frozen=True)
class Wishes:
    """Which cases to count, how to group them, and where the result goes."""

    listed: Sequence[ListedCase] | None
    columns: Sequence[str]
    out: Path | None
    as_json: bool

    @classmethod
    def read(cls, tables: Sequence[Path], by: Sequence[str], out: Path | None, as_json: bool) -> Self:
        """Check the options before any scoring, which may take hours. Raises InputError."""
        listed, columns = read_case_tables(tables) if tables else None, list(dict.fromkeys(map(column_name, by)))
        known = list(dict.fromkeys(name for row in listed or () for name in row.columns))
        if unknown := [column for column in columns if column not in known]:
            offered = f"it has {', '.join(known)}" if listed else "name a table with --targets"
            raise InputError(f"--by: {unknown[0]!r} is no column of the table of targets; {offered}")
        if out:
            with naming_os_errors(out):
                out.mkdir(parents=True, exist_ok=True)
                check_folder(out)
        return cls(listed, columns, out, as_json)


def report(services: Services, filter_: RankingFilter, wishes: Wishes, problems: Sequence[Problem]) -> None:
    """Show the findings of a round's methods. `problems` are those that the store does not know of."""
    (round_name,) = filter_.rounds
    filter_ = _with_checkpoints(services, filter_)
    cases, of_references = _cases(services, round_name, wishes.listed)
    notes = _find_similarities(services, filter_, cases)
    with services.snapshot() as db:
        matrix = ScoreMatrix(db, filter_, OPERATOR)
        study = study_of(db, matrix, services.settings.scoring.relevance, None if wishes.listed is None else cases)
        confidence = own_confidence(db, filter_, OPERATOR)
    study = replace(study, notes=[*study.notes, *notes])
    findings, problems = findings_of(study, wishes.columns), [*of_references, *problems, *stored_problems(study)]
    _warn_of(problems)
    out = wishes.out or services.settings.home / "reports" / round_name
    with naming_os_errors(out):
        page = write_report(out, study, findings, problems, confidence)
    if wishes.as_json:
        warn(*study.notes)
        print_json(record for kind in findings for record in kind.records())
    else:
        print_findings(study, findings)
    (progress if wishes.as_json else print)(f"\nThe report is {page}")


def _with_checkpoints(services: Services, filter_: RankingFilter) -> RankingFilter:
    """Name all of a round's servers, each in all its versions, if no method is named and some version is replaced."""
    with services.snapshot() as db:
        matrix = ScoreMatrix(db, filter_, OPERATOR)
        replaced = {row: matrix.replaced_methods(row) for row in matrix.listed.tolist()}
        if filter_.servers or not any(replaced.values()):
            return filter_
        names = [
            matrix.servers[row].name + version
            for row, earlier in replaced.items()
            for version in (
                [f"@{method}" for method in (*earlier, *matrix.methods(row, matrix.asked[row]))] if earlier else [""]
            )
        ]
    return replace(filter_, servers=tuple(names))


def _cases(
    services: Services, round_name: str, listed: Sequence[ListedCase] | None
) -> tuple[dict[str, list[Case]], list[Problem]]:
    """The round's cases by entry, and the references and rows that give none."""
    relevance = services.settings.scoring.relevance
    with services.engine.connect() as db:
        targets, unselected = inventories_of(db, [round_name]), unselected_entries(db, round_name)
        is_custom = get_round(db, round_name).kind == RoundKind.CUSTOM
    unusable = [(row.entry, row.reason, row.detail) for row in targets if row.reason]
    unusable += [(row.name, row.reason, row.detail) for row in unselected if is_custom]
    problems = [
        Problem(Trouble.BAD_REFERENCE, "", short_pdb_id(name), describe_reason(*cause)) for name, *cause in unusable
    ]
    inventories = {row.entry: row.contents for row in targets if row.contents}
    if listed is None:
        return {name: default_cases(contents, relevance) for name, contents in inventories.items()}, problems
    matched = match_cases(listed, inventories, relevance)
    problems += [Problem(Trouble.UNMATCHED_ROW, "", row.where, row.reason) for row in matched.unmatched]
    if not matched.cases:
        first = "".join(f" {row.where}: {row.reason}" for row in matched.unmatched[:1])
        raise InputError(f"--targets: no row is a case of these references.{first}")
    if matched.repeated:
        warn(f"--targets: rows that only repeat another count once: {first_few(matched.repeated)}")
    return matched.cases, problems


def _find_similarities(services: Services, filter_: RankingFilter, cases: dict[str, list[Case]]) -> list[str]:
    """Search the library for the methods that state a training cut-off. Returns a note if that cannot be done."""
    with services.snapshot() as db:
        matrix = ScoreMatrix(db, filter_, OPERATOR)
        days = set(matrix.cutoffs[matrix.asked].tolist()) - {UNKNOWN}
    try:
        find_nearest_entries(services, filter_.rounds[0], list(map(date.fromordinal, days)), cases)
    except InputError as error:
        return [f"Similarity to the training set needs a library of earlier entries, which --archive names. {error}."]
    return []


def _warn_of(problems: Sequence[Problem]) -> None:
    """Name the first few of each sort. The report has them all."""
    totals, shown = Counter(problem[:2] for problem in problems), Counter[tuple[str, str]]()
    for trouble, method, where, cause in problems:
        shown[trouble, method] += 1
        prefix = f"{method}: " * bool(method)
        if trouble is Trouble.NO_PREDICTION:
            if shown[trouble, method] == 1:
                lacking = [problem.where for problem in problems if problem[:2] == (trouble, method)]
                warn(f"{prefix}no prediction, and so a failure, for {first_few(lacking)}")
        elif shown[trouble, method] <= _PROBLEMS_SHOWN:
            warn(f"{prefix}{where}: {cause}")
        elif shown[trouble, method] == totals[trouble, method]:
            warn(f"{prefix}the report lists all {totals[trouble, method]:,} {trouble}")
