"""What went wrong with the input of a study. Each problem costs only itself, and the report counts them."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from cameo_ops.domain.reasons import describe_reason, explain
from cameo_ops.domain.scores import MODEL_FAULTS
from cameo_ops.reports.cases.study import Study


class Trouble(StrEnum):
    """The kinds of problem, as a count of them is headed."""

    BAD_REFERENCE = "references that cannot be used"
    UNMATCHED_ROW = "listed cases that were not found"
    NOT_READ = "files that were not read"
    NO_REFERENCE = "folders or files that match no reference"
    REFUSED_TARGET = "targets whose files were refused"
    NO_PREDICTION = "targets without a prediction"
    BROKEN_SAMPLE = "samples that could not be scored"
    PARTLY_READ = "samples that were read only in part"


class Problem(NamedTuple):
    trouble: Trouble
    method: str  # empty if it concerns all
    where: str  # a file, a folder or an entry
    cause: str


def stored_problems(study: Study) -> Iterator[Problem]:
    """Yield the problems that a study's samples show."""
    for method, _, entry, samples in study.samples:
        if not samples:
            yield Problem(Trouble.NO_PREDICTION, method, entry, "It counts as a failure.")
        for sample in samples:
            facts = sample.facts
            if sample.reason:
                cause = describe_reason(sample.reason, sample.detail)
                yield Problem(
                    Trouble.BROKEN_SAMPLE, method, facts.source, "; ".join(filter(None, (cause, facts.fault)))
                )
            elif sample.unscored.get("lddt") in MODEL_FAULTS:  # as for a trace
                yield Problem(Trouble.BROKEN_SAMPLE, method, facts.source, explain(sample.unscored["lddt"]))
            elif facts.fault:
                yield Problem(Trouble.PARTLY_READ, method, facts.source, facts.fault)
