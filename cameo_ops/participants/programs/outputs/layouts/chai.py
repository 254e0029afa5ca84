"""Chai: `pred.model_idx_N.cif` in a folder for each run. It writes neither its seed nor its PAE."""

import re

from cameo_ops.participants.programs.outputs.layouts.layout import Layout, Origin
from cameo_ops.participants.programs.outputs.locations import Folder

_MODEL = re.compile(r"pred\.model_idx_(\d+)")


class Chai(Layout):
    program = "Chai"
    score_key = "aggregate_score"
    pair_iptm_key = "per_chain_pair_iptm"

    def recognise(self, stem: str, folder: Folder) -> Origin | None:
        if not (model := _MODEL.fullmatch(stem)):
            return None
        return Origin(self, folder.location, int(model[1]), folder.location / f"scores.model_idx_{model[1]}.npz")
