"""Distances within a pose against RDKit's bounds. The rule is that of PoseBusters, whose own check is far slower."""

from collections import defaultdict
from typing import Any

import numpy as np
from rdkit import Chem
from rdkit.Chem.rdDistGeom import GetMoleculeBoundsMatrix

_SLACK = 0.25  # of a bound, for bonds and angles
_CLASH_SLACK = 0.3


def geometry_faults(pose: Any) -> list[str]:
    """Under PoseBusters' names. The pose is sanitised, and has no hydrogens."""
    try:
        bounds = GetMoleculeBoundsMatrix(pose, scaleVDW=True)
    except RuntimeError:  # RDKit knows no bounds for it
        return []
    for bonds in _resonant_bonds(pose):
        first, second = np.sort(bonds).T
        bounds[second, first], bounds[first, second] = bounds[second, first].min(), bounds[first, second].max()
    pairs = np.triu_indices(len(bounds), 1)
    distances, steps = Chem.Get3DDistanceMatrix(pose, force=True)[pairs], Chem.GetDistanceMatrix(pose)[pairs]
    of_least, of_most = distances / bounds.T[pairs], distances / bounds[pairs]
    is_off = (of_least < 1 - _SLACK) | (of_most > 1 + _SLACK)
    checks = {
        "bond_lengths": is_off[steps == 1],
        "bond_angles": is_off[steps == 2],
        "internal_steric_clash": of_least[steps > 2] < 1 - _CLASH_SLACK,
    }
    return [name for name, is_faulty in checks.items() if is_faulty.any()]


def _resonant_bonds(pose: Any) -> list[list[tuple[int, int]]]:
    """Those to the ends of carboxylates and the like, of which either may be the double one. By pair of elements."""
    found = defaultdict(list)
    for centre in pose.GetAtoms():
        ends = [(bond.GetOtherAtom(centre), bond.GetBondTypeAsDouble()) for bond in centre.GetBonds()]
        ends = [(end, order) for end, order in ends if end.GetDegree() == 1 and end.GetSymbol() in ("N", "O")]
        if {1, 2} <= {order for _, order in ends}:
            for end, _ in ends:
                found[frozenset((centre.GetSymbol(), end.GetSymbol()))].append((centre.GetIdx(), end.GetIdx()))
    return list(found.values())
