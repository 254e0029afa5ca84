"""An owner's results as a CSV file that a spreadsheet opens without harm."""

from collections.abc import Sequence

from cameo_ops.domain.ids import long_pdb_id
from cameo_ops.domain.scores import LIGAND_MEANS, MODEL_SCORES
from cameo_ops.reports.mails.call_results import CallResults
from cameo_ops.reports.mails.outcomes import outcome_of
from cameo_ops.reports.rounds.results import Prediction
from cameo_ops.reports.spreadsheets import csv_bytes
from cameo_ops.store.rows import Server

_SCORES = [score.name for score in (*MODEL_SCORES, *LIGAND_MEANS)]
_FACTS = ("target", "entry", "server", "method_version", "model", "blind", "outcome", "reason", "detail")


def scores_file(results: CallResults, servers: Sequence[Server]) -> dict[str, bytes]:
    """Return these servers' scores as an attachment, by its name. A cell holds a value, or why there is none."""
    if not servers:
        return {}
    keys = [*_FACTS, "response_seconds", *_SCORES]
    own = (prediction for server in servers for prediction in results.by_server[server.id])
    records = (dict(zip(keys, _cells(results, prediction), strict=True)) for prediction in own)
    return {f"scores-{results.round}.csv": csv_bytes(keys, records)}


def _cells(results: CallResults, prediction: Prediction) -> list[object]:
    entry = long_pdb_id(prediction.pdb_id) if prediction.pdb_id else prediction.entry  # 5E83 would be read as a number
    seconds = results.seconds.get((prediction.server_id, prediction.target, prediction.model))
    return [
        *(prediction.target, entry, prediction.server, prediction.method_version, prediction.model, results.is_blind),
        *(outcome_of(prediction), prediction.reason, prediction.detail, None if seconds is None else round(seconds)),
        *(
            f"{prediction.scores[name]:.4f}" if name in prediction.scores else prediction.unscored.get(name)
            for name in _SCORES
        ),
    ]
