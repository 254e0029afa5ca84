"""A closed call's results, arranged for comparing its servers with one another and with earlier weeks."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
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
from cameo_ops.store.rows import Call, Server
from cameo_ops.store.tables import call, evaluation, request, server_version, target

EARLIER_WEEKS = 8

_SCORES = [score.name for score in (*MODEL_SCORES, *LIGAND_MEANS)]
_COLUMNS = [
    *("target", "entry", "server", "method_version", "model", "blind", "outcome", "reason", "detail"),
    *("response_seconds", *_SCORES),
]

_Seconds = Mapping[tuple[int, str, int], float]  # response times, by server, target and rank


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
    predictions: Sequence[Prediction]  # of this call: the first models, and the further ones that were refused
    week: ScoredWeek  # with the round's other calls that are as blind as this one
    earlier: Sequence[ScoredWeek] = ()  # blind weeks before a blind call, the oldest first
    seconds: _Seconds = field(default_factory=dict)
    estimation: Estimation = field(default_factory=Estimation)
    lines: Mapping[int, Sequence[tuple[object, ...]]] = field(default_factory=dict)  # of `score_line`, by server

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
        own, others = self._first_seconds.get(server.id, {}), defaultdict(list)
        for server_id in self._first_seconds.keys() - baselines - {server.id}:
            for name, seconds in self._first_seconds[server_id].items():
                others[name].append(seconds)
        if not own:
            return None
        shared = own.keys() & others.keys()
        theirs = median(median(others[name]) for name in shared) if shared else None
        paired = median(own[name] for name in shared or own)
        return ResponseTimes(median(own.values()), max(own.values()), paired, theirs)

    @cached_property
    def _first_seconds(self) -> dict[int, dict[str, float]]:
        """The response times of first models, by server and target."""
        first: dict[int, dict[str, float]] = {}
        for (server_id, name, rank), seconds in self.seconds.items():
            if rank == 1:
                first.setdefault(server_id, {})[name] = seconds
        return first

    def scores_file(self, servers: Sequence[Server]) -> dict[str, bytes]:
        """Return these servers' scores as an attachment by its name, or nothing if there are no servers."""
        records = [dict(zip(_COLUMNS, line, strict=True)) for server in servers for line in self.lines[server.id]]
        return {f"scores-{self.round}.csv": csv_bytes(_COLUMNS, records)} if records else {}

    def mail_key(self, kind: str, recipient: str) -> str:
        return f"{kind}:{self.round}:{self.call}:{recipient.lower()}"


def score_line(prediction: Prediction, seconds: _Seconds) -> tuple[object, ...]:
    """Return a prediction's line of the attachment. Lines share their words, so they take little memory."""
    waited = seconds.get((prediction.server_id, prediction.target, prediction.model))
    scores, unscored = prediction.scores, prediction.unscored
    values = [f"{scores[name]:.4f}" if name in scores else str(unscored.get(name, "")) for name in _SCORES]
    return (
        prediction.target,
        # A spreadsheet would read the short id 5E83 as a number.
        long_pdb_id(prediction.pdb_id) if prediction.pdb_id else prediction.entry,
        *(prediction.server, prediction.method_version, prediction.model, prediction.blind),
        *(outcome_of(prediction), prediction.reason, prediction.detail, None if waited is None else round(waited)),
        *map(sys.intern, values),
    )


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
    seconds, predictions, lines = _response_seconds(db, call_, ranks), [], defaultdict(list)
    for listed in _predictions(db, call_.round, relevance, ranks):
        if listed.call == call_.number and not listed.is_withdrawn:
            lines[listed.server_id].append(score_line(listed, seconds))
            if listed.model == 1 or not listed.has_model:
                predictions.append(_slimmed(listed))
    earlier = [read_week(db, name, True) for name in (_earlier_rounds(db, call_) if call_.is_blind else ())]
    return CallResults(
        round=call_.round,
        call=call_.number,
        is_blind=call_.is_blind,
        participants=participants_of(db, call_),
        predictions=predictions,
        week=read_week(db, call_.round, call_.is_blind),
        earlier=earlier,
        seconds=seconds,
        estimation=read_estimation(db, call_),
        lines=dict(lines),
    )


def _slimmed(prediction: Prediction) -> Prediction:
    """Drop what takes most room, and no mail speaks of: the ligands that do not count, and binding sites."""
    ligands = tuple(replace(ligand, binding_site=()) for ligand in prediction.ligands if ligand.relevant)
    return replace(prediction, ligands=ligands) if prediction.ligands else prediction


def _predictions(db: sa.Connection, round_name: str, relevance: Relevance, ranks: int) -> Iterator[Prediction]:
    """Yield `round_results`, read target by target: a large round's would take half a gigabyte at once.

    A round that is half rescored is read whole, since each target's scores are then held against all the others'.
    """
    counted = queries.counted_models(round_name)
    scorers = sa.select(evaluation.c.scorer).join(counted, counted.c.id == evaluation.c.model)
    is_mixed = len(db.scalars(scorers.where(evaluation.c.is_current).distinct()).all()) > 1
    numbers = db.scalars(sa.select(target.c.number).filter_by(round=round_name).order_by(target.c.number)).all()
    for number in [None] if is_mixed else numbers:
        yield from round_results(db, round_name, relevance, number, ranks)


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


def _response_seconds(db: sa.Connection, call_: Call, ranks: int) -> _Seconds:
    counted = queries.counted_models(call_.round)
    sent_at = queries.delivered_at(counted.c.received_at)
    rows = db.execute(
        sa.select(request.c.server, request.c.target, counted.c.rank, counted.c.received_at, sent_at.label("sent_at"))
        .join(counted, counted.c.request == request.c.id)
        .join(target, queries.REQUEST_TARGET)
        .where(queries.of_call(call_), ~target.c.is_withdrawn, counted.c.rank <= ranks)
    )
    return {
        (row.server, target_name(call_.round, row.target), row.rank): (row.received_at - row.sent_at).total_seconds()
        for row in rows
        if row.sent_at
    }
