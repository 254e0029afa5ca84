"""Noting that we could take no mail around a blind deadline, so that a reply which we made late is no miss."""

from datetime import timedelta

import sqlalchemy as sa

from cameo_ops.steps.services import Services, now
from cameo_ops.steps.upkeep.heartbeats import beat
from cameo_ops.store.tables import Heartbeat, call, pulse

_SHORTEST_OUTAGE = timedelta(minutes=5)  # several beats
_RELAY_PAUSE = timedelta(hours=1)  # a relay that found us down may wait this long before it tries again


def note_receiving(services: Services) -> None:
    """Record that mail can be delivered now, and mark the blind calls whose deadline fell into a gap before."""
    with services.engine.begin() as db:
        last = db.scalar(sa.select(pulse.c.beat_at).filter_by(name=Heartbeat.RECEIVER))
        if last and now() - last > _SHORTEST_OUTAGE:
            affected = call.c.is_blind, call.c.closes_at > last, call.c.closes_at < now() + _RELAY_PAUSE
            db.execute(sa.update(call).where(*affected).values(mail_resumed_at=now()))
    beat(services, Heartbeat.RECEIVER)
