"""Choosing the requests whose estimates a report is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.dialects.postgresql import ARRAY

from cameo_ops.domain.tasks import TaskName
from cameo_ops.reports.quality.packs import ESTIMATES, read_records
from cameo_ops.store.queries import of_task
from cameo_ops.store.tables import counted_request, round_, server
from cameo_ops.structure.arrays import Indices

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
        """The query of those that count: for each server and target or model, at most a blind one and another."""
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
        return query.where(*(condition for condition in conditions if condition is not True)).subquery("chosen")

    def round_names(self, db: sa.Connection) -> Sequence[str]:
        return db.scalars(sa.select(round_.c.name)).all() if self.rounds is None else self.rounds

    def estimates(self, db: sa.Connection, rounds: Sequence[str]) -> tuple[NDArray[Any], Indices, Indices]:
        """The records of `packs.ESTIMATES` in its rounds, the server of each, and the places of its `requests`."""
        servers = self.servers or db.scalars(sa.select(server.c.id).filter_by(task=self.task)).all()
        records, server_ids, round_of = read_records(db, ESTIMATES, rounds, servers)
        is_chosen = np.ones(len(records), bool)
        for field, wanted in {"call": self.call, "is_blind": self.blind}.items():
            if wanted is not None:
                is_chosen &= records[field] == wanted
        if self.targets is not None:
            place_of = {name: place for place, name in enumerate(rounds)}
            keys = [number * len(rounds) + place_of[name] for name, number in self.targets if name in place_of]
            is_chosen &= np.isin(records["target"].astype(int) * len(rounds) + round_of, keys)
        return records, server_ids, np.flatnonzero(is_chosen)


def _is_target(targets: Sequence[tuple[str, int]]) -> sa.ColumnElement[bool]:
    rounds = sa.literal([name for name, _ in targets], ARRAY(sa.Text))
    numbers = sa.literal([number for _, number in targets], ARRAY(sa.Integer))
    about = sa.tuple_(counted_request.c.round, counted_request.c.target)
    return about.in_(sa.select(sa.func.unnest(rounds), sa.func.unnest(numbers)))
