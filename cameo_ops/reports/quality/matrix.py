"""How the servers' estimates fared, with a row for each server and a column for each model or target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from cameo_ops.domain.scores import LOCAL_LDDT, MODEL_ROC_AUC, PICK_ACCURACY, EstimateScore
from cameo_ops.ranking.pairs import MISS, has_value
from cameo_ops.ranking.quality.levels import ERROR_SCALE
from cameo_ops.reports.quality.scope import Scope
from cameo_ops.reports.rankings.matrix import ScoreMatrix
from cameo_ops.store import queries
from cameo_ops.store.queries import Row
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

_IS_POOLABLE = judgement.c.request.is_not(None) & judgement.c.reason.is_(None)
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
    """Arrays are (servers, cases). A case is a model for quality servers, and a target for a model's own confidence."""

    score: EstimateScore
    servers: Sequence[Row]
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
        """With misses at their value, and NaN where a case does not count for the server."""
        scores = np.where(self.is_miss, np.float32(self.score.miss), self.cells["score"])
        return np.where(self._common(self.is_due & ~np.isnan(scores)), scores, np.float32(np.nan))

    @property
    def is_waiting(self) -> Mask:
        """The answers that we have yet to judge."""
        return np.asarray(self.is_due & ~self.is_miss & np.isnan(self.cells["score"]))

    @property
    def compared(self) -> Mask:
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
    ids, asked, values = (
        score_matrix.requests()[rows],
        score_matrix.asked[rows],
        score_matrix.values(score_matrix.filter.score)[rows],
    )
    has_no_scale = server_version.c.profile["confidence"].astext == "none"
    found = stream_records(
        db,
        sa.select(request.c.id, request.c.server_version, has_no_scale.label("has_no_scale"), *_JUDGED)
        .join_from(request, server_version, queries.REQUEST_VERSION)
        .outerjoin(judgement, judgement.c.request == request.c.id)
        .where(request.c.id.in_(sa.select(integers(ids[asked])))),
    )
    cells, found = np.zeros(ids.shape, found.dtype), found[np.argsort(found["id"])]
    cells[asked] = found[np.searchsorted(found["id"], ids[asked])]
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
    found = stream_records(
        db,
        sa.select(*chosen.c["id", "server", "server_version", "judged_model", "is_blind"], *_JUDGED)
        .add_columns(judgement.c.request.is_not(None).label("is_judged"))
        .outerjoin_from(chosen, judgement, judgement.c.request == chosen.c.id),
    )
    ids = np.union1d(found["server"], scope.servers if is_common else ()).astype(int)
    models, first, columns = np.unique(found["judged_model"], return_index=True, return_inverse=True)
    cells = np.zeros((len(ids), len(models)), found.dtype)
    cells[np.searchsorted(ids, found["server"]), columns] = found
    asked, truths = cells["id"] > 0, _truths(db, found["id"][first])
    unjudged = _unjudged(db, cells["id"][asked & ~cells["is_judged"]])
    answered = cells["is_judged"] | np.isin(cells["id"], unjudged["id"][unjudged["is_answered"]])
    is_excused = ~answered & np.isin(cells["id"], unjudged["id"][unjudged["is_excused"]])
    return EstimateMatrix(
        score=MODEL_ROC_AUC,
        servers=[row for row in db.execute(queries.current_servers()) if row.id in ids],
        is_common=is_common,
        clusters=truths["cluster"],
        cells=cells,
        asked=asked,
        answered=answered,
        is_blind=cells["is_blind"],
        is_due=asked & truths["is_scored"] & ~is_excused,
        is_miss=~answered,
        is_usable=cells["is_poolable"],
    )


def without_training(db: sa.Connection, matrix: EstimateMatrix, score_matrix: ScoreMatrix) -> EstimateMatrix:
    """Leave out the results that are not blind and precede a quality server's training cut-off, as rankings do."""
    if score_matrix.filter.include_training or not (is_known := matrix.asked & ~matrix.is_blind).any():
        return matrix
    names = [score_matrix.rounds[place].name for place in score_matrix.round_of]
    column_of = {
        key: column for column, key in enumerate(zip(names, score_matrix.targets["number"].tolist(), strict=True))
    }
    about = sa.select(*request.c["round", "target"]).order_by(request.c.judged_model)
    about = about.where(request.c.id.in_(sa.select(integers(matrix.cells["id"].max(axis=0)))))
    columns = [column_of[tuple(row)] for row in db.execute(about)]
    ids, kept = np.array([server.id for server in matrix.servers]), matrix.asked.copy()
    for version in np.unique(matrix.cells["server_version"][is_known]):
        is_earlier = score_matrix.before_cutoff(
            ids, np.full((len(ids), len(names)), version, [("server_version", int)])
        )
        kept &= ~(is_known & (matrix.cells["server_version"] == version) & is_earlier[:, columns])
    return replace(matrix, asked=kept, answered=matrix.answered & kept, is_due=matrix.is_due & kept)


def _unjudged(db: sa.Connection, requests: Indices) -> NDArray[Any]:
    """For each of these requests, whether a reply was accepted, and whether we failed to check one."""
    is_accepted = message_check.c.message == estimate.c.message, message_check.c.reason.is_(None)
    is_answered = sa.exists().where(estimate.c.request == counted_request.c.id, *is_accepted)
    query = sa.select(*counted_request.c["id", "is_excused"], is_answered.label("is_answered"))
    return stream_records(db, query.where(counted_request.c.id.in_(sa.select(integers(requests)))))


def _truths(db: sa.Connection, requests: Indices) -> NDArray[Any]:
    """For the models of these requests, by their ids: the target's `cluster`, and whether each has a local lDDT."""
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
