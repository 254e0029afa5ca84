"""AlphaFold Server: `fold_NAME_model_N.cif`, in a zip with a folder for each job if there are several."""

import re
from dataclasses import replace

from cameo_ops.domain.samples import Sample
from cameo_ops.participants.programs.outputs.layouts.layout import Layout, Origin, RunFiles
from cameo_ops.participants.programs.outputs.layouts.values import read_json, reading
from cameo_ops.participants.programs.outputs.locations import Folder, Location

_MODEL = re.compile(r"(.+)_model_(\d+)")
_COMPANION = re.compile(r"(.+)_(?:summary_confidences_\d+|full_data_\d+|job_request)\.json")


class AlphaFoldServer(Layout):
    program = "AlphaFold Server"

    def recognise(self, stem: str, folder: Folder) -> Origin | None:
        if not (model := _MODEL.fullmatch(stem)):
            return None
        (job, number), here = model.groups(), folder.location
        if job not in folder.matches(_COMPANION) and not (job.startswith("fold_") and f"{stem}.cif" in folder.files):
            return None
        summary, pae = here / f"{job}_summary_confidences_{number}.json", here / f"{job}_full_data_{number}.json"
        return Origin(self, here / job, int(number), summary, pae, here / f"{job}_job_request.json")

    def facts(self, known: Sample, origin: Origin, run_files: RunFiles) -> Sample:
        seed = run_files.read(origin.run_file, _read_seed) if origin.run_file else None
        return super().facts(replace(known, seed=seed) if isinstance(seed, str) else known, origin, run_files)


def _read_seed(request: Location) -> str:
    with reading(request):
        return str(int(read_json(request)[0]["modelSeeds"][0]))
