"""The samples in a program's output, in the order of the program's own ranking.

1. `finding` lists the models in a folder or a zip, or those that a `table` names. `layouts/` has a reader for each
   program, and `locations` makes a zip look like a folder.
2. `ranking` orders the samples of one target, without their `copies`.
3. `confidence` reads all that the program says of one sample: `tokens` finds its residues in the PAE, and
   `pair_scores` has the formulas.

Only the last step opens a structure, and imports what that takes.
"""

from cameo_ops.domain.samples import Sample
from cameo_ops.participants.programs.outputs.finding import FoundOutputs, estimate_files, find_outputs
from cameo_ops.participants.programs.outputs.model_file import ModelFile
from cameo_ops.participants.programs.outputs.ranking import RankedSample, passed_over, rank_samples

__all__ = [
    "FoundOutputs",
    "ModelFile",
    "RankedSample",
    "estimate_files",
    "find_outputs",
    "passed_over",
    "rank_samples",
    "read_sample",
]


def read_sample(sample: RankedSample) -> Sample:
    """Return a sample's facts with its ipTM, its pTM and the confidence in each pair of chains.

    What cannot be read is named in `fault`. This parses the model, so a child process should run it.
    """
    if not sample.model.origin:
        return sample.facts
    from cameo_ops.participants.programs.outputs.confidence import with_confidence

    return with_confidence(sample.facts, sample.model.location, sample.model.origin)
