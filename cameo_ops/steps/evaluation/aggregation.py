"""Rebuilding what rankings read, the grids and the packs of judgements, from a round's stored scores."""

import logging
from datetime import timedelta

import sqlalchemy as sa

from cameo_ops.domain.entries import PolymerType
from cameo_ops.domain.ligands import ADDITIVES, LigandKind, Relevance
from cameo_ops.domain.scores import RANKED_SCORES, RESPONSE_TIME
from cameo_ops.reports.quality.packs import store_packs
from cameo_ops.reports.rankings.grids import build_grids, recipe
from cameo_ops.selection.clustering import cluster_greedily, join_known_clusters
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.rows import StoredTarget, fields_of, read_all
from cameo_ops.store.tables import (
    call,
    cluster,
    grid,
    grid_array,
    irrelevant_component,
    measure,
    round_,
    round_change,
    target,
)

log = logging.getLogger(__name__)

_LOCK = 0xCA3E1


def aggregate(services: Services, *round_names: str, quiet_for: timedelta = timedelta()) -> int:
    """Rebuild the grids of these rounds, or of all, if they are outdated. Returns how many rounds that was.

    A round that has changed within `quiet_for` is left alone, since it is probably being scored.
    """
    relevance = services.settings.scoring.relevance
    outdated = _outdated(relevance, quiet_for).where(round_.c.name.in_(round_names) if round_names else sa.true())
    with services.engine.connect() as db:
        names = db.scalars(outdated).all()
    for name in names:
        with services.engine.begin() as lock:
            lock.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
            if lock.scalar(outdated.where(round_.c.name == name)):  # unless another process was faster
                _assign_clusters(services, name)
                _rebuild(services, name, relevance)
                log.info("Aggregated round %s", name)
    return len(names)


def _outdated(relevance: Relevance, quiet_for: timedelta) -> sa.Select[str]:
    """The query of the sealed rounds whose grids are outdated, the latest first."""
    changed = sa.exists().where(round_change.c.round == round_.c.name)
    has_other_recipe = sa.exists().where(grid.c.round == round_.c.name, grid.c.recipe != recipe(relevance))
    is_sealed = sa.exists().where(call.c.round == round_.c.name, call.c.seal.is_not(None))
    is_busy = changed.where(round_change.c.made_at > now() - quiet_for) if quiet_for else sa.false()
    query = sa.select(round_.c.name).where(is_sealed, changed | has_other_recipe, ~is_busy)
    return query.order_by(queries.ROUND_DAY.desc())


def _assign_clusters(services: Services, round_name: str) -> None:
    """Cluster new targets by their longest sequence: proteins at 99% identity, all others by exact match."""
    unclustered = queries.TARGETS.where(target.c.round == round_name, target.c.cluster.is_(None))
    with services.engine.begin() as db:
        longest = {new.number: _longest_sequence(new) for new in read_all(db, StoredTarget, unclustered)}
        if not longest:
            return
        ids = {(row.sequence, row.type): row.id for row in db.execute(sa.select(cluster).order_by(cluster.c.id))}
        distinct = {sequence for sequence, kind in longest.values() if kind == PolymerType.PROTEIN}
        proteins = sorted(distinct, key=lambda sequence: (-len(sequence), sequence))
        known = [sequence for sequence, kind in ids if kind == PolymerType.PROTEIN]
        representatives = join_known_clusters(proteins, known)
        representatives |= cluster_greedily([protein for protein in proteins if protein not in representatives])
        for number, (sequence, kind) in sorted(longest.items()):
            representative = representatives[sequence] if kind == PolymerType.PROTEIN else sequence
            if (key := (representative, kind)) not in ids:
                new_cluster = sa.insert(cluster).values(sequence=representative, type=kind)
                ids[key] = db.scalar(new_cluster.returning(cluster.c.id))
            db.execute(sa.update(target).filter_by(round=round_name, number=number).values(cluster=ids[key]))


def _longest_sequence(stored: StoredTarget) -> tuple[str, str]:
    """A target's longest sequence, and its type."""
    polymer = max(stored.polymers, key=lambda polymer: (len(polymer.sequence), polymer.sequence))
    return polymer.sequence, str(polymer.type or "")


def _rebuild(services: Services, round_name: str, relevance: Relevance) -> None:
    """Replace a round's grids and packs in one snapshot, so it strikes off just the changes that it has seen."""
    with services.snapshot() as db, db.begin():
        db.execute(sa.delete(round_change).filter_by(round=round_name))
        db.execute(sa.delete(grid).filter_by(round=round_name))
        for built in build_grids(db, round_name, relevance):
            facts = fields_of(built, "is_blind", "servers", "checkpoints", "versions")
            new = sa.insert(grid).values(round=round_name, recipe=recipe(relevance), **facts)
            arrays = [{"name": name, "data": data} for name, data in built.arrays.items()]
            db.execute(sa.insert(grid_array).values(grid=db.scalar(new.returning(grid.c.id))), arrays)
        store_packs(db, round_name)
        _copy_catalogue(db, relevance)


def _copy_catalogue(db: sa.Connection, relevance: Relevance) -> None:
    """Give the SQL views what only the code knows: the ranked scores, as `measure`, and the irrelevant ligands."""
    listed = {*ADDITIVES, *map(str.upper, relevance.irrelevant)}
    components = [{"component": name} for name in listed if not relevance.holds(name, LigandKind.ORGANIC)]
    measures = [
        fields_of(score, "name", "kind", "ordered_by", "is_general", "higher_is_better")
        | {"family": score.group.name.lower(), "basis": None if score is RESPONSE_TIME else score.basis}
        for score in RANKED_SCORES.values()
    ]
    for table, rows in ((irrelevant_component, components), (measure, measures)):
        db.execute(sa.delete(table))
        if rows:
            db.execute(sa.insert(table), rows)
