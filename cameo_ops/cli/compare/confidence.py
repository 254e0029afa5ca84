"""The parts of `cameo compare` about quality servers, and about the confidence of structure servers."""

from dataclasses import replace

import sqlalchemy as sa

from cameo_ops.cli.common.output import progress
from cameo_ops.cli.compare.answer import LEFT_OUT, Answer
from cameo_ops.reports.display.confidence import areas_table, by_quality_table, curve_plots
from cameo_ops.reports.quality.ranking import has_quality_results, own_confidence, quality_servers
from cameo_ops.reports.rankings.filters import Blindness, Question
from cameo_ops.reports.visibility import Visitor


def of_estimators(db: sa.Connection, asked: Question, visitor: Visitor) -> Answer:
    ranking = quality_servers(db, asked, visitor)
    is_blind_unasked = not asked.blindness and ranking.question.blindness is Blindness.BLIND
    if is_blind_unasked and has_quality_results(db, replace(ranking.question, blindness=Blindness.NON_BLIND), visitor):
        progress(LEFT_OUT)
    tables = [areas_table(ranking, "Quality estimation"), by_quality_table(ranking)]
    return Answer(ranking.records(), tables, curve_plots(ranking).get("roc"), ranking.notes)


def of_confidence(db: sa.Connection, asked: Question, visitor: Visitor) -> Answer:
    ranking = own_confidence(db, asked, visitor)
    return Answer(ranking.records(), [areas_table(ranking, "Model confidence")], None, ranking.notes)
