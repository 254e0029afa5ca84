"""Counts: how far each server is with a round, and what the weeks have brought."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from cameo_ops.domain.entries import OligomericState
from cameo_ops.domain.rounds import RequestState
from cameo_ops.store import queries
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import (
    entry,
    estimate,
    evaluation,
    message,
    model,
    reference,
    request,
    target,
)


def server_counts(db: sa.Connection, rounds: Sequence[str]) -> Sequence[Row]:
    """By `server`: its requests that are `asked`, `delivered`, `answered` and `scored`, and its `latest` answer."""
    first = model.c.request == request.c.id, model.c.rank == 1, model.c.reason.is_(None)
    is_answered = sa.exists().where(*first) | sa.exists().where(estimate.c.request == request.c.id)
    is_scored = sa.exists().where(
        *first, evaluation.c.model == model.c.id, evaluation.c.is_current, evaluation.c.reason.is_(None)
    )
    counts = {"delivered": request.c.state == RequestState.SENT, "answered": is_answered, "scored": is_scored}
    latest = sa.select(sa.func.max(message.c.received_at)).where(message.c.request == request.c.id).scalar_subquery()
    return db.execute(
        sa.select(request.c.server, sa.func.count().label("asked"), sa.func.max(latest).label("latest"))
        .add_columns(*(sa.func.count().filter(holds).label(name) for name, holds in counts.items()))
        .where(request.c.round.in_(rounds), request.c.state != RequestState.SKIPPED)
        .group_by(request.c.server)
        .order_by(request.c.server)
    ).all()


@dataclass
class Release:
    """Of one round. Each counter but the first is of targets that are not withdrawn."""

    verdicts: Counter[str | None] = field(default_factory=Counter)  # of entries, by the reason to leave them out
    states: Counter[str | None] = field(default_factory=Counter)
    categories: Counter[str] = field(default_factory=Counter)
    methods: Counter[str | None] = field(default_factory=Counter)  # of those with a reference
    unreleased: Counter[str | None] = field(default_factory=Counter)  # of those without, by reason
    withdrawn: int = 0


def releases(db: sa.Connection, rounds: Sequence[str]) -> dict[str, Release]:
    found = {name: Release() for name in rounds}
    verdicts = sa.select(entry.c.round, entry.c.reason, sa.func.count()).where(entry.c.round.in_(rounds))
    for name, reason, count in db.execute(verdicts.group_by(entry.c.round, entry.c.reason)):
        found[name].verdicts[reason] = count
    facts = (target.c[name] for name in ("round", "polymers", "fewest_chains", "categories", "reference", "reason"))
    targets = sa.select(*facts, target.c.is_withdrawn, reference.c.method)
    targets = targets.outerjoin(reference, queries.TARGET_REFERENCE)
    for row in db.execute(targets.where(target.c.round.in_(rounds))):
        week = found[row.round]
        if row.is_withdrawn:
            week.withdrawn += 1
            continue
        week.states[OligomericState.of(len(row.polymers), row.fewest_chains)] += 1
        week.categories.update(row.categories)
        if row.reference:
            week.methods[row.method] += 1
        else:
            week.unreleased[row.reason] += 1
    return found
