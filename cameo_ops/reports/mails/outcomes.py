"""What became of a request, in the words that mails count by."""

from enum import StrEnum

from cameo_ops.domain.reasons import NEVER_ANSWERED, ReplyReason, RequestReason, WorkerReason
from cameo_ops.reports.rounds.results import Prediction

_NOTHING_CAME = {
    *RequestReason,
    *NEVER_ANSWERED,
    ReplyReason.NO_REPLY,
    ReplyReason.NO_MODEL,
    ReplyReason.NO_FIRST_MODEL,
}
# Why a reply was not checked through no fault of its sender.
UNCHECKED = frozenset((*WorkerReason, ReplyReason.NOT_CHECKED_YET))


class Outcome(StrEnum):
    PREDICTED = "predicted"
    MISSED = "missed"
    LATE = "late"
    REFUSED = "refused"
    UNCHECKED = "unchecked"
    NOT_ASKED = "not_asked"


def outcome_of(prediction: Prediction) -> Outcome:
    """Return the heading under which mails count a prediction."""
    if prediction.has_model:
        return Outcome.PREDICTED
    if not prediction.was_asked:
        return Outcome.NOT_ASKED
    if prediction.reason in UNCHECKED:
        return Outcome.UNCHECKED
    if prediction.reason == ReplyReason.LATE:
        return Outcome.LATE
    return Outcome.MISSED if prediction.reason in _NOTHING_CAME else Outcome.REFUSED
