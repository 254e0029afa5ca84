"""Models that were made elsewhere, and are handed in as a folder."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id, target_name
from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.participants.profile import Profile
from cameo_ops.participants.programs.jobs import find_job
from cameo_ops.participants.programs.outputs import model_files, rank_models
from cameo_ops.participants.replies.envelopes import as_mail
from cameo_ops.steps.calls import opening
from cameo_ops.steps.calls.cluster_inputs import is_blind_now
from cameo_ops.steps.calls.held_calls import close_abandoned_calls, holding
from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.replies import intake
from cameo_ops.steps.rounds import references
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import attempt, call, request, server_version, target

_SUBMITTING = 0xCA3E7  # with a server's id, an advisory lock


@dataclass
class Part:
    """What a folder holds for one round."""

    round: str
    stoichiometry_given: bool
    paths: dict[int, list[Path]] = field(default_factory=lambda: defaultdict(list))  # by target number


@dataclass
class Receipt:
    """By target number."""

    new: set[int] = field(default_factory=set)
    faults: dict[int, str] = field(default_factory=dict)  # why its files were not taken


@dataclass(frozen=True)
class _Delivery:
    files: dict[str, bytes]
    listing: str

    @property
    def digest(self) -> str:
        hashes = [(name, hashlib.sha256(data).hexdigest()) for name, data in self.files.items()]
        return "sha256 " + hashlib.sha256(repr(hashes).encode()).hexdigest()


def find_parts(
    services: Services, folder: Path, round_name: str | None = None, stoichiometry_given: bool = False
) -> tuple[list[Part], list[Path]]:
    """By the targets' names in the paths, or within a named round by its entries' too. Also the files of no target."""
    query = sa.select(target.c.round, target.c.number, target.c.entry)
    with services.engine.connect() as db:
        if round_name:
            query = query.where(target.c.round == queries.get_round(db, round_name).name)
        targets = db.execute(query).all()
    names = {target_name(row.round, row.number).lower(): row for row in targets}
    entries = defaultdict(list)
    for row in targets if round_name else ():
        for name in {row.entry.lower(), short_pdb_id(row.entry).lower()}:
            entries[name].append(row)
    aliases = {name: rows[0] for name, rows in entries.items() if len(rows) == 1}
    parts: dict[tuple[str, bool], Part] = {}
    strays = []
    for path in model_files(folder):
        inner = folder.resolve().name / path.relative_to(folder)
        if found := find_job(inner, names) or find_job(inner, aliases):
            key = found[0].round, found[1] or stoichiometry_given
            parts.setdefault(key, Part(*key)).paths[found[0].number].append(path)
        else:
            strays.append(path)
    return [parts[key] for key in sorted(parts)], strays


def submit(services: Services, server: Row, part: Part) -> Receipt:
    """Into the round's blind call while that is open, else into a new call that is sealed at once.

    Files that were handed in before are left out. The first time, the round's other targets become misses.
    """
    with _alone(services, server.id):
        close_abandoned_calls(services, part.round)
        if not part.stoichiometry_given:
            opening.join_blind_call(services, part.round, server)
        with services.engine.connect() as db:
            stored = queries.get_round(db, part.round)
            its_calls = queries.calls_of(db, part.round)
            if is_blind_now(db, stored) and not its_calls:
                raise InputError(f"round {part.round} has not opened yet")
            earlier = _earlier(db, server, part)
            numbers = set(db.scalars(sa.select(target.c.number).where(target.c.round == part.round)))
        receipt = Receipt()
        for number, delivery in _deliveries(part, list(part.paths), receipt):
            known = earlier.get(number)
            if known and known.state == RequestState.SKIPPED and known.server_version == server.version:
                receipt.faults[number] = f"{known.reason} ({known.detail})"
            elif not known or known.digest != delivery.digest:
                receipt.new.add(number)
        blind = {number: row for number, row in earlier.items() if row.is_open and row.state != RequestState.SKIPPED}
        if punctual := {number: blind[number].id for number in receipt.new & blind.keys()}:
            _deliver(services, part, punctual, receipt, replaces=True)
        if blind:
            intake.check_call(services, its_calls[0])  # so that a refusal shows while there is time to mend it
        if asked := (receipt.new - blind.keys()) | (numbers - earlier.keys()):
            _in_own_call(services, server, part, asked, receipt)
    return receipt


def score_owed(services: Services, round_name: str, report: Callable[[str], None] = lambda _: None) -> None:
    """What the scoring tasks would do, in this process."""
    with services.engine.connect() as db:
        if is_blind_now(db, queries.get_round(db, round_name)):
            return
    references.prepare_references(services, round_name)
    batches, done = scoring.plan_batches(services, round_name), 0
    for batch in batches:
        report(f"{round_name}: scoring models {done + 1} to {done + len(batch)} of {sum(map(len, batches))}")
        scoring.score_batch(services, round_name, batch)
        done += len(batch)


def _in_own_call(services: Services, server: Row, part: Part, asked: set[int], receipt: Receipt) -> None:
    given = part.stoichiometry_given
    is_pending = request.c.state == RequestState.PENDING
    with holding(services, part.round) as holder:
        number = opening.open_own_call(services, part.round, server, asked, stoichiometry_given=given, holder=holder)
        this_call = (request.c.round == part.round) & (request.c.call == number)
        with services.engine.connect() as db:
            written = [row for row in db.execute(sa.select(request).where(this_call)) if row.target in receipt.new]
        for row in written:
            if row.state == RequestState.SKIPPED:
                receipt.new.remove(row.target)
                receipt.faults[row.target] = f"{row.reason} ({row.detail})"
        _deliver(services, part, {row.target: row.id for row in written if row.target in receipt.new}, receipt)
        with services.engine.begin() as db:
            missed = {"state": RequestState.FAILED, "reason": RequestReason.NOT_SUBMITTED}
            db.execute(sa.update(request).where(this_call, is_pending).values(missed))


def _deliveries(part: Part, numbers: Sequence[int], receipt: Receipt) -> Iterator[tuple[int, _Delivery]]:
    """One at a time: a year's models do not fit into memory."""
    for number in sorted(numbers):
        try:
            ranking = rank_models(part.paths[number])
            lines = [f"Handed in, as ranked by: {ranking.program}", *(path.name for path in ranking.models)]
            delivery = _Delivery(ranking.files(), "\n".join(lines) + "\n")
        except InputError as error:
            receipt.new.discard(number)
            receipt.faults[number] = error.message
        else:
            yield number, delivery


def _deliver(
    services: Services, part: Part, requests: Mapping[int, int], receipt: Receipt, *, replaces: bool = False
) -> None:
    """Files that replace others of their request are stamped, so that going back to an earlier model counts."""
    for number, delivery in _deliveries(part, list(requests), receipt):
        row = {"request": requests[number], "started_at": now(), "seconds": 0, "detail": storable(delivery.digest)}
        if replaces and delivery.files:
            intake.receive(services, requests[number], intake.stamped(as_mail(delivery.files)), "files")
        else:
            intake.receive_files(services, requests[number], delivery.files, "files", target_name(part.round, number))
        with services.engine.begin() as db:
            listing = services.files.put(db, delivery.listing.encode(errors="replace"))
            db.execute(sa.insert(attempt).values(log=listing, **row))


def _earlier(db: sa.Connection, server: Row, part: Part) -> dict[int, Row]:
    """For each target the latest request of this method. What a killed run never reached does not count."""
    digest = sa.select(attempt.c.detail).where(attempt.c.request == request.c.id)
    rows = db.execute(
        sa.select(request, opening.IS_OPEN_AND_BLIND.label("is_open"))
        .add_columns(digest.order_by(attempt.c.started_at.desc()).limit(1).scalar_subquery().label("digest"))
        .join(call, queries.REQUEST_CALL)
        .join(server_version, queries.REQUEST_VERSION)
        .where(request.c.round == part.round, request.c.server == server.id)
        .where(server_version.c.profile["method_version"].astext == Profile(**server.profile).method_version)
        .where(call.c.stoichiometry_given == part.stoichiometry_given, call.c.is_blind | call.c.seal.is_not(None))
        .where(request.c.reason.is_distinct_from(RequestReason.NOT_SENT))
        .order_by(request.c.call)
    )
    return {row.target: row for row in rows}


@contextmanager
def _alone(services: Services, server_id: int) -> Iterator[None]:
    """The tasks of an array may each hand in their part, at the same moment."""
    with services.engine.begin() as db:
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(_SUBMITTING, server_id)))
        yield
