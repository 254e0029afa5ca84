"""Selection of a real week against a library as large as the PDB's, beside cd-hit and blastp. One thread each.

    CAMEO_TEST_DATA=... python benchmarks/selection_speed.py [SIZE...]

The library is grown from real sequences. Each size runs in a process of its own, so that the peak memory is its own.
"""

import gzip
import json
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import gemmi

from cameo_ops.domain.entries import Entry, Ligand, Polymer, PolymerType
from cameo_ops.selection import Engines, select
from cameo_ops.selection.cleaning import polymer_type
from cameo_ops.templates.complexes import TemplateSearch
from cameo_ops.templates.programs import write_fasta
from cameo_ops.wwpdb.entries import Deposit
from cameo_ops.wwpdb.index import index_path, open_index
from cameo_ops.wwpdb.library import open_library
from cameo_ops.wwpdb.prerelease import parse_prerelease, read_prerelease_folder

SAMPLE = Path(os.environ.get("CAMEO_TEST_DATA") or sys.exit("Set CAMEO_TEST_DATA."), "pdb-sample")
WEEK = date(2016, 12, 10)
PRERELEASE = parse_prerelease(read_prerelease_folder(SAMPLE / "prerelease" / str(WEEK)))
HOLDINGS = "pub/pdb/holdings/released_structures_last_modified_dates.json.gz"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
LIGANDS = sorted({ligand.component_id for entry in PRERELEASE.entries for ligand in entry.ligands})


def proteins_of(entry):
    return [polymer.sequence for polymer in entry.polymers if polymer_type(polymer) == PolymerType.PROTEIN]


def families(chance):
    """Real complexes, each with the least that its copies differ from it. Of the week's, half have no close copy."""
    found = [([line], 0) for line in next(SAMPLE.glob("holdings/pdb_seqres*")).read_text().splitlines()[1::2]]
    for path in sorted(SAMPLE.glob("archive/pub/**/*.cif.gz")):
        block = gemmi.cif.read_string(gzip.decompress(path.read_bytes()))[0]
        stated = map(gemmi.cif.as_string, block.find_values("_entity_poly.pdbx_seq_one_letter_code_can"))
        found.append((proteins_of(Entry("", None, tuple(Polymer("".join(s.split())) for s in stated))), 0))
    found += [(proteins_of(entry), chance.choice((0, 0.1, 0.2, 0.5))) for entry in PRERELEASE.entries]
    return [(proteins, least) for proteins, least in found if proteins and min(map(len, proteins)) >= 30]


def copy_of(protein, rate, chance):
    """Substitutions, a tenth as many insertions and deletions, and at times a cut end or a tag."""
    letters = list(protein)
    for position in chance.sample(range(len(letters)), max(1, round(rate * len(letters)))):
        new = chance.choice(AMINO_ACIDS)
        letters[position] = chance.choices((new, "", letters[position] + new), (18, 1, 1))[0]
    cut = chance.randrange(len(letters) // 2) if chance.random() < 0.2 else 0
    return "".join(letters[cut:]) + "LEHHHHHH" * (chance.random() < 0.2)


def grow(folder, url, size):
    """Families of very unequal size, as in the PDB. Four copies in ten are near ones."""
    chance, distinct, number = random.Random(0), set(), 0
    seeds = families(chance)
    weights = [min(chance.paretovariate(1.2), 100) for _ in seeds]
    with open_index(index_path(folder, url)) as index:
        while len(distinct) < size:
            ((proteins, least),) = chance.choices(seeds, weights)
            rate = least + (chance.uniform(0, 0.1) if chance.random() < 0.4 else chance.uniform(0.1, 0.9)) * (1 - least)
            polymers = tuple(Polymer(copy_of(p, rate, chance), PolymerType.PROTEIN) for p in proteins)
            distinct.update(polymer.sequence for polymer in polymers)
            for _ in range(chance.choice((1, 1, 2))):  # the same proteins again, with other ligands
                name = f"pdb_1{(number := number + 1):07d}"
                entry = Entry(name, name, polymers, tuple(map(Ligand, chance.sample(LIGANDS, 2))))
                index.add(name, "2020-01-01T00:00:00+00:00", Deposit(entry, date(2000, 1, 5), None, None))
        (folder / HOLDINGS).parent.mkdir(parents=True)
        (folder / HOLDINGS).write_bytes(gzip.compress(json.dumps(index.finish({}).stamps).encode()))


def program_cpu(*command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def rivals(folder, proteins, library):
    """Each protein's cluster, whether it has a close hit, and the CPU seconds. Making the database is not counted."""
    queries, database = write_fasta(folder / "queries", proteins), write_fasta(folder / "library", library)
    _, clustering = program_cpu("cd-hit", "-i", queries, "-o", folder / "out", "-c", 0.99)
    listed = (folder / "out.clstr").read_text().split(">Cluster")
    groups = [frozenset(proteins[int(i)] for i in re.findall(r">s(\d+)", lines)) for lines in listed]
    program_cpu("makeblastdb", "-in", database, "-dbtype", "prot")
    columns = "6 qseqid nident length qstart qend qlen"
    table, search = program_cpu("blastp", "-query", queries, "-db", database, "-evalue", 1e-5, "-outfmt", columns)
    hits = ([int(cell.lstrip("s")) for cell in line.split()] for line in table.splitlines())
    close = {
        proteins[i] for i, same, n, start, end, size in hits if same / n > 0.85 and (end - start + 1) / size >= 0.7
    }
    return {protein: (group, protein in close) for group in groups for protein in group}, clustering + search


def measure(folder, url):
    start = time.process_time()
    view = open_library(url, folder).before(WEEK)
    opened = time.process_time()
    proteins = sorted(dict.fromkeys(p for e in PRERELEASE.entries for p in proteins_of(e)), key=len, reverse=True)
    founders, groups = Engines().cluster(proteins), defaultdict(set)
    for protein, founder in founders.items():
        groups[founder].add(protein)
    search = TemplateSearch(view, Engines().close_hits(proteins, view))
    ours = {p: (groups[founders[p]], bool(search.of_chain(Polymer(p, PolymerType.PROTEIN)))) for p in proteins}
    searched = time.process_time()
    select(PRERELEASE, view, search_remote=False)
    decided = time.process_time()
    verdicts = select(PRERELEASE, view)
    whole = time.process_time() - decided + opened - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{len(view.proteins):,} sequences in {len(view):,} entries; opening the library: {opened - start:.1f} s")
    print(f"  whole selection: {whole:.0f} s, {peak:.2f} GB, {sum(v.selected for v in verdicts)} targets", flush=True)
    theirs, seconds = rivals(folder, proteins, view.proteins)
    for task, cpu in (("a verdict for each sequence", searched - opened), ("for each entry", decided - searched)):
        print(f"  {task}: {cpu:.1f} s, {cpu / seconds:.3f} of cd-hit and blastp ({seconds:.0f} s)")
    same, close = sum(ours[p] == theirs[p] for p in proteins), sum(is_close for _, is_close in theirs.values())
    print(
        f"  the same cluster and verdict: {same} of {len(proteins)} sequences; blastp finds {close} close", flush=True
    )


class Quiet(SimpleHTTPRequestHandler):
    """Serves the holdings, against which the library is checked as it opens."""

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (20_000, 200_000)):
        with tempfile.TemporaryDirectory() as name, HTTPServer(("127.0.0.1", 0), partial(Quiet, directory=name)) as web:
            threading.Thread(target=web.serve_forever, daemon=True).start()
            for step in (partial(grow, size=size), measure):
                with ProcessPoolExecutor(1) as process:
                    process.submit(step, Path(name), f"http://127.0.0.1:{web.server_port}").result()
            web.shutdown()
