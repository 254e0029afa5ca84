"""The performance alert: predictions far below the other servers', and a week far below the server's own record."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import median

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.mail.letter import Letter, MailKind
from cameo_ops.ranking.alerts import MARGINS, Drop, drop_from_record, is_far_below
from cameo_ops.reports.mails.findings import Details, findings
from cameo_ops.reports.mails.spreadsheet import scores_file
from cameo_ops.reports.mails.standings import Participant, Standings
from cameo_ops.reports.mails.week import MEASURES
from cameo_ops.reports.rounds.results import Prediction


@dataclass(frozen=True)
class Shortfall:
    score: str
    value: float | None  # None for a ligand that was left out
    others_median: float
    others: int


@dataclass(frozen=True)
class Alert:
    server: Participant
    drops: dict[str, Drop]  # by score
    low: list[tuple[Prediction, list[Shortfall]]]  # the worst first

    def __bool__(self) -> bool:
        return bool(self.drops or self.low)


def alert_for(standings: Standings, server: Participant, margin: float) -> Alert:
    drops = {}
    for score, factor in MARGINS.items():
        earlier = [week.boards[score] for week in standings.record(score)]
        if drop := drop_from_record(server.id, standings.week.boards[score], earlier, margin * factor):
            drops[score] = drop
    # A server that modelled interfaces or ligands last week and has none now is told once that they are gone.
    recent = (*standings.earlier[-1:], standings.week)
    modelled = [score for score in MARGINS if any(server.id in week.boards[score] for week in recent)]
    low = [
        (one, found)
        for one in standings.by_server[server.id]
        if one.model == 1 and one.counts and (found := list(_shortfalls(standings, server, one, modelled, margin)))
    ]
    low.sort(key=lambda line: min((found.value or 0) - found.others_median for found in line[1]))
    return Alert(server, drops, low)


def _shortfalls(
    standings: Standings, server: Participant, prediction: Prediction, scores: list[str], margin: float
) -> Iterator[Shortfall]:
    for score in scores:
        value = prediction.scores.get(score)
        is_left_out = server.takes_ligands and prediction.unscored.get(score) == ScoreReason.NO_LIGAND
        others = standings.week.others(score, server.id, prediction.target)
        if (value is not None or is_left_out) and is_far_below(value or 0, others, margin * MARGINS[score]):
            yield Shortfall(score, value, median(others), len(others))


def alert_letters(
    standings: Standings, details: Mapping[str, Mapping[int, Details]], margin: float
) -> Iterator[Letter]:
    for owner, servers in standings.owners().items():
        alerts = [alert for one in standings.predictors(servers) if (alert := alert_for(standings, one, margin))]
        estimators = [one for one in standings.estimators(servers) if one.alerts]
        seen = {
            (one.server_id, one.target): findings(one, [found.score for found in low], details.get(one.target, {}))
            for alert in alerts
            for one, low in alert.low
        }
        if alerts or estimators:
            context = {
                "is_blind": standings.is_blind,
                "alerts": alerts,
                "estimators": estimators,
                "seen": seen,
                "measures": MEASURES,
            }
            key, title = standings.key(MailKind.ALERT, owner), f"Performance alert for round {standings.round}"
            table = scores_file(standings, [alert.server for alert in alerts])
            yield Letter(MailKind.ALERT, key, owner, title, context, table)
