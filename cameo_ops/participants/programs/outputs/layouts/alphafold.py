"""AlphaFold 3: `NAME/seed-S_sample-N/NAME_seed-S_sample-N_model.cif`, or up to version 3.0.1 just `model.cif` there.

The best sample is written once more, as `NAME/NAME_model.cif`. RF3 has the same names.
"""

import csv
import re
from dataclasses import replace

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.samples import Sample
from cameo_ops.participants.programs.outputs.layouts import rf3
from cameo_ops.participants.programs.outputs.layouts.layout import Layout, Origin, RunFiles
from cameo_ops.participants.programs.outputs.layouts.values import MAX_SUMMARY_BYTES, number_in
from cameo_ops.participants.programs.outputs.locations import Folder, Location

_SAMPLE = re.compile(r"seed-(\d+)_sample-(\d+)")
_MODEL = re.compile(r"(?P<prefix>(?:(?P<job>.+?)_)??(?:seed-(?P<seed>\d+)_sample-(?P<number>\d+)_)?)model")
_SCORES = re.compile(r"(|[^.].*_)ranking_scores\.csv")


class AlphaFold3(Layout):
    program = "AlphaFold 3"

    def recognise(self, stem: str, folder: Folder) -> Origin | None:
        if not (model := _MODEL.fullmatch(stem)):
            return None
        summary = folder.location / f"{model['prefix']}summary_confidences.json"
        pae = folder.location / f"{model['prefix']}confidences.json"
        if sample := _SAMPLE.fullmatch(folder.location.name):
            job, (seed, number) = folder.parent, sample.groups()
        elif model["seed"]:  # gathered into one folder
            job, seed, number = folder, model["seed"], model["number"]
        elif summary.name in folder.files or model["prefix"] in folder.matches(_SCORES):
            return Origin(self, folder.location, 0, summary, pae, is_stand_in=True)
        else:
            return None
        tables = job.matches(_SCORES)
        prefix = min(tables) if len(tables) == 1 and not model["job"] else f"{model['job']}_"
        prefix = prefix if prefix in tables else ""
        scores = job.location / f"{prefix}ranking_scores.csv" if prefix in tables else None
        return Origin(self, job.location, int(number), summary, pae, scores, seed)

    def facts(self, known: Sample, origin: Origin, run_files: RunFiles) -> Sample:
        """The score is from the job's table, which has every digit, or else from the summary, which has two."""
        try:
            summary = self.summary(origin)
        except InputError as error:
            facts = replace(known, fault=error.message)
        else:
            facts = self.scored(known, summary, origin)
        if facts.is_ranked:  # only a sound summary tells which of the two programs it was
            facts = replace(facts, program=rf3.PROGRAM if rf3.has_written(summary) else self.program)
        if not origin.run_file:
            return facts
        scores = run_files.read(origin.run_file, _read_scores)
        if isinstance(scores, InputError):
            return replace(facts, fault=facts.fault or scores.message)
        if (sample := (origin.seed or "", origin.number)) not in scores:
            return facts
        if scores[sample] is None:
            fault = f"{origin.run_file.source} has no number for this sample"
            return replace(facts, is_ranked=False, ranking_score=None, fault=fault)
        return replace(facts, is_ranked=True, ranking_score=scores[sample])


def _read_scores(table: Location) -> dict[tuple[str, int], float | None]:
    data = table.read(MAX_SUMMARY_BYTES)
    try:
        rows = csv.DictReader(data.decode("utf-8-sig").splitlines())
        return {(row["seed"], int(row["sample"])): number_in(float(row["ranking_score"] or "nan")) for row in rows}
    except (csv.Error, KeyError, TypeError, ValueError):
        raise InputError(f"{table.source} cannot be read, so the scores are the summaries' rounded ones") from None
