"""ColabFold: `NAME_unrelaxed_rank_R_MODEL_seed_S.pdb`. Files get their ranks, over all seeds, when the job ends."""

import re
from dataclasses import replace
from typing import Any

from cameo_ops.domain.samples import Sample
from cameo_ops.participants.programs.outputs.layouts.layout import Layout, Origin, PairValues, RunFiles, Summary
from cameo_ops.participants.programs.outputs.layouts.values import LargeFile
from cameo_ops.participants.programs.outputs.locations import Folder

_MODEL = re.compile(
    r"(?P<job>.*)_(?P<unrelaxed>un)?relaxed_"
    r"(?P<tag>rank_(?P<rank>\d+)_.*?|(?:alphafold2|deepfold).*_seed_\d+)(?P<recycle>\.r\d+)?"
)


class ColabFold(Layout):
    program = "ColabFold"
    pair_iptm_key = "pairwise_iptm"
    ranks_in_names = True

    def recognise(self, stem: str, folder: Folder) -> Origin | None:
        if not (model := _MODEL.fullmatch(stem)) or model["recycle"]:
            return None
        job, rank, scores = model["job"], model["rank"], folder.location / f"{model['job']}_scores_{model['tag']}.json"
        return Origin(
            self,
            folder.location / job,
            int(rank or 0),
            summary=scores,
            pae=scores,
            sample=f"{job}/{rank or model['tag']}",
            is_stand_in=not rank,
            is_unrelaxed=bool(model["unrelaxed"]),
        )

    def facts(self, known: Sample, origin: Origin, run_files: RunFiles) -> Sample:
        """It does not write the score by which it ranks."""
        return replace(known, program=self.program, is_ranked=not origin.is_stand_in)

    def summary(self, origin: Origin) -> Summary:
        scores = LargeFile(origin.summary)
        return {key: scores.value(key) for key in ("iptm", "ptm", self.pair_iptm_key)}

    def pair_iptm(self, values: Any) -> PairValues:
        return {(pair.partition("-")[0], pair.partition("-")[2]): value for pair, value in values.items()}
