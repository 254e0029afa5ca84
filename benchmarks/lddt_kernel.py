"""The lDDT kernel, pair search included, against `biotite.structure.lddt` on the same matched atoms."""

from functools import partial

import biotite.structure
import numpy as np
from scoring_common import Case, cases, cpu_time

from cameo_ops.scoring import prepare_reference
from cameo_ops.scoring.comparison import Comparison, MatchingOptions
from cameo_ops.scoring.distance_test import DistanceTest, Scope
from cameo_ops.scoring.polymers.lddt import model_points
from cameo_ops.structure.arrays import Singles
from cameo_ops.structure.polymers import Polymers


def matched(case: Case) -> tuple[Polymers, Singles]:
    model = prepare_reference(case.model, assembly="none").assemblies[0].polymers
    pair = Comparison.of(
        model, prepare_reference(case.reference, assembly=case.assembly).assemblies[0], MatchingOptions()
    )
    return pair.reference, model_points(model.xyz, pair.atom_partner)


def biotite_lddt(reference: Polymers, model: Singles) -> float:
    atoms = biotite.structure.AtomArray(len(model))
    atoms.coord, atoms.res_id = reference.xyz, reference.atom_residue
    return biotite.structure.lddt(atoms, model)


def kernel_lddt(reference: Polymers, model: Singles) -> float:
    test = DistanceTest(reference.xyz, reference.residue_start, reference.residue_chain)
    keep = np.ones(len(model), bool)
    passes = sum(test.passes(keep, model, scope).sum() for scope in Scope)
    return passes / sum(test.tests(keep, scope).sum() for scope in Scope)


def main() -> None:
    print(f"{'case':24} atoms  Biotite ms  ours ms  ratio  difference in lDDT")
    for case in sorted(cases(), key=lambda case: case.atoms):
        if case.atoms >= 3000:
            jobs = [partial(function, *matched(case)) for function in (biotite_lddt, kernel_lddt)]
            difference = abs(jobs[0]() - jobs[1]())
            theirs, mine = (1000 * cpu_time(job) for job in jobs)
            print(f"{case.name:23} {case.atoms:6} {theirs:11.0f} {mine:8.1f} {theirs / mine:6.0f}  {difference:.0e}")


if __name__ == "__main__":
    main()
