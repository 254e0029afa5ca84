"""Mails that tell the operator of trouble at once."""

import hashlib
from collections.abc import Sequence
from datetime import date, datetime

from cameo_ops.domain.troubles import Trouble
from cameo_ops.mail.letter import Letter, MailKind
from cameo_ops.store.database import storable


def failure_letter(operator: str, dag: str, run: str, task: str, attempt: int, error: str, log_url: str) -> Letter:
    """Return the mail about a failed task. Mapped tasks share a key, so 80 batches that fail alike make one mail."""
    key = storable(f"{MailKind.FAILURE}:{dag}:{run}:{task}:{attempt}")
    context = {"run": run, "error": error, "log_url": log_url}
    return Letter(MailKind.FAILURE, key, operator, f"Task {task} of {dag} failed", context)


def library_letter(operator: str, round_name: str, cause: str, last_chance: datetime) -> Letter:
    key, title = f"{MailKind.LIBRARY}:{round_name}", f"Round {round_name} waits for the template library"
    return Letter(MailKind.LIBRARY, key, operator, title, {"cause": cause, "last_chance": f"{last_chance:%F %R}"})


def missed_week_letter(operator: str, week: date) -> Letter:
    key = f"{MailKind.MISSED_WEEK}:{week}"
    return Letter(MailKind.MISSED_WEEK, key, operator, f"Week {week} has no blind call", {"week": week})


def revisions_letter(operator: str, changes: Sequence[tuple[str, str, str]]) -> Letter:
    """Return the mail about revised entries. Each change is a target, what became of it, and its entry's version."""
    key = f"{MailKind.REVISIONS}:{hashlib.sha256(repr(changes).encode()).hexdigest()}"
    which = f"entry of {changes[0][0]}" if len(changes) == 1 else f"entries of {len(changes)} targets"
    return Letter(MailKind.REVISIONS, key, operator, f"The PDB has changed the {which}", {"changes": changes})


def trouble_letter(operator: str, trouble: Trouble, since: datetime, reminder: int) -> Letter:
    """Return the mail about a lasting trouble. `reminder` counts the mails that it has had before."""
    key = f"{MailKind.TROUBLE}:{trouble.name}:{since.isoformat()}:{reminder}"
    context = {"seen": trouble.seen, "remedy": trouble.remedy.replace("`", ""), "since": f"{since:%F %R}"}
    return Letter(MailKind.TROUBLE, key, operator, f"Trouble: {trouble.name}", context)
