"""The operator's weekly digest: how the round went, and what waits for a person."""

from collections import Counter
from dataclasses import dataclass, field
from math import inf

import sqlalchemy as sa

from cameo_ops.domain.reasons import RequestReason
from cameo_ops.mail.letter import Letter, MailKind
from cameo_ops.ranking.pairs import places
from cameo_ops.reports.mails.alert import Alert, alert_for
from cameo_ops.reports.mails.call_results import CallResults
from cameo_ops.reports.mails.outcomes import UNCHECKED, outcome_of
from cameo_ops.reports.rankings.filters import RankingFilter
from cameo_ops.reports.rankings.ranking import IN_PAIRS
from cameo_ops.store.queries import get_round
from cameo_ops.store.rows import Call, Server
from cameo_ops.store.seals import late_seals
from cameo_ops.store.tables import entry, outbox, target, unrouted


@dataclass(frozen=True)
class RoundState:
    """What the digest says beyond the servers' results."""

    entries: int
    targets: int
    seal: str | None
    not_selected: Counter[str] = field(default_factory=Counter)
    without_reference: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    late_seals: list[str] = field(default_factory=list)
    unrouted: int = 0
    waiting: Counter[str] = field(default_factory=Counter)  # mails that have failed so far, by error
    undeliverable: list[str] = field(default_factory=list)  # addresses, since the call opened


@dataclass(frozen=True)
class ServerLine:
    """One server's row in the digest."""

    name: str
    counts: Counter[str]  # of first models, by outcome
    asked: int
    place: int | None  # in the ranking of the round
    seconds: float | None
    others_seconds: float | None  # on the same targets
    reasons: Counter[str]  # of the first models that did not come or were refused
    alert: Alert | None


def read_round_state(db: sa.Connection, call: Call) -> RoundState:
    """Read what became of a round's entries and targets, and which mail is stuck."""
    entries = db.scalars(sa.select(entry.c.reason).where(entry.c.round == call.round)).all()
    targets = db.scalars(sa.select(target.c.reason).where(target.c.round == call.round)).all()
    failed = sa.select(outbox.c.recipient, outbox.c.error).where(outbox.c.sent_at.is_(None), outbox.c.error != "")
    given_up = failed.where(outbox.c.next_attempt_at.is_(None), outbox.c.created_at >= call.opens_at)
    return RoundState(
        entries=len(entries),
        targets=len(targets),
        seal=call.seal,
        not_selected=Counter(filter(None, entries)),
        without_reference=Counter(filter(None, targets)),
        warnings=get_round(db, call.round).warnings,
        late_seals=late_seals(db, call.round),
        unrouted=db.scalars(sa.select(sa.func.count()).where(unrouted.c.is_waiting)).one(),
        waiting=Counter(row.error for row in db.execute(failed.where(outbox.c.next_attempt_at.is_not(None)))),
        undeliverable=sorted({row.recipient for row in db.execute(given_up)}),
    )


def digest_key(round_name: str, call_number: int) -> str:
    return f"{MailKind.DIGEST}:{round_name}:{call_number}"


def digest_letter(results: CallResults, state: RoundState, operator: str, margin: float) -> Letter:
    """Return the operator's digest of a call. `margin` is that of the alerts."""
    place_of = dict(zip(results.week.servers, places(results.week.cells[RankingFilter.score.name]), strict=True))
    servers = (results.participants[server_id] for server_id in results.by_server)
    lines = [_line(results, server, place_of.get(server.id), margin) for server in servers]
    first = [prediction for prediction in results.predictions if prediction.model == 1]
    context = {
        "is_blind": results.is_blind,
        "state": state,
        "lines": sorted(lines, key=lambda line: (line.place or inf, line.name.lower())),
        "rule": IN_PAIRS,
        "estimators": results.estimation.estimators,
        "shared_models": results.estimation.shared_models,
        "scored": sum(not prediction.reason for prediction in first),
        "not_scored": Counter(
            prediction.reason
            for prediction in first
            if prediction.has_model and prediction.reason and prediction.reason not in state.without_reference
        ),
        "not_sent": sum(prediction.reason == RequestReason.NOT_SENT for prediction in first),
    }
    key = digest_key(results.round, results.call)
    return Letter(MailKind.DIGEST, key, operator, f"Digest of round {results.round}", context)


def _line(results: CallResults, server: Server, place: int | None, margin: float) -> ServerLine:
    asked = [first for first in results.by_server[server.id] if first.model == 1 and first.was_asked]
    missing = (first for first in asked if not (first.has_model or first.reason in UNCHECKED))
    times = results.response_times(server)
    return ServerLine(
        name=server.name,
        counts=Counter(outcome_of(first).value for first in asked),
        asked=len(asked),
        place=place,
        seconds=times.own if times else None,
        others_seconds=times.others if times else None,
        reasons=Counter(str(first.reason) for first in missing),
        alert=None if server.transport.is_built_in else alert_for(results, server, margin),
    )
