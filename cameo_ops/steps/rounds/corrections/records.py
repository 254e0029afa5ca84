"""The record of corrections, and the lock under which one is made."""

from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.corrections import CorrectionKind
from cameo_ops.domain.errors import InputError, NotFoundError
from cameo_ops.domain.ids import split_target_name
from cameo_ops.steps.services import now
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.rows import StoredTarget, read_first
from cameo_ops.store.tables import correction, target

LONGEST_REASON = 500


def record_correction(db: sa.Connection, kind: CorrectionKind, reason: str, **facts: Any) -> None:
    """Store a correction, in the transaction that makes it. `facts` are further columns."""
    db.execute(sa.insert(correction).values(kind=kind, made_at=now(), reason=checked_reason(reason), **facts))


def checked_reason(reason: str) -> str:
    """Return the reason as one line, or refuse one that is too long to be shown."""
    line = " ".join(storable(reason, len(reason)).split())
    if len(line) > LONGEST_REASON:
        raise InputError(f"--reason: it has {len(line)} characters, and may have {LONGEST_REASON}")
    return line


def lock_target(db: sa.Connection, name: str) -> StoredTarget:
    """Return the target of this name, or raise NotFoundError.

    Its round stays locked until the transaction ends, so no call opens and no other correction comes between.
    """
    round_name, number = split_target_name(storable(name))
    queries.lock_round(db, round_name)
    queries.get_round(db, round_name)
    query = queries.TARGETS.where(target.c.round == round_name, target.c.number == number)
    if stored := read_first(db, StoredTarget, query):
        return stored
    raise NotFoundError(f"round {round_name} has no target {number}. `cameo results {round_name}` lists its targets")
