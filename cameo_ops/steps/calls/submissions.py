"""Models that were made elsewhere, and are handed in as a folder."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id, target_name
from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import MAX_MODELS, RequestState
from cameo_ops.domain.transports import FILES
from cameo_ops.participants.programs.cluster import find_job, job_names
from cameo_ops.participants.programs.outputs import ModelFile, RankedSample
from cameo_ops.steps.calls import opening
from cameo_ops.steps.calls.held_calls import close_abandoned_calls, held_call
from cameo_ops.steps.calls.invitations import is_present_method
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.tasks.samples import bundles_of, digest_of, ordered_samples
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.sharing import share_out
from cameo_ops.store import queries
from cameo_ops.store.rows import Request, Server, read_all
from cameo_ops.store.tables import attempt, call, request, server_version, target

_SUBMITTING = 0xCA3E7  # with a server's id, an advisory lock: the tasks of a Slurm array may all hand in at once


@dataclass
class Submission:
    """What a folder holds for one round."""

    round: str
    stoichiometry_given: bool
    models: dict[int, list[ModelFile]] = field(default_factory=lambda: defaultdict(list))  # by target number
    # As for `cameo evaluate`: names rank nothing, and what was handed in before but is gone now becomes a miss.
    is_whole: bool = False


@dataclass
class Receipt:
    """What became of a submission, by target number."""

    new: set[int] = field(default_factory=set)
    faults: dict[int, str] = field(default_factory=dict)  # why its files were not taken
    skips: dict[int, tuple[str, str]] = field(default_factory=dict)  # the reason and detail, if it was not asked

    def refuse(self, number: int, fault: str) -> None:
        self.new.discard(number)
        self.faults[number] = fault

    def skip(self, skipped: Request) -> None:
        self.refuse(skipped.target, f"{skipped.reason} ({skipped.detail})")
        self.skips[skipped.target] = skipped.reason or "", skipped.detail


@dataclass(frozen=True)
class _EarlierRequest(Request):
    is_open: bool  # its call is blind, and still takes models
    digest: str | None  # of the files that were last handed in for it


@dataclass(frozen=True)
class _Delivery:
    """The samples of one target, ranked."""

    samples: Sequence[RankedSample]
    digest: str

    @property
    def listing(self) -> bytes:
        facts = [sample.facts for sample in self.samples]
        by_order = "a table" if facts[0].ranking_score is not None else "files" if facts[0].is_ranked else "nothing"
        lines = [
            f"Handed in, as ranked by: {facts[0].program or by_order}",
            *(PurePath(one.source).name for one in facts),
        ]
        return "".join(f"{line}\n" for line in lines).encode(errors="replace")


def find_submissions(
    services: Services, models: Iterable[ModelFile], round_name: str | None = None, stoichiometry_given: bool = False
) -> tuple[list[Submission], list[ModelFile]]:
    """Sort model files by round and target. Also returns the files that belong to no target.

    A path names its target, or within a named round the target's entry.
    """
    query = sa.select(target.c.round, target.c.number, target.c.entry)
    with services.engine.connect() as db:
        if round_name:
            query = query.where(target.c.round == queries.get_round(db, round_name).name)
        targets = db.execute(query).all()
    names = job_names({target_name(row.round, row.number): row for row in targets})
    entries = defaultdict(list)
    for row in targets if round_name else ():
        for name in {row.entry, short_pdb_id(row.entry)}:
            entries[name].append(row)
    aliases = job_names({name: rows[0] for name, rows in entries.items() if len(rows) == 1})
    submissions: dict[tuple[str, bool], Submission] = {}
    strays = []
    for model in models:
        if job := find_job(model.label, names) or find_job(model.label, aliases):
            named, was_told = job
            key = named.round, was_told or stoichiometry_given
            submissions.setdefault(key, Submission(*key)).models[named.number].append(model)
        else:
            strays.append(model)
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
        blind = {old.target: old.id for old in earlier.values() if old.is_open and old.state != RequestState.SKIPPED}
        receipt, deliveries = Receipt(), {}
        for number, models in sorted(submission.models.items()):
            known = earlier.get(number)
            try:
                samples = ordered_samples(models, by_name=not submission.is_whole)
            except InputError as error:
                receipt.refuse(number, error.message)
                continue
            samples = samples[:MAX_MODELS] if number in blind else samples
            deliveries[number] = _Delivery(samples, digest_of(samples, with_places=submission.is_whole))
            if known and known.state == RequestState.SKIPPED and known.server_version == server.version:
                receipt.skip(known)
            elif not known or known.digest != deliveries[number].digest:
                receipt.new.add(number)
        if punctual := {blind[number]: deliveries[number] for number in receipt.new & blind.keys()}:
            _deliver(services, punctual, replaces=True)
        if blind:
            checks.check_call(services, its_calls[0])  # so that a refusal shows while there is time to mend it
        gone = {number for number, old in earlier.items() if old.digest and number not in deliveries}
        changed = receipt.new | gone if submission.is_whole else receipt.new
        if asked := (changed - blind.keys()) | (numbers - earlier.keys()):
            _in_own_call(services, server, submission, asked, deliveries, receipt)
    return receipt


def _in_own_call(
    services: Services,
    server: Server,
    submission: Submission,
    asked: set[int],
    deliveries: Mapping[int, _Delivery],
    receipt: Receipt,
) -> None:
    given = submission.stoichiometry_given
    with held_call(services, submission.round, server, asked, stoichiometry_given=given) as number:
        this_call = (request.c.round == submission.round) & (request.c.call == number)
        with services.engine.connect() as db:
            requests = read_all(db, Request, sa.select(request).where(this_call))
        for skipped in requests:
            if skipped.target in receipt.new and skipped.state == RequestState.SKIPPED:
                receipt.skip(skipped)
        _deliver(services, {new.id: deliveries[new.target] for new in requests if new.target in receipt.new})
        with services.engine.begin() as db:
            missed = {"state": RequestState.FAILED, "reason": RequestReason.NOT_SUBMITTED}
            db.execute(sa.update(request).where(this_call, request.c.state == RequestState.PENDING).values(missed))


def _deliver(services: Services, deliveries: Mapping[int, _Delivery], *, replaces: bool = False) -> None:
    """Store the samples as the reply to each request, given by its id. The digest comes last, so a kill leaves none.

    Files that replace others of their request are stamped, so that going back to an earlier model counts.
    """

    def deliver(worker: Worker, request_id: int) -> None:
        delivery, started_at = deliveries[request_id], now()
        for bundle in bundles_of(delivery.samples, worker.call):
            intake.receive_files(services, request_id, bundle.files, FILES, replaces=replaces, samples=bundle.samples)
        with services.engine.begin() as db:
            row = {"request": request_id, "started_at": started_at, "seconds": 0, "detail": delivery.digest}
            db.execute(sa.insert(attempt).values(log=services.files.put(db, delivery.listing), **row))

    share_out(services, "Reading samples", deliver, list(deliveries), lambda key: len(deliveries[key].samples))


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
