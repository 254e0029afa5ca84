"""An owner's results as a CSV file that a spreadsheet opens without harm."""

import csv
import io
from collections.abc import Sequence

from cameo_ops.domain.ids import long_pdb_id
from cameo_ops.domain.scores import LIGAND_MEANS, SCORES
from cameo_ops.reports.display.tables import as_text
from cameo_ops.reports.mails.outcomes import outcome_of
from cameo_ops.reports.mails.standings import Participant, Standings

_SCORES = [score.name for score in (*SCORES, *LIGAND_MEANS)]
_FACTS = ("target", "entry", "server", "method_version", "model", "blind", "outcome", "reason", "detail")


def scores_file(standings: Standings, servers: Sequence[Participant]) -> dict[str, bytes]:
    """By its name. A score's cell holds its value, or the reason that there is none."""
    if not servers:
        return {}
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow([*_FACTS, "response_seconds", *_SCORES])
    for server in servers:
        for one in standings.by_server[server.id]:
            entry = long_pdb_id(one.pdb_id) if one.pdb_id else one.entry  # 5E83 would be read as a number
            blind = str(standings.is_blind).lower()
            facts = (one.target, entry, one.server, one.method_version, one.model, blind, outcome_of(one))
            seconds = standings.seconds.get((server.id, one.target, one.model))
            writer.writerow(
                [
                    *(as_text(str(fact)) for fact in (*facts, one.reason or "", one.detail)),
                    "" if seconds is None else round(seconds),
                    *(f"{one.scores[name]:.4f}" if name in one.scores else one.unscored.get(name) for name in _SCORES),
                ]
            )
    return {f"scores-{standings.round}.csv": stream.getvalue().encode("utf-8-sig")}  # Excel needs the mark for Å
