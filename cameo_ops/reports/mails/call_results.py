"""A closed call's results, arranged for comparing its servers with one another and with earlier weeks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median

import sqlalchemy as sa

from cameo_ops.domain.ids import long_pdb_id, target_name
from cameo_ops.domain.ligands import Relevance
from cameo_ops.domain.scores import LIGAND_MEANS, MODEL_SCORES
from cameo_ops.reports.mails.estimation import Estimation, Estimator, read_estimation
from cameo_ops.reports.mails.outcomes import outcome_of
from cameo_ops.reports.mails.week import ScoredWeek, read_week
from cameo_ops.reports.rounds.results import Prediction, round_results
from cameo_ops.reports.spreadsheets import csv_bytes
from cameo_ops.store import queries
from cameo_ops.store.rows import Call, Server, fields_of
from cameo_ops.store.tables import call, request, server_version, target

EARLIER_WEEKS = 8


@dataclass(frozen=True)
class ResponseTimes:
    """The seconds that a server's first models took."""

    median: float
    longest: float
    own: float  # its median on the targets that others answered too, or on all if there are no such
    others: float | None  # their median on those targets, baselines apart


@dataclass(frozen=True)
class CallResults:
    """All that the summaries, the alerts and the digest of one call are made from."""

    round: str
    call: int
    is_blind: bool
    participants: Mapping[int, Server]  # of the whole round
    predictions: Sequence[Prediction]  # of this call
    week: ScoredWeek  # with the round's other calls that are as blind as this one
    earlier: Sequence[ScoredWeek] = ()  # blind weeks before a blind call, the oldest first
    seconds: Mapping[tuple[int, str, int], float] = field(default_factory=dict)  # by server, target and rank
    estimation: Estimation = field(default_factory=Estimation)

    @cached_property
    def by_server(self) -> dict[int, list[Prediction]]:
        """The predictions by server id."""
        grouped = defaultdict(list)
        for prediction in self.predictions:
            grouped[prediction.server_id].append(prediction)
        return dict(grouped)

    def owners(self) -> dict[str, list[Server]]:
        """Return the servers of each owner who gets this call's mails."""
        asked = (*self.by_server, *(estimator.server_id for estimator in self.estimation.estimators))
        return by_owner(self.participants[server_id] for server_id in asked)

    def predictors(self, servers: Iterable[Server]) -> list[Server]:
        """Return those of these servers that the call asked for structures."""
        return [server for server in servers if server.id in self.by_server]

    def estimators(self, servers: Iterable[Server]) -> list[Estimator]:
        """Return the results of those of these servers that the call asked for quality estimates."""
        ids = {server.id for server in servers}
        return [estimator for estimator in self.estimation.estimators if estimator.server_id in ids]

    def comparable_weeks(self, score: str) -> list[ScoredWeek]:
        """Return the earlier weeks that have the same version of this score as this week."""
        return [week for week in self.earlier if week.versions.get(score) == self.week.versions.get(score)]

    def response_times(self, server: Server) -> ResponseTimes | None:
        """Return a server's response times, or None if it sent no first model that has one."""
        baselines = {other.id for other in self.participants.values() if other.transport.is_built_in}
        own, others = {}, defaultdict(list)
        for (server_id, name, rank), seconds in self.seconds.items():
            if rank == 1 and server_id == server.id:
                own[name] = seconds
            elif rank == 1 and server_id not in baselines:
                others[name].append(seconds)
        if not own:
            return None
        shared = own.keys() & others.keys()
        theirs = median(median(others[name]) for name in shared) if shared else None
        paired = median(own[name] for name in shared or own)
        return ResponseTimes(median(own.values()), max(own.values()), paired, theirs)

    def scores_file(self, servers: Sequence[Server]) -> dict[str, bytes]:
        """Return these servers' scores as an attachment by its name, or nothing if there are no servers."""
        records = [self._record(prediction) for server in servers for prediction in self.by_server[server.id]]
        return {f"scores-{self.round}.csv": csv_bytes(list(records[0]), records)} if records else {}

    def _record(self, prediction: Prediction) -> dict[str, object]:
        seconds = self.seconds.get((prediction.server_id, prediction.target, prediction.model))
        values = prediction.unscored | {name: f"{value:.4f}" for name, value in prediction.scores.items()}
        return {
            "target": prediction.target,
            # A spreadsheet would read the short id 5E83 as a number.
            "entry": long_pdb_id(prediction.pdb_id) if prediction.pdb_id else prediction.entry,
            **fields_of(prediction, "server", "method_version", "model", "blind"),
            "outcome": outcome_of(prediction),
            "reason": prediction.reason,
            "detail": prediction.detail,
            "response_seconds": None if seconds is None else round(seconds),
            **{score.name: values.get(score.name) for score in (*MODEL_SCORES, *LIGAND_MEANS)},
        }

    def mail_key(self, kind: str, recipient: str) -> str:
        return f"{kind}:{self.round}:{self.call}:{recipient.lower()}"


def by_owner(servers: Iterable[Server]) -> dict[str, list[Server]]:
    """Group servers by their owner's address, however it was capitalised. Baselines have nobody to tell."""
    spelling: dict[str, str] = {}
    grouped = defaultdict(list)
    for server in sorted(servers, key=lambda server: server.id):
        if not server.transport.is_built_in:
            grouped[spelling.setdefault(server.owner.lower(), server.owner)].append(server)
    return dict(grouped)


def read_call_results(db: sa.Connection, call_: Call, relevance: Relevance, ranks: int) -> CallResults:
    """Read a closed call's results, with its models up to `ranks`."""
    predictions = round_results(db, call_.round, relevance, ranks=ranks)
    earlier = [read_week(db, name, True) for name in (_earlier_rounds(db, call_) if call_.is_blind else ())]
    return CallResults(
        round=call_.round,
        call=call_.number,
        is_blind=call_.is_blind,
        participants=participants_of(db, call_),
        predictions=[listed for listed in predictions if listed.call == call_.number and not listed.is_withdrawn],
        week=read_week(db, call_.round, call_.is_blind),
        earlier=earlier,
        seconds=_response_seconds(db, call_),
        estimation=read_estimation(db, call_),
    )


def participants_of(db: sa.Connection, call_: Call) -> dict[int, Server]:
    """Return the servers of the call's round by id, with today's owner and visibility, and the profile last asked."""
    asked = sa.select(request.c.server, request.c.server_version).where(request.c.round == call_.round)
    was_asked = sa.tuple_(server_version.c.server, server_version.c.number).in_(asked)
    return {server.id: server for server in queries.read_servers(db, was_asked)}


def _earlier_rounds(db: sa.Connection, call_: Call) -> list[str]:
    latest = (
        sa.select(call.c.round)
        .where(call.c.is_blind, call.c.seal.is_not(None), call.c.closes_at < call_.closes_at)
        .order_by(call.c.closes_at.desc())
    )
    return list(db.scalars(latest.limit(EARLIER_WEEKS)))[::-1]


def _response_seconds(db: sa.Connection, call_: Call) -> dict[tuple[int, str, int], float]:
    counted = queries.counted_models(call_.round)
    sent_at = queries.delivered_at(counted.c.received_at)
    rows = db.execute(
        sa.select(request.c.server, request.c.target, counted.c.rank, counted.c.received_at, sent_at.label("sent_at"))
        .join(counted, counted.c.request == request.c.id)
        .join(target, queries.REQUEST_TARGET)
        .where(queries.of_call(call_), ~target.c.is_withdrawn)
    )
    return {
        (row.server, target_name(call_.round, row.target), row.rank): (row.received_at - row.sent_at).total_seconds()
        for row in rows
        if row.sent_at
    }
