"""What mails say of per-residue estimates: those of quality servers, and a model's own confidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from cameo_ops.reports.quality.estimates import Estimator, Problem, call_estimators, scale_faults
from cameo_ops.reports.quality.ranking import Pairing, own_confidence, quality_servers
from cameo_ops.reports.rankings.filters import RankingFilter
from cameo_ops.reports.visibility import OPERATOR
from cameo_ops.store.rows import Call


@dataclass(frozen=True)
class Estimation:
    """The results of a call's quality servers, and of its structure servers' own confidence."""

    estimators: Sequence[Estimator] = ()  # the best first
    confidence: Mapping[int, float] = field(default_factory=dict)  # ROC AUC, by structure server
    faults: Mapping[int, list[Problem]] = field(default_factory=dict)  # of its declared scale, likewise
    pairings: Mapping[int, list[Pairing]] = field(default_factory=dict)  # by server of either kind
    shared_models: int = 0  # behind the estimators' `shared_areas`


def read_estimation(db: sa.Connection, call: Call) -> Estimation:
    """Read the figures of `cameo compare` for the call's round, among the results that are as blind as the call."""
    filter_ = RankingFilter.of_round(call.round, call.is_blind)
    confidence, quality = own_confidence(db, filter_, OPERATOR), quality_servers(db, filter_, OPERATOR)
    return Estimation(
        estimators=call_estimators(db, call, quality),
        confidence={
            standing.server_id: areas["roc_auc"] for standing in confidence.standings if (areas := standing.areas)
        },
        faults=scale_faults(db, call),
        pairings={
            standing.server_id: ranking.pairings(standing.server_id)
            for ranking in (confidence, quality)
            for standing in ranking.standings
            if ranking is quality or standing.confidence
        },
        shared_models=quality.shared_cases,
    )
