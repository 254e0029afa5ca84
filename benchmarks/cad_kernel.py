"""Our CAD-score against cadscorelt's, in turns on the recorded cases: CPU time and the largest differences.

    CAMEO_TEST_DATA=... python benchmarks/cad_kernel.py

Both start from a model that is matched to its reference. cadscorelt is timed without the making of its atom objects.
A first model also pays for the reference's areas, and a further one does not.
"""

import time
from dataclasses import replace
from typing import Any

import cadscorelt
import numpy as np
from scoring_common import CLASSES, Case, cases

from cameo_ops.scoring import prepare_reference
from cameo_ops.scoring.comparison import Comparison, MatchingOptions
from cameo_ops.scoring.matching.alignment import Alignment
from cameo_ops.scoring.polymers.cad import cad_lt, local_cad_lt
from cameo_ops.structure.arrays import Indices
from cameo_ops.structure.polymers import Polymers


def balls(polymers: Polymers, residues: Indices, numbers: Indices) -> Any:
    """The atoms of these residues for cadscorelt, in one chain under these numbers."""
    found = []
    for residue, number in zip(residues.tolist(), numbers.tolist(), strict=True):
        entry = polymers.components[polymers.residue_component[residue]]
        for atom in range(*polymers.residue_start[residue : residue + 2]):
            name = entry.atom_names[polymers.atom_slot[atom]]
            found.append(cadscorelt.MolecularAtomBall("A", number, "", name, entry.id, "", *polymers.xyz[atom]))
    return cadscorelt.VectorMolecularAtomBall(found)


def measure(case: Case) -> list[float]:
    """The model's atoms, our seconds and theirs for a first and a further model, and two differences."""
    assembly = prepare_reference(case.reference, assembly=case.assembly).assemblies[0]
    model = prepare_reference(case.model, assembly="none").assemblies[0].polymers
    first = Comparison.of(model, assembly, MatchingOptions(Alignment(case.alignment)))
    further = Comparison.of(replace(model), assembly, first.options)
    paired, everything = np.flatnonzero(first.residue_partner >= 0), np.arange(first.reference.n_residues)
    target, given = (
        balls(first.reference, everything, everything),
        balls(model, further.residue_partner[paired], paired),
    )
    computer = cadscorelt.CADScoreComputer.init()

    clock = [time.process_time()]
    ours = cad_lt(first)
    clock.append(time.process_time())
    cad_lt(further)
    clock.append(time.process_time())
    computer.add_target_structure_from_atoms(target, "reference")
    clock.append(time.process_time())
    computer.add_model_structure_from_atoms(given, "model")
    theirs = computer.get_cadscores_residue_residue_summarized_globally("reference", "model").cadscore
    clock.append(time.process_time())
    our_first, our_further, their_target, their_further = np.diff(clock)

    computer = cadscorelt.CADScoreComputer.init(record_local_scores=True)
    computer.add_target_structure_from_atoms(target, "reference")
    computer.add_model_structure_from_atoms(given, "model")
    local, partner = list(local_cad_lt(first).values()), first.residue_partner
    of_residues = [
        abs(local[partner[row.ID_residue_seq_number]] - row.cadscore)
        for row in computer.get_local_cadscores_residue_residue_summarized_per_residue("reference", "model")
        if partner[row.ID_residue_seq_number] >= 0 and row.target_area > 0
    ]
    times = our_first, their_target + their_further, our_further, their_further
    return [len(given), *times, abs(ours - theirs), max(of_residues)]


def main() -> None:
    recorded = cases()
    measure(min(recorded, key=lambda case: case.atoms))  # loads the kernels
    rows = np.array([measure(case) for case in recorded])
    print("Microseconds for each atom of the model: ours, cadscorelt's, and their ratio")
    print(f"{'class':<6}{'cases':>6}{'first model':>24}{'further model':>24}")
    for size in (*CLASSES, "all"):
        chosen = rows[[size in (case.size_class, "all") for case in recorded]]
        pairs = (1e6 * chosen[:, 1:5].sum(axis=0) / chosen[:, 0].sum()).reshape(2, 2)
        print(f"{size:<6}{len(chosen):>6}", *(f"{a:9.1f}{b:7.1f}{b / a:7.1f}" for a, b in pairs))
    print(f"Largest difference: {rows[:, 5].max():.1e} for a model, {rows[:, 6].max():.1e} for a residue")


if __name__ == "__main__":
    main()
