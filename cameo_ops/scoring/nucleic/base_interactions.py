"""Find base pairs and stacks from coordinates.

Pairs are typed by their two edges and their orientation (Leontis and Westhof 2001). Stacking follows the limits of
Gabb et al. 1996, as MC-Annotate does.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import close_pairs
from cameo_ops.structure.arrays import Floats, Indices, unit
from cameo_ops.structure.polymers import Polymers

STACK, WATSON_CRICK = "stack", "cWW"

_SIX_RING, _FIVE_RING = ("N1", "C2", "N3", "C4", "C5", "C6"), ("C4", "C5", "N7", "C8", "N9")
_STACK_DISTANCE = 5.5  # Å, between the centres of two rings
_STACK_TILT = np.cos(np.radians(30.0))  # between their planes
_STACK_SLIP = np.cos(np.radians(40.0))  # between a normal and the line through both centres

_HYDROGEN_BOND = 3.7  # Å, between the heavy atoms
_PAIR_TILT = np.cos(np.radians(65.0))
_OUT_OF_PLANE = np.sin(np.radians(45.0))  # of a hydrogen bond

# Each atom with the edges that it lies on: Watson-Crick (W), Hoogsteen (H) or sugar (S);
# and whether it is a donor (+), an acceptor (-), or a C-H group (.).
_SUGAR = {"O2'": ("S", "+-")}
_PURINE = {**_SUGAR, "N3": ("S", "-"), "N7": ("H", "-"), "C8": ("H", ".")}
_PYRIMIDINE = {**_SUGAR, "O2": ("WS", "-"), "C6": ("H", ".")}
_THYMINE = {**_PYRIMIDINE, "N3": ("W", "+"), "O4": ("WH", "-")}
_POLAR = {
    "A": {**_PURINE, "N1": ("W", "-"), "N6": ("WH", "+"), "C2": ("WS", ".")},
    "G": {**_PURINE, "N1": ("W", "+"), "O6": ("WH", "-"), "N2": ("WS", "+")},
    "I": {**_PURINE, "N1": ("W", "+"), "O6": ("WH", "-"), "C2": ("WS", ".")},
    "C": {**_PYRIMIDINE, "N3": ("W", "-"), "N4": ("WH", "+"), "C5": ("H", ".")},
    "U": {**_THYMINE, "C5": ("H", ".")},
    "T": _THYMINE,
}


class Interaction(NamedTuple):
    """A base pair or a stack."""

    first: int  # residues, the lower first
    second: int
    kind: str  # "stack", or as in "tHS": cis or trans, then the edge of each base

    @classmethod
    def of(cls, first: int, second: int, kind: str) -> "Interaction":
        """The interaction with its lower residue first, and its edges in that order."""
        if first < second:
            return cls(first, second, kind)
        return cls(second, first, kind if kind == STACK else kind[0] + kind[2] + kind[1])


class _Rings(NamedTuple):
    residue: Indices
    centre: Floats
    normal: Floats


@memoised
def base_interactions(polymers: Polymers) -> frozenset[Interaction]:
    """All base pairs and stacks of a structure."""
    if not polymers.is_nucleotide.any():
        return frozenset()
    six, five = _rings(polymers, _SIX_RING), _rings(polymers, _FIVE_RING)
    both = _Rings(np.r_[six.residue, five.residue], np.r_[six.centre, five.centre], np.r_[six.normal, five.normal])
    stacks = set(_stacks(both))
    return frozenset(stacks | set(_pairs(polymers, six, {stack[:2] for stack in stacks})))


def _dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->i", first, second)


def _rings(polymers: Polymers, names: tuple[str, ...]) -> _Rings:
    atoms = np.column_stack([polymers.find(name) for name in names])
    residues = np.flatnonzero(polymers.is_nucleotide & (atoms >= 0).all(axis=1))
    points = polymers.xyz[atoms[residues]]
    centres = points.mean(axis=1)
    spokes = points - centres[:, None]
    return _Rings(residues, centres, unit(np.cross(spokes, np.roll(spokes, 1, axis=1)).sum(axis=1)))


def _stacks(rings: _Rings) -> Iterator[Interaction]:
    i, j = close_pairs(rings.centre, _STACK_DISTANCE, rings.residue)
    line = unit(rings.centre[i] - rings.centre[j])
    is_parallel = np.abs(_dot(rings.normal[i], rings.normal[j])) > _STACK_TILT
    is_above = np.maximum(np.abs(_dot(line, rings.normal[i])), np.abs(_dot(line, rings.normal[j]))) > _STACK_SLIP
    for first, second in rings.residue[np.column_stack([i, j])[is_parallel & is_above]].tolist():
        yield Interaction.of(first, second, STACK)


def _pairs(polymers: Polymers, rings: _Rings, stacked: set[tuple[int, int]]) -> Iterator[Interaction]:
    """Find the base pairs. Two hydrogen bonds between two edges make one, and an edge keeps its best bonded partner."""
    bonds: Counter[tuple[int, int, str, str]] = Counter()
    strength: dict[tuple[int, int, str, str], float] = {}
    for first, second, edges, other_edges, weight in _hydrogen_bonds(polymers, rings):
        for key in ((first, second, edge, other) for edge in edges for other in other_edges):
            bonds[key] += 1
            strength[key] = strength.get(key, 0.0) + weight

    sugar = polymers.find("C1'")
    link = np.where(polymers.find("N9") >= 0, polymers.find("N9"), polymers.find("N1"))
    taken: set[tuple[int, int | str]] = {*stacked}
    for key in sorted((key for key in bonds if bonds[key] > 1), key=lambda key: -round(strength[key], 6)):
        first, second, edge, other = key
        needs: set[tuple[int, int | str]] = {(first, second), (first, edge), (second, other)}
        if taken.isdisjoint(needs) and min(sugar[first], sugar[second]) >= 0:
            taken |= needs
            a, b, c, d = polymers.xyz[[sugar[first], link[first], link[second], sugar[second]]]
            axis = c - b
            is_cis = (a - b) @ (d - c) * (axis @ axis) > ((a - b) @ axis) * ((d - c) @ axis)
            yield Interaction(first, second, ("c" if is_cis else "t") + edge + other)


def _hydrogen_bonds(polymers: Polymers, rings: _Rings) -> Iterator[tuple[int, int, str, str, float]]:
    """Find the bonds between bases that lie about in one plane: both residues, both atoms' edges, and a weight."""
    normal = np.full((polymers.n_residues, 3), np.nan)
    normal[rings.residue] = rings.normal
    named = {name: polymers.find(name) for name in {name for table in _POLAR.values() for name in table}}
    polar = sorted(
        (atom, *role)
        for letter, table in _POLAR.items()
        for residues in [rings.residue[polymers.letters[rings.residue] == letter.encode()]]
        for name, role in table.items()
        for atom in named[name][residues].tolist()
        if atom >= 0
    )
    atoms = np.array([atom for atom, _, _ in polar], np.int64)
    residue, xyz = polymers.atom_residue[atoms], polymers.xyz[atoms]
    i, j = close_pairs(xyz, _HYDROGEN_BOND, residue)
    line, first_normal, second_normal = unit(xyz[i] - xyz[j]), normal[residue[i]], normal[residue[j]]
    is_flat = np.minimum(np.abs(_dot(line, first_normal)), np.abs(_dot(line, second_normal))) < _OUT_OF_PLANE
    kept = is_flat & (np.abs(_dot(first_normal, second_normal)) > _PAIR_TILT)
    lengths = np.linalg.norm(xyz[i] - xyz[j], axis=1)
    for a, b, length in zip(i[kept].tolist(), j[kept].tolist(), lengths[kept].tolist(), strict=True):
        (_, edges, role), (_, other_edges, other_role) = polar[a], polar[b]
        if ("-" in role and other_role != "-") or ("-" in other_role and role != "-"):
            weight = (0.5 if "." in (role, other_role) else 1.0) * (_HYDROGEN_BOND + 0.5 - max(length, 2.9))
            yield int(residue[a]), int(residue[b]), edges, other_edges, weight
