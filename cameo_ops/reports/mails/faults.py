"""The mail that tells the operator of a file on which our work has failed."""

from datetime import date

from cameo_ops.domain.reasons import ReplyReason, ScoreReason, WorkerReason
from cameo_ops.mail.letter import Letter, MailKind
from cameo_ops.store.database import storable

CHECK, ROUTING = "check of a reply", "search for a mail's title"
SCORING, REFERENCE, QUALITY = "scoring of a model", "preparation of a reference", "quality estimation"

_COMMANDS = {CHECK: "inbox recheck", ROUTING: "inbox recheck", SCORING: "rescore", QUALITY: "rescore"}


def fault_letter(operator: str, round_name: str, work: str, reason: str, case: str, week: date) -> Letter:
    """Return the mail about a failure of `work`, one of the constants above.

    All cases of one reason in a round share a key for a week. An unrouted mail has no `round_name`.
    """
    context = {
        "reason": str(reason),
        "case": storable(case, 1000),
        "is_miss": reason in (ScoreReason.BREAKS_SCORER, ReplyReason.BREAKS_CHECKER),
        "is_damaged": reason == WorkerReason.DAMAGED_FILE,
        "command": f"cameo {_COMMANDS[work]} {round_name}".strip() if work in _COMMANDS else None,
    }
    key = f"{MailKind.FAULT}:{round_name}:{work}:{reason}:{week}"
    title = f"The {work} failed{f' in round {round_name}' if round_name else ''} ({reason})"
    return Letter(MailKind.FAULT, key, operator, title, context)
