"""Reading and scoring the recorded cases, in turns with another checkout in which `make install` has run.

Usage: CAMEO_TEST_DATA=... python benchmarks/scoring_against.py CHECKOUT
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from scoring_common import BUNDLE, Case, cases, cpu_time, parse

from cameo_ops.scoring import prepare_reference, score

TURNS = 4  # for each job, one checkout after the other, so that a busy moment of the machine slows both


def serve() -> None:
    """Time each job that comes in on a line: a file to read, or a model to score."""
    prepared = lru_cache(1)(prepare_reference)
    for line in sys.stdin:
        match json.loads(line):
            case [path]:
                job = partial(prepare_reference, path, assembly="none")
            case [model, reference, assembly, names, False]:
                job = partial(score, model, reference, scores=names, assembly=assembly)
            case [model, reference, assembly, names, True]:
                job = partial(score, model, prepared(reference, assembly=assembly), scores=names)
        print(cpu_time(job, repeats=1), flush=True)


def jobs_of(case: Case) -> dict[str, list[object]]:
    pair = case.model, case.reference, case.assembly
    jobs = {f"The bundle, class {case.size_class}": [*pair, BUNDLE.split(","), False]}
    if case.size_class in ("M", "L"):
        jobs["M and L: reading a model"] = [case.model]
        jobs["M and L: lDDT and QS, further model"] = [*pair, ["lddt", "qs_global"], True]
        jobs["M and L: lDDT and DockQ"] = [*pair, ["lddt", "dockq_ave"], False]
        jobs["M and L: all scores"] = [*pair, None, False]
        jobs["M and L: all scores, further model"] = [*pair, None, True]
    return jobs


def least_times(workers: list[subprocess.Popen], job: list[object]) -> np.ndarray:
    def time_of(worker: subprocess.Popen) -> float:
        print(json.dumps(job, default=str), file=worker.stdin, flush=True)
        return float(worker.stdout.readline())

    return np.min([[time_of(worker) for worker in workers] for _ in range(TURNS)], axis=0)


def compare(checkout: Path) -> None:
    start = partial(subprocess.Popen, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    workers = [start([python, __file__]) for python in (sys.executable, checkout / ".venv/bin/python")]
    times, parsing = defaultdict(list), []
    for case in cases():
        for name, job in jobs_of(case).items():
            times[name].append(least_times(workers, job))
        if case.size_class in ("M", "L"):
            parsing.append(cpu_time(partial(parse, case.model), TURNS))
    for worker in workers:
        worker.communicate()
    print(f"{'Mean CPU ms':38} {'ours':>7} {'theirs':>7}  times as fast")
    for name in sorted(times):
        ours, theirs = 1000 * np.mean(times[name], axis=0)
        print(f"{name:38} {ours:7.1f} {theirs:7.1f}  {theirs / ours:.1f}")
    print(f"{'M and L: gemmi parses a model in':38} {1000 * np.mean(parsing):7.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, nargs="?", help="without one, it times the jobs on its standard input")
    compare(checkout) if (checkout := parser.parse_args().checkout) else serve()
