"""What the owners of servers are told about a round's estimates."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import distinct_on

from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import EstimateReason, ReplyReason, RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.ranking.alerts import is_far_below
from cameo_ops.ranking.quality.curves import ResiduePool
from cameo_ops.reports.mails.outcomes import UNCHECKED
from cameo_ops.reports.quality.matrix import IS_WHOLE
from cameo_ops.reports.quality.ranking import ConfidenceRanking
from cameo_ops.reports.quality.scope import Scope
from cameo_ops.store.estimates import counted_estimates
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import judgement, message, message_check, request

ALERT_MARGIN = 0.25  # of ROC AUC
_FEWEST_OF_A_CLASS = 20  # residues; with fewer, one model's area is noise


@dataclass(frozen=True)
class Problem:
    target: str
    model: int  # for a quality server the number in its request's title, else the rank
    reason: str
    detail: str


@dataclass(frozen=True)
class Alert:
    target: str
    model: int
    roc_auc: float
    others: float  # their median


@dataclass(frozen=True)
class Estimator:
    server: str
    server_id: int
    asked: int
    answered: int
    residues: int
    areas: dict[str, float]  # on its own models
    reason: str | None  # why there are none
    shared_areas: dict[str, float]  # on the models that the servers share
    problems: list[Problem]
    alerts: list[Alert]

    @property
    def faults(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.reason not in UNCHECKED]

    @property
    def excused(self) -> list[Problem]:
        """The replies that we failed to check."""
        return [problem for problem in self.problems if problem.reason in UNCHECKED]


def call_estimators(db: sa.Connection, of: Row, ranking: ConfidenceRanking) -> list[Estimator]:
    """The quality servers that a call has asked, in the order and with the figures of its round's ranking."""
    scope = Scope(of_quality=True, rounds=[of.round], call=of.number, blind=of.is_blind)
    asked = set(db.scalars(sa.select(scope.requests().c.server).distinct()))
    problems, alerts = _problems(db, of.round, scope), _alerts(db, of.round, scope)
    return [
        Estimator(
            server=judged.server,
            server_id=judged.server_id,
            asked=judged.asked,
            answered=judged.answered,
            residues=judged.confidence.pool.residues if judged.confidence else 0,
            areas=judged.areas,
            reason=judged.no_confidence,
            shared_areas=judged.shared.pool.areas() if judged.shared else {},
            problems=problems.get(judged.server_id, []),
            alerts=alerts.get(judged.server_id, []),
        )
        for judged in ranking.judged
        if judged.server_id in asked
    ]


def scale_faults(db: sa.Connection, of: Row) -> dict[int, list[Problem]]:
    """By structure server, a call's first models whose confidence contradicts its declared scale, or is absent."""
    chosen = Scope(rounds=[of.round], call=of.number, blind=of.is_blind).requests()
    faults = sa.select(chosen, judgement.c.reason, judgement.c.detail).join(
        judgement, judgement.c.request == chosen.c.id
    )
    faults = faults.where(judgement.c.reason.in_([EstimateReason.OFF_SCALE, EstimateReason.NO_ESTIMATES]))
    found = defaultdict(list)
    for row in db.execute(faults.order_by(chosen.c.target)):
        found[row.server].append(Problem(target_name(of.round, row.target), 1, row.reason, row.detail))
    return dict(found)


def _problems(db: sa.Connection, round_name: str, scope: Scope) -> dict[int, list[Problem]]:
    chosen, counted = scope.requests(), counted_estimates(round_name)
    last_check = (
        sa.select(message.c.request, message_check.c.reason, message_check.c.detail)
        .join(message_check, message_check.c.message == message.c.id)
        .where(message.c.request.in_(sa.select(request.c.id).where(request.c.round == round_name)))
        .ext(distinct_on(message.c.request))
        .order_by(message.c.request, message.c.received_at.desc())
        .subquery()
    )
    replied = (
        last_check.c.request.label("replied"),
        last_check.c.reason.label("refusal"),
        last_check.c.detail.label("seen"),
    )
    found = defaultdict(list)
    for row in db.execute(
        sa.select(request, counted.c.warning, *replied)
        .join(chosen, chosen.c.id == request.c.id)
        .outerjoin(counted, counted.c.request == request.c.id)
        .outerjoin(last_check, last_check.c.request == request.c.id)
        .order_by(request.c.target, request.c.judged_model)
    ):
        if row.warning is not None:
            cause = row.warning and (EstimateReason.PARTIAL, row.warning)
        elif row.replied:
            cause = row.refusal or ReplyReason.NOT_CHECKED_YET, row.seen
        elif row.state == RequestState.SENT:
            cause = ReplyReason.NO_REPLY, ""
        else:
            cause = row.reason or RequestReason.QUEUED, row.detail
        if cause:
            found[row.server].append(Problem(target_name(round_name, row.target), row.judged_model, *cause))
    return found


def _alerts(db: sa.Connection, round_name: str, scope: Scope) -> dict[int, list[Alert]]:
    """Models on which a server is far below the others of the round whose results are as blind as its own."""
    areas: dict[tuple[int, int], dict[int, float]] = defaultdict(dict)
    for target, model, server_id, area in _model_areas(db, replace(scope, call=None)):
        areas[target, model][server_id] = area
    found = defaultdict(list)
    for target, model, server_id, area in _model_areas(db, scope):
        others = [theirs for other, theirs in areas[target, model].items() if other != server_id]
        if is_far_below(area, others, ALERT_MARGIN):
            found[server_id].append(Alert(target_name(round_name, target), model, area, median(others)))
    return found


def _model_areas(db: sa.Connection, scope: Scope) -> Iterator[tuple[int, int, int, float]]:
    chosen = scope.requests()
    judged = sa.select(chosen, judgement.c.outcomes).join(judgement, judgement.c.request == chosen.c.id)
    for row in db.execute(judged.where(IS_WHOLE).order_by(chosen.c.target, chosen.c.judged_model)):
        pool = ResiduePool.of([row.outcomes])
        if not pool.reason and pool.counts.sum(axis=0).min() >= _FEWEST_OF_A_CLASS:
            yield row.target, row.judged_model, row.server, pool.areas()["roc_auc"]
