"""What mails say of per-residue estimates: those of quality servers, and a model's own confidence."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import distinct_on

from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import EstimateReason, ReplyReason
from cameo_ops.domain.tasks import TaskName
from cameo_ops.ranking.alerts import is_far_below
from cameo_ops.ranking.quality.curves import ResiduePool
from cameo_ops.reports.mails.outcomes import UNCHECKED
from cameo_ops.reports.quality.packs import IS_WHOLE
from cameo_ops.reports.quality.ranking import ConfidenceRanking, own_confidence, quality_servers
from cameo_ops.reports.quality.scope import Scope
from cameo_ops.reports.rankings.filters import RankingFilter
from cameo_ops.reports.rankings.trends import Pairing
from cameo_ops.reports.rounds.results import why_no_reply
from cameo_ops.reports.visibility import OPERATOR
from cameo_ops.store.estimates import counted_estimates
from cameo_ops.store.rows import Call
from cameo_ops.store.tables import judgement, message, message_check, request

ALERT_MARGIN = 0.25  # of ROC AUC
_FEWEST_OF_A_CLASS = 20  # residues; with fewer, one model's area is noise


@dataclass(frozen=True)
class Problem:
    """Why some estimates are missing or incomplete."""

    target: str
    model: int  # for a quality server the number in its request's title, else the rank
    reason: str
    detail: str


@dataclass(frozen=True)
class Alert:
    """A model on which a quality server did far worse than the others."""

    target: str
    model: int
    roc_auc: float
    others: float  # their median


@dataclass(frozen=True)
class Estimator:
    """How one quality server fared in a call."""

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
        """The problems that are the server's own."""
        return [problem for problem in self.problems if problem.reason not in UNCHECKED]

    @property
    def excused(self) -> list[Problem]:
        """The replies that we failed to check."""
        return [problem for problem in self.problems if problem.reason in UNCHECKED]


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
        estimators=_estimators(db, call, quality),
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


def _estimators(db: sa.Connection, call: Call, ranking: ConfidenceRanking) -> list[Estimator]:
    """Return the quality servers that a call has asked, in the order and with the figures of its round's ranking."""
    scope = Scope(TaskName.QUALITY, rounds=[call.round], call=call.number, blind=call.is_blind)
    asked = set(db.scalars(sa.select(scope.requests().c.server).distinct()))
    problems, alerts = _problems(db, call.round, scope), _alerts(db, call)
    return [
        Estimator(
            server=standing.server,
            server_id=standing.server_id,
            asked=standing.asked,
            answered=standing.answered,
            residues=standing.confidence.pool.residues if standing.confidence else 0,
            areas=standing.areas,
            reason=standing.no_confidence,
            shared_areas=standing.shared.pool.areas() if standing.shared else {},
            problems=problems.get(standing.server_id, []),
            alerts=alerts.get(standing.server_id, []),
        )
        for standing in ranking.standings
        if standing.server_id in asked
    ]


def scale_faults(db: sa.Connection, call: Call) -> dict[int, list[Problem]]:
    """Return, by server, a call's first models whose confidence is absent or contradicts the declared scale."""
    chosen = Scope(TaskName.STRUCTURE, rounds=[call.round], call=call.number, blind=call.is_blind).requests()
    faults = sa.select(chosen, *judgement.c["reason", "detail"]).join(judgement, judgement.c.request == chosen.c.id)
    faults = faults.where(judgement.c.reason.in_([EstimateReason.OFF_SCALE, EstimateReason.NO_ESTIMATES]))
    by_server = defaultdict(list)
    for row in db.execute(faults.order_by(chosen.c.target)):
        by_server[row.server].append(Problem(target_name(call.round, row.target), 1, row.reason, row.detail))
    return dict(by_server)


def _problems(db: sa.Connection, round_name: str, scope: Scope) -> dict[int, list[Problem]]:
    """By quality server, the requests that have no whole estimate, with the reason."""
    chosen, counted = scope.requests(), counted_estimates(round_name)
    last_check = (
        sa.select(message.c.request, message_check.c.reason.label("refusal"), message_check.c.detail.label("cause"))
        .join(message_check, message_check.c.message == message.c.id)
        .where(message.c.request.in_(sa.select(request.c.id).where(request.c.round == round_name)))
        .ext(distinct_on(message.c.request))
        .order_by(message.c.request, message.c.received_at.desc())
        .subquery()
    )
    by_server = defaultdict(list)
    for row in db.execute(
        sa.select(request, counted.c.warning, last_check)
        .join(chosen, chosen.c.id == request.c.id)
        .outerjoin(counted, counted.c.request == request.c.id)
        .outerjoin(last_check, last_check.c.request == request.c.id)
        .order_by(request.c.target, request.c.judged_model)
    ):
        if row.warning is not None:
            cause = row.warning and (EstimateReason.PARTIAL, row.warning)
        elif row.request:  # it has a reply, which did not pass
            cause = row.refusal or ReplyReason.NOT_CHECKED_YET, row.cause
        else:
            cause = why_no_reply(row.state, row.reason, row.detail)
        if cause:
            by_server[row.server].append(Problem(target_name(round_name, row.target), row.judged_model, *cause))
    return by_server


def _alerts(db: sa.Connection, call: Call) -> dict[int, list[Alert]]:
    """By server, a call's models on which it is far below the others of the round whose results are as blind."""
    chosen = Scope(TaskName.QUALITY, rounds=[call.round], blind=call.is_blind).requests()
    judged = sa.select(chosen, judgement.c.outcomes).join(judgement, judgement.c.request == chosen.c.id)
    areas: dict[int, dict[int, float]] = defaultdict(dict)  # by model and server
    of_call = []
    for row in db.execute(judged.where(IS_WHOLE).order_by(chosen.c.target, chosen.c.judged_model)):
        pool = ResiduePool.of([row.outcomes])
        if not pool.reason and min(pool.classes) >= _FEWEST_OF_A_CLASS:
            areas[row.judged_model][row.server] = pool.areas()["roc_auc"]
            if row.call == call.number:
                of_call.append((row.target, row.judged_model, row.server))
    by_server = defaultdict(list)
    for target, model, server_id in of_call:
        own, others = areas[model][server_id], [area for other, area in areas[model].items() if other != server_id]
        if is_far_below(own, others, ALERT_MARGIN):
            by_server[server_id].append(Alert(target_name(call.round, target), model, own, median(others)))
    return by_server
