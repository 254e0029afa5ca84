"""Harvesting first models, and asking the quality servers about them."""

import hashlib
import logging
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import OUR_FAULTS, EstimateReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.steps.calls.invitations import earlier_requests, new_requests
from cameo_ops.steps.calls.opening import (
    call_wait,
    lock_round,
    next_number,
    non_blind_moments,
    open_blind_call,
    servers_for,
)
from cameo_ops.steps.replies.intake import check_call
from cameo_ops.steps.services import Services, Wait, now
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.jobs import estimate_jobs
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.embargo import IS_EMBARGOED
from cameo_ops.store.estimates import competes_for
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.packing import runs_of
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import call, entry, harvested, model, request, server, target

log = logging.getLogger(__name__)

_LEAST_TIME = 0.25  # of that from the planned harvest to the deadline
_HARVESTED_REQUESTS = sa.select(model.c.request).join(harvested, harvested.c.model == model.c.id)


def harvest_wait(services: Services, round_name: str) -> Wait:
    with services.engine.connect() as db:
        sources = db.execute(_sources(round_name)).all()
        waits = [_wait(db, source) for source in sources if not (source.is_harvested or source.closed_at)]
    return Wait(all(wait.is_over for wait in waits), "; ".join(wait.note for wait in waits) or "No call is waited for")


def _wait(db: sa.Connection, source: Row) -> Wait:
    if not source.is_blind:
        return call_wait(db, source)
    moment = min(source.harvest_at, source.closes_at)
    return Wait(bool(source.closed_at) or now() >= moment, f"First models are harvested at {moment:%F %T} UTC")


def _sources(round_name: str) -> sa.Select[*tuple[Any, ...]]:
    """The calls for structures, with whether each `is_harvested`."""
    for_structures = sa.exists().where(queries.REQUEST_CALL, request.c.judged_model.is_(None))
    taken = sa.exists().where(queries.REQUEST_CALL, model.c.request == request.c.id, harvested.c.model == model.c.id)
    calls = sa.select(call, taken.label("is_harvested")).where(call.c.round == round_name, for_structures)
    return calls.order_by(call.c.number)


def harvest(services: Services, round_name: str, named: Sequence[str] = (), mails: bool = False) -> int:
    """Take the models that are due, and write a request for each that a quality server's method has not been asked.

    While the blind call is open, they join it and go to every active quality server. Otherwise they make a further
    call, of the active baselines and the servers named. Returns how many were written.
    """
    with services.engine.connect() as db:
        blind = open_blind_call(db, round_name)
        if not services.settings.quality.max_models or not _invited(db, round_name, named, blind):
            log.info("No quality server is asked about round %s", round_name)
            return 0
        sources = db.execute(_sources(round_name)).all()
        due = [source for source in sources if (source.is_blind or not blind) and _wait(db, source).is_over]
    for source in due:
        _take_models(services, source)
    with services.engine.begin() as db:
        lock_round(db, round_name)
        blind, sample = open_blind_call(db, round_name), _sample(db, round_name)
        invited = _invited(db, round_name, named, blind)
        requests = [row for judge in invited for row in _requests(db, round_name, judge, sample, blind)]
        if requests:
            number = blind.number if blind else _further_call(services, db, round_name, mails)
            _write(db, round_name, number, requests)
    log.info("%d requests about %d models, to %d quality servers", len(requests), len(sample), len(invited))
    return len(requests)


def _invited(db: sa.Connection, round_name: str, named: Sequence[str], blind: Row | None) -> list[Row]:
    chosen = {one.id for one in servers_for(db, queries.get_round(db, round_name), named)}
    judges = queries.read_servers(db, server.c.task == "quality")
    if blind:
        return [judge for judge in judges if not judge.is_paused]
    return [judge for judge in judges if judge.id in chosen or (judge.transport.is_built_in and not judge.is_paused)]


def _lot(round_name: str, found: Row) -> bytes:
    """A seeded order, which does not depend on who answered first."""
    return hashlib.sha256(f"{round_name}/{found.target}/{found.server}/{found.call}".encode()).digest()


def _take_models(services: Services, source: Row) -> None:
    """Fill the round's sample from one call. A model that we fail to copy gets a second try after the others."""
    check_call(services, source)
    with services.engine.connect() as db:
        room, candidates = _room(services, db, source), _candidates(db, source)
    queue, copies = deque((found, False) for found in candidates), dict[int, dict[str, Any]]()
    with Worker(services.settings.scoring.time_limit_seconds) as worker:
        while queue and len(copies) < room:
            found, is_retry = queue.popleft()
            try:
                name, data, keys = worker.call(estimate_jobs.anonymous_copy, services.files.get(found.file))
            except (InputError, DamagedFileError) as error:
                about = target_name(source.round, found.target)
                log.warning("%s, server%d: left out, as %s", about, found.server, error)
                if error.reason in OUR_FAULTS and not is_retry:
                    queue.append((found, True))
                continue
            with services.engine.begin() as db:
                file, residues = services.files.put(db, data), runs_of(map(storable, keys))
            copies[found.request] = {"model": found.id, "file": file, "file_name": name, "residues": residues}
    with services.engine.begin() as db:
        lock_round(db, source.round)
        taken = set(db.scalars(_HARVESTED_REQUESTS.where(model.c.request.in_(copies))))  # by a run beside this one
        if new := [copy for asked, copy in copies.items() if asked not in taken][: _room(services, db, source)]:
            db.execute(sa.insert(harvested), new)
    log.info("Harvested %d of %d public first models of call %d", len(new), len(candidates), source.number)


def _room(services: Services, db: sa.Connection, source: Row) -> int:
    return max(services.settings.quality.max_models - len(_sample(db, source.round)), 0)


def _candidates(db: sa.Connection, source: Row) -> list[Row]:
    """A call's public first models, by lot. After its harvest, those that were there in time and were not taken."""
    counted = queries.counted_models(source.round)
    rows = db.execute(
        sa.select(*counted.c["id", "file", "request"], *request.c["target", "server", "call"])
        .join(request, request.c.id == counted.c.request)
        .join(server, server.c.id == request.c.server)
        .join(target, queries.REQUEST_TARGET)
        .where(queries.of_call(source), counted.c.rank == 1, server.c.is_public, ~target.c.is_withdrawn)
        .where(sa.true() if source.is_blind else ~IS_EMBARGOED)  # only a blind call asks for approval
        .where(~_HARVESTED_REQUESTS.where(model.c.request == request.c.id).exists())
        .where(counted.c.received_at <= source.harvest_at if source.is_harvested else sa.true())
    )
    return sorted(rows, key=lambda found: _lot(source.round, found))


def _sample(db: sa.Connection, round_name: str) -> list[Row]:
    """The harvested models. New ones come last, so that a capped server keeps those that it has."""
    about = request.alias()
    is_new = ~sa.exists().where(about.c.judged_model == harvested.c.model)
    rows = db.execute(
        sa.select(harvested.c.model.label("judged_model"), target.c.number, *queries.POLYMER_COLUMNS)
        .add_columns(request.c.target, request.c.server, request.c.call, target.c.is_withdrawn, is_new.label("is_new"))
        .select_from(harvested)
        .join(model, model.c.id == harvested.c.model)
        .join(request, request.c.id == model.c.request)
        .join(target, queries.REQUEST_TARGET)
        .join(entry, queries.TARGET_ENTRY)
        .where(request.c.round == round_name)
    )
    return sorted(rows, key=lambda found: (found.is_new, found.call, _lot(round_name, found)))


def _requests(
    db: sa.Connection, round_name: str, judge: Row, sample: Sequence[Row], blind: Row | None
) -> Iterator[dict[str, Any]]:
    barred = _why_barred(db, judge, blind) if blind else None
    return new_requests(judge, sample, earlier_requests(db, round_name, judge), barred)


def _why_barred(db: sa.Connection, judge: Row, blind: Row) -> EstimateReason | None:
    """Why a quality server gets no models of the blind call."""
    if not (judge.is_approved or judge.transport.is_built_in):
        return EstimateReason.NOT_APPROVED
    asked = sa.select(request.c.server).where(queries.of_call(blind), request.c.state != RequestState.SKIPPED)
    if db.scalar(sa.select(sa.exists().where(server.c.id.in_(asked), competes_for(judge)))):
        return EstimateReason.OWNER_COMPETES
    # A web server that we ask at the last moment would miss by our fault. What runs here is no miss if it is cut short.
    is_late = blind.closes_at - now() < _LEAST_TIME * (blind.closes_at - blind.harvest_at)
    return EstimateReason.TOO_LATE_TO_ASK if is_late and judge.transport.is_remote else None


def _further_call(services: Services, db: sa.Connection, round_name: str, mails: bool) -> int:
    number, moments = next_number(db, round_name), replace(non_blind_moments(services), harvest_at=now())
    facts = {"round": round_name, "number": number, "is_blind": False, "mails_participants": mails}
    db.execute(sa.insert(call).values(**facts, **vars(moments)))
    return number


def _write(db: sa.Connection, round_name: str, number: int, requests: list[dict[str, Any]]) -> None:
    """In the blind call, a server that has been approved since takes up its skipped requests."""
    new = insert(request).values(round=round_name, call=number)
    renewed = {name: new.excluded[name] for name in ("server_version", "state", "reason", "detail", "next_attempt_at")}
    judged = sa.func.coalesce(request.c.judged_model, sa.literal_column("0"))
    key = [request.c.round, request.c.call, request.c.server, request.c.target, judged]
    was_skipped = request.c.state == RequestState.SKIPPED
    db.execute(new.on_conflict_do_update(index_elements=key, set_=renewed, where=was_skipped), requests)
