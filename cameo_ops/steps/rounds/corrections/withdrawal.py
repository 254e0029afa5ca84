"""Taking a target out of every ranking, and putting it back."""

import sqlalchemy as sa

from cameo_ops.domain.corrections import CorrectionKind
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.steps.rounds.corrections.records import checked_reason, lock_target, record_correction
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.corrections import WITHDRAWAL_REASON
from cameo_ops.store.rows import StoredTarget
from cameo_ops.store.tables import call, request, target


def withdraw_target(services: Services, name: str, reason: str) -> bool:
    """Take a target out of every ranking. Returns False if it was withdrawn for this reason already."""
    if not checked_reason(reason):
        raise InputError("--reason: say why the target is withdrawn; its page will show it")
    with services.engine.begin() as db:
        return withdraw(db, lock_target(db, name), reason)


def withdraw(db: sa.Connection, target_: StoredTarget, reason: str, *, is_automatic: bool = False) -> bool:
    """Withdraw a target of `lock_target`, and hold back its requests that are still to be sent."""
    this_target = target.c.round == target_.round, target.c.number == target_.number
    if db.scalar(sa.select(WITHDRAWAL_REASON).select_from(target).where(*this_target)) == checked_reason(reason):
        return False
    db.execute(sa.update(target).where(*this_target).values(is_withdrawn=True))
    unsent = request.c.state == RequestState.PENDING, request.c.next_attempt_at.is_not(None)
    db.execute(
        sa.update(request)
        .where(queries.of_round(target_.round, target_.number), *unsent)
        .values(state=RequestState.SKIPPED, reason=RequestReason.WITHDRAWN, detail="", next_attempt_at=None)
    )
    record_correction(
        db, CorrectionKind.WITHDRAWN, reason, round=target_.round, target=target_.number, is_automatic=is_automatic
    )
    return True


def reinstate_target(services: Services, name: str, reason: str = "") -> bool:
    """Put a withdrawn target back. Returns False if it was not withdrawn."""
    with services.engine.begin() as db:
        target_ = lock_target(db, name)
        if not target_.is_withdrawn:
            return False
        db.execute(sa.update(target).filter_by(round=target_.round, number=target_.number).values(is_withdrawn=False))
        _release_requests(db, target_)
        record_correction(db, CorrectionKind.REINSTATED, reason, round=target_.round, target=target_.number)
    return True


def _release_requests(db: sa.Connection, target_: StoredTarget) -> None:
    """Send what was held back to the web servers that have half of the call's time left. The rest is no miss.

    The tasks that run programs were planned without these requests, so the round's next run asks those.
    """
    held = sa.update(request).filter_by(round=target_.round, target=target_.number, reason=RequestReason.WITHDRAWN)
    is_early = call.c.closed_at.is_(None) & (call.c.closes_at - now() > now() - call.c.opens_at)
    is_web_server = queries.REQUEST_VERSION & queries.IS_REMOTE
    due = held.where(queries.REQUEST_CALL, is_early, is_web_server)
    db.execute(due.values(state=RequestState.PENDING, reason=None, next_attempt_at=now()))
    db.execute(held.values(reason=RequestReason.NOT_SENT, detail="the target was withdrawn at the time"))
