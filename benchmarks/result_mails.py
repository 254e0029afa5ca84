"""The time and memory of the tasks that follow scoring, in a week of 30,000 models: python benchmarks/result_mails.py

The week is made up, and has eight others before it. Each task runs in a new process that has imported its code.
Mails are rendered, but not sent. Their hash shows whether a change to the code has changed any of them.
"""

import hashlib
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import history
import sqlalchemy as sa

from cameo_ops.local.postgres.database import local_services
from cameo_ops.mail.letter import MailKind
from cameo_ops.mail.rendering import render
from cameo_ops.reports.mails.call_results import EARLIER_WEEKS
from cameo_ops.reports.mails.closing import round_letters
from cameo_ops.settings import load_settings
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.services import now, open_services
from cameo_ops.store.tables import grid_array, round_change

ROUND = str(history.LAST)
TASKS = ("aggregate", MailKind.SUMMARY, MailKind.ALERT, MailKind.DIGEST)


def fill(services):
    history.register(services)
    history.store_week(services, 0)
    history.store_details(services, ROUND)
    with services.engine.begin() as db:
        db.execute(sa.text("ANALYZE"))
    aggregate(services)
    for ago in range(1, EARLIER_WEEKS + 1):
        history.copy_grid(services, history.store_round(services, ago), 0)


def products(services, task):
    """Do a task, and yield the bytes of what it has made."""
    if task == "aggregate":
        with services.engine.begin() as db:
            db.execute(sa.insert(round_change).values(round=ROUND))
        aggregate(services, ROUND)
        with services.engine.connect() as db:
            newest = grid_array.c.grid == sa.select(sa.func.max(grid_array.c.grid)).scalar_subquery()
            yield from db.scalars(sa.select(grid_array.c.data).where(newest).order_by(grid_array.c.name))
        return
    with services.snapshot() as db:
        for letter in round_letters(db, services.settings, ROUND, task):
            for part in render(letter, services.settings.smtp, "http://127.0.0.1/", now()).walk():
                yield part.get_payload(decode=True) or b""


def peak_bytes():
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def measure(settings, task):
    before, made = (time.process_time(), time.monotonic(), peak_bytes()), hashlib.sha256()
    with open_services(settings) as services:
        for product in products(services, task):
            made.update(product)
    cpu, wall, memory = time.process_time() - before[0], time.monotonic() - before[1], peak_bytes() - before[2]
    return f"{task:10} CPU {cpu:5.1f} s, wall {wall:5.1f} s, {memory / 1e6:4.0f} MB more, hash {made.hexdigest()[:12]}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, local_services(load_settings(Path(home))) as filled:
        fill(filled)
        for name in TASKS:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                print(fresh.submit(measure, filled.settings, name).result())
