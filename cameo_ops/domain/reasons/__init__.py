"""Named reasons. Nothing is missing without one; they are stored as text."""

from cameo_ops.domain.reasons.base import Reason
from cameo_ops.domain.reasons.custom import CustomReason
from cameo_ops.domain.reasons.estimates import EstimateReason
from cameo_ops.domain.reasons.replies import ReplyReason
from cameo_ops.domain.reasons.requests import RequestReason
from cameo_ops.domain.reasons.scoring import ScoreReason
from cameo_ops.domain.reasons.selection import EntryReason
from cameo_ops.domain.reasons.service import EvaluationReason, FileReason, TargetReason, WorkerReason

__all__ = [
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


def explain(name: str) -> str:
    """The sentence for a stored reason. A name from another version stands for itself."""
    for kind in Reason.__subclasses__():
        for reason in kind:
            if reason == name:
                return reason.explanation
    return name
