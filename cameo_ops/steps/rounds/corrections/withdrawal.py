"""Recording corrections, and withdrawing and reinstating targets."""

from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.corrections import CorrectionKind
from cameo_ops.domain.errors import InputError, NotFoundError
from cameo_ops.domain.ids import split_target_name
from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.steps.calls.opening import lock_round
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.corrections import WITHDRAWAL_REASON
from cameo_ops.store.database import storable
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import call, correction, entry, request, target

LONGEST_REASON = 500


def record(db: sa.Connection, kind: CorrectionKind, reason: str, **facts: Any) -> None:
    """Store a correction, in the transaction that makes it. `facts` are further columns."""
    db.execute(sa.insert(correction).values(kind=kind, made_at=now(), reason=checked_reason(reason), **facts))


def checked_reason(reason: str) -> str:
    """Return the reason as one line, or refuse one that is too long to be shown."""
    line = " ".join(storable(reason, len(reason)).split())
    if len(line) > LONGEST_REASON:
        raise InputError(f"--reason: it has {len(line)} characters, and may have {LONGEST_REASON}")
    return line


def find_target(db: sa.Connection, name: str) -> Row:
    """Return the target with its entry's facts and its `withdrawal_reason`.

    Its round stays locked until the transaction ends, so no call opens and no other correction comes between.
    """
    round_name, number = split_target_name(storable(name))
    lock_round(db, round_name)
    queries.get_round(db, round_name)
    query = sa.select(target, WITHDRAWAL_REASON, entry.c.pdb_id, entry.c.ligands, *queries.POLYMER_COLUMNS)
    query = query.join(entry, queries.TARGET_ENTRY).where(target.c.round == round_name, target.c.number == number)
    if found := db.execute(query).first():
        return found
    raise NotFoundError(f"round {round_name} has no target {number}. `cameo results {round_name}` lists its targets")


def withdraw_target(services: Services, name: str, reason: str) -> bool:
    """Take a target out of every ranking. Returns False if it was withdrawn for this reason already."""
    if not checked_reason(reason):
        raise InputError("--reason: say why the target is withdrawn; its page will show it")
    with services.engine.begin() as db:
        return withdraw(db, find_target(db, name), reason)


def withdraw(db: sa.Connection, found: Row, reason: str, *, is_automatic: bool = False) -> bool:
    """Withdraw a target of `find_target`, and hold back its requests that are still to be sent."""
    if found.withdrawal_reason == checked_reason(reason):
        return False
    db.execute(sa.update(target).filter_by(round=found.round, number=found.number).values(is_withdrawn=True))
    unsent = request.c.state == RequestState.PENDING, request.c.next_attempt_at.is_not(None)
    db.execute(
        sa.update(request)
        .where(queries.of_round(found.round, found.number), *unsent)
        .values(state=RequestState.SKIPPED, reason=RequestReason.WITHDRAWN, detail="", next_attempt_at=None)
    )
    record(db, CorrectionKind.WITHDRAWN, reason, round=found.round, target=found.number, is_automatic=is_automatic)
    return True


def reinstate_target(services: Services, name: str, reason: str = "") -> bool:
    """Put a withdrawn target back. Returns False if it was not withdrawn."""
    with services.engine.begin() as db:
        found = find_target(db, name)
        if not found.is_withdrawn:
            return False
        db.execute(sa.update(target).filter_by(round=found.round, number=found.number).values(is_withdrawn=False))
        _release_requests(db, found)
        record(db, CorrectionKind.REINSTATED, reason, round=found.round, target=found.number)
    return True


def _release_requests(db: sa.Connection, found: Row) -> None:
    """Send what was held back to the web servers that have half of the call's time left. The rest is no miss.

    The tasks that run programs were planned without these requests, so the round's next run asks those.
    """
    held = sa.update(request).where(queries.of_round(found.round, found.number))
    held = held.where(request.c.reason == RequestReason.WITHDRAWN)
    is_early = call.c.closed_at.is_(None) & (call.c.closes_at - now() > now() - call.c.opens_at)
    is_web_server = queries.REQUEST_VERSION & queries.IS_REMOTE
    due = held.where(queries.REQUEST_CALL, is_early, is_web_server)
    db.execute(due.values(state=RequestState.PENDING, reason=None, next_attempt_at=now()))
    db.execute(held.values(reason=RequestReason.NOT_SENT, detail="the target was withdrawn at the time"))
