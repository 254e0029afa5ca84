"""Guesses a ligand's bond orders from its heavy atoms. RDKit's own perception needs every hydrogen.

Each possible double bond gets a weight from its length and from the shape of its two atoms. Since an atom has one
double bond at most, the best set of them is a matching of greatest weight.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import gemmi
import networkx as nx
import numpy as np
from rdkit import Chem, rdBase

from cameo_ops.scoring.graphs import Graph
from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.ligands.rdkit_molecules import build_molecule, with_coordinates

Orders = Mapping[tuple[int, int], int]  # by bond of the graph; single where absent

_B, _C, _N, _O, _P, _S, _SE = 5, 6, 7, 8, 15, 16, 34
# Å. A shorter bond is more likely double or aromatic than single.
_LONGEST_DOUBLE = {(_C, _C): 1.44, (_C, _N): 1.37, (_C, _O): 1.31, (_C, _S): 1.72, (_N, _N): 1.34, (_N, _O): 1.29}
_LONGEST_TRIPLE = 1.27  # Å
_LINEAR = 155  # degrees
_FLAT_ATOM = 348  # the sum of its three angles; a tetrahedral one has 328
_FLAT_RING = 12  # degrees, its largest torsion
_TWISTED = 35  # degrees out of plane, for a double bond
_CERTAIN = 10.0  # the weight of a carbon that lacks a hydrogen
_CHARGES: dict[tuple[int, float], int] = {(_B, 4): -1, (_N, 4): 1, (_P, 4): 1, (_S, 3): 1}  # by valence


def guessed_orders(graph: Graph, xyz: Floats, hydrogens: Sequence[int] | None = None) -> Orders:
    """Return the double and triple bonds of a molecule, from its geometry.

    `xyz` is (n_atoms, 3), in Å, in the graph's order. `hydrogens` counts those on each atom, where the file has all.
    """
    orders = _oxo_groups(graph, xyz) | _linear_groups(graph, xyz)
    taken = {atom for bond in orders for atom in bond}
    rings = [ring for ring in nx.chordless_cycles(nx.Graph(graph.bonds), 6) if len(ring) > 4 and _is_flat(xyz, ring)]
    ring_bonds = {_bond(a, b) for ring in rings for a, b in zip(ring, [*ring[1:], ring[0]], strict=True)}
    ring_size = {atom: len(ring) for ring in sorted(rings, key=len) for atom in ring}
    weights = {
        atom: _double_bond_weight(graph, xyz, atom, ring_size.get(atom), hydrogens[atom] if hydrogens else None)
        for atom in range(len(graph))
        if atom not in taken
    }
    candidates = nx.Graph()
    for a, b in sorted(graph.bonds):
        first, second = weights.get(a), weights.get(b)
        longest = _LONGEST_DOUBLE.get(_bond(graph.elements[a], graph.elements[b]))
        if first is None or second is None or longest is None:
            continue
        if (a, b) in ring_bonds or not _is_twisted(graph, xyz, a, b):
            shortness = float(np.clip(20 * (longest - _length(xyz, a, b)), -4, 3))
            leaves_ring = bool({a, b} & ring_size.keys()) and _O not in (graph.elements[a], graph.elements[b])
            if (weight := first + second + shortness + (1.5 if (a, b) in ring_bonds else -1.5 * leaves_ring)) > 0:
                candidates.add_edge(a, b, weight=weight)
    return orders | {_bond(a, b): 2 for a, b in nx.max_weight_matching(candidates)}


def with_orders(graph: Graph, xyz: Floats, orders: Orders) -> Any:
    """Build RDKit's molecule, neutral where it can be and with the pose's stereochemistry; None if it is unsound."""
    molecule = skeleton(graph, xyz, orders)
    for atom in molecule.GetAtoms():
        is_phosphinate = atom.GetAtomicNum() == _P and atom.GetDegree() < 4  # its fifth bond is to a hydrogen
        if not is_phosphinate and (charge := _CHARGES.get((atom.GetAtomicNum(), _valence(atom)))):
            atom.SetFormalCharge(charge)
            ends = [end for end in atom.GetNeighbors() if end.GetDegree() == 1]
            anions = [end for end in ends if (end.GetAtomicNum(), _valence(end)) in ((_O, 1), (_N, 2), (_C, 3))]
            if charge > 0 and anions:  # a nitro group, an N-oxide, an azide or an isonitrile
                anions[0].SetFormalCharge(-1)
    with rdBase.BlockLogs():
        if Chem.SanitizeMol(molecule, catchErrors=True):
            return None
    Chem.AssignStereochemistryFrom3D(molecule)
    for atom in molecule.GetAtoms():  # which oxygen of a phosphate has the double bond is an accident
        if atom.GetAtomicNum() == _P and sum(other.GetDegree() == 1 for other in atom.GetNeighbors()) > 1:
            atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
    return molecule


def skeleton(graph: Graph, xyz: Floats, orders: Orders) -> Any:
    """Build RDKit's molecule with these bond orders, unchecked."""
    bonds = sorted(graph.bonds)
    return with_coordinates(build_molecule(graph.elements, bonds, [orders.get(bond, 1) for bond in bonds]), xyz)


def _oxo_groups(graph: Graph, xyz: Floats) -> dict[tuple[int, int], int]:
    """Phosphates, sulfones, sulfoxides and nitro groups, whose shortest bonds to an end atom are double."""
    orders: dict[tuple[int, int], int] = {}
    for atom, (element, near) in enumerate(zip(graph.elements, graph.neighbours, strict=True)):
        ends = [end for end in near if len(graph.neighbours[end]) == 1 and graph.elements[end] in (_N, _O, _S)]
        ends.sort(key=lambda end: (graph.elements[end] != _O, _length(xyz, atom, end)))
        is_nitro = element == _N and len(near) == 3 and [graph.elements[end] for end in ends[:2]] == [_O, _O]
        doubles = max(len(near) - 2, 0) if element in (_S, _SE) else int(is_nitro or (element == _P and len(near) > 2))
        orders |= {_bond(atom, end): 2 for end in ends[: doubles * (len(near) < 5)]}
    return orders


def _linear_groups(graph: Graph, xyz: Floats) -> dict[tuple[int, int], int]:
    """Alkynes and nitriles; allenes, isocyanates and azides."""
    orders: dict[tuple[int, int], int] = {}

    def is_linear(atom: int) -> bool:
        near = graph.neighbours[atom]
        return graph.elements[atom] in (_C, _N) and len(near) == 2 and _angle(xyz, near[0], atom, near[1]) > _LINEAR

    for atom in filter(is_linear, range(len(graph))):
        if any(atom in bond for bond in orders):
            continue
        close, far = sorted(graph.neighbours[atom], key=lambda other: _length(xyz, atom, other))
        may_be_triple = graph.elements[close] in (_C, _N) and (len(graph.neighbours[close]) == 1 or is_linear(close))
        is_azide = graph.elements[atom] == graph.elements[far] == _N
        if may_be_triple and not is_azide and _length(xyz, atom, close) < _LONGEST_TRIPLE:
            orders[_bond(atom, close)] = 3
        else:
            orders |= {_bond(atom, close): 2, _bond(atom, far): 2}
    return orders


def _double_bond_weight(
    graph: Graph, xyz: Floats, atom: int, flat_ring: int | None, hydrogens: int | None
) -> float | None:
    """How much an atom's shape speaks for a double bond; None where it can have none.

    `flat_ring` is the size of the flat ring that it is in, and `hydrogens` their number, if known.
    """
    element, near = graph.elements[atom], graph.neighbours[atom]
    room = {_C: 4, _N: 3, _O: 2, _S: 2}.get(element, 0) - len(near)
    angles = [_angle(xyz, a, atom, b) for a, b in combinations(near, 2)]
    if element == _N and room == 0 and flat_ring:
        return -5.5  # a pyridinium or an N-oxide, if the ring leaves no other way
    if room < 1:
        return None
    if hydrogens is not None and element == _C:
        return _CERTAIN if hydrogens < room else None
    if hydrogens:
        return -2.0 if hydrogens >= room else 0.0  # not certain, since it may be protonated
    if element == _O and graph.elements[near[0]] == _C and _N in (graph.elements[a] for a in graph.neighbours[near[0]]):
        return 2.0  # an amide, and hardly ever its tautomer
    if element != _C:
        return 1.5 if flat_ring == 6 else 0.5 if flat_ring or hydrogens is not None else 0.0
    if len(near) == 3:
        return 4.0 if sum(angles) > _FLAT_ATOM or flat_ring == 6 else None
    if len(near) == 1:
        return -0.5
    mean = np.mean([_length(xyz, atom, other) - 0.33 * (graph.elements[other] == _S) for other in near])
    if flat_ring:  # a saturated ring of five can be flat, but hardly one of six
        return float(np.clip(60 * (1.46 - mean), 2.5 if flat_ring == 6 else -2, 4))
    return float(np.clip((angles[0] - 118) / 4, -1.5, 0.5))


def _is_flat(xyz: Floats, ring: list[int]) -> bool:
    return all(abs(_torsion(xyz, *(ring * 2)[i : i + 4])) < _FLAT_RING for i in range(len(ring)))


def _is_twisted(graph: Graph, xyz: Floats, a: int, b: int) -> bool:
    torsions = [_torsion(xyz, i, a, b, j) for i in graph.neighbours[a] if i != b for j in graph.neighbours[b] if j != a]
    return bool(torsions) and min(90 - abs(abs(torsion) - 90) for torsion in torsions) > _TWISTED


def _valence(atom: Any) -> float:
    return sum(bond.GetBondTypeAsDouble() for bond in atom.GetBonds())


def _bond(a: int, b: int) -> tuple[int, int]:
    return min(a, b), max(a, b)


def _length(xyz: Floats, a: int, b: int) -> float:
    return float(np.linalg.norm(xyz[a] - xyz[b]))


def _angle(xyz: Floats, *atoms: int) -> float:
    return math.degrees(gemmi.calculate_angle(*(gemmi.Position(*xyz[atom]) for atom in atoms)))


def _torsion(xyz: Floats, *atoms: int) -> float:
    return math.degrees(gemmi.calculate_dihedral(*(gemmi.Position(*xyz[atom]) for atom in atoms)))
