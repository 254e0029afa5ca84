"""What replaying many weeks costs beside one, and what an empty week costs. About ten minutes on two cores.

Every week has the same work: one variant of a bundled cytochrome, with older templates, through all four baselines.
Usage: python -m benchmarks.backfill [WEEKS]
"""

import random
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from threading import Event, Thread

import gemmi
import psutil

from benchmarks.demo import proportional_bytes
from cameo_ops.domain.weeks import WEEK
from cameo_ops.local.airflow.backfill import backfill
from cameo_ops.local.airflow.on_demand import on_demand
from cameo_ops.local.postgres.database import local_services
from cameo_ops.reports.rounds.progress import funnel
from cameo_ops.settings import load_settings
from tests.support.wwpdb import demo_file, write_mirror

FIRST = date(2020, 1, 4)


@dataclass
class Cost:
    seconds: float = 0
    peak_mb: float = 0


def memory_mb() -> float:
    return sum(map(proportional_bytes, psutil.Process().children(recursive=True))) / 1e6


@contextmanager
def measured() -> Iterator[Cost]:
    cost, done, started = Cost(), Event(), time.monotonic()

    def sample() -> None:
        while not done.wait(2):
            cost.peak_mb = max(cost.peak_mb, memory_mb())

    Thread(target=sample).start()
    try:
        yield cost
    finally:
        cost.seconds = time.monotonic() - started
        done.set()


def variant(folder: Path, seed: int) -> Path:
    """The cytochrome with two residues in five cut to alanine, so that no variant is a close template of another."""
    structure, chance = gemmi.read_structure(str(demo_file("1lfm"))), random.Random(seed)
    for residue in structure[0][0]:
        if residue.name != "GLY" and chance.random() < 0.4:
            residue.trim_to_alanine()
            residue.name = "ALA"
    for entity in structure.entities:
        entity.full_sequence = []
    structure.write_pdb(str(folder / f"{seed}.pdb"))
    return folder / f"{seed}.pdb"


def main(count: int) -> None:
    weeks = [FIRST + n * WEEK for n in range(count + 2)]
    plans = {"warm-up": weeks[:1], "an empty week": [FIRST - WEEK], "one week": weeks[1:2], f"{count} weeks": weeks[2:]}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        entries = {f"2{n:03}": (variant(folder, n), week) for n, week in enumerate(weeks)}
        conf = {"archive": str(write_mirror(folder / "pdb", entries | {"1zz1": (demo_file("2pcb"), FIRST - 9 * WEEK)}))}
        settings = load_settings(folder / "home")
        with local_services(settings) as services, on_demand(settings, print, expects_mail=False) as scheduler:
            for plan, own in plans.items():
                with measured() as cost:
                    outcomes = backfill(scheduler, own, conf, lambda _: None)
                assert all(outcome.succeeded for outcome in outcomes.values()), outcomes
                with services.engine.connect() as db:
                    scored = sum(funnel(db, str(week)).scored for week in own)
                assert scored == 2 * len(own) * (own[0] >= FIRST), "each week does the same work"
                print(f"{plan}: {scored} models scored, {cost.seconds:.0f} s, peak {cost.peak_mb:.0f} MB", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 26)
