"""Which requests for estimates, or for models with their own, a pool of residues is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, distinct_on

from cameo_ops.domain.rounds import RequestState
from cameo_ops.store import queries
from cameo_ops.store.tables import call, request

_COLUMNS = ("id", "round", "call", "server", "server_version", "target", "judged_model")


@dataclass(frozen=True)
class Scope:
    of_quality: bool = False
    rounds: Sequence[str] | None = None
    call: int | None = None
    servers: tuple[int, ...] = ()  # all, if empty
    blind: bool | None = None  # None mixes both
    targets: Sequence[tuple[str, int]] | None = None  # by round and number

    def requests(self) -> sa.Subquery:
        """Those that were not skipped: one for each server and target, or model to judge.

        Of several, the blind one counts, or else the latest.
        """
        query = self.every_request()
        if not self.blind:  # a round has one blind call, so that needs no sorting
            same = request.c.server, request.c.judged_model, request.c.target, request.c.round.collate("C")
            query = query.ext(distinct_on(*same)).order_by(*same, call.c.is_blind.desc(), request.c.call.desc())
        return query.subquery("chosen")

    def every_request(self) -> sa.Select[*tuple[Any, ...]]:
        """That was not skipped."""
        conditions = (
            request.c.state != RequestState.SKIPPED,
            request.c.judged_model.is_not(None) if self.of_quality else request.c.judged_model.is_(None),
            self.rounds is None or request.c.round.in_(self.rounds),
            self.call is None or call.c.number == self.call,
            not self.servers or request.c.server.in_(self.servers),
            self.blind is None or call.c.is_blind == self.blind,
            self.targets is None or _is_target(self.targets),
        )
        return (
            sa.select(*(request.c[name] for name in _COLUMNS))
            .select_from(request)
            .join(call, queries.REQUEST_CALL)
            .where(*(condition for condition in conditions if condition is not True))
        )


def _is_target(targets: Sequence[tuple[str, int]]) -> sa.ColumnElement[bool]:
    rounds = sa.literal([name for name, _ in targets], ARRAY(sa.Text))
    numbers = sa.literal([number for _, number in targets], ARRAY(sa.Integer))
    return sa.tuple_(request.c.round, request.c.target).in_(sa.select(sa.func.unnest(rounds), sa.func.unnest(numbers)))
