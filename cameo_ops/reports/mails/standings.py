"""A closed call's results, arranged for comparing its servers with one another and with earlier weeks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import sqlalchemy as sa

from cameo_ops.domain.ids import target_name
from cameo_ops.domain.ligands import Relevance
from cameo_ops.reports.mails.estimation import Estimation, read_estimation
from cameo_ops.reports.mails.week import Week, read_week
from cameo_ops.reports.quality.estimates import Estimator
from cameo_ops.reports.rounds.results import Prediction, round_results
from cameo_ops.reports.visibility import Visitor
from cameo_ops.store import queries
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import call, request, server, server_version, target

EARLIER_WEEKS = 8


@dataclass(frozen=True)
class Participant:
    id: int
    name: str
    owner: str
    is_public: bool
    transport: str
    takes_ligands: bool

    def shown_to(self, owner: str) -> str:
        return Visitor(owner, is_participant=True).name_of(self)


@dataclass(frozen=True)
class Standings:
    round: str
    call: int
    is_blind: bool
    participants: Mapping[int, Participant]  # of the whole round
    predictions: Sequence[Prediction]  # of this call
    week: Week  # with the round's other calls that are as blind as this one
    earlier: Sequence[Week] = ()  # blind weeks before a blind call, the oldest first
    seconds: Mapping[tuple[int, str, int], float] = field(default_factory=dict)  # by server, target and rank
    estimation: Estimation = field(default_factory=Estimation)

    @cached_property
    def by_server(self) -> dict[int, list[Prediction]]:
        grouped = defaultdict(list)
        for prediction in self.predictions:
            grouped[prediction.server_id].append(prediction)
        return dict(grouped)

    def owners(self) -> dict[str, list[Participant]]:
        """Those who get this call's mails."""
        asked = (*self.by_server, *(one.server_id for one in self.estimation.estimators))
        return by_owner(self.participants[server_id] for server_id in asked)

    def predictors(self, servers: Iterable[Participant]) -> list[Participant]:
        return [server for server in servers if server.id in self.by_server]

    def estimators(self, servers: Iterable[Participant]) -> list[Estimator]:
        ids = {server.id for server in servers}
        return [one for one in self.estimation.estimators if one.server_id in ids]

    def record(self, score: str) -> list[Week]:
        """The earlier weeks whose values of this score can be set beside this week's."""
        return [week for week in self.earlier if week.versions.get(score) == self.week.versions.get(score)]

    def key(self, kind: str, recipient: str) -> str:
        return f"{kind}:{self.round}:{self.call}:{recipient.lower()}"


def by_owner(participants: Iterable[Participant]) -> dict[str, list[Participant]]:
    """One entry for an address, however it was capitalised. Baselines have nobody to tell."""
    spelling: dict[str, str] = {}
    grouped = defaultdict(list)
    for one in sorted(participants, key=lambda one: one.id):
        if one.transport != "baseline":
            grouped[spelling.setdefault(one.owner.lower(), one.owner)].append(one)
    return dict(grouped)


def read_standings(db: sa.Connection, of: Row, relevance: Relevance, ranks: int) -> Standings:
    predictions = round_results(db, of.round, relevance, ranks=ranks)
    earlier = [read_week(db, past.round, True) for past in (_earlier_calls(db, of) if of.is_blind else ())]
    return Standings(
        round=of.round,
        call=of.number,
        is_blind=of.is_blind,
        participants=participants_of(db, of),
        predictions=[one for one in predictions if one.call == of.number and not one.is_withdrawn],
        week=read_week(db, of.round, of.is_blind),
        earlier=earlier,
        seconds=_response_seconds(db, of),
        estimation=read_estimation(db, of),
    )


def participants_of(db: sa.Connection, of: Row) -> dict[int, Participant]:
    """The servers of the call's round, with today's owner and visibility."""
    asked = sa.select(request.c.server, request.c.server_version).where(request.c.round == of.round)
    rows = db.execute(
        sa.select(server, server_version.c.profile)
        .join(server_version, server_version.c.server == server.c.id)
        .where(sa.tuple_(server.c.id, server_version.c.number).in_(asked))
        .order_by(server_version.c.number)
    )
    return {
        row.id: Participant(
            row.id, row.name, row.owner, row.is_public, row.profile["transport"], "ligand" in row.profile["takes"]
        )
        for row in rows
    }


def _earlier_calls(db: sa.Connection, of: Row) -> list[Row]:
    latest = (
        sa.select(call.c.round, call.c.number)
        .where(call.c.is_blind, call.c.seal.is_not(None), call.c.closes_at < of.closes_at)
        .order_by(call.c.closes_at.desc())
    )
    return list(db.execute(latest.limit(EARLIER_WEEKS)))[::-1]


def _response_seconds(db: sa.Connection, of: Row) -> dict[tuple[int, str, int], float]:
    counted = queries.counted_models(of.round)
    sent_at = queries.delivered_at(counted.c.received_at)
    rows = db.execute(
        sa.select(request.c.server, request.c.target, counted.c.rank, counted.c.received_at, sent_at.label("sent_at"))
        .join(counted, counted.c.request == request.c.id)
        .join(target, queries.REQUEST_TARGET)
        .where(queries.of_call(of), ~target.c.is_withdrawn)
    )
    return {
        (row.server, target_name(of.round, row.target), row.rank): (row.received_at - row.sent_at).total_seconds()
        for row in rows
        if row.sent_at
    }
