"""How the servers' estimates fared, with a row for each server and a column for each model or target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from cameo_ops.domain.ids import target_name
from cameo_ops.domain.scores import MODEL_ROC_AUC, PICK_ACCURACY, EstimateScore
from cameo_ops.ranking.pairs import MISS, has_value
from cameo_ops.reports.quality.packs import FIRST_MODELS, read_records
from cameo_ops.reports.quality.scope import Scope
from cameo_ops.reports.rankings.matrix import ScoreMatrix
from cameo_ops.store import queries
from cameo_ops.store.rows import Server
from cameo_ops.store.streaming import integers
from cameo_ops.store.tables import request
from cameo_ops.structure.arrays import Floats, Indices, Mask

_NONE = -1  # the place of no record


@dataclass(frozen=True, eq=False)
class EstimateMatrix:
    """The judgements of some servers' estimates, in arrays of shape (servers, cases).

    A case is a model for quality servers, and a target for a model's own confidence.
    """

    score: EstimateScore
    servers: Sequence[Server]
    rounds: Sequence[str]
    is_common: bool  # whether the servers were named, and so are compared on their common subset
    clusters: Indices  # (cases,)
    cells: NDArray[Any]  # the records of their packs, with zeros where nothing was asked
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

    @cached_property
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
    servers, rounds = [score_matrix.servers[row] for row in rows], [round_.name for round_ in score_matrix.rounds]
    records, _, _ = read_records(db, FIRST_MODELS, rounds, {server.id for server in servers})
    order = np.argsort(records["id"], kind="stable")
    known, order = np.append(records["id"][order], 0), np.append(order, _NONE)
    found = np.searchsorted(known[:-1], ids)
    asked = asked & (known[found] == ids)  # a grid keeps a removed server's requests until it is rebuilt
    cells, values = _laid_out(records, np.where(asked, order[found], _NONE)), np.where(asked, values, np.nan)
    return EstimateMatrix(
        score=PICK_ACCURACY,
        servers=servers,
        rounds=rounds,
        is_common=bool(score_matrix.filter.servers),
        clusters=score_matrix.targets["cluster"],
        cells=cells,
        asked=asked,
        answered=score_matrix.answered[rows] & asked,
        is_blind=score_matrix.is_blind[rows],
        is_due=~np.isnan(values),
        is_miss=(values == MISS) | cells["has_no_scale"],
        is_usable=has_value(values),
    )


def of_quality_servers(db: sa.Connection, scope: Scope, is_common: bool = False) -> EstimateMatrix:
    """The estimates of the scope's servers. Unless they are compared on their common subset, only of those asked."""
    rounds = scope.round_names(db)
    records, server_ids, chosen = scope.estimates(db, rounds)
    ids = np.union1d(np.flatnonzero(np.bincount(server_ids[chosen])), scope.servers if is_common else ()).astype(int)
    models, columns = np.unique(records["judged_model"][chosen], return_inverse=True)
    rows, is_blind = np.searchsorted(ids, server_ids[chosen]), records["is_blind"][chosen]
    places = np.full((len(ids), len(models)), _NONE)
    for layer in (~is_blind, is_blind):  # a blind request goes before another
        places[rows[layer], columns[layer]] = chosen[layer]
    cells, asked = _laid_out(records, places), places != _NONE
    answered = cells["is_answered"].copy()
    return EstimateMatrix(
        score=MODEL_ROC_AUC,
        servers=[server for server in queries.read_servers(db) if server.id in ids],
        rounds=rounds,
        is_common=is_common,
        clusters=cells["cluster"].max(axis=0, initial=0),
        cells=cells,
        asked=asked,
        answered=answered,
        is_blind=cells["is_blind"],
        is_due=cells["is_scored"] & (answered | ~cells["is_excused"]),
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


def _laid_out(records: NDArray[Any], places: Indices) -> NDArray[Any]:
    """The records at these places, with zeros for `_NONE`."""
    as_bytes = records.view(f"V{records.itemsize}")  # NumPy would copy them field by field
    cells: NDArray[Any] = np.append(as_bytes, np.zeros(1, as_bytes.dtype)).take(places)
    return cells.view(records.dtype)
