"""The check of a reply's models, with a call to the worker for each, so that a crash costs no other."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from cameo_ops.domain.entries import Polymer
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ReplyReason
from cameo_ops.domain.rounds import MAX_MODELS
from cameo_ops.domain.samples import Sample
from cameo_ops.participants.replies.bundles import Bundle
from cameo_ops.participants.replies.cutting import MAX_BLOCKS
from cameo_ops.participants.replies.opening import read_reply
from cameo_ops.participants.replies.parts import Part
from cameo_ops.steps.workers.isolation import Caller
from cameo_ops.steps.workers.jobs import reply_jobs

_NUMBER = re.compile(r"^model_(\d+)")  # how the files of a sample begin


def check_reply(stored: bytes, polymers: Sequence[Polymer], call: Caller) -> list[Part]:
    """Return the models of a mail or bundle, each accepted or refused. Raises InputError if it holds none."""
    parts = call(read_reply, stored, reply_jobs.read_models, MAX_MODELS)
    return [checked for part in parts for checked in _checked(part, polymers, call)]


def check_samples(
    bundle: Bundle,
    polymers: Sequence[Polymer],
    call: Caller,
    checked_before: Callable[[Part], Part | None],
    is_blind: bool,
) -> list[Part]:
    """Return the models of a folder as `check_reply` does, each with its facts. They may have any rank.

    `checked_before` gives the verdict on a model that has come before, or None.
    """
    if any(sample.has_own_place for sample in bundle.samples.values()):
        parts = [part for rank, sample in bundle.samples.items() for part in _at_rank(bundle, rank, sample, call)]
    else:  # what the files say of their ranks goes first, as in any reply
        last_rank = MAX_MODELS if is_blind or len(bundle.samples) > 1 else MAX_BLOCKS
        parts = call(read_reply, Bundle(bundle.files).to_bytes(), reply_jobs.read_models, last_rank)
        parts = [replace(part, sample=bundle.samples.get(_number(part.file_name))) for part in parts]
        if len(parts) >= MAX_BLOCKS and (facts := parts[0].sample):
            parts[0] = replace(parts[0], sample=replace(facts, fault=f"at most {MAX_BLOCKS} models of a file are read"))
    known = ((part, None if part.reason else checked_before(part)) for part in parts)
    return [checked for part, before in known for checked in ([before] if before else _checked(part, polymers, call))]


def _at_rank(bundle: Bundle, rank: int, sample: Sample, call: Caller) -> Iterator[Part]:
    """Yield the first model in one sample's files, and any ligands that belong to none."""
    names = [name for name in bundle.files if _number(name) == rank]
    alone = Bundle({_NUMBER.sub("model_1", name): bundle.files[name] for name in names})
    try:
        first, *others = call(read_reply, alone.to_bytes(), reply_jobs.read_models, MAX_MODELS)
    except InputError as error:
        first, others = Part("", reason=error.reason or ReplyReason.NO_MODEL, detail=error.message), []
    if any(part.rank for part in others):
        sample = replace(sample, fault="; ".join(filter(None, (sample.fault, "only the first of its models is read"))))
    yield replace(first, file_name=names[0], rank=rank, sample=sample)
    yield from (part for part in others if part.reason == ReplyReason.LIGAND_WITHOUT_MODEL)


def _number(file_name: str) -> int:
    return int(match[1]) if (match := _NUMBER.match(file_name)) else 0


def _checked(part: Part, polymers: Sequence[Polymer], call: Caller) -> list[Part]:
    try:
        return [part] if part.reason else call(reply_jobs.check_model, part, polymers)
    except InputError as error:
        return [replace(part, reason=error.reason, detail=error.message)]
