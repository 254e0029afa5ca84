"""Models that were made elsewhere, and are handed in as a folder."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id, target_name
from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.domain.transports import FILES
from cameo_ops.participants.programs.cluster import find_job
from cameo_ops.participants.programs.outputs import model_files, rank_models
from cameo_ops.steps.calls import opening
from cameo_ops.steps.calls.held_calls import close_abandoned_calls, held_call
from cameo_ops.steps.calls.invitations import is_present_method
from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.rounds import references
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.rows import Request, Server, read_all
from cameo_ops.store.tables import attempt, call, request, server_version, target

_SUBMITTING = 0xCA3E7  # with a server's id, an advisory lock: the tasks of a Slurm array may all hand in at once


@dataclass
class Submission:
    """What a folder holds for one round."""

    round: str
    stoichiometry_given: bool
    paths: dict[int, list[Path]] = field(default_factory=lambda: defaultdict(list))  # by target number


@dataclass
class Receipt:
    """What became of a submission, by target number."""

    new: set[int] = field(default_factory=set)
    faults: dict[int, str] = field(default_factory=dict)  # why its files were not taken

    def refuse(self, number: int, fault: str) -> None:
        self.new.discard(number)
        self.faults[number] = fault


@dataclass(frozen=True)
class _EarlierRequest(Request):
    is_open: bool  # its call is blind, and still takes models
    digest: str | None  # of the files that were last handed in for it


@dataclass(frozen=True)
class _Delivery:
    """The models of one target, ranked."""

    files: dict[str, bytes]
    listing: str

    @property
    def digest(self) -> str:
        hashes = [(name, hashlib.sha256(data).hexdigest()) for name, data in self.files.items()]
        return "sha256 " + hashlib.sha256(repr(hashes).encode()).hexdigest()


def find_submissions(
    services: Services, folder: Path, round_name: str | None = None, stoichiometry_given: bool = False
) -> tuple[list[Submission], list[Path]]:
    """Sort a folder's model files by round and target. Also returns the files that belong to no target.

    A path names its target, or within a named round the target's entry.
    """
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
    submissions: dict[tuple[str, bool], Submission] = {}
    strays = []
    for path in model_files(folder):
        inner = folder.resolve().name / path.relative_to(folder)
        if job := find_job(inner, names) or find_job(inner, aliases):
            named, was_told = job
            key = named.round, was_told or stoichiometry_given
            submissions.setdefault(key, Submission(*key)).paths[named.number].append(path)
        else:
            strays.append(path)
    return [submissions[key] for key in sorted(submissions)], strays


def submit(services: Services, server: Server, submission: Submission) -> Receipt:
    """Hand models in: to the round's blind call while that is open, or else to a new call that is sealed at once.

    Files that were handed in before are left out. The first time, the round's other targets become misses.
    """
    with services.engine.begin() as lock:
        lock.execute(sa.select(sa.func.pg_advisory_xact_lock(_SUBMITTING, server.id)))
        close_abandoned_calls(services, submission.round)
        if not submission.stoichiometry_given:
            opening.join_blind_call(services, submission.round, server)
        with services.engine.connect() as db:
            stored = queries.get_round(db, submission.round)
            its_calls = queries.calls_of(db, submission.round)
            if opening.is_blind_now(db, stored) and not its_calls:
                raise InputError(f"round {submission.round} has not opened yet")
            earlier = _earlier_requests(db, server, submission)
            numbers = set(db.scalars(sa.select(target.c.number).where(target.c.round == submission.round)))
        receipt = Receipt()
        for number, delivery in _deliveries(submission, submission.paths, receipt):
            known = earlier.get(number)
            if known and known.state == RequestState.SKIPPED and known.server_version == server.version:
                receipt.refuse(number, f"{known.reason} ({known.detail})")
            elif not known or known.digest != delivery.digest:
                receipt.new.add(number)
        blind = {old.target: old.id for old in earlier.values() if old.is_open and old.state != RequestState.SKIPPED}
        if punctual := {number: blind[number] for number in receipt.new & blind.keys()}:
            _deliver(services, submission, punctual, receipt, replaces=True)
        if blind:
            checks.check_call(services, its_calls[0])  # so that a refusal shows while there is time to mend it
        if asked := (receipt.new - blind.keys()) | (numbers - earlier.keys()):
            _in_own_call(services, server, submission, asked, receipt)
    return receipt


def score_owed(services: Services, round_name: str, report: Callable[[str], None] = lambda _: None) -> None:
    """Score a round's new models in this process, unless it is still blind."""
    with services.engine.connect() as db:
        if opening.is_blind_now(db, queries.get_round(db, round_name)):
            return
    references.prepare_references(services, round_name)
    batches, done = scoring.plan_batches(services, round_name), 0
    for batch in batches:
        report(f"{round_name}: scoring models {done + 1} to {done + len(batch)} of {sum(map(len, batches))}")
        scoring.score_batch(services, round_name, batch)
        done += len(batch)


def _in_own_call(services: Services, server: Server, submission: Submission, asked: set[int], receipt: Receipt) -> None:
    given = submission.stoichiometry_given
    with held_call(services, submission.round, server, asked, stoichiometry_given=given) as number:
        this_call = (request.c.round == submission.round) & (request.c.call == number)
        with services.engine.connect() as db:
            requests = read_all(db, Request, sa.select(request).where(this_call))
        for skipped in requests:
            if skipped.target in receipt.new and skipped.state == RequestState.SKIPPED:
                receipt.refuse(skipped.target, f"{skipped.reason} ({skipped.detail})")
        _deliver(services, submission, {new.target: new.id for new in requests if new.target in receipt.new}, receipt)
        with services.engine.begin() as db:
            missed = {"state": RequestState.FAILED, "reason": RequestReason.NOT_SUBMITTED}
            db.execute(sa.update(request).where(this_call, request.c.state == RequestState.PENDING).values(missed))


def _deliveries(submission: Submission, numbers: Iterable[int], receipt: Receipt) -> Iterator[tuple[int, _Delivery]]:
    """Read the targets' files one target at a time: a year's models do not fit into memory."""
    for number in sorted(numbers):
        try:
            ranking = rank_models(submission.paths[number])
            lines = [f"Handed in, as ranked by: {ranking.program}", *(path.name for path in ranking.models)]
            delivery = _Delivery(ranking.files(), "\n".join(lines) + "\n")
        except InputError as error:
            receipt.refuse(number, error.message)
        else:
            yield number, delivery


def _deliver(
    services: Services, submission: Submission, requests: Mapping[int, int], receipt: Receipt, *, replaces: bool = False
) -> None:
    """Store each target's files as the reply to its request, given by target number.

    Files that replace others of their request are stamped, so that going back to an earlier model counts.
    """
    for number, delivery in _deliveries(submission, requests, receipt):
        row = {"request": requests[number], "started_at": now(), "seconds": 0, "detail": storable(delivery.digest)}
        name, anew = target_name(submission.round, number), replaces and bool(delivery.files)
        intake.receive_files(services, requests[number], delivery.files, FILES, failure=name, replaces=anew)
        with services.engine.begin() as db:
            listing = services.files.put(db, delivery.listing.encode(errors="replace"))
            db.execute(sa.insert(attempt).values(log=listing, **row))


def _earlier_requests(db: sa.Connection, server: Server, submission: Submission) -> dict[int, _EarlierRequest]:
    """For each target the latest request of this method. What a killed run never reached does not count."""
    digest = sa.select(attempt.c.detail).where(attempt.c.request == request.c.id)
    query = (
        sa.select(request, opening.IS_OPEN_AND_BLIND.label("is_open"))
        .add_columns(digest.order_by(attempt.c.started_at.desc()).limit(1).scalar_subquery().label("digest"))
        .join(call, queries.REQUEST_CALL)
        .join(server_version, queries.REQUEST_VERSION)
        .where(request.c.round == submission.round, request.c.server == server.id)
        .where(is_present_method(server))
        .where(call.c.stoichiometry_given == submission.stoichiometry_given, call.c.is_blind | call.c.seal.is_not(None))
        .where(request.c.reason.is_distinct_from(RequestReason.NOT_SENT))
        .order_by(request.c.call)
    )
    return {earlier.target: earlier for earlier in read_all(db, _EarlierRequest, query)}
