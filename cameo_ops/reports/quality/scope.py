"""Choosing the requests whose estimates a report is about."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, distinct_on

from cameo_ops.domain.tasks import TaskName
from cameo_ops.store.queries import of_task
from cameo_ops.store.tables import counted_request

_COLUMNS = ("id", "round", "call", "server", "server_version", "target", "judged_model", "is_blind")


@dataclass(frozen=True)
class Scope:
    """The requests of a task that meet some conditions. None is no condition."""

    task: TaskName
    rounds: Sequence[str] | None = None
    call: int | None = None
    servers: tuple[int, ...] = ()  # all, if empty
    blind: bool | None = None
    targets: Sequence[tuple[str, int]] | None = None  # by round and number

    def requests(self) -> sa.Subquery:
        """The query of those that count: one for each server and target or model. A blind one goes before another."""
        counted = counted_request.c
        conditions = (
            of_task(self.task, counted.server),
            self.rounds is None or counted.round.in_(self.rounds),
            self.call is None or counted.call == self.call,
            not self.servers or counted.server.in_(self.servers),
            self.blind is None or counted.is_blind == self.blind,
            self.targets is None or _is_target(self.targets),
        )
        query = sa.select(*(counted[name] for name in _COLUMNS))
        query = query.where(*(condition for condition in conditions if condition is not True))
        if self.blind is None:
            same = counted.server, counted.judged_model, counted.target, counted.round.collate("C")
            query = query.ext(distinct_on(*same)).order_by(*same, counted.is_blind.desc())
        return query.subquery("chosen")


def _is_target(targets: Sequence[tuple[str, int]]) -> sa.ColumnElement[bool]:
    rounds = sa.literal([name for name, _ in targets], ARRAY(sa.Text))
    numbers = sa.literal([number for _, number in targets], ARRAY(sa.Integer))
    about = sa.tuple_(counted_request.c.round, counted_request.c.target)
    return about.in_(sa.select(sa.func.unnest(rounds), sa.func.unnest(numbers)))
