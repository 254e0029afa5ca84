"""What a training loop gains by `prepare_model`, against scoring an array and against writing a file for each step.

python benchmarks/training_loop.py
"""

import statistics
import tempfile
import time
from pathlib import Path

import gemmi
import numpy as np
from biotite.structure.io import pdbx

from cameo_ops.bundled import bundled_file
from cameo_ops.scoring import prepare_model, prepare_reference, score

ENTRIES = ("1lfm", "4zhl", "1i0z", "3gvh")  # one to four chains, of 800 to 9,400 atoms
SCORES = (["rmsd"], ["oligo_lddt"], ["oligo_lddt", "dockq_ave", "bisyrmsd", "lddt_pli"])
NOISE, STEPS = 0.1, 15  # the former in Å
WAYS = ("prepared", "array", "file")


def step_times(entry: str, scores: list[str], path: Path) -> list[float]:
    """The median CPU time of a step in each way. They take turns, so that a busy moment slows all."""
    gemmi.read_structure(str(bundled_file(entry))).make_mmcif_document().write_file(str(path))
    model = pdbx.get_structure(pdbx.CIFFile.read(path), model=1)
    true, random = model.coord.copy(), np.random.default_rng(0)
    references = [prepare_reference(model) for _ in WAYS]  # so that no way gains by what another has left there
    prepared = prepare_model(model, references[0])

    def through_a_file() -> None:
        pdbx.set_structure(file := pdbx.CIFFile(), model)
        file.write(path)
        score(path, references[2], scores=scores)

    jobs = (
        lambda: prepared.score(model.coord, scores=scores),
        lambda: score(model, references[1], scores=scores),
        through_a_file,
    )
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(STEPS):
        model.coord = true + random.normal(0, NOISE, true.shape)
        for way in random.permutation(len(jobs)):
            start = time.process_time()
            jobs[way]()
            times[way].append(time.process_time() - start)
    return [statistics.median(series) for series in times]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for scores in SCORES:
            times = np.sum([step_times(entry, scores, Path(folder, "model.cif")) for entry in ENTRIES], axis=0)
            prepared, array, file = times
            print(
                f"{','.join(scores):40} {1000 * prepared / len(ENTRIES):5.1f} ms a step;"
                f" scoring the array takes {array / prepared:.2f} times that, and a file {file / prepared:.1f} times"
            )


if __name__ == "__main__":
    main()
