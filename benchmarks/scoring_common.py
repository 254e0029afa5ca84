"""What the scoring benchmarks share: the cases and the clocks."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import gemmi

CAMEO = str(Path(sys.executable).with_name("cameo"))
CLASSES = ("S", "M", "L", "XL")
# What `ost compare-structures` was asked for when its times were recorded.
BUNDLE = "lddt,local_lddt,ilddt,qs_global,qs_best,dockq_ave,dockq_wave,ics,ips,gdt_ts,gdt_ha,rmsd,tm_score"


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    reference: Path
    alignment: str
    assembly: str
    size_class: str
    atoms: int
    record: dict[str, Any]


class Usage(NamedTuple):
    cpu: float  # seconds, user and system
    wall: float
    megabytes: float  # at the peak
    succeeded: bool


def cases() -> list[Case]:
    folder = os.environ.get("CAMEO_TEST_DATA") or sys.exit("Set CAMEO_TEST_DATA to the folder with scoring-cases.")
    found = []
    for path in sorted(Path(folder).resolve().glob("scoring-cases/*/expected.json")):
        record = json.loads(path.read_text())
        files = (path.with_name(record["files"][side]) for side in ("model", "reference"))
        options = record["options"]["alignment"], record["options"]["reference_assembly"] or "none"
        size = record["size"]["size_class"], record["size"]["reference"]["atoms"]
        found.append(Case(record["id"], *files, *options, *size, record))
    return found


def write_pairs(path: Path, rows: Iterable[Case]) -> Path:
    lines = [f"{case.model}\t{case.reference}\t{case.alignment}\t{case.assembly}\n" for case in rows]
    path.write_text("".join(["model\treference\talignment\tassembly\n", *lines]))
    return path


def cpu_time(job: Callable[[], object], repeats: int = 3) -> float:
    """The least of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def run(command: Sequence[object], repeats: int = 1) -> Usage:
    """What a whole process takes; of several runs, the quickest."""
    usages = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        usages.append(Usage(used.ru_utime + used.ru_stime, time.perf_counter() - start, megabytes, status == 0))
    return min(usages, key=lambda usage: usage.wall)


def ours(*arguments: object, repeats: int = 3) -> Usage:
    usage = run([CAMEO, "score", "--json", *arguments], repeats)
    return usage if usage.succeeded else sys.exit(f"cameo score {' '.join(map(str, arguments))} failed")


def parse(path: Path) -> None:
    """Have gemmi parse a file, which is the least that reading it can cost."""
    if ".pdb" in path.suffixes:
        gemmi.read_pdb(str(path), max_line_length=78)
    else:
        gemmi.read_structure(str(path))
