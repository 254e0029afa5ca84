"""The samples of one target, in their maker's order."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.samples import Sample
from cameo_ops.participants.programs.outputs.copies import with_same_bytes, without_named_copies
from cameo_ops.participants.programs.outputs.layouts.layout import RunFiles
from cameo_ops.participants.programs.outputs.model_file import ModelFile, natural_order
from cameo_ops.structure.limits import MAX_FILE_BYTES

_SEED = re.compile(r"(?<![a-z])seed[-_]?(\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class RankedSample:
    """One sample, with what the small files beside it say."""

    facts: Sample
    model: ModelFile

    def files(self, rank: int) -> dict[str, bytes]:
        """Read the model and its ligands' files, and name them by a rank. Raises InputError."""
        return {f"model_{rank}{ending}": part.read(MAX_FILE_BYTES) for ending, part in self.model.parts().items()}


def rank_samples(models: Sequence[ModelFile], *, by_name: bool) -> list[RankedSample]:
    """Order all the samples of one target, best first and each once. Those without a place come last.

    With `by_name`, names order the files of unknown programs, and an order that would be a guess raises InputError.
    The output of two programs always does.
    """
    run_files = RunFiles()
    samples = [RankedSample(_facts(model, run_files), model) for model in without_named_copies(_candidates(models))]
    if not any(sample.model.listed and (sample.model.listed.ranking_score is not None) for sample in samples):
        samples = _of_one_program(samples)
    samples.sort(key=_order)
    has_only_names = not any(sample.model.origin or sample.facts.is_ranked or sample.facts.fault for sample in samples)
    if by_name and has_only_names:
        return [_changed(sample, is_ranked=True) for sample in samples]
    samples = _without_repeats(samples)
    if doubt := _doubt_about_named_ranks(samples):
        if by_name:
            raise InputError(doubt)
        samples = [_changed(sample, is_ranked=False, fault=doubt) for sample in samples]
    if len(samples) == 1:
        return [_changed(samples[0], is_ranked=True)]
    scores = {sample.model.listed and sample.model.listed.ranking_score for sample in samples}
    if len(scores) == 1 and None not in scores:
        return [_changed(sample, is_ranked=False) for sample in samples]  # a column of zeros ranks nothing
    return samples


def passed_over(models: Sequence[ModelFile]) -> list[ModelFile]:
    """Return the plain files of one target that are no samples, only because others lie nearer the top."""
    kept = _candidates(models)
    return (
        []
        if any(model.origin or model.listed for model in kept)
        else sorted({*models} - {*kept}, key=lambda model: model.source)
    )


def _without_repeats(samples: list[RankedSample]) -> list[RankedSample]:
    """Leave out those with the bytes of an earlier one, unless their maker has given them a score of their own."""
    score_of, repeats = {sample.model: sample.facts.ranking_score for sample in samples}, set()
    for first, *others in with_same_bytes(list(score_of)):
        scores = {None, score_of[first]}
        for model in others:
            if score_of[model] in scores:
                repeats.add(model)
            scores.add(score_of[model])
    return [sample for sample in samples if sample.model not in repeats]


def _candidates(models: Sequence[ModelFile]) -> list[ModelFile]:
    """What a table lists, or else what programs wrote, or else the files nearest the top. Others are by-products."""
    depth = min((len(model.label.parts) for model in models), default=0)
    return (
        [model for model in models if model.listed]
        or [model for model in models if model.origin]
        or [model for model in models if len(model.label.parts) == depth]
    )


def _facts(model: ModelFile, run_files: RunFiles) -> Sample:
    seeds = _SEED.findall(model.source if model.listed else str(model.label))
    facts = Sample(model.source, is_ranked=False, seed=seeds[-1] if seeds else None)
    if origin := model.origin:
        facts = origin.layout.facts(replace(facts, seed=origin.seed or facts.seed), origin, run_files)
    if listed := model.listed:
        facts = replace(facts, seed=listed.seed or facts.seed, iptm=listed.iptm)
        if listed.ranking_score is not None or listed.fault:
            facts = replace(facts, is_ranked=not listed.fault, ranking_score=listed.ranking_score, fault=listed.fault)
    return facts


def _of_one_program(samples: list[RankedSample]) -> list[RankedSample]:
    """Give all samples their program's name, which a broken file may have left open. Two programs are refused."""
    known = [(sample.model.origin.layout, sample.facts.program) for sample in samples if sample.model.origin]
    named = {layout for layout, program in known if program}
    programs = sorted({program or layout.program for layout, program in known if program or layout not in named})
    if len(programs) > 1:
        raise InputError(f"holds the output of {' and '.join(programs)}; submit each program under its own name")
    return [_changed(sample, program=programs[0]) if sample.model.origin else sample for sample in samples]


def _order(sample: RankedSample) -> tuple[object, ...]:
    """Of two with one score, the earlier in its table or its run is first: some sort by more digits than they write."""
    facts, model = sample.facts, sample.model
    is_by_table = model.listed and model.listed.ranking_score is not None
    number = model.listed.line if model.listed and is_by_table else model.origin.number if model.origin else 0
    is_in_zip = bool(model.location.archive)
    return not facts.is_ranked, -(facts.ranking_score or 0), number, is_in_zip, natural_order(model.source)


def _doubt_about_named_ranks(samples: Iterable[RankedSample]) -> str | None:
    """Why the ranks in the names give no order, if they do not."""
    origins = [
        origin
        for sample in samples
        if (origin := sample.model.origin) and origin.layout.ranks_in_names
        if not (sample.model.listed and (sample.facts.ranking_score is not None or sample.model.listed.fault))
    ]
    runs = sorted({origin.run.source for origin in origins})
    if len(runs) > 1:
        return f"{origins[0].layout.program} ranked its runs {runs[0]} and {runs[1]} apart; submit one of them"
    if origins and origins[0].is_stand_in:
        return f"{origins[0].layout.program} has not ranked its models yet"
    return None


def _changed(sample: RankedSample, **facts: object) -> RankedSample:
    return replace(sample, facts=replace(sample.facts, **facts))  # type: ignore[arg-type]
