"""The check of a reply's models, with a call to the worker for each, so that a crash costs no other."""

from collections.abc import Sequence
from dataclasses import replace

from cameo_ops.domain.entries import Polymer
from cameo_ops.domain.errors import InputError
from cameo_ops.participants.replies.opening import read_reply
from cameo_ops.participants.replies.parts import Part
from cameo_ops.steps.workers.isolation import Caller
from cameo_ops.steps.workers.jobs import reply_jobs


def check_reply(stored: bytes, polymers: Sequence[Polymer], call: Caller) -> list[Part]:
    """Return the models of a mail or bundle, each accepted or refused. Raises InputError if it holds none."""
    checked: list[Part] = []
    for part in call(read_reply, stored, reply_jobs.read_models):
        try:
            checked += [part] if part.reason else call(reply_jobs.check_model, part, polymers)
        except InputError as error:
            checked.append(replace(part, reason=error.reason, detail=error.message))
    return checked
