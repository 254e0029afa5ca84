"""Trying one server on one released target."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import sqlalchemy as sa

from cameo_ops import bundled
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id, target_name
from cameo_ops.domain.reasons import in_words
from cameo_ops.domain.rounds import TRIAL_ROUND, RequestState
from cameo_ops.participants.profile import Profile
from cameo_ops.steps.calls import closing, opening
from cameo_ops.steps.calls.cluster_inputs import is_blind_now
from cameo_ops.steps.calls.held_calls import holding
from cameo_ops.steps.calls.queries import targets_of
from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.replies import intake, routing
from cameo_ops.steps.rounds import references
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import call, message, message_check, request

_BUNDLED = ("1lfm", "2f91", "4zhl")


def bundled_round(services: Services) -> str:
    from cameo_ops.steps.rounds.custom import (
        create_custom_round,  # the science is slow to import, and the courier needs none
    )

    with services.engine.connect() as db:
        if not queries.find_round(db, TRIAL_ROUND):
            create_custom_round(services, TRIAL_ROUND, [bundled.bundled_file(pdb_id) for pdb_id in _BUNDLED])
    return TRIAL_ROUND


def start_trial(services: Services, server: Row) -> None:
    """For an owner on the site. The courier sends the request and finishes the trial. An earlier one ends now."""
    if server.task != "structure" or not server.transport.is_remote:
        raise InputError("only a web server that predicts structures can be tested here")
    target = choose_target(services, server, bundled_round(services), None)
    for earlier in open_trials(services, server.id):
        closing.close_call(services, TRIAL_ROUND, earlier.number)
    _uncapped(services, target, opening.open_own_call(services, TRIAL_ROUND, server, {target.number}), now())


def open_trials(services: Services, server_id: int | None = None) -> Sequence[Row]:
    query = sa.select(call).where(call.c.round == TRIAL_ROUND, call.c.seal.is_(None))
    if server_id:
        query = query.where(sa.exists().where(queries.REQUEST_CALL, request.c.server == server_id))
    with services.engine.connect() as db:
        return db.execute(query).all()


def finish_trials(services: Services) -> None:
    """Close and score those that are answered or overdue."""
    with services.engine.connect() as db:
        over = [trial for trial in open_trials(services) if opening.call_wait(db, trial).is_over]
    for trial in over:
        closing.close_call(services, TRIAL_ROUND, trial.number)
    for batch in scoring.plan_batches(services, TRIAL_ROUND):
        scoring.score_batch(services, TRIAL_ROUND, batch)


def choose_target(services: Services, server: Row, round_name: str, wanted: str | None) -> Row:
    """The shortest released target that the server takes, of those with that name or entry."""
    with services.engine.connect() as db:
        stored = queries.get_round(db, round_name)
        opening.servers_for(db, stored, [server.name])
        if is_blind_now(db, stored):
            raise InputError(f"round {round_name} is live, so none of its targets is released")
    references.prepare_references(services, round_name)
    with services.engine.connect() as db:
        targets = [row for row in targets_of(db, round_name) if row.reference and _is_named(row, wanted)]
    if not targets:
        raise InputError(f"round {round_name} has no released target{f' named {wanted}' if wanted else ''}")
    profile = Profile(**server.profile)
    refusals = {row.number: profile.refusal(queries.target_polymers(row), row.categories) for row in targets}
    if not (taken := [row for row in targets if not refusals[row.number]]):
        causes = "; ".join(
            sorted({f"{in_words(refusal[0])}: {refusal[1]}" for refusal in refusals.values() if refusal})[:3]
        )
        raise InputError(f"{server.name} takes no such target of {round_name} ({causes}). --round names another round")
    return min(taken, key=lambda row: sum(len(polymer.sequence) for polymer in queries.target_polymers(row)))


def _is_named(row: Row, wanted: str | None) -> bool:
    names = target_name(row.round, row.number), row.entry, short_pdb_id(row.entry)
    return not wanted or wanted.strip().lower() in map(str.lower, names)


@contextmanager
def held_request(services: Services, server: Row, target: Row) -> Iterator[Row]:
    """In a call of its own, which is sealed afterwards."""
    with holding(services, target.round) as holder:
        number = opening.open_own_call(services, target.round, server, {target.number}, holder=holder)
        yield _uncapped(services, target, number, None)


def _uncapped(services: Services, target: Row, number: int, due_at: datetime | None) -> Row:
    """The one request of that call. A cap is for whole weeks."""
    this_request = (request.c.round == target.round) & (request.c.call == number)
    pending = {"state": RequestState.PENDING, "reason": None, "detail": "", "next_attempt_at": due_at}
    with services.engine.begin() as db:
        db.execute(sa.update(request).where(this_request, request.c.state == RequestState.SKIPPED).values(pending))
        return db.execute(sa.select(request).where(this_request)).one()


def replies_to(services: Services, asked: Row) -> tuple[list[Row], bool]:
    """The messages so far, checked, and whether one of them is more than an acknowledgement."""
    with services.engine.connect() as db:
        its_call = db.execute(sa.select(call).where(call.c.round == asked.round, call.c.number == asked.call)).one()
    routing.route_all(services)
    intake.check_call(services, its_call)
    with services.engine.connect() as db:
        is_answered = db.scalar(sa.select(intake.IS_ANSWERED).select_from(request).where(request.c.id == asked.id))
        replies = db.execute(
            sa.select(message, message_check.c.reason, message_check.c.detail)
            .join(message_check, message_check.c.message == message.c.id)
            .where(message.c.request == asked.id, message_check.c.next_attempt_at.is_(None))
            .order_by(message.c.id)
        ).all()
    return list(replies), bool(is_answered)
