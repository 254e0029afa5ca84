"""naive-template against ProMod3 on the same templates and alignments: lDDT and CPU time.

    CAMEO_TEST_DATA=... python benchmarks/baseline_promod3.py

Needs Debian's promod3. Both read the template, build and write the model; neither is timed loading its libraries.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import gemmi
import numpy as np
from baseline_cases import Case, bundled, held_out, write_residues

from cameo_ops.baselines.confidence import confidences
from cameo_ops.baselines.writing import model_files
from cameo_ops.scoring import score
from cameo_ops.templates.alignment import align

DRIVER = Path(__file__).with_name("baseline_promod3_driver.py")
COLUMNS = ("residues", "identity", "lDDT", "ProMod3", "lost", "ProMod3", "seconds", "ProMod3")


def write_inputs(case: Case) -> float:
    """Our alignment, and the template's residues in it under their standard names. Returns the identity."""
    chain = case.source().most_complete(case.hit).chain
    seen = {j: r for j, r in chain.residues.items() if {atom.name for atom in r} >= {"N", "CA", "C", "O"}}
    pairs = [(i, j) for i, j in align(case.sequence, chain.sequence).pairs if j in seen]
    rows, (last_i, last_j) = ["", ""], (pairs[0][0] - 1, pairs[0][1] - 1)
    for i, j in pairs:
        inserted = case.sequence[last_i + 1 : i]
        deleted = "".join(chain.sequence[k] for k in range(last_j + 1, j) if k in seen)
        rows[0] += inserted + "-" * len(deleted) + case.sequence[i]
        rows[1] += "-" * len(inserted) + deleted + chain.sequence[j]
        last_i, last_j = i, j
    residues = [seen[j] for j in range(pairs[0][1], last_j + 1) if j in seen]
    for number, (residue, letter) in enumerate(zip(residues, rows[1].replace("-", ""), strict=True), 1):
        residue.name = gemmi.expand_one_letter(letter, gemmi.ResidueKind.AA)
        residue.seqid, residue.het_flag = gemmi.SeqId(number, " "), "A"
        for atom in residue:
            if atom.name == "SE":
                atom.name, atom.element = "SD", gemmi.Element("S")
    write_residues(residues, case.reference.with_name("template.pdb"))
    case.reference.with_name("alignment.fasta").write_text(f">target\n{rows[0]}\n>template\n{rows[1]}\n")
    return mean(case.sequence[i] == chain.sequence[j] for i, j in pairs)


def compare(title: str, cases: list[Case], python: str) -> None:
    identities = [write_inputs(case) for case in cases]
    clocks = [case.reference.with_name("promod3.seconds") for case in cases]
    if pending := [clock.parent for clock in clocks if not clock.exists()]:
        subprocess.run([python, DRIVER, *pending], check=True, env=os.environ | {"PM3_OPENMM_CPU_THREADS": "1"})
    their_times = [clock.read_text() for clock in clocks]
    print(f"\n{title:14}" + "".join(f"{column:>9}" for column in COLUMNS))
    rows, expected, found = [], [], []
    for case, identity, their_time in zip(cases, identities, their_times, strict=True):
        start, path = time.process_time(), case.reference.with_name("ours.pdb")
        model = case.build()
        path.write_bytes(model_files(model, case.template.label)["model_1.pdb"])
        our_time = time.process_time() - start
        ours, theirs = (
            score(file, case.reference, scores=["lddt", "lddt_no_stereo", "local_lddt"], alignment="sequence")
            for file in (path, path.with_name("promod3.pdb"))
        )
        lost = (result.scores["lddt_no_stereo"] - result.scores["lddt"] for result in (ours, theirs))
        lddt = ours.scores["lddt"], theirs.scores["lddt"]
        rows.append([len(model.chains[0]), identity, *lddt, *lost, our_time, float(their_time)])
        print(f"{case.name} {case.template.label[:4].lower():9}" + "".join(f"{value:9.3f}" for value in rows[-1]))
        for residue, confidence in zip(model.chains[0], confidences(model.chains[0]), strict=True):
            if (value := ours.local_lddt.get(f"A.{residue.number}.")) is not None:
                expected.append(confidence / 100)
                found.append(value)
    print(f"{'mean':14}" + "".join(f"{mean(column):9.3f}" for column in zip(*rows, strict=True)))
    print(f"ahead in {sum(row[2] > row[3] for row in rows)} of {len(rows)};", end=" ")
    print(f"median ratio of times {median(row[7] / row[6] for row in rows):.0f};", end=" ")
    print(f"{300 * sum(row[6] for row in rows) / sum(row[0] for row in rows):.2f} s for 300 residues")
    error, correlation = np.abs(np.subtract(expected, found)).mean(), np.corrcoef(expected, found)[0, 1]
    print(f"confidence against local lDDT: r = {correlation:.2f}, mean error {error:.3f}, {len(found)} residues")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", default="/usr/bin/python3", help="the interpreter that has ProMod3")
    parser.add_argument(
        "--keep", type=Path, help="a folder for the models; ProMod3's that it holds are not built again"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        sets = {"bundled": list(bundled(folder)), "held out": list(held_out(folder))}
        sets["bundled"][1].build()  # loads the kernels
        for title, cases in sets.items():
            if cases:
                compare(title, cases, options.python)


if __name__ == "__main__":
    main()
