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

ROUNDS = 3  # in turns, so that a busy moment of the machine slows neither side alone


def timings() -> dict[str, float]:
    """CPU seconds, summed by format and size class, for each file alone and for matching each pair."""
    totals: Counter[str] = Counter()
    for case in cases():
        for path in (case.model, case.reference):
            kind = f"{'PDB' if '.pdb' in path.suffixes else 'mmCIF'} {case.size_class}"
            totals[kind] += cpu_time(partial(prepare_reference, path, assembly="none"), repeats=5)
            totals[f"gemmi {kind}"] += cpu_time(partial(parse, path), repeats=5)
        pair = partial(score, case.model, case.reference, scores=["lddt"], assembly=case.assembly)
        totals[f"lDDT of a pair {case.size_class}"] += cpu_time(pair, repeats=3)
    return totals


def timed_in(checkout: Path) -> dict[str, float]:
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return json.loads(subprocess.check_output([sys.executable, __file__, "--child"], env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="a checkout of another commit")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(timings()))
        return
    checkouts = [Path(__file__).parents[1], *filter(None, [options.against])]
    rounds = [[timed_in(checkout) for checkout in checkouts] for _ in range(ROUNDS)]
    ours, *theirs = ({key: min(run[key] for run in runs) for key in runs[0]} for runs in zip(*rounds, strict=True))
    for key in sorted(key for key in ours if not key.startswith("gemmi")):
        bare = f", {ours[key] / ours[f'gemmi {key}']:.2f} times gemmi's" if f"gemmi {key}" in ours else ""
        other = "".join(f", {ours[key] / times[key]:.2f} times the other checkout's" for times in theirs)
        print(f"{key:18} {1000 * ours[key]:7.1f} ms{bare}{other}")


if __name__ == "__main__":
    main()
