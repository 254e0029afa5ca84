"""Signs of life, kept in the database so that they can be read from any machine."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.steps.services import Services, now
from cameo_ops.store.database import storable
from cameo_ops.store.tables import Heartbeat, pulse


def beat(services: Services, name: Heartbeat, error: str = "") -> None:
    """Record a sign of life, or an error. With an error, the time of the last good beat stays."""
    news = {"error": storable(error)} if error else {"error": "", "beat_at": now()}
    new = insert(pulse).values({"name": name, "beat_at": now()} | news)
    with services.engine.begin() as db:
        db.execute(new.on_conflict_do_update(index_elements=[pulse.c.name], set_=news))


def beat_once(services: Services, name: Heartbeat) -> None:
    """Record the first beat of that name, and ignore later ones."""
    with services.engine.begin() as db:
        db.execute(insert(pulse).values(name=name, beat_at=now(), error="").on_conflict_do_nothing())


def end(services: Services, name: Heartbeat) -> None:
    """Forget a heartbeat, when its part stops in good order."""
    with services.engine.begin() as db:
        db.execute(sa.delete(pulse).filter_by(name=name))
