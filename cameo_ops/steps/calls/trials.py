"""Trying one server on one released target."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from cameo_ops import bundled
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.reasons import in_words
from cameo_ops.domain.rounds import TRIAL_ROUND, RequestState
from cameo_ops.domain.tasks import TaskName
from cameo_ops.participants.profile import Profile
from cameo_ops.steps.calls import closing, opening
from cameo_ops.steps.calls.held_calls import held_call
from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.replies import routing
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.rounds import references
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.rows import Request, Server, StoredTarget, read_all, read_one
from cameo_ops.store.tables import call, message, message_check, request

_BUNDLED = ("1lfm", "2f91", "4zhl")


@dataclass(frozen=True)
class CheckedReply:
    """How a reply came, and the verdict on it as a whole."""

    channel: str
    reason: str | None
    detail: str


def bundled_round(services: Services) -> str:
    """Return the name of the round of bundled targets, which is made on first use."""
    # The science is slow to import, and the courier needs none.
    from cameo_ops.steps.rounds.custom.creation import create_custom_round

    with services.engine.connect() as db:
        if not queries.find_round(db, TRIAL_ROUND):
            create_custom_round(services, TRIAL_ROUND, [bundled.bundled_file(pdb_id) for pdb_id in _BUNDLED])
    return TRIAL_ROUND


def can_start_trial(server: Server) -> bool:
    """Whether its owner can have a server tested from the site."""
    return server.task == TaskName.STRUCTURE and server.transport.is_remote


def start_trial(services: Services, server: Server) -> None:
    """Ask a web server about a bundled target, and end its earlier trial. The courier sends it and finishes it."""
    if not can_start_trial(server):
        raise InputError("only a web server that predicts structures can be tested here")
    target = choose_target(services, server, bundled_round(services), None)
    asks_it = sa.exists().where(queries.REQUEST_CALL, request.c.server == server.id)
    with services.engine.connect() as db:
        open_trials = closing.unsealed_calls(db, call.c.round == TRIAL_ROUND, asks_it)
    for earlier in open_trials:
        closing.close_call(services, TRIAL_ROUND, earlier.number)
    _uncap(services, TRIAL_ROUND, opening.open_own_call(services, TRIAL_ROUND, server, {target.number}), now())


def finish_trials(services: Services) -> None:
    """Close and score the trials that are answered or overdue."""
    closing.close_due_calls(services, TRIAL_ROUND)
    for batch in scoring.plan_batches(services, TRIAL_ROUND):
        scoring.score_batch(services, TRIAL_ROUND, batch)


def choose_target(services: Services, server: Server, round_name: str, wanted: str | None) -> StoredTarget:
    """Return the shortest released target that the server takes, of those with the `wanted` name or entry."""
    with services.engine.connect() as db:
        stored = queries.get_round(db, round_name)
        opening.servers_for(db, stored, [server.name])
        if opening.is_blind_now(db, stored):
            raise InputError(f"round {round_name} is live, so none of its targets is released")
    references.prepare_references(services, round_name)
    with services.engine.connect() as db:
        targets = [target for target in queries.targets_of(db, round_name) if target.reference]
    if wanted:
        targets = [target for target in targets if _has_name(target, wanted)]
    if not targets:
        raise InputError(f"round {round_name} has no released target{f' named {wanted}' if wanted else ''}")
    profile = Profile(**server.profile)
    refusals = {target.number: profile.refusal(target.polymers, target.categories) for target in targets}
    if not (taken := [target for target in targets if not refusals[target.number]]):
        distinct = {f"{in_words(reason)}: {detail}" for reason, detail in filter(None, refusals.values())}
        causes = "; ".join(sorted(distinct)[:3])
        raise InputError(f"{server.name} takes no such target of {round_name} ({causes}). --round names another round")
    return min(taken, key=lambda target: sum(len(polymer.sequence) for polymer in target.polymers))


def _has_name(target: StoredTarget, name: str) -> bool:
    return name.strip().lower() in map(str.lower, (target.name, target.entry, short_pdb_id(target.entry)))


@contextmanager
def trial_request(services: Services, server: Server, target: StoredTarget) -> Iterator[Request]:
    """Yield a request for the caller to send or run, in a call of its own that is sealed afterwards."""
    with held_call(services, target.round, server, {target.number}) as number:
        yield _uncap(services, target.round, number, None)


def _uncap(services: Services, round_name: str, number: int, due_at: datetime | None) -> Request:
    """Return a trial call's only request, pending even if it is past the server's cap, which is for whole weeks."""
    this_request = (request.c.round == round_name) & (request.c.call == number)
    pending = {"state": RequestState.PENDING, "reason": None, "detail": "", "next_attempt_at": due_at}
    with services.engine.begin() as db:
        db.execute(sa.update(request).where(this_request, request.c.state == RequestState.SKIPPED).values(pending))
        return read_one(db, Request, sa.select(request).where(this_request))


def replies_to(services: Services, asked: Request) -> tuple[list[CheckedReply], bool]:
    """Check and return the replies so far, and whether one of them is more than an acknowledgement."""
    with services.engine.connect() as db:
        its_call = queries.get_call(db, asked.round, asked.call)
    routing.route_all(services)
    checks.check_call(services, its_call)
    checked = (
        sa.select(message.c.channel, message_check.c.reason, message_check.c.detail)
        .join(message_check, message_check.c.message == message.c.id)
        .where(message.c.request == asked.id, message_check.c.next_attempt_at.is_(None))
    )
    with services.engine.connect() as db:
        is_answered = db.scalar(sa.select(intake.IS_ANSWERED).select_from(request).where(request.c.id == asked.id))
        return read_all(db, CheckedReply, checked.order_by(message.c.id)), bool(is_answered)
