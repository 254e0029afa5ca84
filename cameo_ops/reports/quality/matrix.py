"""How the servers' estimates fared, with a row for each server and a column for each model or target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from cameo_ops.domain.ids import target_name
from cameo_ops.domain.scores import LOCAL_LDDT, MODEL_ROC_AUC, PICK_ACCURACY, EstimateScore
from cameo_ops.ranking.pairs import MISS, has_value
from cameo_ops.ranking.quality.levels import ERROR_SCALE
from cameo_ops.reports.quality.scope import Scope
from cameo_ops.reports.rankings.matrix import ScoreMatrix
from cameo_ops.store import queries
from cameo_ops.store.rows import Server
from cameo_ops.store.streaming import integers, stream_records
from cameo_ops.store.tables import (
    counted_request,
    estimate,
    evaluation,
    judgement,
    message_check,
    request,
    server_version,
    target,
)
from cameo_ops.structure.arrays import Floats, Indices, Mask

WHOLE = 0.9  # of a model's residues; with estimates for fewer, its area says nothing beside another server's

# The pLDDT of a program that we know is judged whatever its server has declared.
HAS_NO_SCALE = (server_version.c.profile["confidence"].astext == "none") & judgement.c.request.is_(None)
_IS_POOLABLE = judgement.c.request.is_not(None) & judgement.c.reason.is_(None)
# An outcome takes two bytes.
IS_WHOLE = _IS_POOLABLE & (sa.func.octet_length(judgement.c.outcomes) >= 2 * WHOLE * judgement.c.residues)
# Of an outer join to `judgement`.
_JUDGED = (
    sa.func.coalesce(judgement.c.score, sa.cast("NaN", sa.REAL), type_=sa.REAL).label("score"),
    _IS_POOLABLE.label("is_poolable"),
    IS_WHOLE.label("is_whole"),
    judgement.c.scale.is_not_distinct_from(ERROR_SCALE).label("is_error"),
)


@dataclass(frozen=True, eq=False)
class EstimateMatrix:
    """The judgements of some servers' estimates, in arrays of shape (servers, cases).

    A case is a model for quality servers, and a target for a model's own confidence.
    """

    score: EstimateScore
    servers: Sequence[Server]
    is_common: bool  # whether the servers were named, and so are compared on their common subset
    clusters: Indices  # (cases,)
    cells: NDArray[Any]  # with `id` and `server_version` of the request, and the columns of `_JUDGED`
    asked: Mask
    answered: Mask
    is_blind: Mask
    is_due: Mask  # asked, with a truth to hold it against, and not spoilt by us
    is_miss: Mask
    is_usable: Mask  # a structure server's model is scored, or a quality server's estimates are judged

    @cached_property
    def scores(self) -> Floats:
        """The scores, with misses at their value, and NaN where a case does not count for the server."""
        scores = np.where(self.is_miss, np.float32(self.score.miss), self.cells["score"])
        return np.where(self._common(self.is_due & ~np.isnan(scores)), scores, np.float32(np.nan))

    @property
    def is_waiting(self) -> Mask:
        """The answers that we have yet to judge."""
        return np.asarray(self.is_due & ~self.is_miss & np.isnan(self.cells["score"]))

    @property
    def compared(self) -> Mask:
        """The cases that count for a server and that it has something to show for."""
        return self._common(self.is_due & self.is_usable)

    @cached_property
    def pooled(self) -> Mask:
        """The cases behind each server's own areas.

        Errors and pLDDT cannot be ranked together, so a server that has changed between them counts with its latest.
        """
        pooled = self.compared & self.cells["is_poolable"]
        if not pooled.any():
            return pooled
        latest = np.where(pooled, self.cells["id"], 0).argmax(axis=1, keepdims=True)
        return np.asarray(pooled & (self.cells["is_error"] == np.take_along_axis(self.cells["is_error"], latest, 1)))

    @cached_property
    def shared(self) -> Mask:
        """The cases behind the areas that stand side by side: the same ones for every server that has any.

        Servers join with the most cases first. One that would take away over half of what is left stays out.
        """
        whole = self.pooled & self.cells["is_whole"]
        members, cases = np.zeros(len(whole), bool), np.ones(whole.shape[1], bool)
        for row in np.argsort(-whole.sum(axis=1), kind="stable"):
            if (both := cases & whole[row]).any() and (not members.any() or 2 * both.sum() >= cases.sum()):
                members[row], cases = True, both
        return members[:, None] & cases

    def _common(self, cases: Mask) -> Mask:
        return cases & cases.all(axis=0) if self.is_common else cases


def of_own_confidence(db: sa.Connection, score_matrix: ScoreMatrix) -> EstimateMatrix:
    """The confidence in the first models that the score matrix's ranking counts. What is a miss there is one here."""
    rows = score_matrix.listed
    ids, asked = score_matrix.requests()[rows], score_matrix.asked[rows]
    values = score_matrix.values(score_matrix.filter.score)[rows]
    records = stream_records(
        db,
        sa.select(request.c.id, request.c.server_version, HAS_NO_SCALE.label("has_no_scale"), *_JUDGED)
        .join_from(request, server_version, queries.REQUEST_VERSION)
        .outerjoin(judgement, judgement.c.request == request.c.id)
        .where(request.c.id.in_(sa.select(integers(ids[asked])))),
    )
    cells, records = np.zeros(ids.shape, records.dtype), records[np.argsort(records["id"])]
    cells[asked] = records[np.searchsorted(records["id"], ids[asked])]
    return EstimateMatrix(
        score=PICK_ACCURACY,
        servers=[score_matrix.servers[row] for row in rows],
        is_common=bool(score_matrix.filter.servers),
        clusters=score_matrix.targets["cluster"],
        cells=cells,
        asked=asked,
        answered=score_matrix.answered[rows],
        is_blind=score_matrix.is_blind[rows],
        is_due=~np.isnan(values),
        is_miss=(values == MISS) | cells["has_no_scale"],
        is_usable=has_value(values),
    )


def of_quality_servers(db: sa.Connection, scope: Scope, is_common: bool = False) -> EstimateMatrix:
    """The estimates of the scope's servers. Unless they are compared on their common subset, only of those asked."""
    chosen = scope.requests()
    records = stream_records(
        db,
        sa.select(*chosen.c["id", "server", "server_version", "judged_model", "is_blind"], *_JUDGED)
        .add_columns(judgement.c.request.is_not(None).label("is_judged"))
        .outerjoin_from(chosen, judgement, judgement.c.request == chosen.c.id),
    )
    ids = np.union1d(records["server"], scope.servers if is_common else ()).astype(int)
    models, first, columns = np.unique(records["judged_model"], return_index=True, return_inverse=True)
    cells = np.zeros((len(ids), len(models)), records.dtype)
    cells[np.searchsorted(ids, records["server"]), columns] = records
    asked, judged_models = cells["id"] > 0, _judged_models(db, records["id"][first])
    unjudged = _unjudged(db, cells["id"][asked & ~cells["is_judged"]])
    answered = cells["is_judged"] | np.isin(cells["id"], unjudged["id"][unjudged["is_answered"]])
    is_excused = ~answered & np.isin(cells["id"], unjudged["id"][unjudged["is_excused"]])
    return EstimateMatrix(
        score=MODEL_ROC_AUC,
        servers=[server for server in queries.read_servers(db) if server.id in ids],
        is_common=is_common,
        clusters=judged_models["cluster"],
        cells=cells,
        asked=asked,
        answered=answered,
        is_blind=cells["is_blind"],
        is_due=asked & judged_models["is_scored"] & ~is_excused,
        is_miss=~answered,
        is_usable=cells["is_poolable"],
    )


def without_training(db: sa.Connection, matrix: EstimateMatrix, score_matrix: ScoreMatrix) -> EstimateMatrix:
    """Leave out the results that are not blind and precede a quality server's training cut-off, as rankings do."""
    if score_matrix.filter.include_training or not (not_blind := matrix.asked & ~matrix.is_blind).any():
        return matrix
    column_of = {score_matrix.target_name(column): column for column in range(len(score_matrix.targets))}
    about = sa.select(*request.c["round", "target"]).order_by(request.c.judged_model)
    about = about.where(request.c.id.in_(sa.select(integers(matrix.cells["id"].max(axis=0)))))
    columns = [column_of[target_name(*row)] for row in db.execute(about)]
    ids, kept = np.array([server.id for server in matrix.servers]), matrix.asked.copy()
    for version in np.unique(matrix.cells["server_version"][not_blind]):
        all_of_version = np.full((len(ids), len(column_of)), version, [("server_version", int)])
        is_earlier = score_matrix.before_cutoff(ids, all_of_version)[:, columns]
        kept &= ~(not_blind & (matrix.cells["server_version"] == version) & is_earlier)
    return replace(matrix, asked=kept, answered=matrix.answered & kept, is_due=matrix.is_due & kept)


def _unjudged(db: sa.Connection, requests: Indices) -> NDArray[Any]:
    """For each of these requests, whether a reply was accepted, and whether we failed to check one."""
    is_accepted = message_check.c.message == estimate.c.message, message_check.c.reason.is_(None)
    is_answered = sa.exists().where(estimate.c.request == counted_request.c.id, *is_accepted)
    query = sa.select(*counted_request.c["id", "is_excused"], is_answered.label("is_answered"))
    return stream_records(db, query.where(counted_request.c.id.in_(sa.select(integers(requests)))))


def _judged_models(db: sa.Connection, requests: Indices) -> NDArray[Any]:
    """For each request's model, in the order of their ids: its target's `cluster`, and whether it `is_scored`."""
    is_scored = sa.exists().where(
        evaluation.c.model == request.c.judged_model,
        evaluation.c.is_current,
        evaluation.c.reason.is_(None),
        ~evaluation.c.unscored.has_key(LOCAL_LDDT.name),
    )
    return stream_records(
        db,
        sa.select(sa.func.coalesce(target.c.cluster, 0).label("cluster"), is_scored.label("is_scored"))
        .select_from(request)
        .outerjoin(target, queries.REQUEST_TARGET)
        .where(request.c.id.in_(sa.select(integers(requests))))
        .order_by(request.c.judged_model),
    )
