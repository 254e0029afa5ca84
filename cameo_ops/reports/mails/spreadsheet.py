"""An owner's results as a CSV file that a spreadsheet opens without harm."""

from collections.abc import Sequence

from cameo_ops.domain.ids import long_pdb_id
from cameo_ops.domain.scores import LIGAND_MEANS, SCORES
from cameo_ops.reports.display.tables import csv_bytes
from cameo_ops.reports.mails.outcomes import outcome_of
from cameo_ops.reports.mails.standings import Participant, Standings
from cameo_ops.reports.rounds.results import Prediction

_SCORES = [score.name for score in (*SCORES, *LIGAND_MEANS)]
_FACTS = ("target", "entry", "server", "method_version", "model", "blind", "outcome", "reason", "detail")


def scores_file(standings: Standings, servers: Sequence[Participant]) -> dict[str, bytes]:
    """By its name. A score's cell holds its value, or the reason that there is none."""
    if not servers:
        return {}
    keys = [*_FACTS, "response_seconds", *_SCORES]
    own = (one for server in servers for one in standings.by_server[server.id])
    records = (dict(zip(keys, _cells(standings, one), strict=True)) for one in own)
    return {f"scores-{standings.round}.csv": csv_bytes(keys, records)}


def _cells(standings: Standings, one: Prediction) -> list[object]:
    entry = long_pdb_id(one.pdb_id) if one.pdb_id else one.entry  # 5E83 would be read as a number
    seconds = standings.seconds.get((one.server_id, one.target, one.model))
    return [
        *(one.target, entry, one.server, one.method_version, one.model, standings.is_blind),
        *(outcome_of(one), one.reason, one.detail, None if seconds is None else round(seconds)),
        *(f"{one.scores[name]:.4f}" if name in one.scores else one.unscored.get(name) for name in _SCORES),
    ]
