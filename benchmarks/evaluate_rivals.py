"""`cameo evaluate` beside PXMeter and peppr: time, memory, each sample's values, and rates of success. Linux only.

    python -m venv /tmp/rivals && /tmp/rivals/bin/pip install pxmeter==1.1.1 peppr==0.13.1
    CAMEO_TEST_DATA=DATA python benchmarks/evaluate_rivals.py --rivals-python /tmp/rivals/bin/python

Ours starts from a new home and the programs' folders, and ends with the report. The rivals are handed the list of
samples, and end with their values. The exit status is 1 if one of our rates differs from that of a rival's values.

Our definitions are OpenStructure's, with DockQ rounded to three decimals. The rivals' differ as follows.

PXMeter  lDDT also counts the distances within a residue. A ligand's RMSD follows a fit of the CA atoms within 10 Å.
         DockQ leaves out HETATM residues and selenomethionine. Validity has more checks, such as flat sp2 centres.
peppr    lDDT does not swap the names of a side chain's equivalent atoms. The fit of a site drops its outliers, which
         `rmsd_whole_site` turns off. DockQ's receptor is the side with more atoms, not with more residues.
"""

import argparse
import csv
import ctypes
import json
import math
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from typing import Any

import psutil
from evaluate_mixed_set import METHODS, TARGETS, Sample, write_set
from scoring_common import CAMEO, Usage

RIVALS = ("PXMeter", "peppr")
PROGRAMS = ("af3", "boltz", "chai", "protenix")
GOOD_DOCKQ, GOOD_RMSD = 0.23, 2.0
PR_SET_CHILD_SUBREAPER = 36
# Our score for each of the rivals' values.
OUR_NAMES = {
    "lddt": "lddt_no_stereo",
    "bb_lddt": "bb_lddt",
    "rmsd": "bisyrmsd",
    "rmsd_whole_site": "bisyrmsd",
    "lddt_pli": "lddt_pli",
    "lddt_pli_foldbench": "lddt_pli_foldbench",
    "valid": "pose_valid",
}
Record = dict[str, Any]


def measure(command: Sequence[object], folder: Path, out: Path, environment: Mapping[str, str]) -> Usage:
    """Run a command, and count every process that it starts, even one that outlives its parent.

    Memory is the largest sum of proportional set sizes, so that pages which processes share count once.
    """
    sizes, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            with suppress(psutil.Error):  # one has just ended
                sizes.append(sum(child.memory_full_info().pss for child in psutil.Process().children(recursive=True)))

    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    threading.Thread(target=watch, daemon=True).start()
    log, before, start = out.with_suffix(".log"), os.times(), time.perf_counter()
    with out.open("w") as stdout, log.open("w") as stderr:
        status = subprocess.call(list(map(str, command)), cwd=folder, env=environment, stdout=stdout, stderr=stderr)
    wall = time.perf_counter() - start
    done.set()
    if status:
        sys.exit(f"{command[0]} failed:\n{log.read_text()[-2000:]}")
    psutil.wait_procs(psutil.Process().children(), timeout=10)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Usage(cpu, wall, max(sizes) / 2**20, True)


def json_lines(text: str) -> list[Record]:
    return [json.loads(line) for line in text.splitlines()]


@dataclass(frozen=True)
class Bench:
    folder: Path
    rivals_python: Path
    cores: int

    def print_usage(self, program: str, usage: Usage, our_usage: Usage) -> None:
        times = f"{usage.wall:6.1f} s wall {usage.cpu:6.1f} s CPU, {usage.cpu / our_usage.cpu:4.2f} of ours"
        print(f"{program:8} {times} {usage.megabytes:6.0f} MB", flush=True)

    def ours(self, *inputs: str) -> tuple[Usage, list[Record], list[Record]]:
        """Evaluate in a new home, and return the usage, the summaries and each sample's results."""
        environment, out = {**os.environ, "CAMEO_HOME": str(self.folder / "home")}, self.folder / "ours.jsonl"
        options = "--round", "rivals", "--out", "report", "--jobs", self.cores, "--json"
        usage = measure([CAMEO, "evaluate", *inputs, *options], self.folder, out, environment)
        self.print_usage("ours", usage, usage)
        if not (self.folder / "report/index.html").exists():
            print("         but it wrote no report")
        results = subprocess.check_output([CAMEO, "results", "rivals", "--json"], env=environment, text=True)
        return usage, json_lines(out.read_text()), json_lines(results)

    def theirs(self, program: str, jobs: Sequence[Sequence[object]], our_usage: Usage) -> list[Record]:
        listed, values = self.folder / "jobs.json", self.folder / f"{program}.json"
        listed.write_text(json.dumps(jobs, default=str))
        driver = Path(__file__).resolve().with_name("evaluate_rivals_driver.py")
        command = self.rivals_python, driver, program, self.cores, listed, values
        # With a process on each core, threads of linear algebra would only cost them time.
        environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self.print_usage(program, measure(command, self.folder, values.with_suffix(".out"), environment), our_usage)
        found = json.loads(values.read_text())
        for error, count in Counter(row["error"] for row in found if "error" in row).items():
            print(f"         no values for {count} samples: {error[:200]}")
        return found


def print_agreement(title: str, pairs: Sequence[tuple[float | None, float | None]]) -> None:
    gaps = [abs(ours - theirs) for ours, theirs in pairs if ours is not None and theirs is not None]
    alone = sum(ours is None and theirs is not None for ours, theirs in pairs)
    figures = f"median {median(gaps):.4f}, largest {max(gaps):.4f}" if gaps else "none"
    print(f"{title:51} {len(gaps):3} samples: {figures}" + f"; {alone} more that we do not score" * bool(alone))


def published_name(source: str) -> str:
    """Return the name that `openstructure.tsv` has for a sample."""
    if source.endswith("/model.cif"):
        return Path(source).parent.name
    [seed] = re.findall(r"/((?:seed_)?\d{4,})/", source)
    return f"{seed}_{Path(source).stem.rpartition('_')[2]}"


def shared_samples(bench: Bench, data: Path) -> None:
    print(f"The shared samples of 8C3U on {bench.cores} cores")
    with tarfile.open(data / "cofolding/outputs.tar.xz") as archive:
        archive.extractall(bench.folder, filter="data")
    usage, summaries, results = bench.ours("8c3u/ground_truth", *(f"{name}=8c3u/outputs/{name}" for name in PROGRAMS))
    [reference] = bench.folder.glob("8c3u/ground_truth/*/system.cif")
    jobs = [(reference, result["source"], "1.C") for result in results]
    theirs = {program: bench.theirs(program, jobs, usage) for program in RIVALS}
    with (data / "cofolding/openstructure.tsv").open() as table:
        published = {(row["method"], row["sample"]): row for row in csv.DictReader(table, delimiter="\t")}
    rows = [published.pop((result["server"], published_name(result["source"]))) for result in results]
    if published:
        sys.exit(f"We found no sample for {len(published)} of the published rows.")
    columns = {"rmsd": "bisyrmsd", "lddt_pli": "lddt_pli"}
    theirs["OpenStructure"] = [{name: float(row[key]) for name, key in columns.items() if row[key]} for row in rows]

    print("\nDifferences from our values")
    ours = [{name: result["scores"].get(score) for name, score in OUR_NAMES.items()} for result in results]
    for program, found in theirs.items():
        for name, score in OUR_NAMES.items():
            if any(name in row for row in found):
                pairs = [(mine[name], row.get(name)) for mine, row in zip(ours, found, strict=True)]
                print_agreement(f"{program} {name}, our {score}", pairs)
    for result, row in zip(results, theirs["PXMeter"], strict=True):
        if "valid" in row and row["valid"] != result["scores"].get("pose_valid"):
            failed = f"ours fails {result['ligands'][0]['failed_checks']}, PXMeter's {row['failed_checks']}"
            print(f"  {result['server']} {published_name(result['source'])}: {failed}")

    print("\nSamples under 2 Å, and valid ones")
    for program, found in {"ours": ours, **theirs}.items():
        rmsds = [row["rmsd"] for row in found if row.get("rmsd") is not None]
        valid = [row["valid"] for row in found if row.get("valid") is not None]
        close = f"{sum(rmsd < GOOD_RMSD for rmsd in rmsds)} of {len(rmsds)}, best {min(rmsds, default=math.nan):.3f} Å"
        print(f"{program:14} {close}" + f"; {sum(valid):.0f} of {len(valid)} valid" * bool(valid))
    oracle = {line["server"]: line["oracle"]["success"]["mean"] for line in summaries if "success" in line["oracle"]}
    print("Our oracle success:", oracle)


def case_values(samples: Sequence[Sample], found: Sequence[Record], method: str, kind: str) -> list[list[float]]:
    """Return each case's DockQ or RMSD values, best ranked first. A case that is not answered has none."""
    ranked = sorted(zip(samples, found, strict=True), key=lambda pair: -pair[0].ranking_score)
    return [
        [row.get(key, math.nan) for sample, row in ranked if (sample.method, sample.target) == (method, target)]
        for target in TARGETS
        if target.kind == kind
        for key in (["rmsd"] if target.ligand else target.pairs)
    ]


def rates(cases: Sequence[Sequence[float]], kind: str) -> list[float]:
    """Return the counts of cases and of answered ones, then first, oracle and random success over each of the two."""
    hits = [
        [value < GOOD_RMSD if kind == "protein_ligand" else value >= GOOD_DOCKQ for value in case] for case in cases
    ]
    answered = [case for case in hits if case]
    sums = sum(case[0] for case in answered), sum(map(any, answered)), sum(map(fmean, answered))
    return [len(cases), len(answered), *(total / len(among) for among in (cases, answered) for total in sums)]


def our_rates(line: Record) -> list[float]:
    picks = [line[pick]["success"] for pick in ("first", "oracle", "random")]
    means = [pick["mean"] for pick in picks] + [pick["answered"]["mean"] for pick in picks]
    return [line["cases"], line["answered"], *means]


def mixed_set(bench: Bench, data: Path, seed: int) -> bool:
    """Set our rates beside those worked out from each rival's values, and say whether all are equal."""
    samples = write_set(data, bench.folder, seed)
    print(f"\n{len(samples)} samples of {len(TARGETS)} targets, with a partner moved, on {bench.cores} cores")
    usage, summaries, results = bench.ours("references", *(f"{method}={method}.csv" for method in METHODS))
    jobs = [(sample.rivals_reference, sample.rivals_path, sample.target.ligand) for sample in samples]
    theirs = {program: bench.theirs(program, jobs, usage) for program in RIVALS}

    print("\nDifferences from our values, for the targets of two chains")
    scores = {bench.folder / result["source"]: result["scores"] for result in results}
    kinds = dict.fromkeys(target.kind for target in TARGETS)
    for program, found in theirs.items():
        for kind in kinds:
            score = "bisyrmsd" if kind == "protein_ligand" else "dockq_ave"
            pairs = [
                (scores[sample.path].get(score), row.get("rmsd" if sample.target.ligand else sample.target.pairs[0]))
                for sample, row in zip(samples, found, strict=True)
                if sample.target.kind == kind and len(sample.target.fixed) == 1
            ]
            if pairs:
                print_agreement(f"{program} {kind}, our {score}", pairs)

    print(f"\n{'':25}{'':14}  success over all cases  over answered ones   mean DockQ or RMSD")
    print(f"{'kind':17} method  cases answered   first oracle random  first oracle random   of the first, answered")
    lines, agreed = {(line["kind"], line["server"]): line for line in summaries}, Counter[str]()
    for kind in kinds:
        for method in METHODS:
            line = lines[kind, method]
            mine = our_rates(line)
            mean = line["first"]["bisyrmsd" if kind == "protein_ligand" else "dockq"]["answered"]["mean"]
            print(f"{kind:17} {method:7} {cells(mine)}   ours {mean:.3f}", end="")
            differing = []
            for program, found in theirs.items():
                cases = case_values(samples, found, method, kind)
                print(f", {program} {fmean(case[0] for case in cases if case):.3f}", end="")
                if all(math.isclose(*pair, abs_tol=1e-6) for pair in zip(mine, rates(cases, kind), strict=True)):
                    agreed[program] += 1
                else:
                    differing.append(f"{'  but ' + program:25} {cells(rates(cases, kind))}")
            print("", *differing, sep="\n")
    rows = len(kinds) * len(METHODS)
    print("Rows whose counts and rates equal ours:", ", ".join(f"{name} {agreed[name]} of {rows}" for name in RIVALS))
    return all(agreed[name] == rows for name in RIVALS)


def cells(row: Sequence[float]) -> str:
    return f"{row[0]:5} {row[1]:8} " + "".join(f"{rate:7.3f}" for rate in row[2:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rivals-python", type=Path, required=True, help="the Python that has PXMeter and peppr")
    parser.add_argument("--cores", type=int, default=2, help="how many cores each program may use")
    parser.add_argument("--only", choices=("shared", "mixed"), help="run one of the two sets")
    parser.add_argument("--seed", type=int, default=0, help="for the mixed set")
    parser.add_argument("--keep", type=Path, help="a new folder, in which the files and all values are left")
    options = parser.parse_args()
    data = Path(os.environ.get("CAMEO_TEST_DATA") or sys.exit("Set CAMEO_TEST_DATA to the folder with cofolding."))
    cores = sorted(os.sched_getaffinity(0))[: options.cores]
    os.sched_setaffinity(0, cores)

    with tempfile.TemporaryDirectory() as scratch:

        def bench(name: str) -> Bench:
            folder = Path(options.keep or scratch, name).resolve()
            folder.mkdir(parents=True)
            return Bench(folder, options.rivals_python.absolute(), len(cores))

        if options.only != "mixed":
            shared_samples(bench("shared"), data)
        if options.only != "shared" and not mixed_set(bench("mixed"), data, options.seed):
            sys.exit(1)


if __name__ == "__main__":
    main()
