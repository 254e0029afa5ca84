"""Which requests hold something private, and whether a local program may have the network while it gets them."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import TRIAL_ROUND, RoundKind
from cameo_ops.domain.troubles import Trouble
from cameo_ops.domain.weeks import WEEK
from cameo_ops.participants.programs.commands import isolation_fault, network_need
from cameo_ops.steps.services import now
from cameo_ops.store import queries
from cameo_ops.store.rows import Round, Server, StoredRequest
from cameo_ops.store.tables import call, entry, reference, request, target
from cameo_ops.store.tables import server as servers

_NO_TABLE = hashlib.sha256(b"").hexdigest()  # a custom round's digest of its table


@dataclass(frozen=True)
class Access:
    """How a program may run: with the network, without it, or not at all."""

    has_network: bool = False
    refusal: str | None = None  # why the program is not run at all


def private_targets(db: sa.Connection, round_: Round) -> set[int]:
    """The numbers of the targets whose sequences and ligands stay on the machine.

    A week's are in wwPDB's pre-release. A file or a table may hold anything, whatever its header says, so of a private
    round only released entries that were named by their id are public.
    """
    numbers = sa.select(target.c.number).where(target.c.round == round_.name)
    if round_.is_offline:
        return set(db.scalars(numbers))
    if not _is_private(round_):
        return set()
    if round_.settings.get("custom", {}).get("table") == _NO_TABLE:
        of_target = (reference.c.round == target.c.round) & (reference.c.target == target.c.number)
        is_released = sa.exists().where(of_target, reference.c.release_date.is_not(None))
        is_by_id = sa.exists().where(queries.TARGET_ENTRY, entry.c.name == entry.c.pdb_id)
        numbers = numbers.where(~(is_by_id & is_released))
    return set(db.scalars(numbers))


def access_for(db: sa.Connection, server: Server, asked: StoredRequest) -> Access:
    """How a server's program may run for a request. A judged model is private until the site would show it."""
    round_ = queries.get_round(db, asked.round)
    holds_private_model = asked.judged_model and (asked.is_blind or _is_private(round_))
    if holds_private_model or asked.target in private_targets(db, round_):
        return _private_access(server, is_offline=round_.is_offline)
    return Access(has_network=True)


def _private_access(server: Server, *, is_offline: bool = False) -> Access:
    """Access with private data. In an offline round, consent counts only where the network cannot be cut off."""
    if server.allows_network and not is_offline:
        return Access(has_network=True)
    if need := network_need(server.profile["command"]):
        return Access(refusal=f"{need}, and the round is offline" if is_offline else f"{need}; {_consent_hint(server)}")
    if not (fault := isolation_fault()):
        return Access()
    return Access(has_network=True) if server.allows_network else Access(refusal=f"{fault}; {_consent_hint(server)}")


def _consent_hint(server: Server) -> str:
    return f"`cameo server allow-network server{server.id}` lets it have the network with unpublished data"


def describe_access(server: Server, *, is_offline: bool = False) -> str:
    """What becomes of the program where a request is private, for the operator."""
    access = _private_access(server, is_offline=is_offline)
    if access.refusal:
        return f"{server.name} is not run on unpublished sequences or models: {access.refusal}."
    if access.has_network:
        return f"{server.name} has the network, and may send unpublished sequences and models anywhere."
    hint = "" if is_offline else f"; {_consent_hint(server)}"
    return f"{server.name} gets unpublished sequences and models without network access{hint}."


def barred_programs(db: sa.Connection) -> Iterator[Trouble]:
    """The programs that a recent blind call has left out, and that the next one would leave out too."""
    is_recent = call.c.is_blind & (call.c.closes_at > now() - WEEK)
    barred = sa.select(request.c.server).join(call, queries.REQUEST_CALL)
    barred = barred.where(is_recent, request.c.reason == RequestReason.NETWORK_NOT_ALLOWED)
    for program in queries.read_servers(db, servers.c.id.in_(barred), ~servers.c.is_paused):
        if _private_access(program).refusal:
            yield Trouble(f"network of server{program.id}", describe_access(program), "Consent, or pause it.")


def _is_private(round_: Round) -> bool:
    return round_.kind == RoundKind.CUSTOM and not round_.is_published and round_.name != TRIAL_ROUND
