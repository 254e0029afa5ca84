"""For each model and reference on a line, print PXMeter's and peppr's CPU seconds. Runs in the Python that has them."""

import sys
import warnings
from functools import partial

import peppr
from evaluate_rivals_driver import read_for_peppr
from pxmeter.configs.run_config import set_cfg
from pxmeter.eval import evaluate
from scoring_common import cpu_time


def with_peppr(model: str, reference: str) -> None:
    truth, pose = peppr.filter_matched(*peppr.find_optimal_match(read_for_peppr(reference), read_for_peppr(model)))
    for metric in (peppr.GlobalLDDTScore(backbone_only=False), peppr.DockQScore()):
        metric.evaluate(truth, pose)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for other in ("calc_clashes", "calc_rmsd", "calc_pb_valid", "lddt.calc_backbone_lddt", "lddt.calc_lddt_pli"):
        set_cfg(["metric", *other.split(".")], False)
    for line in sys.stdin:
        model, reference = line.rstrip("\n").split("\t")
        jobs = partial(evaluate, reference, model), partial(with_peppr, model, reference)
        print(*map(cpu_time, jobs), flush=True)
