"""How long tidy files take to read, against gemmi's bare parsing and against another checkout of the project.

python benchmarks/reading_speed.py [--against FOLDER]
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from scoring_common import cases, cpu_time, parse

from cameo_ops.scoring import prepare_reference, score

TURNS = 7  # for each job, one checkout after the other, so that a busy moment of the machine slows both


def serve() -> None:
    """Time each job that comes in on a line: a file to read, or a model, its reference and an assembly."""
    for line in sys.stdin:
        match json.loads(line):
            case [path]:
                job = partial(prepare_reference, path, assembly="none")
            case [model, reference, assembly]:
                job = partial(score, model, reference, scores=["lddt"], assembly=assembly)
        print(cpu_time(job, repeats=1), flush=True)


def least_times(workers: list[subprocess.Popen], job: list[object]) -> list[float]:
    def time_of(worker: subprocess.Popen) -> float:
        print(json.dumps(job, default=str), file=worker.stdin, flush=True)
        return float(worker.stdout.readline())

    turns = [[time_of(worker) for worker in workers] for _ in range(TURNS)]
    return [min(times) for times in zip(*turns, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="a checkout of another commit")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve()
    start = partial(subprocess.Popen, [sys.executable, __file__, "--serve"], stdin=subprocess.PIPE, text=True)
    checkouts = [Path(__file__).parents[1], *filter(None, [options.against])]
    workers = [start(stdout=subprocess.PIPE, env=os.environ | {"PYTHONPATH": str(path)}) for path in checkouts]

    totals, bare = [Counter() for _ in workers], Counter()
    for case in cases():
        jobs = [(f"lDDT of a pair {case.size_class}", [case.model, case.reference, case.assembly])]
        for path in (case.model, case.reference):
            jobs.append((kind := f"{'PDB' if '.pdb' in path.suffixes else 'mmCIF'} {case.size_class}", [path]))
            bare[kind] += cpu_time(partial(parse, path), repeats=TURNS)
        for kind, job in jobs:
            for total, seconds in zip(totals, least_times(workers, job), strict=True):
                total[kind] += seconds
    for worker in workers:
        worker.communicate()

    ours, *theirs = totals
    for kind in sorted(ours):
        floor = f", {ours[kind] / bare[kind]:.2f} times gemmi's" if kind in bare else ""
        other = "".join(f", {ours[kind] / total[kind]:.2f} times the other checkout's" for total in theirs)
        print(f"{kind:18} {1000 * ours[kind]:7.1f} ms{floor}{other}")
    return None


if __name__ == "__main__":
    main()
