"""`cameo compare`: servers side by side, for a round or a period."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import sqlalchemy as sa
import typer

from cameo_ops.cli.common.output import JsonOption, print_json, print_table, progress
from cameo_ops.cli.common.round_options import FromOption, PeriodOption, PublicOption, RoundOption, ToOption
from cameo_ops.cli.compare.answer import LEFT_OUT, Answer
from cameo_ops.cli.compare.confidence import of_confidence, of_estimators
from cameo_ops.cli.results import settings_for
from cameo_ops.domain.entries import Category
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.measures import MEASURES, Difficulty, OligomericState, columns_of
from cameo_ops.local.postgres.database import local_services
from cameo_ops.reports.display import comparisons
from cameo_ops.reports.display.tables import Table
from cameo_ops.reports.rankings.filters import Blindness, Question
from cameo_ops.reports.rankings.head_to_head import head_to_head
from cameo_ops.reports.rankings.matrix import Frame
from cameo_ops.reports.rankings.ranking import rank
from cameo_ops.reports.visibility import OPERATOR, STRANGER, Visitor
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.store import queries
from cameo_ops.store.tables import target


def command(
    servers: Annotated[
        list[str] | None, typer.Argument(metavar="[SERVER]...", help="On their common subset. Two go head to head.")
    ] = None,
    round_names: RoundOption = None,
    period: PeriodOption = None,
    since: FromOption = None,
    until: ToOption = None,
    category: Annotated[str | None, typer.Option(help=", ".join(Category))] = None,
    state: Annotated[str | None, typer.Option(help=", ".join(OligomericState))] = None,
    difficulty: Annotated[str | None, typer.Option(help=", ".join(Difficulty))] = None,
    score: Annotated[str | None, typer.Option(help="It orders the table. Default: oligo_lddt.")] = None,
    best: Annotated[
        bool, typer.Option("--best-of-five", help="Each score's best model, in place of the first.")
    ] = False,
    zero: Annotated[
        bool, typer.Option("--misses-as-zero", help="Order by each server's own mean with misses as 0.")
    ] = False,
    qe: Annotated[bool, typer.Option("--qe", help="Quality servers, in place of structure servers.")] = False,
    non_blind: Annotated[bool, typer.Option("--non-blind", help="Only results that are not blind.")] = False,
    mixed: Annotated[bool, typer.Option("--include-non-blind", help="Blind and other results together.")] = False,
    training: Annotated[
        bool, typer.Option("--include-training", help="Also targets from before a server's training cut-off.")
    ] = False,
    public: PublicOption = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the first table.")] = None,
    svg: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the plot.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Rank servers. Where there are blind results, only those count by default."""
    if non_blind and mixed:
        raise InputError("choose either --non-blind or --include-non-blind")
    given = {"period": period, "from": since, "to": until, "score": score}
    given |= {"category": category, "state": state, "difficulty": difficulty}
    blindness = Blindness.MIXED if mixed else Blindness.NON_BLIND if non_blind else None
    asked = Question.read(given, servers or (), round_names or (), "--")
    asked = replace(asked, best_of_five=best, misses_as_zero=zero, blindness=blindness, include_training=training)
    visitor = STRANGER if public else OPERATOR
    with local_services(settings_for(next(iter(asked.rounds), None))) as services:
        aggregate(services, *asked.rounds)
        with services.snapshot() as db:
            for name in asked.rounds:
                queries.get_round(db, name)
            answers = [of_estimators(db, asked, visitor)] if qe else _of_predictors(db, asked, visitor, as_json)
            withdrawn = set(db.scalars(sa.select(target.c.is_withdrawn).where(target.c.round.in_(asked.rounds))))
    answer = answers[0]
    _write(csv, answer.tables[0].csv())
    _write(svg, answer.plot.svg(services.settings.site.url).encode() if svg and answer.plot else None)
    if as_json:
        print_json(answer.records)
    elif answer.records:
        for part in answers:
            _print(part.tables, part.notes)
    elif withdrawn == {True}:
        print("Every target there is withdrawn. `cameo round reinstate` puts one back.")
    else:
        print(f"No {'quality' if qe else 'structure'} server has been asked about a target that counts there.")
        print("A target counts once its call is sealed, unless it is withdrawn.")


def print_round(db: sa.Connection, round_name: str) -> None:
    """The tables of model confidence and of quality estimation."""
    asked = Question((round_name,))
    for answer in (of_confidence(db, asked, OPERATOR), of_estimators(db, asked, OPERATOR)):
        _print(answer.tables, answer.notes)


def _of_predictors(db: sa.Connection, asked: Question, visitor: Visitor, has_all_scores: bool) -> list[Answer]:
    """The ranking, whose records hold all the JSON, and then the table of confidence."""
    frame = Frame(db, asked, visitor)
    if (
        not asked.blindness
        and frame.question.blindness is Blindness.BLIND
        and any(False in one.grids for one in frame.rounds)
    ):
        progress(LEFT_OUT)
    shown = columns_of(asked.score)
    ranking = rank(frame, list(MEASURES.values()) if has_all_scores else shown)
    judged = of_confidence(db, asked, visitor)
    confidence = {record["server_id"]: {"confidence": record["confidence"]} for record in judged.records}
    answer = Answer(
        [record | confidence[record["server_id"]] for record in ranking.records()],
        [comparisons.ranking_table(replace(ranking, measures=shown))],
        comparisons.ranking_plot(ranking),
        [ranking.rule, *ranking.notes],
    )
    if len(frame.servers) == len(frame.question.servers) == 2:
        duel = head_to_head(frame)
        answer.records = [record | {"head_to_head": duel.record()} for record in answer.records]
        answer.tables.append(comparisons.duel_table(duel))
        answer.notes.insert(0, duel.verdict)
        answer.plot = comparisons.duel_plot(duel)
    return [answer, judged]


def _write(path: Path | None, content: bytes | None) -> None:
    if path and content is None:
        raise InputError(f"{path}: there is nothing to plot")
    try:
        if path and content:
            path.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _print(tables: list[Table], notes: list[str]) -> None:
    gap = "\n" if sys.stdout.isatty() else " "
    for table in (table for table in tables if table.rows):
        print(f"\n{table.caption}")
        rows = ([f"{cell.text}{gap}({cell.note})" if cell.note else cell.text for cell in row] for row in table.rows)
        print_table([table.columns[0].heading], rows, [column.heading for column in table.columns[1:]])
    print(*(["", *notes] if notes else ()), sep="\n", end="\n" * bool(notes))
