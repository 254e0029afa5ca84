"""The fault drill: small live weeks on a service of its own, each held against an undisturbed one.

Usage: python -m benchmarks.faults [--kills 50] [--per-week 20] [--seed 1] [--keep FOLDER]

It kills only processes that descend from that service, fills only a tmpfs of its own, and reaches no other host.
The seed fixes who is killed in which task and after what delay, and what else fails; the machine decides the rest.
It exits with 1 if any week differs.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import nullcontext
from functools import partial
from itertools import count
from pathlib import Path

from tests.support.drill import Outcome, disturbed, draw
from tests.support.drill_week import undisturbed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50, help="weeks are played until this many have struck")
    parser.add_argument("--per-week", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1, help="of the first week; each further week takes the next")
    parser.add_argument("--keep", type=Path, help="a new folder for the homes and their logs")
    options = parser.parse_args()
    if options.per_week < 1:
        parser.error("--per-week must be at least 1")
    for name in [name for name in os.environ if name.startswith(("CAMEO_", "AIRFLOW_"))]:
        del os.environ[name]  # they may name a real database or mail server
    os.environ["no_proxy"] = "127.0.0.1,localhost"

    outcomes: list[Outcome] = []
    with nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory(prefix="drill-") as place:
        folder = Path(place).resolve()
        folder.mkdir(exist_ok=True)
        expected = undisturbed(folder / "undisturbed")
        print("Undisturbed:", ", ".join(f"{found.total()} {name}" for name, found in expected.rows.items() if found))
        for seed in count(options.seed):
            print(f"\nSeed {seed}", flush=True)
            (folder / str(seed)).mkdir()
            started = time.monotonic()
            outcome = disturbed(folder / str(seed), draw(seed, options.per_week), expected, partial(print, flush=True))
            outcomes.append(outcome)
            print(f"{len(outcome.kills)} kills in {time.monotonic() - started:.0f} s")
            print(*outcome.problems or ["The same rows and mails"], sep="\n", flush=True)
            if sum(len(outcome.kills) for outcome in outcomes) >= options.kills:
                break
    summarise(outcomes)
    return int(any(outcome.problems for outcome in outcomes))


def summarise(outcomes: list[Outcome]) -> None:
    kills = [kill for outcome in outcomes for kill in outcome.kills]
    figures = {
        "weeks": len(outcomes),
        "weeks that differ": sum(bool(outcome.problems) for outcome in outcomes),
        "kills": f"{len(kills)}: {dict(Counter(victim for victim, _ in kills).most_common())}",
        "kills while a task ran": sum(bool(tasks) for _, tasks in kills),
        "most tries of one task": max(outcome.most_tries for outcome in outcomes),
        "sweeps for a failed run": sum(outcome.sweeps for outcome in outcomes),
        "failures of wwPDB": sum(outcome.wwpdb_faults for outcome in outcomes),
        "replies put off with a 4xx": sum(outcome.replies_put_off for outcome in outcomes),
        "replies acknowledged": sum(outcome.record.acknowledged for outcome in outcomes),
        "of them lost": sum(outcome.record.lost for outcome in outcomes),
        "requests repeated": sum(outcome.record.repeated_requests for outcome in outcomes),
        "mails repeated, under their Message-ID": sum(outcome.record.repeated_mails for outcome in outcomes),
        "mails about failing tasks": sum(outcome.failure_mails for outcome in outcomes),
    }
    print()
    for name, value in figures.items():
        print(f"{name:40} {value}")


if __name__ == "__main__":
    sys.exit(main())
