"""Calls that a command opens and closes itself. If the command dies, whoever comes next closes them."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from cameo_ops.domain.errors import CameoError
from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.steps.calls.closing import close_call
from cameo_ops.steps.services import Services
from cameo_ops.store.queries import REQUEST_CALL, Row, of_call
from cameo_ops.store.tables import call, message, request

log = logging.getLogger(__name__)


@contextmanager
def holding(services: Services, round_name: str) -> Iterator[int]:
    """Yields the `holder` for a new call, and closes that call at the end.

    The holder is the key of an advisory lock, which PostgreSQL releases however this process ends.
    """
    close_abandoned_calls(services, round_name)
    holder, is_interrupted = 2**62 + secrets.randbits(62), True
    with services.engine.begin() as db:
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(holder)))
        try:
            yield holder
            is_interrupted = False
        except CameoError:  # a verdict, such as that no model came
            is_interrupted = False
            raise
        finally:
            for held in _unsealed(services, call.c.holder == holder):
                _close(services, held, is_interrupted)


def close_abandoned_calls(services: Services, round_name: str | None = None) -> None:
    """Seal the calls whose command is gone, with the models that had arrived."""
    for held in _unsealed(services, call.c.round == round_name if round_name else sa.true()):
        with services.engine.begin() as db:
            is_abandoned = db.scalar(sa.select(sa.func.pg_try_advisory_xact_lock_shared(held.holder)))
        if is_abandoned:
            log.info("Closing call %d of round %s, whose command has ended", held.number, held.round)
            _close(services, held, is_interrupted=True)


def _unsealed(services: Services, condition: sa.ColumnElement[bool]) -> Sequence[Row]:
    with services.engine.connect() as db:
        return db.execute(sa.select(call).where(call.c.holder.is_not(None), call.c.seal.is_(None), condition)).all()


def _close(services: Services, held: Row, is_interrupted: bool) -> None:
    """A server whose time to answer was cut short has not missed."""
    if is_interrupted:
        is_open = sa.exists().where(REQUEST_CALL, call.c.closed_at.is_(None))
        is_awaited = (request.c.state == RequestState.SENT) & ~sa.exists().where(message.c.request == request.c.id)
        excused = {"state": RequestState.SKIPPED, "reason": RequestReason.NOT_SENT, "detail": "the command was stopped"}
        with services.engine.begin() as db:
            db.execute(sa.update(request).where(of_call(held), is_awaited, is_open).values(excused))
    close_call(services, held.round, held.number)
