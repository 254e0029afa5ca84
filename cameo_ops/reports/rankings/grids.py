"""A round's sealed calls as server-by-target arrays, which are stored so that a ranking reads no row of a model.

`targets` has a record for each column. `cells` and `requests` say what was asked. `first:<measure>` and
`best:<measure>` hold a value, MISS, or NaN where the cell counts for nothing; an array of NaN alone is left out.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf, nan

import numpy as np
import sqlalchemy as sa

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
    capri_name,
)
from cameo_ops.domain.tasks import TaskName
from cameo_ops.ranking.pairs import MISS, has_value
from cameo_ops.reports.rounds.results import round_ligands
from cameo_ops.store import queries
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import (
    counted_request,
    evaluation,
    interface,
    reference,
    request,
    scorer,
    server_version,
    target,
)
from cameo_ops.structure.arrays import Singles

ASKED, HAS_FIRST, HAS_ANY, STOICHIOMETRY_GIVEN, TAKES_LIGANDS = 1, 2, 4, 8, 16
CATEGORY_BITS = {category.value: 1 << place for place, category in enumerate(Category)}
STATE_CODES = {state.value: code for code, state in enumerate(OligomericState, 1)}  # 0 while it is unknown

TARGET = np.dtype([("number", "<i4"), ("cluster", "<i4"), ("released", "<i4"), ("categories", "<u2"), ("state", "u1")])
CELL = np.dtype([("flags", "u1"), ("server_version", "<i4")])
REQUEST, VALUE = np.dtype("<i8"), np.dtype("<f4")

_LAYOUT = 4  # raise it with any change to what is written here
_PLACE = {name: place for place, name in enumerate(RANKED_SCORES)}
_CAPRI_PLACE = {
    (kind, share): _PLACE[capri_name(share, kind)] for kind in (None, *INTERFACE_KINDS) for share in CAPRI_SHARES
}
_OF_MODELS = [score.name for score in MODEL_SCORES if score.is_averaged]
_OF_LIGANDS = [score for score in LIGAND_MEANS if score.is_averaged]
_FAULTS = frozenset(MODEL_FAULTS)


@dataclass(frozen=True)
class Grid:
    is_blind: bool
    servers: list[int]
    versions: dict[str, int]
    arrays: dict[str, bytes]


def recipe(relevance: Relevance) -> str:
    """A name for the layout, catalogue and settings that shape a grid. One of another recipe is rebuilt."""
    parts = list(RANKED_SCORES), CATEGORY_BITS, sorted(ADDITIVES), *map(sorted, vars(relevance).values())
    return f"{_LAYOUT}:{hashlib.sha256(repr(parts).encode()).hexdigest()[:16]}"


def upgraded_values(values: Singles, recipe: str) -> Singles:
    """Stored values in today's layout. Grids of the first release, read until they are rebuilt, have -1 for a miss."""
    return values if ":" in recipe else np.where(values == -1, VALUE.type(MISS), values)


def build_grids(db: sa.Connection, round_name: str, relevance: Relevance) -> Iterator[Grid]:
    """One for the blind call and one for all others, if there are such."""
    targets, requests = _targets(db, round_name), counted_requests(db, round_name)
    models: dict[int, list[Row]] = defaultdict(list)
    for row in _models(db, round_name):
        models[row.request].append(row)
    details = _Details(
        dict(db.execute(sa.select(scorer.c.id, scorer.c.versions)).all()),
        round_ligands(db, round_name, relevance),
        _capri_counts(db, round_name),
    )
    for is_blind in sorted({row.is_blind for row in requests}):
        yield _grid(is_blind, targets, [row for row in requests if row.is_blind == is_blind], models, details)


def counted_requests(db: sa.Connection, round_name: str) -> Sequence[Row]:
    asked = counted_request.c
    its_version = (server_version.c.server == asked.server) & (server_version.c.number == asked.server_version)
    return db.execute(
        sa.select(counted_request, server_version.c.profile["takes"].has_key("ligand").label("takes_ligands"))
        .join(server_version, its_version)
        .where(asked.round == round_name, queries.of_task(TaskName.STRUCTURE, asked.server))
    ).all()


@dataclass(frozen=True)
class _Details:
    versions: dict[int, dict[str, int]]  # by scorer
    ligands: dict[int | None, list[ScoredLigand]]  # by evaluation
    capri: dict[int, Counter[tuple[str | None, str]]]  # by evaluation, then by kind and class


def _grid(
    is_blind: bool, targets: Sequence[Row], requests: list[Row], models: dict[int, list[Row]], details: _Details
) -> Grid:
    servers = sorted({row.server for row in requests})
    row_of, column_of = {id_: n for n, id_ in enumerate(servers)}, {row.number: n for n, row in enumerate(targets)}
    used = {model.scorer for asked in requests for model in models.get(asked.id, ()) if model.scorer}
    newest: dict[str, int] = {}
    for name, version in (item for id_ in used for item in details.versions[id_].items()):
        newest[name] = max(version, newest.get(name, 0))
    outdated = {
        id_: [
            _PLACE[m.name] for m in RANKED_SCORES.values() if details.versions[id_].get(m.basis) != newest.get(m.basis)
        ]
        for id_ in used
    }

    shape = len(servers), len(targets)
    cells, ids = np.zeros(shape, CELL), np.zeros(shape, REQUEST)
    values = np.full((MAX_MODELS, *shape, len(RANKED_SCORES)), nan, VALUE)
    unasked, is_scored = np.zeros((*shape, len(RANKED_SCORES)), bool), np.zeros(shape, bool)
    for asked in requests:
        at, own = (row_of[asked.server], column_of[asked.target]), models.get(asked.id, [])
        has_first = any(model.rank == 1 for model in own)
        flags = ASKED | HAS_FIRST * has_first | HAS_ANY * bool(own) | STOICHIOMETRY_GIVEN * asked.stoichiometry_given
        flags |= TAKES_LIGANDS * asked.takes_ligands
        cells[at], ids[at] = (flags, asked.server_version), asked.id
        unasked[at] = False if asked.takes_ligands else _IS_POSE
        values[0][at] = nan if has_first or asked.is_excused else MISS
        is_scored[at] = any(model.rank == 1 and model.id and not model.reason for model in own)
        for model in own:
            cell = values[model.rank - 1][at]
            cell[:] = _values(model, details)
            cell[outdated.get(model.scorer, [])] = nan
            cell[_PLACE[RESPONSE_TIME.name]] = model.seconds if model.rank == 1 and model.seconds is not None else nan

    is_oligomer = np.array([_state(row) not in (None, OligomericState.MONOMER) for row in targets], bool)
    has_reference = np.array([row.reference is not None for row in targets], bool)
    arrays = {"targets": np.array(list(map(_record, targets)), TARGET), "cells": cells, "requests": ids}
    for pick, picked in {"first": values[0], "best": _best(values)}.items():
        for place, measure in enumerate(RANKED_SCORES.values()):
            array = picked[..., place]
            is_miss, applies = array == MISS, has_value(array).any(axis=0)
            if measure.is_general:
                applies |= has_reference & (is_miss | (ids == 0)).all(axis=0)
            is_unchecked = measure is VALID_SUCCESS and not applies.any()  # as without PoseBusters
            if measure.group in (Group.POSE, Group.SITE) and not (measure.coverage or is_unchecked):
                applies |= (is_miss & is_scored).any(axis=0)  # the scorer blames a model only for a ligand that counts
            if measure.group in (Group.INTERFACE, Group.CAPRI):
                applies &= is_oligomer
            counted = np.where(applies & ~(is_miss & unasked[..., place]), array, np.float32(nan))
            if not np.isnan(counted).all():
                arrays[f"{pick}:{measure.name}"] = counted
    return Grid(is_blind, servers, newest, {name: array.tobytes() for name, array in arrays.items()})


_IS_POSE = np.array([measure.group is Group.POSE for measure in RANKED_SCORES.values()])
_IS_CAPRI = np.array([measure.group is Group.CAPRI for measure in RANKED_SCORES.values()])
_SIGNS = np.array([1 if measure.higher_is_better else -1 for measure in RANKED_SCORES.values()], VALUE)


def _best(values: Singles) -> Singles:
    """Each measure's best over the ranks. CAPRI's shares are those of the model with the best DockQ, so they add up."""
    merit = np.where(has_value(values), values * _SIGNS, -inf)
    merit[..., _IS_CAPRI] = merit[..., [_PLACE["dockq_wave_full"]]]
    return np.take_along_axis(values, merit.argmax(axis=0)[None], axis=0)[0]  # the first rank's if none has a value


def _values(model: Row, details: _Details) -> list[float]:
    if model.id is None or model.reason in OUR_FAULTS:
        return [nan] * len(RANKED_SCORES)
    if model.reason:
        return [MISS] * len(RANKED_SCORES)
    found, unscored = [nan] * len(RANKED_SCORES), model.unscored
    for name, value in zip(_OF_MODELS, model[-len(_OF_MODELS) :], strict=True):
        if value is not None or unscored.get(name) in _FAULTS:
            found[_PLACE[name]] = MISS if value is None else value
    if counts := details.capri.get(model.id):
        for kind in {kind for kind, _ in counts}:
            total = sum(counts[kind, grade] for grade in CAPRI_CLASSES)
            for share, grades in CAPRI_SHARES.items():
                found[_CAPRI_PLACE[kind, share]] = sum(counts[kind, grade] for grade in grades) / total
    elif unscored.get("dockq_wave_full") in _FAULTS:  # such as a trace, which has no rows for its interfaces
        for place in _CAPRI_PLACE.values():
            found[place] = MISS
    if ligands := [ligand for ligand in details.ligands.get(model.id, ()) if ligand.relevant]:
        for name, value in _ligand_values(ligands).items():
            found[_PLACE[name]] = value
    return found


def _ligand_values(ligands: list[ScoredLigand]) -> dict[str, float]:
    values = ligand_means(ligands, _OF_LIGANDS)[0]
    if LIGAND_SUCCESS.name in values:
        placed = [replace(one, scores={"bisyrmsd": 0}) if "bisyrmsd" in one.scores else one for one in ligands]
        values[LIGANDS_PLACED.name] = ligand_means(placed, [LIGAND_SUCCESS])[0][LIGAND_SUCCESS.name]
    if (valid := valid_success(ligands)) is not None:
        values[VALID_SUCCESS.name] = valid
    for name in {VALID_SUCCESS.name, LIGANDS_PLACED.name, *(score.name for score in _OF_LIGANDS)} - values.keys():
        measure = RANKED_SCORES[name]
        if any(one.unscored.get(measure.basis) in _FAULTS for one in ligands if measure.kind in (None, one.kind)):
            values[name] = MISS
    return values


def _state(row: Row) -> OligomericState | None:
    return OligomericState.of(len(row.polymers), row.fewest_chains)


def _record(row: Row) -> tuple[int, ...]:
    categories = sum(CATEGORY_BITS.get(name, 0) for name in set(row.categories))
    released = row.release_date.toordinal() if row.release_date else 0
    return row.number, row.cluster or 0, released, categories, STATE_CODES.get(_state(row) or "", 0)


def _targets(db: sa.Connection, round_name: str) -> Sequence[Row]:
    query = sa.select(target, reference.c.release_date).outerjoin(reference, queries.TARGET_REFERENCE)
    return db.execute(query.where(target.c.round == round_name).order_by(target.c.number)).all()


def _models(db: sa.Connection, round_name: str) -> Sequence[Row]:
    """Their last columns are the scores."""
    counted = queries.counted_models(round_name)
    seconds = sa.cast(
        sa.extract("epoch", counted.c.received_at - queries.delivered_at(counted.c.received_at)), sa.Float
    )
    scored = (evaluation.c[name] for name in ("id", "scorer", "reason", "unscored", *_OF_MODELS))
    return db.execute(
        sa.select(counted.c.request, counted.c.rank, sa.case((counted.c.rank == 1, seconds)).label("seconds"), *scored)
        .select_from(counted)
        .join(request, request.c.id == counted.c.request)
        .outerjoin(evaluation, (evaluation.c.model == counted.c.id) & evaluation.c.is_current)
    ).all()


def _capri_counts(db: sa.Connection, round_name: str) -> dict[int, Counter[tuple[str | None, str]]]:
    """An interface that lacks a chain is incorrect."""
    counted = queries.counted_models(round_name)
    current = sa.select(evaluation.c.id).where(evaluation.c.is_current, evaluation.c.model.in_(sa.select(counted.c.id)))
    same = interface.c.evaluation, interface.c.kind, interface.c.capri_class
    counts: dict[int, Counter[tuple[str | None, str]]] = defaultdict(Counter)
    query = sa.select(*same, sa.func.count()).where(interface.c.evaluation.in_(current)).group_by(*same)
    for evaluation_id, kind, grade, count in db.execute(query):
        for pooled in (None, kind):
            counts[evaluation_id][pooled, grade or "incorrect"] += count
    return counts
