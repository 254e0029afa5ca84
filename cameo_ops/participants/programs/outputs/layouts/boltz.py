"""Boltz: `boltz_results_INPUT/predictions/NAME/NAME_model_N.cif`. A run has one seed, which it does not record."""

import re
from typing import Any

from cameo_ops.participants.programs.outputs.layouts.layout import Layout, Origin, PairValues
from cameo_ops.participants.programs.outputs.locations import Folder

_MODEL = re.compile(r"(.+)_model_(\d+)")
_COMPANION = re.compile(r"(?:confidence|plddt|pae|pde)_(.+)_model_\d+\.(?:json|npz)")
_IN_SEED_FOLDER = re.compile(r"/(\d+)/boltz_results_[^/]+/predictions/[^/]+$")  # as in Runs N' Poses


class Boltz(Layout):
    program = "Boltz"
    score_key = "confidence_score"
    pair_iptm_key = "pair_chains_iptm"

    def recognise(self, stem: str, folder: Folder) -> Origin | None:
        if not (model := _MODEL.fullmatch(stem)):
            return None
        job, here = model[1], folder.location
        is_in_place = here.path.endswith(f"/predictions/{job}") and "/boltz_results_" in here.path
        if not is_in_place and job not in folder.matches(_COMPANION):
            return None
        pae = here / name if (name := f"pae_{stem}.npz") in folder.files else None
        above = _IN_SEED_FOLDER.search(here.path)
        seed = above[1] if above and above[1] != job else None
        return Origin(self, here / job, int(model[2]), here / f"confidence_{stem}.json", pae, seed=seed)

    def pair_iptm(self, values: Any) -> PairValues:
        return {(int(i), int(j)): value for i, row in values.items() for j, value in row.items()}
