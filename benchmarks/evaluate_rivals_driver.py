"""Score samples with PXMeter or peppr for `evaluate_rivals.py`, in the interpreter that has them.

Arguments: the program, the number of cores, a JSON list of [reference, sample, ligand's chain or null], and the file
to write. Both are called as libraries, as PXMeter's manual recommends for batches: each process starts only once.
"""

import functools
import itertools
import json
import math
import multiprocessing
import sys
import warnings
from pathlib import Path
from typing import Any

# PoseBusters' column for the pose's distance from the reference is no check of validity.
NOT_A_CHECK = "rmsd"


def pxmeter_values(reference: str, sample: str, ligand: str | None) -> dict:
    from pxmeter.eval import evaluate

    found = evaluate(reference, sample, interested_lig_label_asym_id=ligand).to_json_dict()
    values = {pair: scores["dockq"] for pair, scores in found["interface"].items() if "dockq" in scores}
    if ligand:
        [receptor] = (scores for chain, scores in found["chain"].items() if chain != ligand)
        checks = found["pb_valid"][ligand].items()
        failed = [name for name, passed in checks if passed is False and not name.startswith(NOT_A_CHECK)]
        pose = found["chain"][ligand]
        values |= {"lddt": receptor["lddt"], "bb_lddt": receptor["bb_lddt"], "rmsd": pose["lig_rmsd"]}
        values |= {"lddt_pli_foldbench": pose["lddt_pli"], "valid": float(not failed), "failed_checks": failed}
    return values


def read_for_peppr(path: str) -> Any:
    """Read a structure, and give its ligand the bonds and the one name that peppr needs and the programs omit."""
    import biotite.structure as struc
    import numpy as np
    import peppr
    from biotite.structure.io import pdbx
    from rdkit import Chem

    atoms = pdbx.get_structure(pdbx.CIFFile.read(path), model=1, include_bonds=True, use_author_fields=False)
    chains = list(struc.chain_iter(peppr.standardize(atoms)))
    for chain in chains:
        chain.hetero[:] = struc.get_residue_count(chain) == 1
        if chain.hetero[0]:
            radii = np.array([Chem.GetPeriodicTable().GetRcovalent(name.capitalize()) for name in chain.element])
            distances = struc.distance(chain.coord[:, None], chain.coord[None])
            chain.bonds = struc.BondList(len(chain), np.argwhere(np.triu(distances < radii[:, None] + radii + 0.4, 1)))
            chain.res_name[:] = "LIG"
    return struc.concatenate(chains)


reference_for_peppr = functools.cache(read_for_peppr)


def peppr_values(reference: str, sample: str, ligand: str | None) -> dict:
    import numpy as np
    import peppr

    truth, pose = peppr.find_optimal_match(reference_for_peppr(reference), read_for_peppr(sample))
    if ligand:
        metrics = {
            "lddt": peppr.MonomerLDDTScore(),
            "rmsd": peppr.BiSyRMSD(2.0),
            "rmsd_whole_site": peppr.BiSyRMSD(2.0, outlier_distance=math.inf),
            "lddt_pli": peppr.LDDTPLIScore(),
        }
        return {name: float(metric.evaluate(truth, pose)) for name, metric in metrics.items()}
    truth, pose = peppr.filter_matched(truth, pose)
    values = {}
    for pair in itertools.combinations(np.unique(truth.chain_id), 2):  # its own DockQ is the mean over all pairs
        both = np.isin(truth.chain_id, pair)
        values[",".join(pair)] = float(peppr.DockQScore().evaluate(truth[both], pose[both]))
    return values


def values_or_error(program: str, *job: str) -> dict:
    try:
        return {"PXMeter": pxmeter_values, "peppr": peppr_values}[program](*job)
    except Exception as error:  # whatever a rival raises is a finding, and costs only that sample
        return {"error": f"{type(error).__name__}: {error}"}


def main() -> None:
    program, cores, jobs, out = sys.argv[1:]
    warnings.simplefilter("ignore")
    __import__({"PXMeter": "pxmeter.eval", "peppr": "peppr"}[program])  # before the fork, so that it is paid once
    with multiprocessing.get_context("fork").Pool(int(cores)) as pool:
        values = pool.starmap(functools.partial(values_or_error, program), json.loads(Path(jobs).read_text()))
    Path(out).write_text(json.dumps(values))


if __name__ == "__main__":
    main()
