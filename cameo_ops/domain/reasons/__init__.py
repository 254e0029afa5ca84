"""Named reasons. Nothing is missing without one; they are stored as text."""

import re

from cameo_ops.domain.reasons.base import Reason
from cameo_ops.domain.reasons.custom import CustomReason
from cameo_ops.domain.reasons.estimates import EstimateReason
from cameo_ops.domain.reasons.replies import ReplyReason
from cameo_ops.domain.reasons.requests import RequestReason
from cameo_ops.domain.reasons.scoring import ScoreReason
from cameo_ops.domain.reasons.selection import EntryReason
from cameo_ops.domain.reasons.service import OUR_FAULTS, EvaluationReason, FileReason, TargetReason, WorkerReason

__all__ = [
    "OUR_FAULTS",
    "CustomReason",
    "EntryReason",
    "EstimateReason",
    "EvaluationReason",
    "FileReason",
    "Reason",
    "ReplyReason",
    "RequestReason",
    "ScoreReason",
    "TargetReason",
    "WorkerReason",
]


_BY_CODE = {reason.value: reason for kind in Reason.__subclasses__() for reason in kind}
# For the codes that would say too little with spaces for their underscores.
_WORDS: dict[str, str] = {
    RequestReason.NOT_OPTED_IN: "kind not taken",
    RequestReason.OVER_CAP: "over the server's cap",
    ReplyReason.NOT_REPLACING: "may not replace a reply",
    EstimateReason.ONE_CLASS: "all right or all wrong",
    ScoreReason.CA_ONLY: "only a trace",
    ScoreReason.REFERENCE_CA_ONLY: "reference only a trace",
    ScoreReason.DISCONNECTED: "not one molecule",
    ScoreReason.IDENTITY: "not in the model",
    ScoreReason.STOICHIOMETRY: "too few copies",
    ScoreReason.TARGET_BINDING_SITE: "no binding site",
    ScoreReason.MODEL_BINDING_SITE: "not at the site",
    ScoreReason.OLIGOMERIC_STATE: "too few chains",
    ScoreReason.SYMMETRIES: "too many symmetries",
    ScoreReason.ALTERNATIVE: "alternative copy",
}
# Messages quote a code as "(code)", or begin with it.
_QUOTED_CODE = re.compile(r"(?<=\()\w+_\w+(?=\))|^\w+_\w+(?=: | \()")


def explain(code: str) -> str:
    """Return the sentence for a stored reason. A code from another version stands for itself."""
    return _BY_CODE[code].explanation if code in _BY_CODE else code


def in_words(code: str) -> str:
    """Return a stored reason as a few words, for a table's cell or a count."""
    return _WORDS.get(code) or code.replace("_", " ")


def spell_out(message: str) -> str:
    """Return a message with words in place of the reasons' codes that it quotes."""
    return _QUOTED_CODE.sub(lambda match: in_words(match[0]) if match[0] in _BY_CODE else match[0], message)
