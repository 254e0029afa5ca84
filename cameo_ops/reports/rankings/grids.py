"""A round's sealed calls as server-by-target arrays, which are stored so that a ranking reads no row of a model.

`targets` has a record for each column. `cells` and `requests` say what was asked. `first:<score>` and
`best:<score>` hold a value, MISS, or NaN where the cell counts for nothing; an array of NaN alone is left out.
A server's row has the requests that count. If it came in several method versions, each of these *checkpoints* has a
row of its own as well, after the servers'.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import IntFlag
from math import inf, nan
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from cameo_ops.domain.entries import Category, OligomericState
from cameo_ops.domain.ligands import ADDITIVES, Relevance, ScoredLigand, ligand_means, valid_success
from cameo_ops.domain.reasons import OUR_FAULTS
from cameo_ops.domain.rounds import MAX_MODELS
from cameo_ops.domain.scores import (
    CAPRI_CLASSES,
    CAPRI_SHARES,
    INTERFACE_KINDS,
    LIGAND_MEANS,
    LIGAND_SUCCESS,
    LIGANDS_PLACED,
    MODEL_FAULTS,
    MODEL_SCORES,
    RANKED_SCORES,
    RESPONSE_TIME,
    VALID_SUCCESS,
    Group,
    Score,
    capri_name,
)
from cameo_ops.ranking.pairs import MISS, has_value
from cameo_ops.reports.rounds.results import round_ligands
from cameo_ops.store import queries
from cameo_ops.store.rows import read_all, scores_in
from cameo_ops.store.tables import (
    counted_request,
    disclosed_request,
    evaluation,
    interface,
    reference,
    request,
    sample,
    scorer,
    server_version,
    target,
)
from cameo_ops.structure.arrays import Mask, Singles


class CellFlag(IntFlag):
    """What is known of one server and target. They share a byte, since a ranking reads up to a million cells."""

    ASKED = 1
    HAS_FIRST_MODEL = 2
    HAS_ANY_MODEL = 4
    STOICHIOMETRY_GIVEN = 8
    TAKES_LIGANDS = 16
    UNRANKED = 32


UNKNOWN = 0  # a target's state, cluster or day of release
CATEGORY_BITS = {category.value: 1 << place for place, category in enumerate(Category)}
STATE_CODES = {state.value: code for code, state in enumerate(OligomericState, 1)}

TARGET = np.dtype([("number", "<i4"), ("cluster", "<i4"), ("released", "<i4"), ("categories", "<u2"), ("state", "u1")])
CELL = np.dtype([("flags", "u1"), ("server_version", "<i4")])
REQUEST, VALUE = np.dtype("<i8"), np.dtype("<f4")

_LAYOUT = 5  # raise it with any change to what is written here
# Values lie along one axis in the order of the catalogue.
_PLACE = {name: place for place, name in enumerate(RANKED_SCORES)}
_CAPRI_PLACE = {
    (kind, share): _PLACE[capri_name(share, kind)] for kind in (None, *INTERFACE_KINDS) for share in CAPRI_SHARES
}
_IS_CAPRI = np.array([score.group is Group.CAPRI for score in RANKED_SCORES.values()])
_SIGNS = np.array([1 if score.higher_is_better else -1 for score in RANKED_SCORES.values()], VALUE)
_OF_MODELS = [score for score in MODEL_SCORES if score.is_averaged]
_OF_LIGANDS = [score for score in LIGAND_MEANS if score.is_averaged]
_FAULTS = frozenset(MODEL_FAULTS)

_CapriCounts = Counter[tuple[str | None, str]]  # interfaces by kind and class; the kind None pools all


@dataclass(frozen=True)
class Grid:
    """A round's arrays by their names, for its blind call or for its other calls."""

    is_blind: bool
    servers: list[int]  # the ids of its rows
    checkpoints: list[tuple[int, str]]  # the server and method version of each further row
    versions: dict[str, int]  # of each score, the newest in it
    arrays: dict[str, bytes]


def has_flag(cells: NDArray[Any], flag: CellFlag) -> Mask:
    return cells["flags"] & flag.value > 0


def recipe(relevance: Relevance) -> str:
    """A name for the layout, catalogue and settings that shape a grid. One of another recipe is rebuilt."""
    parts = list(RANKED_SCORES), CATEGORY_BITS, sorted(ADDITIVES), *map(sorted, vars(relevance).values())
    return f"{_LAYOUT}:{hashlib.sha256(repr(parts).encode()).hexdigest()[:16]}"


def upgraded_values(values: Singles, recipe: str) -> Singles:
    """Stored values in today's layout. Grids of the first release, read until they are rebuilt, have -1 for a miss."""
    return values if ":" in recipe else np.where(values == -1, VALUE.type(MISS), values)


@dataclass(frozen=True)
class _Target:
    number: int
    polymers: list[int]
    fewest_chains: int | None
    categories: list[str]
    cluster: int | None
    reference: str | None
    release_date: date | None

    @property
    def state(self) -> OligomericState | None:
        return OligomericState.of(len(self.polymers), self.fewest_chains)

    def record(self) -> tuple[int, ...]:
        """Return the fields of `TARGET`."""
        categories = sum(CATEGORY_BITS.get(name, 0) for name in set(self.categories))
        released = self.release_date.toordinal() if self.release_date else UNKNOWN
        state = STATE_CODES[self.state] if self.state else UNKNOWN
        return self.number, self.cluster or UNKNOWN, released, categories, state


@dataclass(frozen=True)
class _Request:
    id: int
    server: int
    server_version: int
    target: int
    is_blind: bool
    is_excused: bool  # then it is no miss to have no model
    stoichiometry_given: bool
    takes_ligands: bool
    method_version: str
    counts: bool  # or else a later call has replaced it


@dataclass(frozen=True)
class _Model:
    rank: int
    scorer: int | None  # None until it has been evaluated
    has_scores: bool
    is_unranked: bool
    values: Singles  # (scores,)


def build_grids(db: sa.Connection, round_name: str, relevance: Relevance) -> Iterator[Grid]:
    """Yield a round's grids: one for its blind call and one for all its others, if it has such."""
    query = sa.select(target, reference.c.release_date).outerjoin(reference, queries.TARGET_REFERENCE)
    targets = read_all(db, _Target, query.where(target.c.round == round_name).order_by(target.c.number))
    ligands = _ligand_means(db, round_name, targets, relevance)
    requests, models = _read_requests(db, round_name), _read_models(db, round_name, ligands)
    versions = dict(db.execute(sa.select(scorer.c.id, scorer.c.versions)).all())
    for is_blind in sorted({asked.is_blind for asked in requests}):
        yield _grid(is_blind, targets, [asked for asked in requests if asked.is_blind == is_blind], models, versions)


def _read_requests(db: sa.Connection, round_name: str) -> list[_Request]:
    """Return the requests for models, the oldest call's first."""
    asked, profile = disclosed_request.c, server_version.c.profile
    counted = sa.select(counted_request.c.id).where(counted_request.c.round == round_name)
    its_version = (server_version.c.server == asked.server) & (server_version.c.number == asked.server_version)
    query = sa.select(disclosed_request, profile["takes"].has_key("ligand").label("takes_ligands"))
    query = query.add_columns(
        profile["method_version"].astext.label("method_version"), asked.id.in_(counted).label("counts")
    )
    query = query.join(server_version, its_version).where(asked.round == round_name, asked.judged_model.is_(None))
    return read_all(db, _Request, query.order_by(asked.call))


def _ligand_means(
    db: sa.Connection, round_name: str, targets: Sequence[_Target], relevance: Relevance
) -> dict[int | None, dict[str, float]]:
    """Return `_ligand_values` by evaluation. A large round's ligands take too much memory to be read at once."""
    return {
        evaluation_id: _ligand_values(relevant)
        for stored in targets
        for evaluation_id, ligands in round_ligands(db, round_name, relevance, stored.number).items()
        if (relevant := [ligand for ligand in ligands if ligand.relevant])
    }


def _read_models(
    db: sa.Connection, round_name: str, ligands: dict[int | None, dict[str, float]]
) -> dict[int, list[_Model]]:
    """Return the models that count, by request."""
    capri = _capri_counts(db, round_name)
    counted = queries.counted_models(round_name)
    waited = sa.extract("epoch", counted.c.received_at - queries.delivered_at(counted.c.received_at))
    seconds = sa.case((counted.c.rank == 1, sa.cast(waited, sa.Float))).label("seconds")
    query = (
        sa.select(counted.c.request, counted.c.rank, seconds, *evaluation.c["id", "scorer", "reason", "unscored"])
        .add_columns(sample.c.is_ranked, *(evaluation.c[score.name] for score in _OF_MODELS))
        .select_from(counted)
        .join(request, request.c.id == counted.c.request)
        .outerjoin(evaluation, (evaluation.c.model == counted.c.id) & evaluation.c.is_current)
        .outerjoin(sample, sample.c.model == counted.c.id)
        .where(counted.c.rank <= MAX_MODELS)
    )
    models = defaultdict(list)
    for row in db.execute(query):
        has_scores = row.id is not None and not row.reason
        if has_scores:
            values = _values(scores_in(row, _OF_MODELS), row.unscored, capri.get(row.id), ligands.get(row.id, {}))
        else:
            values = [MISS if row.reason and row.reason not in OUR_FAULTS else nan] * len(RANKED_SCORES)
        values[_PLACE[RESPONSE_TIME.name]] = nan if row.seconds is None else row.seconds
        models[row.request].append(
            _Model(row.rank, row.scorer, has_scores, row.is_ranked is False, np.array(values, VALUE))
        )
    return models


def _grid(
    is_blind: bool,
    targets: Sequence[_Target],
    requests: Sequence[_Request],
    models: dict[int, list[_Model]],
    versions: dict[int, dict[str, int]],
) -> Grid:
    """Lay requests and their models out as arrays. `versions` has each scorer's version of each score."""
    servers = sorted({asked.server for asked in requests})
    methods = {(asked.server, asked.method_version) for asked in requests}
    versions_of = Counter(server_id for server_id, _ in methods)
    checkpoints = sorted(method for method in methods if versions_of[method[0]] > 1)
    row_of = {key: row for row, key in enumerate((*servers, *checkpoints))}
    column_of = {stored.number: column for column, stored in enumerate(targets)}
    placed = {(row_of[asked.server], column_of[asked.target]): asked for asked in requests if asked.counts}
    for asked in requests:  # of a checkpoint's requests about a target, the latest stays
        if (row := row_of.get((asked.server, asked.method_version))) is not None:
            placed[row, column_of[asked.target]] = asked
    scorers = {model.scorer for asked in placed.values() for model in models.get(asked.id, ()) if model.scorer}
    newest, outdated = _newest_versions({scorer_id: versions[scorer_id] for scorer_id in scorers})

    shape = len(row_of), len(targets)
    cells, request_ids, is_scored = np.zeros(shape, CELL), np.zeros(shape, REQUEST), np.zeros(shape, bool)
    values = np.full((MAX_MODELS, *shape, len(RANKED_SCORES)), nan, VALUE)
    for at, asked in placed.items():
        its_models = models.get(asked.id, [])
        first = next((model for model in its_models if model.rank == 1), None)
        flags = (
            CellFlag.ASKED
            + CellFlag.HAS_FIRST_MODEL * bool(first)
            + CellFlag.HAS_ANY_MODEL * bool(its_models)
            + CellFlag.STOICHIOMETRY_GIVEN * asked.stoichiometry_given
            + CellFlag.TAKES_LIGANDS * asked.takes_ligands
            + CellFlag.UNRANKED * bool(first and first.is_unranked)
        )
        cells[at], request_ids[at] = (flags, asked.server_version), asked.id
        is_scored[at] = bool(first and first.has_scores)
        values[0][at] = nan if asked.is_excused else MISS
        for model in its_models:
            values[model.rank - 1][at] = model.values
            values[model.rank - 1][at][outdated.get(model.scorer, [])] = nan

    was_asked, takes_ligands = has_flag(cells, CellFlag.ASKED), has_flag(cells, CellFlag.TAKES_LIGANDS)
    is_oligomer = np.array([stored.state not in (None, OligomericState.MONOMER) for stored in targets], bool)
    has_reference = np.array([stored.reference is not None for stored in targets], bool)

    is_checkpoint = np.arange(len(row_of))[:, None] >= len(servers)

    def in_any_row(holds: Mask) -> Mask:
        """What a replaced result shows of a target must not change the servers' own rows."""
        return np.where(is_checkpoint, holds.any(axis=0), holds[: len(servers)].any(axis=0))

    def counted(score: Score, array: Singles) -> Singles:
        """Leave a miss only where the target can have the score, and the server was asked for it."""
        is_miss, applies = array == MISS, in_any_row(has_value(array))
        if score.is_general:
            applies |= has_reference & ~in_any_row(was_asked & ~is_miss)
        is_unchecked = score is VALID_SUCCESS and not applies.any()  # as without PoseBusters
        if score.group in (Group.POSE, Group.SITE) and not (score.coverage or is_unchecked):
            applies |= in_any_row(is_miss & is_scored)  # the scorer blames a model only for a ligand that counts
        if score.group in (Group.INTERFACE, Group.CAPRI):
            applies &= is_oligomer
        if score.group is Group.POSE:
            applies = applies & (takes_ligands | ~is_miss)
        return np.where(applies, array, np.float32(nan))

    records = np.array([stored.record() for stored in targets], TARGET)
    arrays: dict[str, NDArray[Any]] = {"targets": records, "cells": cells, "requests": request_ids}
    for pick, picked in {"first": values[0], "best": _best(values)}.items():
        for place, score in enumerate(RANKED_SCORES.values()):
            if not np.isnan(array := counted(score, picked[..., place])).all():
                arrays[f"{pick}:{score.name}"] = array
    return Grid(is_blind, servers, checkpoints, newest, {name: array.tobytes() for name, array in arrays.items()})


def _newest_versions(versions: dict[int, dict[str, int]]) -> tuple[dict[str, int], dict[int | None, list[int]]]:
    """Return each score's newest version among these scorers, and for each scorer the places of its other scores."""
    newest: dict[str, int] = {}
    for name, version in (item for of_scorer in versions.values() for item in of_scorer.items()):
        newest[name] = max(version, newest.get(name, 0))
    bases = {_PLACE[name]: score.basis for name, score in RANKED_SCORES.items() if score is not RESPONSE_TIME}
    return newest, {
        scorer_id: [place for place, basis in bases.items() if of_scorer.get(basis) != newest.get(basis)]
        for scorer_id, of_scorer in versions.items()
    }


def _best(values: Singles) -> Singles:
    """Return each score's best over the ranks, which are the first axis.

    CAPRI's shares are those of the model with the best DockQ, so that they add up.
    """
    merit = np.where(has_value(values), values * _SIGNS, -inf)
    merit[..., _IS_CAPRI] = merit[..., [_PLACE["dockq_wave_full"]]]
    return np.take_along_axis(values, merit.argmax(axis=0)[None], axis=0)[0]  # the first rank's if none has a value


def _values(
    scores: dict[str, float], unscored: dict[str, str], capri: _CapriCounts | None, of_ligands: dict[str, float]
) -> list[float]:
    """Return a scored model's value of each ranked score: MISS if it is to blame for having none, or else NaN."""
    values = [nan] * len(RANKED_SCORES)
    for score in _OF_MODELS:
        if score.name in scores or unscored.get(score.name) in _FAULTS:
            values[_PLACE[score.name]] = scores.get(score.name, MISS)
    if capri:
        for kind in {kind for kind, _ in capri}:
            total = sum(capri[kind, grade] for grade in CAPRI_CLASSES)
            for share, grades in CAPRI_SHARES.items():
                values[_CAPRI_PLACE[kind, share]] = sum(capri[kind, grade] for grade in grades) / total
    elif unscored.get("dockq_wave_full") in _FAULTS:  # such as a trace, which has no rows for its interfaces
        for place in _CAPRI_PLACE.values():
            values[place] = MISS
    for name, value in of_ligands.items():
        values[_PLACE[name]] = value
    return values


def _ligand_values(ligands: list[ScoredLigand]) -> dict[str, float]:
    """Return the means over a model's relevant ligands, by score, and MISS where the model is to blame for none."""
    values = ligand_means(ligands, _OF_LIGANDS)[0]
    if LIGAND_SUCCESS.name in values:
        placed = [
            replace(ligand, scores={"bisyrmsd": 0}) if "bisyrmsd" in ligand.scores else ligand for ligand in ligands
        ]
        values[LIGANDS_PLACED.name] = ligand_means(placed, [LIGAND_SUCCESS])[0][LIGAND_SUCCESS.name]
    if (valid := valid_success(ligands)) is not None:
        values[VALID_SUCCESS.name] = valid
    for name in {VALID_SUCCESS.name, LIGANDS_PLACED.name, *(score.name for score in _OF_LIGANDS)} - values.keys():
        score = RANKED_SCORES[name]
        if any(ligand.unscored.get(score.basis) in _FAULTS for ligand in ligands if score.kind in (None, ligand.kind)):
            values[name] = MISS
    return values


def _capri_counts(db: sa.Connection, round_name: str) -> dict[int, _CapriCounts]:
    """Count each current evaluation's interfaces. One that lacks a chain is incorrect."""
    counted = queries.counted_models(round_name)
    current = sa.select(evaluation.c.id).where(evaluation.c.is_current, evaluation.c.model.in_(sa.select(counted.c.id)))
    same = interface.c.evaluation, interface.c.kind, interface.c.capri_class
    counts: dict[int, _CapriCounts] = defaultdict(Counter)
    query = sa.select(*same, sa.func.count()).where(interface.c.evaluation.in_(current)).group_by(*same)
    for evaluation_id, kind, grade, count in db.execute(query):
        for pooled in (None, kind):
            counts[evaluation_id][pooled, grade or "incorrect"] += count
    return counts
