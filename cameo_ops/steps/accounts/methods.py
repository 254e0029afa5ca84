"""The server behind a name such as `mine@step-40000`, under which a folder is handed in."""

from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import split_method
from cameo_ops.domain.tasks import TaskName
from cameo_ops.participants.profile import OptIn, Profile
from cameo_ops.participants.registration import registration_of, stored_values
from cameo_ops.steps.accounts.servers import add_server, store_checkpoint
from cameo_ops.steps.services import Services
from cameo_ops.store import queries
from cameo_ops.store.rows import Server
from cameo_ops.store.tables import server_version


class NamedMethod(NamedTuple):
    server: Server  # with the profile of that method version, which need not be its latest
    is_new: bool  # whether the server has just been registered


def method_named(services: Services, name: str, training_cutoff: str | None = None) -> NamedMethod:
    """Return the server of a name, registered first if it is new. Without an @, it has its present method version.

    A `training_cutoff` is stored with that method version, and an empty one clears it.
    """
    server_name, version = split_method(name)
    with services.engine.connect() as db:
        is_new = server_name.lower() not in queries.servers_by_name(db)
    if is_new:
        values = {"name": server_name, "owner": services.settings.smtp.operator, "takes": list(OptIn)}
        add_server(services, registration_of(values))
    server = _in_version(services, server_name, version)
    if server.task != TaskName.STRUCTURE or server.transport.is_built_in:
        raise InputError(f"{server.name} is a baseline or a quality estimator; choose another name")
    stored, changes = Profile(**server.profile), dict[str, str | None]()
    if version not in (None, stored.method_version):
        changes |= {"method_version": version, "training_cutoff": ""}
    if training_cutoff is not None:
        changes["training_cutoff"] = training_cutoff
    if (wanted := registration_of(changes, {}, stored_values(server)).profile) != stored:
        store_checkpoint(services, server.id, wanted)
        server = _in_version(services, server_name, version)
    return NamedMethod(server, is_new)


def method_versions(db: sa.Connection, server_id: int) -> set[str]:
    """Return every method version that a server has had."""
    return set(db.scalars(sa.select(server_version.c.profile["method_version"].astext).filter_by(server=server_id)))


def _in_version(services: Services, name: str, version: str | None) -> Server:
    """The server with its latest profile of this method version, or else with its latest of all."""
    with services.engine.connect() as db:
        (server,) = queries.servers_named(db, [name])
        of_version = sa.select(server_version.c.number, server_version.c.profile).filter_by(server=server.id)
        of_version = of_version.where(server_version.c.profile["method_version"].astext == version)
        latest = db.execute(of_version.order_by(server_version.c.number.desc())).first()
    return replace(server, version=latest.number, profile=latest.profile) if latest else server
