"""One round's rankings for the commands that end with a short table: the same numbers as `cameo compare`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import sqlalchemy as sa

from cameo_ops.domain.scores import Score, columns_of
from cameo_ops.ranking.pairs import MISS, has_value
from cameo_ops.reports.rankings.filters import Blindness, RankingFilter
from cameo_ops.reports.rankings.matrix import ScoreMatrix
from cameo_ops.reports.rankings.ranking import Ranking, rank
from cameo_ops.reports.rounds.results import Prediction
from cameo_ops.reports.visibility import OPERATOR

_HEADLINES = columns_of(RankingFilter.score)


@dataclass(frozen=True)
class RoundMeans:
    ranking: Ranking
    # By a server's name and earlier terms, for each score its mean then and now, on the targets that have both.
    replaced: dict[str, list[tuple[float, float] | None]]


def round_matrix(db: sa.Connection, round_name: str, is_blind: bool) -> ScoreMatrix:
    return ScoreMatrix(
        db, RankingFilter((round_name,), blindness=Blindness.BLIND if is_blind else Blindness.NON_BLIND), OPERATOR
    )


def round_means(
    db: sa.Connection, round_name: str, predictions: Sequence[Prediction], only: int | None = None
) -> list[RoundMeans]:
    """The blind results first, then the others, as far as these predictions have any that count.

    `only` is the id of the one server whose means are wanted.
    """
    found = []
    for is_blind in sorted({prediction.blind for prediction in predictions if prediction.counts}, reverse=True):
        matrix, earlier = round_matrix(db, round_name, is_blind), defaultdict(list)
        for prediction in predictions:
            if prediction.model == 1 and prediction.blind == is_blind and prediction.scores and not prediction.counts:
                earlier[_with_terms(prediction)].append(prediction)
        replaced = {name: [_then_and_now(matrix, own, score) for score in _HEADLINES] for name, own in earlier.items()}
        found.append(
            RoundMeans(rank(matrix, _HEADLINES, only), {name: own for name, own in replaced.items() if any(own)})
        )
    return found


def _with_terms(prediction: Prediction) -> str:
    told = ", stoichiometry given" * prediction.stoichiometry_given
    return f"{prediction.server} (version {prediction.method_version or 'unnamed'}{told})"


def _then_and_now(matrix: ScoreMatrix, earlier: Sequence[Prediction], measure: Score) -> tuple[float, float] | None:
    row = [server.id for server in matrix.servers].index(earlier[0].server_id)
    now = {matrix.target_name(column): value for column, value in enumerate(matrix.values(measure)[row].tolist())}
    both = [old for old in earlier if measure.name in old.scores and has_value(now.get(old.target, MISS))]
    return (fmean(old.scores[measure.name] for old in both), fmean(now[old.target] for old in both)) if both else None
