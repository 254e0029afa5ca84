"""Protenix: `NAME/seed_S/predictions/NAME_sample_N.cif`, once with the seed in it. N is sorted within a seed only."""

import re

from cameo_ops.participants.programs.outputs.layouts.layout import Layout, Origin
from cameo_ops.participants.programs.outputs.locations import Folder

_MODEL = re.compile(r"(.+)_sample_(\d+)")
_COMPANION = re.compile(r"(.+)_(?:summary_confidence|full_data)_sample_\d+\.json")
_PLACE = re.compile(r"/seed_\d+/predictions$")


class Protenix(Layout):
    program = "Protenix"
    pae_key = "token_pair_pae"

    def recognise(self, stem: str, folder: Folder) -> Origin | None:
        if not (model := _MODEL.fullmatch(stem)):
            return None
        (job, number), here = model.groups(), folder.location
        if job not in folder.matches(_COMPANION) and not _PLACE.search(here.path):
            return None
        pae = here / name if (name := f"{job}_full_data_sample_{number}.json") in folder.files else None
        return Origin(self, here / job, int(number), here / f"{job}_summary_confidence_sample_{number}.json", pae)
