"""The check of one reply, with a call to the worker for each model, so that a crash costs no other."""

from collections.abc import Sequence
from dataclasses import replace

from cameo_ops.domain.entries import Polymer
from cameo_ops.domain.errors import InputError
from cameo_ops.participants.replies.checking import Part
from cameo_ops.steps.workers.isolation import Caller
from cameo_ops.steps.workers.jobs import reply_jobs


def check_reply(mail: bytes, polymers: Sequence[Polymer], call: Caller) -> list[Part]:
    """Return the mail's models, each accepted or refused. Raises InputError if it holds none."""
    checked: list[Part] = []
    for part in call(reply_jobs.read_reply, mail, reply_jobs.read_models):
        try:
            checked += [part] if part.reason else call(reply_jobs.check_model, part, polymers)
        except InputError as error:
            checked.append(replace(part, reason=error.reason, detail=error.message))
    return checked
