"""One round's rankings for the commands that end with a short table: the same numbers as `cameo compare`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import sqlalchemy as sa

from cameo_ops.domain.scores import Score, columns_of
from cameo_ops.ranking.pairs import MISS, has_value
from cameo_ops.reports.rankings.filters import RankingFilter
from cameo_ops.reports.rankings.matrix import ScoreMatrix
from cameo_ops.reports.rankings.ranking import Ranking, rank
from cameo_ops.reports.rounds.results import Prediction
from cameo_ops.reports.visibility import OPERATOR

_HEADLINES = columns_of(RankingFilter.score)


@dataclass(frozen=True)
class RoundMeans:
    """A round's ranking, and how the results that were replaced compare with those that count now."""

    ranking: Ranking
    # By a server's name and earlier terms, for each score its mean then and now, on the targets that have both.
    replaced: dict[str, list[tuple[float, float] | None]]


def round_matrix(db: sa.Connection, round_name: str, is_blind: bool) -> ScoreMatrix:
    """Return one round's blind results, or its others, as the operator sees them."""
    return ScoreMatrix(db, RankingFilter.of_round(round_name, is_blind), OPERATOR)


def round_means(
    db: sa.Connection, round_name: str, predictions: Sequence[Prediction], only: int | None = None
) -> list[RoundMeans]:
    """Rank a round's blind results and then its others, as far as these predictions have any that count."""
    means = []
    for is_blind in sorted({prediction.blind for prediction in predictions if prediction.counts}, reverse=True):
        matrix, earlier = round_matrix(db, round_name, is_blind), defaultdict(list)
        for prediction in predictions:
            if prediction.model == 1 and prediction.blind == is_blind and prediction.scores and not prediction.counts:
                earlier[_with_terms(prediction)].append(prediction)
        replaced = {name: [_then_and_now(matrix, old, score) for score in _HEADLINES] for name, old in earlier.items()}
        means.append(
            RoundMeans(rank(matrix, _HEADLINES, only), {name: pairs for name, pairs in replaced.items() if any(pairs)})
        )
    return means


def _with_terms(prediction: Prediction) -> str:
    told = ", stoichiometry given" * prediction.stoichiometry_given
    return f"{prediction.server} (version {prediction.method_version or 'unnamed'}{told})"


def _then_and_now(matrix: ScoreMatrix, earlier: Sequence[Prediction], score: Score) -> tuple[float, float] | None:
    row = [server.id for server in matrix.servers].index(earlier[0].server_id)
    now = {matrix.target_name(column): value for column, value in enumerate(matrix.values(score)[row].tolist())}
    both = [old for old in earlier if score.name in old.scores and has_value(now.get(old.target, MISS))]
    return (fmean(old.scores[score.name] for old in both), fmean(now[old.target] for old in both)) if both else None
