"""PoseBusters' checks of one pose (Buttenschoen et al. 2024). Three are our own code, since its own are far slower."""

import sys
from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np
from rdkit import Chem, log_handler, rdBase
from rdkit.Chem.rdDistGeom import GetMoleculeBoundsMatrix

from cameo_ops.structure.arrays import Floats, Indices
from cameo_ops.structure.ligands.rdkit_molecules import build_molecule, with_coordinates

_SLACK = 0.25  # of a bound, for bonds and angles
_CLASH_SLACK = 0.3
# Not the internal energy, which takes seconds, nor the overlap of volumes, which follows from the clashes.
_MODULES = ("Chemistry", "Ring flatness", "Ring non-flatness", "Double bond flatness", "Distance to protein")
_FUNCTIONS = ("identity", "flatness", "intermolecular_distance")


def posebusters_faults(pose: Chem.Mol, truth: Chem.Mol, elements: Indices, xyz: Floats) -> list[str]:
    """The checks of identity, flatness and distance that a pose fails. `elements` and `xyz` are the receptor's."""
    receptor = with_coordinates(build_molecule(elements, bonds=()), xyz)
    for atom in receptor.GetAtoms():  # PoseBusters takes atoms without a residue for a cofactor's
        atom.SetMonomerInfo(Chem.AtomPDBResidueInfo())
    log_handler.stream = sys.stderr  # PoseBusters flushes the last one that it saw, which a caller may have closed
    with rdBase.BlockLogs():
        results = _buster().bust(pose, truth, receptor).iloc[0]
    return [name for name, passed in results.dropna().items() if not passed]  # one that does not apply has no value


def geometry_faults(pose: Chem.Mol) -> list[str]:
    """The checks of distances against RDKit's bounds that a pose fails. It is sanitised, and has no hydrogens."""
    try:
        with rdBase.BlockLogs():
            bounds = GetMoleculeBoundsMatrix(pose, scaleVDW=True)  # upper ones above the diagonal
    except RuntimeError:  # RDKit knows no bounds for it
        return []
    for bonds in _resonant_bonds(pose):
        first, second = np.sort(bonds).T
        bounds[second, first], bounds[first, second] = bounds[second, first].min(), bounds[first, second].max()
    pairs = np.triu_indices(len(bounds), 1)
    distances = Chem.Get3DDistanceMatrix(pose, force=True)[pairs]
    bonds_apart = Chem.GetDistanceMatrix(pose)[pairs]
    to_lower, to_upper = distances / bounds.T[pairs], distances / bounds[pairs]
    is_off = (to_lower < 1 - _SLACK) | (to_upper > 1 + _SLACK)
    checks = {
        "bond_lengths": is_off[bonds_apart == 1],
        "bond_angles": is_off[bonds_apart == 2],
        "internal_steric_clash": to_lower[bonds_apart > 2] < 1 - _CLASH_SLACK,
    }
    return [name for name, is_faulty in checks.items() if is_faulty.any()]


def _resonant_bonds(pose: Chem.Mol) -> list[list[tuple[int, int]]]:
    """The bonds to the ends of carboxylates and the like, of which either may be double. By pair of elements."""
    by_elements = defaultdict(list)
    for centre in pose.GetAtoms():
        ends = [(bond.GetOtherAtom(centre), bond.GetBondTypeAsDouble()) for bond in centre.GetBonds()]
        ends = [(end, order) for end, order in ends if end.GetDegree() == 1 and end.GetSymbol() in ("N", "O")]
        if {1, 2} <= {order for _, order in ends}:
            for end, _ in ends:
                by_elements[frozenset((centre.GetSymbol(), end.GetSymbol()))].append((centre.GetIdx(), end.GetIdx()))
    return list(by_elements.values())


@cache
def _buster() -> Any:
    from posebusters import PoseBusters  # optional

    modules = PoseBusters("redock").config["modules"]
    chosen = [module for module in modules if module["name"] in _MODULES and module["function"] in _FUNCTIONS]
    return PoseBusters({"modules": chosen, "max_workers": 0})
