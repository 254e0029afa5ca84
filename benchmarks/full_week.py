"""A live week at full scale, through the real DAG: 150 targets, 40 servers and five models each. Linux only.

Usage: CAMEO_TEST_DATA=... python -m benchmarks.full_week [--targets 150] [--large 4] [--servers 40]

The servers take their requests over HTTP and answer by SMTP. From the release to the last mail, the CPU time of every
process of the service, PostgreSQL's included, is held against that of `cameo score --pairs` on all the same models.

With `--against CHECKOUT`, that checkout's own benchmark is run first, and the ratios of the figures come last.
"""

import argparse
import os
import re
import smtplib
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import sqlalchemy as sa

from benchmarks.scoring_common import ours
from benchmarks.week_models import assembly, bent, choose_entries, with_single_ligands
from cameo_ops.baselines import BASELINES
from cameo_ops.local.ports import free_port
from cameo_ops.local.postgres.database import local_services
from cameo_ops.participants.profile import OptIn
from cameo_ops.settings import load_settings
from cameo_ops.steps.accounts.baselines import register_baselines
from cameo_ops.steps.services import now
from cameo_ops.steps.upkeep import pruning
from cameo_ops.store import tables
from cameo_ops.store.database import connect
from tests.support.airflow import processes_of
from tests.support.peers import WebServer, eventually, mail_server, reply
from tests.support.rounds import cameo, changed, configure, hours_into, register, rows, this_week
from tests.support.wwpdb import StandIn, demo_file, prerelease_files, write_mirror

DAY = 86_400
PARTS = ("postgres", "children", "api", "dag-processor", "triggerer", "scheduler", "courier", "site")
# How each figure is printed, here and in earlier checkouts.
FIGURES = {
    "CPU s for receiving and checking": r"models, (\d+) CPU s",
    "Minutes until the first models are scored": r"first models ([\d.]+) min",
    "Minutes until the last mail": r"mails ([\d.]+) min",
    "CPU s from the release on": r"All (\d+) CPU s",
    "CPU s of bare scoring": r"bare scoring (\d+)",
    "MB of a scoring process": r"scorer (\d+)",
    "MB of the service": r"service (\d+)",
    "MB of files": r"files (\d+) MB",
}


def part_of(process: psutil.Process) -> str:
    words = " ".join(process.cmdline()).replace("site-packages", "").replace("steps.workers.isolation", "children")
    return next((part for part in PARTS if part in words), "tasks")


def cpu_seconds(home: Path, before: Counter[str] | None = None) -> Counter[str]:
    """By part. That of an ended process is found with the one that waited for it."""
    found = Counter[str]()
    for process in processes_of(home):
        with suppress(psutil.Error):
            found[part_of(process)] += sum(process.cpu_times()[:4])
    found.subtract(before)
    return found


def listed(amounts: Mapping[str, float], unit: float = 1) -> str:
    return ", ".join(f"{name} {amount / unit:.0f}" for name, amount in amounts.items())


def stored_bytes(services) -> np.ndarray:
    files = sum(path.stat().st_size for path in (services.settings.home / "files").glob("*/*"))
    return np.array([files, scalar(services, "SELECT pg_database_size(current_database())")])


def scalar(services, query: str):
    with services.engine.connect() as db:
        return db.scalar(sa.text(query))


def tasks(services, task_id: str):
    engine = connect(services.settings.database.airflow_url.get_secret_value())
    with engine.connect() as db:
        query = "SELECT * FROM task_instance WHERE dag_id = 'cameo_week' AND task_id LIKE :task"
        found = db.execute(sa.text(query), {"task": task_id}).all()
    engine.dispose()
    return found


def wait_for(services, task_id: str) -> None:
    eventually(lambda: [row for row in tasks(services, task_id) if row.state == "deferred"], DAY, 2)


def send_models(services, entries: list[Path], web: WebServer) -> None:
    by_name = {f"pdb_0000{path.name[:4]}": path for path in entries}
    addresses = {fields["title"][0]: fields["email"][0] for fields in web.requests}
    with smtplib.SMTP("127.0.0.1", services.settings.intake.port, "localhost", timeout=600) as client:
        for target in rows(services, tables.target):
            structure = with_single_ligands(assembly(by_name[target.entry]))
            for title in (title for title in addresses if title.startswith(f"{target.round}_{target.number:08d}")):
                server = int(title.rpartition("_")[2])
                models = (
                    (f"model_{rank}.cif", bent(structure, [target.number, server, rank], 0.5 + server * 7 % 11 / 3))
                    for rank in range(1, 6)
                )
                client.send_message(reply(*models, to=addresses[title], subject=title))


def watch_until_mailed(services) -> dict[str, int]:
    """The peak resident bytes of the largest scoring process and of any other, and the proportional bytes of all."""
    home, peaks = services.settings.home, {"scorer": 0, "other": 0, "service": 0}
    parts, fullest = processes_of(home), ""
    while not all(row.state == "success" for row in tasks(services, "mail.%")) or scalar(
        services, "SELECT count(*) FROM outbox WHERE sent_at IS NULL"
    ):
        assert "failed" not in {row.state for row in tasks(services, "%")}, f"see the logs in {home}"
        held = Counter[str]()
        for process in {child for part in parts if part.is_running() for child in (part, *part.children(True))}:
            with suppress(psutil.Error, OSError, IndexError):
                held[part_of(process)] += process.memory_full_info().pss
                kind = "scorer" if part_of(process) == "children" else "other"
                peak = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
                peaks[kind] = max(peaks[kind], 1024 * int(peak))
        if held.total() > peaks["service"]:
            running = ", ".join(row.task_id for row in tasks(services, "%") if row.state == "running")
            peaks["service"], fullest = held.total(), f"MB at the peak, during {running}: {listed(held, 1e6)}"
        time.sleep(5)
    print(fullest)
    return peaks


def bare_cpu_seconds(folder: Path) -> float:
    cameo("export", folder)
    return ours("--pairs", folder / "pairs.tsv", "--jobs", 2, repeats=1).cpu


def prune_later(services) -> None:
    with patch.object(pruning, "now", return_value=now() + timedelta(weeks=9)):
        pruning.prune_files(changed(services, prune={"raw_mail_weeks": 8, "further_model_weeks": 8}), dry_run=False)


def play(scratch: Path, archive: Path, targets: int, large: int, servers: int) -> None:
    home, week = scratch / "home", this_week()
    os.environ["CAMEO_HOME"] = str(home)
    old = {"1zz1": demo_file("2pcb")}
    templates = write_mirror(scratch / "pdb", {"1zz1": (old["1zz1"], week.replace(2000, 1, 1))})
    entries = choose_entries(archive, templates, targets, large, week, scratch)
    with ExitStack() as stack:
        wwpdb, web, mailbox = map(stack.enter_context, (StandIn(), WebServer(), mail_server()))
        wwpdb.release(old, week.replace(2000, 1, 1))
        wwpdb.announce(prerelease_files(entries))
        cameo("init")
        opens = hours_into(week)
        moments = {"opens_hours": opens, "harvest_hours": opens + 0.01, "closes_hours": opens + 12}
        configure(home, **{part: {"port": free_port()} for part in ("airflow", "intake", "site")})
        configure(home, week=moments | {"shortest_call_hours": 1, "poll_seconds": 5}, quality={"max_models": 0})
        configure(home, smtp={"host": "127.0.0.1", "port": mailbox.port, "security": "none"})
        configure(home, wwpdb=wwpdb.settings, dispatch={"interval_seconds": 0})
        services = stack.enter_context(local_services(load_settings()))
        register_baselines(services)
        for name in BASELINES:
            cameo("server", "pause", name)
        for number in range(servers):
            register(services, f"method-{number}", web.url, takes=tuple(OptIn), confidence="plddt-100")
        with services.engine.begin() as db:
            db.execute(sa.update(tables.server).values(is_public=True))
        empty = stored_bytes(services)
        stack.callback(cameo, "down")
        cameo("up")

        wait_for(services, "call.wait")
        before = cpu_seconds(home)
        send_models(services, entries, web)
        eventually(lambda: not scalar(services, "SELECT count(next_attempt_at) FROM message_check"), DAY, 2)
        intake, models = cpu_seconds(home, before), scalar(services, "SELECT count(*) FROM model")
        print(f"Intake: {models:,} models, {intake.total():.0f} CPU s: {listed(intake)}", flush=True)
        with services.engine.begin() as db:
            db.execute(sa.update(tables.call).values(closes_at=now()))
        wait_for(services, "release.wait")

        wwpdb.release(entries, now().date() + timedelta(days=1))  # one dated before the deadline would not count
        before, released_at = cpu_seconds(home), now()
        peaks = watch_until_mailed(services)
        spent = cpu_seconds(home, before)
        report(services, released_at, len(mailbox.mails), peaks, stored_bytes(services) - empty)
        models = scalar(services, "SELECT count(*) FROM evaluation")
        cameo("down")
        print("CPU s:", listed(spent), flush=True)
        total, bare = spent.total(), bare_cpu_seconds(scratch / "export")
        print(f"All {total:.0f} CPU s, bare scoring {bare:.0f}: {1000 * (total - bare) / models:.0f} ms more a model")
        prune_later(services)
        print(f"Without mails and models 2 to 5: {(stored_bytes(services) - empty)[0] / 1e6:.0f} MB of files")


def report(services, released_at, mails: int, peaks: dict[str, int], stored: np.ndarray) -> None:
    def minutes(query: str) -> str:
        return f"{(scalar(services, query) - released_at).total_seconds() / 60:.1f} min"

    first = "SELECT max(scored_at) FROM evaluation JOIN model ON model.id = evaluation.model WHERE rank = 1"
    print(f"Scored: {scalar(services, 'SELECT count(*) FROM evaluation WHERE reason IS NULL'):,} models")
    print(f"After the release: first models {minutes(first)}, ", end="")
    print(f"last of {mails} mails {minutes('SELECT max(sent_at) FROM outbox')}")
    seconds = [row.duration for row in tasks(services, "scoring.score")]
    print(f"{len(seconds)} batches; least, quartiles, most: {np.percentile(seconds, range(0, 101, 25)).round()} s")
    others = (
        row for row in tasks(services, "%") if row.duration and row.start_date > released_at and row.map_index < 0
    )
    print("Other tasks, s:", ", ".join(f"{row.task_id} {row.duration:.0f}" for row in others))
    print("Peak memory, MB:", listed(peaks, 1e6))
    print(f"Stored: files {stored[0] / 1e6:.0f} MB, database {stored[1] / 1e6:.0f} MB", flush=True)


def figures_of(checkout: Path, sizes: list[str]) -> dict[str, float]:
    command = [checkout / ".venv/bin/python", "-m", "benchmarks.full_week", *sizes]
    printed = subprocess.run(command, cwd=checkout, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(printed, flush=True)
    return {name: float(re.findall(pattern, printed)[0]) for name, pattern in FIGURES.items()}


def compare(checkout: Path, sizes: list[str]) -> None:
    theirs, here = (figures_of(folder, sizes) for folder in (checkout, Path(__file__).parents[1]))
    for name in FIGURES:
        print(f"{name:42} {here[name]:7g} against {theirs[name]:7g}: {here[name] / theirs[name]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", type=int, default=150)
    parser.add_argument("--large", type=int, default=4, help="how many of them have 6,000 to 60,000 atoms")
    parser.add_argument("--servers", type=int, default=40)
    parser.add_argument("--against", type=Path, help="a checkout in which `make install` has run")
    options = parser.parse_args()
    data = os.environ.get("CAMEO_TEST_DATA") or sys.exit("Set CAMEO_TEST_DATA to the folder with pdb-sample.")
    if options.against:
        sizes = [f"--{name}={getattr(options, name)}" for name in ("targets", "large", "servers")]
        return compare(options.against.resolve(), sizes)
    with tempfile.TemporaryDirectory() as scratch:
        play(Path(scratch), Path(data, "pdb-sample/archive").resolve(), options.targets, options.large, options.servers)
    return None


if __name__ == "__main__":
    main()
