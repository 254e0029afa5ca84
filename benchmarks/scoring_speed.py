"""CPU time of `cameo score --pairs` against OpenStructure's recorded times, for each size class.

Start-up is taken off ours by difference: a table that lists a class's cases several times over, less one that lists
them once. Each repeat reaches its files by another path, so no prepared reference is reused.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree
from scoring_common import BUNDLE, CLASSES, Case, cases, cpu_time, ours, write_pairs

REPEATS = {"S": 16, "M": 4, "L": 4, "XL": 2}


def calibration() -> float:
    points = np.random.default_rng(0).uniform(0.0, 70.0, size=(20000, 3))
    return cpu_time(lambda: cKDTree(points).query_pairs(r=15.0, output_type="ndarray"), repeats=7)


def repeated(chosen: list[Case], times: int, folder: Path) -> Path:
    rows = []
    for repeat in range(times):
        link = folder / f"cases-{repeat}"
        if not link.exists():
            link.symlink_to(chosen[0].reference.parents[1])
        rows += [replace(case, reference=link / case.name / case.reference.name) for case in chosen]
    return write_pairs(folder / f"pairs-{times}.tsv", rows)


def main() -> None:
    everything, here = cases(), calibration()
    scale = here / everything[0].record["timings"]["calibration_cpu_s"]
    print(f"calibration {here:.3f} s, so recorded times are multiplied by {scale:.2f}")
    print("class  cases  OpenStructure s  ours s  ratio")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for size_class in CLASSES:
            chosen = [case for case in everything if case.size_class == size_class]
            timings = [case.record["timings"] for case in chosen]
            theirs = scale * sum(row["ost_bundle"]["cpu_s"] - row["ost_startup"]["cpu_s"] for row in timings)
            more = REPEATS[size_class]
            once, often = (ours("--pairs", repeated(chosen, n, folder), "--scores", BUNDLE).cpu for n in (1, 1 + more))
            net = (often - once) / more
            print(f"{size_class:5}  {len(chosen):5}  {theirs:15.2f}  {net:6.3f}  {theirs / net:5.0f}")

        small = min(everything, key=lambda case: abs(case.atoms - 1000))
        print(f"one call, all scores, {small.name}: {ours(small.model, small.reference, repeats=5).wall:.2f} s")
        table = repeated([case for case in everything if case.size_class != "XL"], 4, folder)
        serial, parallel = (ours("--pairs", table, "--jobs", jobs, repeats=1).wall for jobs in (1, 2))
        print(
            f"all scores: {serial:.1f} s with one job, {parallel:.1f} s with two, {serial / parallel:.2f} times as fast"
        )


if __name__ == "__main__":
    main()
