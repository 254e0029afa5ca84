"""What mails say of per-residue estimates: those of quality servers, and a model's own confidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from cameo_ops.reports.confidence import pooled_confidence
from cameo_ops.reports.estimates import Estimator, Problem, round_estimates, scale_faults
from cameo_ops.reports.scope import Scope
from cameo_ops.store.queries import Row


@dataclass(frozen=True)
class Estimation:
    estimators: Sequence[Estimator] = ()  # the best first
    confidence: Mapping[int, float] = field(default_factory=dict)  # ROC AUC, by structure server
    faults: Mapping[int, list[Problem]] = field(default_factory=dict)  # of its declared scale, likewise


def read_estimation(db: sa.Connection, of: Row) -> Estimation:
    pooled = pooled_confidence(db, Scope(rounds=[of.round], call=of.number).requests())
    return Estimation(
        estimators=round_estimates(db, of.round, of.number),
        confidence={server: found.pool.areas()["roc_auc"] for server, found in pooled.items() if not found.pool.reason},
        faults=scale_faults(db, of.round),
    )
