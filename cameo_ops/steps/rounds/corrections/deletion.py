"""Deleting a round that is not blind."""

from collections.abc import Sequence

import sqlalchemy as sa

from cameo_ops.domain.corrections import CorrectionKind
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.rounds import RoundKind
from cameo_ops.mail.letter import ROUND_KINDS
from cameo_ops.steps.rounds.corrections.records import record_correction
from cameo_ops.steps.rounds.erasing import erase_released, release_files
from cameo_ops.steps.services import Services
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.deleting import delete_rows
from cameo_ops.store.rows import Round
from cameo_ops.store.tables import call, cluster, correction, outbox, round_, round_change, target


def deletable_round(db: sa.Connection, name: str) -> Round | None:
    """Return the round if it may be deleted, or None if it has been. Raises InputError for any other name."""
    name = storable(name)
    was_deleted = (correction.c.kind == CorrectionKind.ROUND_DELETED) & (correction.c.round == name)
    if not queries.find_round(db, name) and queries.has_row(db, was_deleted):
        return None
    stored = queries.get_round(db, name)
    if stored.kind == RoundKind.LIVE or queries.has_row(db, call.c.round == name, call.c.is_blind):
        raise InputError(
            f"round {name} is live, and blind results are never deleted. `cameo round withdraw` takes a target out"
        )
    return stored


def delete_round(services: Services, name: str, reason: str = "") -> bool:
    """Delete a round's rows, and the files that nothing else names. Returns False if that was done before."""
    with services.engine.begin() as db:
        db.execute(sa.select(round_.c.name).where(round_.c.name == storable(name)).with_for_update())
        if stored := deletable_round(db, name):
            clusters = db.scalars(sa.select(target.c.cluster).where(target.c.round == stored.name)).all()
            hashes = delete_rows(db, round_, round_.c.name == stored.name)
            _forget(db, stored.name, clusters)
            release_files(db, hashes)
            is_public = stored.kind != RoundKind.CUSTOM or stored.is_published
            record_correction(db, CorrectionKind.ROUND_DELETED, reason, round=stored.name, is_public=is_public)
    erase_released(services)
    return stored is not None


def _forget(db: sa.Connection, name: str, clusters: Sequence[int | None]) -> None:
    """Delete what no foreign key leads to, so that a new round of this name inherits nothing."""
    db.execute(sa.delete(round_change).filter_by(round=name))
    kind, about = (sa.func.split_part(outbox.c.key, ":", place) for place in (1, 2))
    db.execute(sa.delete(outbox).where(kind.in_(ROUND_KINDS), about == name))
    db.execute(sa.update(correction).values(server_rounds=sa.func.array_remove(correction.c.server_rounds, name)))
    is_unused = ~sa.exists().where(target.c.cluster == cluster.c.id)
    db.execute(sa.delete(cluster).where(cluster.c.id.in_(clusters), is_unused))  # each holds a target's sequence
