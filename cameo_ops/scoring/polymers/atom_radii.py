"""The radii of heavy atoms with their hydrogens, in Å, with the values that CAD-score-LT uses."""

from functools import lru_cache

import numpy as np

from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.components import Component
from cameo_ops.structure.polymers import Polymers

_SIDE_CHAINS = {
    "ALA": {1.92: "CB"},
    "ARG": {1.62: "NE NH1", 1.67: "NH2", 1.80: "CZ", 1.88: "CD", 1.91: "CB", 1.92: "CG"},
    "ASN": {1.52: "OD1", 1.62: "ND2", 1.81: "CG", 1.91: "CB"},
    "ASP": {1.49: "OD1 OD2", 1.76: "CG", 1.91: "CB"},
    "CYS": {1.88: "SG", 1.91: "CB"},
    "GLN": {1.52: "OE1", 1.62: "NE2", 1.80: "CG", 1.81: "CD", 1.91: "CB"},
    "GLU": {1.49: "OE1 OE2", 1.76: "CD", 1.88: "CG", 1.91: "CB"},
    "HIS": {1.60: "ND1 NE2", 1.74: "CD2 CE1", 1.80: "CG", 1.91: "CB"},
    "ILE": {1.92: "CG1 CG2 CD1", 2.01: "CB"},
    "LEU": {1.91: "CB", 1.92: "CD1 CD2", 2.01: "CG"},
    "LYS": {1.67: "NZ", 1.88: "CE", 1.91: "CB", 1.92: "CG CD"},
    "MET": {1.80: "CE", 1.91: "CB", 1.92: "CG", 1.94: "SD"},
    "PHE": {1.74: "CG", 1.82: "CD1 CD2 CE1 CE2 CZ", 1.91: "CB"},
    "PRO": {1.91: "CB", 1.92: "CG CD"},
    "SER": {1.54: "OG", 1.91: "CB"},
    "THR": {1.54: "OG1", 1.92: "CG2", 2.01: "CB"},
    "TRP": {1.66: "NE1", 1.74: "CG CE2", 1.82: "CD1 CD2 CE3 CZ2 CZ3 CH2", 1.91: "CB"},
    "TYR": {1.54: "OH", 1.74: "CG", 1.80: "CZ", 1.82: "CD1 CD2 CE1 CE2", 1.91: "CB"},
    "VAL": {1.92: "CG1 CG2", 2.01: "CB"},
}
_BACKBONE = {"N": 1.70, "CA": 1.90, "C": 1.75, "O": 1.49}
# Any other atom goes by how its name starts, not by its element: selenium is as large as sulphur.
_BY_START = {"CL": 1.81, "BR": 1.96, "N": 1.60, "O": 1.50, "P": 1.90, "S": 1.90, "H": 1.30, "F": 1.33, "I": 2.20}
_CARBON_AND_OTHERS = 1.80


def atom_radii(polymers: Polymers) -> Floats:
    """The radius of each atom."""
    return polymers.by_atom([_radii_of(entry) for entry in polymers.components])


@lru_cache(maxsize=256)
def _radii_of(entry: Component) -> Floats:
    side_chain = _SIDE_CHAINS.get(entry.id, {})
    named = _BACKBONE | {name: radius for radius, names in side_chain.items() for name in names.split()}
    return np.array([named.get(name) or _by_start(name) for name in entry.atom_names])


def _by_start(name: str) -> float:
    return _BY_START.get(name[:2]) or _BY_START.get(name[:1], _CARBON_AND_OTHERS)
