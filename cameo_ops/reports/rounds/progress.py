"""How far a round has come, and what waits to be mailed."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date

import sqlalchemy as sa

from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import in_words
from cameo_ops.reports.rounds.results import round_results
from cameo_ops.store.corrections import WITHDRAWAL_REASON
from cameo_ops.store.queries import get_round
from cameo_ops.store.seals import late_seals
from cameo_ops.store.tables import entry, outbox, round_, target


@dataclass(frozen=True)
class Funnel:
    round: str
    entries: int
    targets: int
    not_selected: Counter[str]
    asked: int
    predicted: int
    scored: int
    missing: Counter[tuple[str, str]]  # first models without scores, by server and reason
    warnings: list[str]
    withdrawn: dict[str, str]  # each target's reason

    def lines(self) -> list[str]:
        return [
            f"{self.entries} entries, {self.targets} targets, {self.asked} requests, "
            f"{self.predicted} first models, {self.scored} scored",
            *(f"not selected: {count} × {in_words(reason)}" for reason, count in sorted(self.not_selected.items())),
            *(f"{server}: {count} × {in_words(reason)}" for (server, reason), count in sorted(self.missing.items())),
            *(f"withdrawn: {name}: {reason}" for name, reason in self.withdrawn.items()),
            *(f"warning: {warning}" for warning in self.warnings),
        ]


def funnel(db: sa.Connection, round_name: str) -> Funnel:
    reasons = db.scalars(sa.select(entry.c.reason).where(entry.c.round == round_name)).all()
    first = round_results(db, round_name, ranks=1)
    return Funnel(
        round=round_name,
        entries=len(reasons),
        targets=db.execute(sa.select(sa.func.count()).where(target.c.round == round_name)).scalar_one(),
        not_selected=Counter(reason for reason in reasons if reason),
        asked=sum(prediction.was_asked for prediction in first),
        predicted=sum(prediction.has_model for prediction in first),
        scored=sum(not prediction.reason for prediction in first),
        missing=Counter((prediction.server, prediction.reason) for prediction in first if prediction.reason),
        warnings=[*get_round(db, round_name).warnings, *late_seals(db, round_name)],
        withdrawn=withdrawn_targets(db, round_name),
    )


def withdrawn_targets(db: sa.Connection, round_name: str) -> dict[str, str]:
    """Return the reasons of a round's withdrawn targets, by name."""
    query = sa.select(target.c.number, WITHDRAWAL_REASON).where(target.c.round == round_name, target.c.is_withdrawn)
    return {target_name(round_name, number): reason or "" for number, reason in db.execute(query.order_by("number"))}


def withdrawn_by_entry(db: sa.Connection, week: date, policy: str) -> dict[str, dict[str, str]]:
    """Return a week's withdrawn targets as `withdrawn_targets` does, under the names of their entries."""
    query = sa.select(target, WITHDRAWAL_REASON).join(round_, round_.c.name == target.c.round)
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for row in db.execute(query.where(round_.c.week == week, round_.c.policy == policy, target.c.is_withdrawn)):
        found[row.entry][target_name(row.round, row.number)] = row.withdrawal_reason or ""
    return found


def latest_round(db: sa.Connection) -> str | None:
    return db.scalar(sa.select(round_.c.name).order_by(round_.c.created_at.desc()).limit(1))


def waiting_mails(db: sa.Connection) -> list[str]:
    """For each mail that is still to be sent, the error of its last attempt."""
    return list(db.scalars(sa.select(outbox.c.error).where(outbox.c.next_attempt_at.is_not(None))))
