"""How far a round has come, and what waits to be mailed."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date

import sqlalchemy as sa

from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import in_words
from cameo_ops.reports.rounds.overview import tally_rounds
from cameo_ops.reports.rounds.results import Prediction, round_results
from cameo_ops.store.corrections import WITHDRAWAL_REASON
from cameo_ops.store.queries import get_round
from cameo_ops.store.seals import late_seals
from cameo_ops.store.tables import outbox, round_, target


@dataclass(frozen=True)
class Funnel:
    """How much is left at each stage of a round, from its entries to its scored first models."""

    entries: int
    targets: int
    asked: int
    predicted: int
    scored: int
    not_selected: Counter[str]  # entries, by reason
    first_models: list[Prediction]
    warnings: list[str]
    withdrawn: dict[str, str]  # each target's reason

    def lines(self) -> list[str]:
        missing = Counter((first.server, first.reason) for first in self.first_models if first.reason)
        return [
            f"{self.entries} entries, {self.targets} targets, {self.asked} requests, "
            f"{self.predicted} first models, {self.scored} scored",
            *(f"not selected: {count} × {in_words(reason)}" for reason, count in sorted(self.not_selected.items())),
            *(f"{server}: {count} × {in_words(reason)}" for (server, reason), count in sorted(missing.items())),
            *(f"withdrawn: {name}: {reason}" for name, reason in self.withdrawn.items()),
            *(f"warning: {warning}" for warning in self.warnings),
        ]


def funnel(db: sa.Connection, round_name: str) -> Funnel:
    """Count a round's stages, for the terminal, the tasks' logs and the operator's pages alike."""
    first_models, tally = round_results(db, round_name, ranks=1), tally_rounds(db, [round_name])[round_name]
    return Funnel(
        entries=tally.verdicts.total(),
        targets=tally.states.total() + tally.withdrawn,
        asked=sum(prediction.was_asked for prediction in first_models),
        predicted=sum(prediction.has_model for prediction in first_models),
        scored=sum(not prediction.reason for prediction in first_models),
        not_selected=Counter({reason: count for reason, count in tally.verdicts.items() if reason}),
        first_models=first_models,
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
    by_entry: dict[str, dict[str, str]] = defaultdict(dict)
    for row in db.execute(query.where(round_.c.week == week, round_.c.policy == policy, target.c.is_withdrawn)):
        by_entry[row.entry][target_name(row.round, row.number)] = row.withdrawal_reason or ""
    return by_entry


def latest_round(db: sa.Connection) -> str | None:
    return db.scalar(sa.select(round_.c.name).order_by(round_.c.created_at.desc()).limit(1))


def waiting_mails(db: sa.Connection) -> list[str]:
    """Return the error of the last attempt at each mail that is still to be sent."""
    return list(db.scalars(sa.select(outbox.c.error).where(outbox.c.next_attempt_at.is_not(None))))
