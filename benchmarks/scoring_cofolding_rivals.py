"""lDDT and DockQ of one pair of files, beside PXMeter and peppr: CPU time without start-up, other scores switched off.

Usage: CAMEO_TEST_DATA=... python benchmarks/scoring_cofolding_rivals.py RIVALS_PYTHON

`evaluate_rivals.py` says how to install them. The pairs are the twelve complexes of its second set.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from evaluate_mixed_set import write_set
from scoring_common import cpu_time

from cameo_ops.scoring import score

DRIVER = Path(__file__).with_name("scoring_cofolding_driver.py")


def main(rivals_python: str) -> None:
    data = Path(os.environ.get("CAMEO_TEST_DATA") or sys.exit("Set CAMEO_TEST_DATA to the folder with pdb-sample."))
    times = []
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([rivals_python, DRIVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as driver,
    ):
        samples = {sample.target: sample for sample in write_set(data, Path(folder), 0) if not sample.target.ligand}
        print("CPU ms    ours  PXMeter    peppr")
        for target, sample in samples.items():
            pair = sample.rivals_path, sample.rivals_reference
            print(*pair, sep="\t", file=driver.stdin, flush=True)
            theirs = [float(seconds) for seconds in driver.stdout.readline().split()]
            times.append([cpu_time(partial(score, *pair, scores=["lddt", "dockq_ave"])), *theirs])
            print(f"{target.name:6}", *(f"{1000 * seconds:7.1f} " for seconds in times[-1]), flush=True)
    ours, pxmeter, peppr = np.sum(times, axis=0)
    print(f"In all, we are {pxmeter / ours:.0f} times as fast as PXMeter, and {peppr / ours:.0f} times as peppr.")


if __name__ == "__main__":
    main(*sys.argv[1:] if len(sys.argv) == 2 else sys.exit(__doc__))
