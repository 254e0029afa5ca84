"""OpenFold3: `NAME/seed_S/NAME_seed_S_sample_N_model.cif`, with N from 1 and in no order."""

import re
from typing import Any

from cameo_ops.participants.programs.outputs.layouts.layout import Layout, Origin, PairValues
from cameo_ops.participants.programs.outputs.locations import Folder

_MODEL = re.compile(r"((.+)_seed_(\d+)_sample_(\d+))_model")


class OpenFold3(Layout):
    program = "OpenFold3"
    score_key = "sample_ranking_score"

    def recognise(self, stem: str, folder: Folder) -> Origin | None:
        if not (model := _MODEL.fullmatch(stem)):
            return None
        (sample, job, seed, number), here = model.groups(), folder.location
        summary = here / f"{sample}_confidences_aggregated.json"
        full = (f"{sample}_confidences.{suffix}" for suffix in ("npz", "json"))
        pae = next((here / name for name in full if name in folder.files), None)
        return Origin(self, here / job, int(number), summary, pae, seed=seed)

    def pair_iptm(self, values: Any) -> PairValues:
        """The keys are written as `(A, B)`."""
        pairs = ((key.strip("()").split(","), value) for key, value in values.items())
        return {(first.strip(), second.strip()): value for (first, second), value in pairs}
