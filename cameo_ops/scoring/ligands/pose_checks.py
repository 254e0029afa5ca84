"""The checks of one pose that PoseBusters defines (Buttenschoen et al. 2024), under its names and with its limits.

The code is our own, so that what follows from the compound alone is worked out once for all its poses. The tests hold
it against PoseBusters 0.6. A `compound` is sanitised and has no hydrogens; `xyz` is (n_atoms, 3), in Å, in its order.
"""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem.rdDistGeom import GetMoleculeBoundsMatrix

from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import distance_matrix
from cameo_ops.structure.arrays import Floats, Indices
from cameo_ops.structure.ligands.rdkit_molecules import with_coordinates

TOO_FAR = "protein-ligand_maximum_distance"

_SLACK = 0.25  # of a bound, for bonds and angles
_CLASH_SLACK = 0.3
_FURTHEST = 5.0  # Å from the receptor
_CLOSEST = 0.75  # of the sum of two van der Waals radii

_RADIUS = np.array([Chem.GetPeriodicTable().GetRvdw(element) for element in range(119)])
# PoseBusters leaves out hydrogen, chlorine, bromine and common metals, even in a residue of the receptor.
_COFACTOR_ELEMENTS = (1, 3, 4, 11, 12, 17, 19, 20, 25, 26, 27, 28, 29, 30, 35, 37, 42, 48)
_IS_OF_RECEPTOR = ~np.isin(np.arange(len(_RADIUS)), _COFACTOR_ELEMENTS)

_STEREO_LAYERS = {"double_bond_stereochemistry": "b", "tetrahedral_chirality": "tms"}  # of an InChI
_LONE_CHARGE = Chem.MolFromSmarts("[+1!h0!$([*]~[-1,-2,-3,-4]),-1!$([*]~[+1,+2,+3,+4])]")
_IMINE = Chem.MolFromSmarts("[CX3]=[NH1]")


class _Flatness(NamedTuple):
    """How far the atoms of each match of a pattern may rise above their plane, in Å."""

    patterns: tuple[str, ...]
    least: float = -np.inf
    most: float = np.inf


_C, _ANY = "[C;R1]", "[C,O,S,N;R1]"  # in one ring
_FLATNESS = {
    "aromatic_ring_flatness": _Flatness(
        tuple(f"[ar{size}^2]1" + f"[ar{size}^2]" * (size - 1) + "1" for size in (5, 6)), most=0.25
    ),
    "non-aromatic_ring_non-flatness": _Flatness(
        (
            f"{_ANY}~1{_ANY * 5}1",
            f"{_C}~1{_C}{_ANY}~{_ANY}{_C}{_C}1",
            f"{_C}~1{_C}{_C}~{_C}{_ANY}{_C}1",
            f"{_C}~1{_C}{_C}{_ANY}~{_ANY}{_C}1",
            f"{_C}~1{_C}{_ANY}{_C}~{_C}{_C}1",
        ),
        least=0.05,
    ),
    "double_bond_flatness": _Flatness(("[C;X3;^2](*)(*)=[C;X3;^2](*)(*)",), most=0.25),
}


def geometry_faults(compound: Chem.Mol, xyz: Floats) -> list[str]:
    """The checks of distances against RDKit's bounds that a pose fails."""
    distances = distance_matrix(xyz, xyz).ravel()
    return [
        name
        for name, (pairs, shortest, longest) in _bounds(compound).items()
        if ((distances[pairs] < shortest) | (distances[pairs] > longest)).any()
    ]


def stereo_faults(compound: Chem.Mol, xyz: Floats, true_xyz: Floats) -> list[str]:
    """The checks of double bonds and handedness that a pose fails. They compare InChIs, and pass if one is invalid."""
    with rdBase.BlockLogs():
        inchis = _inchi(compound, xyz), _true_inchi(compound, true_xyz.tobytes())
        posed, true = ({layer[:1]: layer for layer in inchi.split("/")[2:]} for inchi in inchis)
        failed = [name for name, keys in _STEREO_LAYERS.items() if any(posed.get(key) != true.get(key) for key in keys)]
        return failed if failed and all(map(_is_valid, inchis)) else []


def flatness_faults(compound: Chem.Mol, xyz: Floats) -> list[str]:
    """The checks of rings and double bonds that a pose fails."""
    failed = {}
    for name, groups in _planar_groups(compound):
        points = xyz[groups]
        points -= points.mean(axis=1, keepdims=True)
        # As in PoseBusters, only the side of the plane counts that the normal happens to point to.
        heights = np.einsum("gai,gi->ga", points, np.linalg.svd(points)[2][:, -1]).max(axis=1)
        if heights.min() < _FLATNESS[name].least or heights.max() > _FLATNESS[name].most:
            failed[name] = True
    return list(failed)


def receptor_faults(compound: Chem.Mol, xyz: Floats, elements: Indices, receptor: Floats) -> list[str]:
    """The checks of the distance to the receptor's atoms, which have these atomic numbers, that a pose fails."""
    counts = _IS_OF_RECEPTOR[elements]
    distances = distance_matrix(xyz, receptor[counts])
    if distances.min(initial=np.inf) > _FURTHEST:
        return [TOO_FAR]
    clashes = distances / (_radii(compound)[:, None] + _RADIUS[elements[counts]]) < _CLOSEST
    return ["minimum_distance_to_protein"] if clashes.any() else []


@memoised
def _radii(compound: Chem.Mol) -> Floats:
    return _RADIUS[[atom.GetAtomicNum() for atom in compound.GetAtoms()]]


@memoised
def _planar_groups(compound: Chem.Mol) -> list[tuple[str, Indices]]:
    """Each pattern's check and its matches, (n_matches, n_atoms), where there are any."""
    return [
        (name, np.array(matches))
        for name, check in _FLATNESS.items()
        for pattern in check.patterns
        if (matches := compound.GetSubstructMatches(Chem.MolFromSmarts(pattern)))
    ]


@memoised
def _true_inchi(compound: Chem.Mol, xyz: bytes) -> str:
    """Of the reference's ligand, whose atoms come in one of its symmetric orders."""
    return _inchi(compound, np.frombuffer(xyz).reshape(-1, 3).copy())


def _inchi(compound: Chem.Mol, xyz: Floats) -> str:
    neutral, with_hydrogens = _neutral(compound)
    posed = Chem.AddHs(with_coordinates(neutral, xyz), onlyOnAtoms=with_hydrogens, addCoords=True)
    Chem.AssignStereochemistryFrom3D(posed)
    return str(Chem.MolToInchi(posed, logLevel=None))


def _is_valid(inchi: str) -> bool:
    with suppress(ValueError):
        return Chem.MolFromInchi(inchi) is not None
    return False


@memoised
def _neutral(compound: Chem.Mol) -> tuple[Chem.Mol, list[int]]:
    """The compound without isotopes, stereo marks and the charges that a proton undoes; and the atoms to hydrogenate.

    An imine's nitrogen gets none, since its side would be made up.
    """
    neutral = Chem.Mol(compound)
    for atom in neutral.GetAtoms():
        atom.SetIsotope(0)
    Chem.RemoveStereochemistry(neutral)
    neutral = Chem.RemoveHs(neutral)
    with suppress(Chem.AtomValenceException):
        for (index,) in neutral.GetSubstructMatches(_LONE_CHARGE):
            atom = neutral.GetAtomWithIdx(index)
            atom.SetNumExplicitHs(atom.GetTotalNumHs() - atom.GetFormalCharge())
            atom.SetFormalCharge(0)
            atom.UpdatePropertyCache()
    imines = {nitrogen for _, nitrogen in neutral.GetSubstructMatches(_IMINE)}
    return neutral, [atom for atom in range(neutral.GetNumAtoms()) if atom not in imines]


@memoised
def _bounds(compound: Chem.Mol) -> dict[str, tuple[Indices, Floats, Floats | float]]:
    """For each check its pairs of atoms, as places in a flattened matrix, and their least and greatest distances."""
    try:
        with rdBase.BlockLogs():
            bounds = GetMoleculeBoundsMatrix(compound, scaleVDW=True)  # upper ones above the diagonal
    except RuntimeError:  # RDKit knows no bounds for it
        return {}
    for bonds in _resonant_bonds(compound):
        first, second = np.sort(bonds).T
        bounds[second, first], bounds[first, second] = bounds[second, first].min(), bounds[first, second].max()
    lower, upper, bonds_apart = bounds.T.ravel(), bounds.ravel(), np.triu(Chem.GetDistanceMatrix(compound))
    bonded, angles, others = map(np.flatnonzero, (bonds_apart == 1, bonds_apart == 2, bonds_apart > 2))
    return {
        "bond_lengths": (bonded, (1 - _SLACK) * lower[bonded], (1 + _SLACK) * upper[bonded]),
        "bond_angles": (angles, (1 - _SLACK) * lower[angles], (1 + _SLACK) * upper[angles]),
        "internal_steric_clash": (others, (1 - _CLASH_SLACK) * lower[others], np.inf),
    }


def _resonant_bonds(compound: Chem.Mol) -> list[list[tuple[int, int]]]:
    """The bonds to the ends of carboxylates and the like, of which either may be double. By pair of elements."""
    by_elements = defaultdict(list)
    for centre in compound.GetAtoms():
        ends = [(bond.GetOtherAtom(centre), bond.GetBondTypeAsDouble()) for bond in centre.GetBonds()]
        ends = [(end, order) for end, order in ends if end.GetDegree() == 1 and end.GetSymbol() in ("N", "O")]
        if {1, 2} <= {order for _, order in ends}:
            for end, _ in ends:
                by_elements[frozenset((centre.GetSymbol(), end.GetSymbol()))].append((centre.GetIdx(), end.GetIdx()))
    return list(by_elements.values())
