"""Registering prediction servers, and changing them."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.profile import Profile, Registration
from cameo_ops.steps.services import Services, now
from cameo_ops.store.estimates import withdraw_blind_models
from cameo_ops.store.queries import Row, current_servers
from cameo_ops.store.tables import request, server, server_version


def add_server(services: Services, registration: Registration) -> int:
    """Returns the N of serverN."""
    with services.engine.begin() as db:
        return insert_server(db, registration, allows_private=True)  # the operator has typed its URL


def insert_server(db: sa.Connection, registration: Registration, *, allows_private: bool) -> int:
    row = registration.model_dump(exclude={"profile"}) | {"allows_private": allows_private}
    server_id = db.scalar(insert(server).values(row).on_conflict_do_nothing().returning(server.c.id))
    if server_id is None:
        raise InputError(f"a server named {registration.name!r} is already registered")
    _add_version(db, server_id, 1, registration.profile)
    return server_id


def update_as_owner(services: Services, server_id: int, profile: Profile) -> None:
    """The operator's consent to a private address was for one URL, and ends with it."""
    with services.engine.begin() as db:
        current = _locked(db, server_id)
        if profile.url != current.profile["url"]:
            db.execute(sa.update(server).where(server.c.id == server_id).values(allows_private=False))
        _update_profile(db, current, profile)


def update_profile(services: Services, server_id: int, profile: Profile) -> None:
    """Earlier versions stay, with the requests that were written under them."""
    with services.engine.begin() as db:
        _update_profile(db, _locked(db, server_id), profile)


def update_server(services: Services, server_id: int, registration: Registration) -> None:
    with services.engine.begin() as db:
        current = _locked(db, server_id)
        if registration.task != current.task:
            raise InputError(f"{current.name} keeps its task; register the other task under another name")
        _update_profile(db, current, registration.profile)
        try:
            row = registration.model_dump(exclude={"profile"})
            db.execute(sa.update(server).where(server.c.id == server_id).values(row))
        except sa.exc.IntegrityError:
            raise InputError(f"a server named {registration.name!r} is already registered") from None


def set_flags(services: Services, server_id: int, **flags: Any) -> None:
    """Any of `is_public`, `is_paused`, `is_approved` and `allows_private`."""
    with services.engine.begin() as db:
        db.execute(sa.update(server).where(server.c.id == server_id).values(flags))
        if flags.get("is_approved") is False:
            withdraw_blind_models(db, server_id)
        if flags.get("allows_private"):
            _retry_at_once(db, server_id)


def _locked(db: sa.Connection, server_id: int) -> Row:
    db.execute(sa.select(server.c.id).where(server.c.id == server_id).with_for_update(key_share=True))
    return db.execute(current_servers().where(server.c.id == server_id)).one()


def _update_profile(db: sa.Connection, current: Row, profile: Profile) -> None:
    before = Profile(**current.profile)
    if profile.transport != before.transport:
        raise InputError(f"{current.name} is asked by {before.transport}, and stays so; register another server")
    if profile != before:
        _add_version(db, current.id, current.version + 1, profile)
        _retry_at_once(db, current.id)


def _retry_at_once(db: sa.Connection, server_id: int) -> None:
    """After a change that may be the remedy."""
    failed = (request.c.server == server_id) & request.c.reason.is_not(None) & (request.c.next_attempt_at > now())
    db.execute(sa.update(request).where(failed).values(next_attempt_at=now()))
    db.execute(sa.update(server).where(server.c.id == server_id).values(outages=0))


def _add_version(db: sa.Connection, server_id: int, number: int, profile: Profile) -> None:
    stored = profile.model_dump(mode="json")
    db.execute(sa.insert(server_version).values(server=server_id, number=number, profile=stored, created_at=now()))
