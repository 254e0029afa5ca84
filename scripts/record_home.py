"""Record a small home for `tests/test_stored_homes.py`: a finished live week, and a round whose call is open.

Usage: python -m scripts.record_home

It is written as a backup, with what `cameo results` and `cameo compare` said of it, and named by its tables' version.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from cameo_ops.local.postgres.database import local_services
from cameo_ops.settings import load_settings
from cameo_ops.store.database import SCHEMA
from tests.support.clock import wait_for_calm
from tests.support.drill_week import undisturbed
from tests.support.rounds import CYTOCHROME, ROUND, answer, cameo, open_round, structure, this_week

HOMES = Path(__file__).parents[1] / "tests/data/homes"


def main() -> None:
    if (HOMES / f"{SCHEMA}.tar.xz").exists():
        sys.exit(f"The home of version {SCHEMA} is recorded, and must stay as it is")
    wait_for_calm(minutes=5)
    with tempfile.TemporaryDirectory() as scratch:
        home, record = Path(scratch, "home"), Path(scratch, "record")
        os.environ["CAMEO_HOME"] = str(home)
        undisturbed(home)
        with local_services(load_settings()) as services:
            open_round(services, [CYTOCHROME], ["exact", "partial"])
            answer(services, "exact", structure(CYTOCHROME), round=ROUND)
            cameo("backup", record)
            (record / "results.jsonl").write_text(cameo("results", this_week(), "--json", "--missing").stdout)
            (record / "compare.jsonl").write_text(cameo("compare", "--round", this_week(), "--json").stdout)
        print(shutil.make_archive(str(HOMES / SCHEMA), "xztar", record))


if __name__ == "__main__":
    main()
