"""Servers side by side by their estimates: quality servers, and structure servers by their own confidence."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import EstimateReason, EvaluationReason
from cameo_ops.domain.scores import PICK_ACCURACY, EstimateScore
from cameo_ops.ranking.means import Mean, mean_of
from cameo_ops.ranking.pairs import places
from cameo_ops.ranking.quality.curves import AREAS, ResiduePool
from cameo_ops.reports.quality.matrix import (
    WHOLE,
    EstimateMatrix,
    of_own_confidence,
    of_quality_servers,
    without_training,
)
from cameo_ops.reports.quality.pooled import Confidence, pooled_confidence
from cameo_ops.reports.quality.scope import Scope
from cameo_ops.reports.rankings.filters import Blindness, RankingFilter
from cameo_ops.reports.rankings.matrix import ScoreMatrix
from cameo_ops.reports.rankings.ranking import difference_record
from cameo_ops.reports.visibility import Visitor
from cameo_ops.store import queries
from cameo_ops.store.streaming import integers
from cameo_ops.store.tables import judgement, request, server_version


@dataclass(frozen=True)
class Judged:
    server: str
    server_id: int
    asked: int
    answered: int
    non_blind: int  # of the asked
    method_versions: list[str]
    confidence: Confidence | None  # on its own models
    no_confidence: str | None  # the reason, if those give no areas
    shared: Confidence | None  # on the cases that the servers share
    mean_score: float | None  # over all that counts for it, with the misses
    place: int | None  # None if nothing of it is better than a miss
    lead: Mean | None  # its paired difference from the next in the table

    @property
    def compared(self) -> int:
        """The models behind its own areas."""
        return self.confidence.models if self.confidence else 0

    @property
    def areas(self) -> dict[str, float]:
        return self.confidence.pool.areas() if self.confidence else {}


@dataclass(frozen=True)
class Pairing:
    """Two servers' mean scores on the cases that both were asked."""

    other: int
    cases: int
    own: float
    theirs: float


@dataclass(frozen=True)
class ConfidenceRanking:
    filter: RankingFilter  # with nothing left to a default
    matrix: EstimateMatrix
    judged: list[Judged]  # the best first

    @property
    def score(self) -> EstimateScore:
        return self.matrix.score

    @property
    def shared_cases(self) -> int:
        return int(self.matrix.shared.any(axis=0).sum())

    @property
    def notes(self) -> list[str]:
        """What a reader must know of the order and of the areas."""
        if not any(judged.place or judged.confidence for judged in self.judged) and not self.matrix.is_waiting.any():
            return []
        case = self.score.case
        notes = [
            f"Servers are ordered by {self.score.label}, each against each on the {case}s that both were asked. "
            f"{self.score.description}"
        ]
        if outside := [judged.server for judged in self.judged if judged.confidence and not judged.shared]:
            notes.append(
                f"Areas are of the {case}s for which each server estimated at least {WHOLE:.0%} of the residues. "
                f"{', '.join(outside)} would leave too few of those."
            )
        if waiting := int(self.matrix.is_waiting.sum()):
            notes.append(f"Left out until we have judged them, and no miss: {waiting:,} of the answers.")
        if self.filter.blindness is Blindness.MIXED:
            notes += [
                f"{judged.server}: {judged.non_blind} of {judged.asked} results are not blind."
                for judged in self.judged
                if judged.non_blind and self.score is not PICK_ACCURACY  # whose servers' ranking says so
            ]
        return notes

    def pairings(self, server_id: int) -> list[Pairing]:
        """A server against each other one that has a place; those that beat it most come first."""
        scores = dict(zip((row.id for row in self.matrix.servers), self.matrix.scores.astype(float), strict=True))
        own, found = scores[server_id], []
        for other in (judged.server_id for judged in self.judged if judged.place and judged.server_id != server_id):
            if (both := ~np.isnan(own + scores[other])).any():
                means = float(own[both].mean()), float(scores[other][both].mean())
                found.append(Pairing(other, int(both.sum()), *means))
        return sorted(found, key=lambda pairing: pairing.own - pairing.theirs)

    def records(self) -> list[dict[str, Any]]:
        """The JSON of the command and of the API."""
        return list(map(self._record, self.judged))

    def _record(self, judged: Judged) -> dict[str, Any]:
        confidence = _figures(judged.confidence, judged.no_confidence) | {
            "place": judged.place,
            "ordered_by": self.score.name,
            "mean_score": judged.mean_score,
            "lead": judged.lead and difference_record(judged.lead),
            "shared": judged.shared and _figures(judged.shared) | {"models": judged.shared.models},
        }
        keys = ("server", "server_id", "asked", "answered", "compared", "non_blind", "method_versions")
        terms = {"blind": self.filter.blind, "scores": {}, "confidence": confidence}
        return {key: getattr(judged, key) for key in keys} | terms


def _figures(found: Confidence | None, reason: str | None = None) -> dict[str, Any]:
    calibration = found and found.calibration
    return {
        **(_areas(found.pool) if found else dict.fromkeys(AREAS) | {"residues": 0, "reason": reason}),
        "residue_coverage": found and found.residue_coverage,
        **(asdict(calibration) if calibration else {"mean_absolute_error": None, "reliability": []}),
        "by_model_lddt": {name: _areas(pool) for name, pool in found.by_quality.items()} if found else {},
    }


def _areas(pool: ResiduePool) -> dict[str, Any]:
    return dict.fromkeys(AREAS) | pool.areas() | {"residues": pool.residues, "reason": pool.reason}


def own_confidence(db: sa.Connection, filter_: RankingFilter, visitor: Visitor) -> ConfidenceRanking:
    """Rank structure servers by the confidence in their first models."""
    score_matrix = ScoreMatrix(db, filter_.of_first_models(), visitor)
    matrix = of_own_confidence(db, score_matrix)
    return ConfidenceRanking(score_matrix.filter, matrix, rank_matrix(db, matrix, visitor))


def quality_servers(db: sa.Connection, filter_: RankingFilter, visitor: Visitor) -> ConfidenceRanking:
    """Rank quality servers. Named ones are compared on the models that they all have."""
    settled, score_matrix, scope = _scope_of(db, filter_, visitor)
    matrix = without_training(db, of_quality_servers(db, scope, bool(settled.servers)), score_matrix)
    return ConfidenceRanking(settled, matrix, rank_matrix(db, matrix, visitor))


def has_quality_results(db: sa.Connection, filter_: RankingFilter, visitor: Visitor) -> bool:
    """Whether `quality_servers` would find any request."""
    return bool(db.scalar(sa.select(sa.exists(sa.select(_scope_of(db, filter_, visitor)[-1].requests())))))


def _scope_of(db: sa.Connection, filter_: RankingFilter, visitor: Visitor) -> tuple[RankingFilter, ScoreMatrix, Scope]:
    """The settled filter, its targets, and the requests to quality servers that it selects."""
    named = visitor.servers_named(db, filter_.servers)
    if maker := next((row for row in named if row.task != "quality"), None):
        raise InputError(f"{visitor.name_of(maker)} is a structure server; leave out --qe")
    judges = tuple(row.id for row in named or visitor.servers(db) if row.task == "quality")
    score_matrix = ScoreMatrix(db, replace(filter_.of_first_models(), servers=()), visitor, judges=judges)
    settled = replace(score_matrix.filter, servers=tuple(map(visitor.name_of, named)))
    names = [round_.name for round_ in score_matrix.rounds]
    scope = Scope(True, names if judges else [], servers=judges, blind=settled.blind)
    if not score_matrix.chosen.all():
        columns = (
            score_matrix.round_of[score_matrix.chosen].tolist(),
            score_matrix.targets["number"][score_matrix.chosen].tolist(),
        )
        scope = replace(scope, targets=[(names[place], number) for place, number in zip(*columns, strict=True)])
    return settled, score_matrix, scope


def rank_matrix(db: sa.Connection, matrix: EstimateMatrix, visitor: Visitor) -> list[Judged]:
    """The matrix's servers with their figures, the best first."""
    scores, rows = matrix.scores, range(len(matrix.servers))
    gains = scores - np.float32(matrix.score.miss)
    gains[~(gains > 0).any(axis=1)] = np.nan
    found = places(gains)
    order = sorted(rows, key=lambda row: (found[row] is None, found[row] or 0, matrix.servers[row].id))
    below = dict(pairwise(order))
    # Each judgement is read once: a server's shared cases go into an odd group, and its others into an even one.
    groups = (2 * np.arange(len(rows))[:, None] + matrix.shared)[matrix.pooled]
    pools = pooled_confidence(db, matrix.cells["id"][matrix.pooled], groups)
    reasons, methods = _why_unpooled(db, matrix), _methods(db)

    def judged(row: int) -> Judged:
        server, rest, shared = matrix.servers[row], pools.get(2 * row), pools.get(2 * row + 1)
        own, counts = rest + shared if rest and shared else rest or shared, ~np.isnan(scores[row])
        used = matrix.compared if matrix.score is PICK_ACCURACY else matrix.answered
        versions = np.unique(matrix.cells["server_version"][row, used[row]]).tolist() if visitor.knows(server) else []
        has_lead = found[row] and row in below
        return Judged(
            server=visitor.name_of(server),
            server_id=server.id,
            asked=int(matrix.asked[row].sum()),
            answered=int(matrix.answered[row].sum()),
            non_blind=int((matrix.asked[row] & ~matrix.is_blind[row]).sum()),
            method_versions=sorted({methods[server.id, number] for number in versions}),
            confidence=own,
            no_confidence=own.pool.reason if own else reasons[row],
            shared=shared,
            mean_score=float(scores[row, counts].mean(dtype=float)) if counts.any() else None,
            place=found[row],
            lead=mean_of(scores[row] - scores[below[row]], matrix.clusters) if has_lead else None,
        )

    return list(map(judged, order))


def _methods(db: sa.Connection) -> dict[tuple[int, int], str]:
    """The method's version, by server and number of its profile."""
    method = server_version.c.profile["method_version"].astext.label("method")
    return {(row.server, row.number): row.method for row in db.execute(sa.select(*server_version.primary_key, method))}


def _why_unpooled(db: sa.Connection, matrix: EstimateMatrix) -> Sequence[str]:
    """For each server, what to say if it has no pool. The scale is the one that stood when it was asked."""
    if matrix.score is not PICK_ACCURACY:
        return [
            EstimateReason.NOTHING_TO_JUDGE if row.any() else EstimateReason.NO_ESTIMATES for row in matrix.answered
        ]
    ids = matrix.cells["id"][matrix.compared & ~matrix.pooled.any(axis=1, keepdims=True)]
    has_no_scale = server_version.c.profile["confidence"].astext == "none"
    unjudged = sa.case((has_no_scale, EstimateReason.NO_SCALE.value), else_=EvaluationReason.NOT_SCORED_YET.value)
    commonest = (
        sa.select(request.c.server, sa.func.mode().within_group(sa.func.coalesce(judgement.c.reason, unjudged)))
        .join(server_version, queries.REQUEST_VERSION)
        .outerjoin(judgement, judgement.c.request == request.c.id)
        .where(request.c.id.in_(sa.select(integers(ids))))
    )
    reasons = dict(db.execute(commonest.group_by(request.c.server)).all())
    return [reasons.get(server.id, EstimateReason.NOTHING_TO_JUDGE) for server in matrix.servers]
