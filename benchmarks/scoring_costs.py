"""Where the time goes: each step's share, further models of a prepared reference, and bare parsing as the floor."""

import time
from collections import Counter
from functools import partial

from scoring_common import BUNDLE, Case, cases, cpu_time, parse

from cameo_ops.scoring import prepare_reference, score
from cameo_ops.scoring.warm import warm_up

SETS = {"all scores": None, "the bundle": BUNDLE.split(","), "lDDT and QS": ["lddt", "qs_global"]}
# Each step is timed as what it adds to those before it.
STEPS = {
    "reading, clean-up and mapping": [],
    "lDDT with checks": ["lddt", "local_lddt", "ilddt"],
    "QS, ICS, IPS and DockQ": ["qs_global", "ics", "ips", "dockq_ave"],
    "GDT and RMSD": ["gdt_ts", "gdt_ha", "rmsd"],
    "TM-score": ["tm_score"],
    "the other lDDTs and MaxSub": ["lddt_no_stereo", "bb_lddt", "chain_lddt", "mapped_lddt", "maxsub"],
    "CAD": ["cad_lt"],
}


def first_model(case: Case, names: list[str] | None) -> float:
    return cpu_time(partial(score, case.model, case.reference, scores=names, assembly=case.assembly), repeats=2)


def main() -> None:
    warm_up()
    chosen = [case for case in cases() if case.size_class in ("M", "L")]
    start, totals = time.process_time(), Counter()
    for case in chosen:
        for label, names in SETS.items():
            totals[label, "first"] += first_model(case, names)
            reference = prepare_reference(case.reference, assembly=case.assembly)
            totals[label, "further"] += cpu_time(partial(score, case.model, reference, scores=names), repeats=2)
        for side, path in (("model", case.model), ("reference", case.reference)):
            totals[side] += cpu_time(partial(parse, path))
        names = []
        for step, more in STEPS.items():
            names = [*names, *more]
            totals[step] += first_model(case, names)

    print(f"{len(chosen)} cases of classes M and L, in {time.process_time() - start:.0f} s; mean CPU ms for a pair")
    each = 1000 / len(chosen)
    for label in SETS:
        first, further = totals[label, "first"], totals[label, "further"]
        print(f"{label:12} first model {first * each:.1f}, further {further * each:.1f}: {first / further:.1f} times")
    both = totals["lDDT and QS", "first"] / (totals["model"] + totals["reference"])
    alone = totals["lDDT and QS", "further"] / totals["model"]
    print(f"lDDT and QS over gemmi's parsing: {both:.1f} times for a first model, {alone:.1f} for a further one")
    before = 0.0
    for step in STEPS:
        print(f"{step:30} {(totals[step] - before) * each:6.1f}")
        before = totals[step]


if __name__ == "__main__":
    main()
