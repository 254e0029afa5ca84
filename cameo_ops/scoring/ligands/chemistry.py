"""Give a pose the reference's bond orders and charges, which only the checks of validity need."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rdkit import Chem, rdBase

from cameo_ops.scoring.graphs import Graph, correspondences, descriptor_parts, is_subgraph
from cameo_ops.scoring.ligands.assignment import Match
from cameo_ops.scoring.ligands.bonds import dictionary_entry
from cameo_ops.scoring.ligands.symmetry import Pairings, pairings
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import distance_matrix
from cameo_ops.structure.arrays import Floats, Indices
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.ligands.molfiles import elements_and_bonds, parse_molfile
from cameo_ops.structure.ligands.rdkit_molecules import (
    CHARGE_BY_VALENCE,
    build_molecule,
    component_molecule,
    parse_descriptor,
)


class Chemistry(NamedTuple):
    compound: Chem.Mol  # sanitised
    pairings: Pairings  # of its atoms with those of the graph that it was sought for


class PosedCompound(NamedTuple):
    """A compound, with coordinates in the order of its atoms."""

    compound: Chem.Mol
    xyz: Floats  # of the pose
    true_xyz: Floats | None  # None for a partly resolved reference, which cannot judge the handedness


@memoised
def chemistry_of(ligand: Molecule, descriptors: tuple[str, ...], graph: Graph) -> Chemistry | None:
    """Find the first sound description of a reference ligand that has this graph. A model has no say in it."""
    return _first_with(graph, _descriptions(ligand, descriptors))


def posed_compound(match: Match, descriptors: tuple[str, ...]) -> PosedCompound | None:
    """Lay the pose and the reference's ligand on their compound; None if the pose is of another."""
    ligand, identity, xyz = match.reference, match.identity, match.pose.molecule.xyz
    true_xyz = ligand.xyz[np.argsort(match.pairings.maps[0])] if match.coverage == 1 else None
    chemistry, full_graphs = chemistry_of(ligand, descriptors, match.pose.graph), identity.full_graphs
    if not chemistry and (not full_graphs or any(is_subgraph(match.pose.graph, full) for full in full_graphs)):
        # The model has a part of the compound, or atoms that nothing describes: the resolved part is checked.
        xyz, true_xyz = _most_alike(xyz, match.pairings, ligand.xyz), ligand.xyz
        wholes = filter(None, (chemistry_of(ligand, descriptors, full) for full in full_graphs))
        parts = filter(None, (_part_of(whole.compound, identity.graph) for whole in wholes))
        chemistry = chemistry_of(ligand, descriptors, identity.graph) or next(parts, None)
    if not chemistry:
        return None
    xyz = _by_bond_orders(chemistry, xyz)
    # Closest in shape, so that a phosphate's oxygens, say, get the same bond orders on both sides.
    true_xyz = None if true_xyz is None else _most_alike(true_xyz, chemistry.pairings, xyz)
    return PosedCompound(chemistry.compound, xyz, true_xyz)


def _descriptions(ligand: Molecule, descriptors: Sequence[str]) -> Iterator[Chem.Mol | None]:
    yield from map(parse_descriptor, descriptors)
    if ligand.molfile:
        yield parse_molfile(ligand.molfile)
    yield from map(parse_descriptor, descriptor_parts(ligand.smiles))
    if entry := dictionary_entry(ligand):
        yield (whole := component_molecule(entry))
        # Without the atoms that are not resolved, or that left when the ligand formed a bond.
        yield _without(whole, [name not in ligand.atom_names for name in entry.atom_names])
    if ligand.bond_orders:
        # An entry's own table of its components has no charges. Without these, a valence would be wrong.
        valences = np.bincount(ligand.bonds.ravel(), np.repeat(ligand.bond_orders, 2), len(ligand.elements))
        atoms = zip(ligand.elements.tolist(), valences.tolist(), strict=True)
        charges = [CHARGE_BY_VALENCE.get(atom, 0) for atom in atoms]
        yield build_molecule(ligand.elements, ligand.bonds.tolist(), ligand.bond_orders, charges)


def _first_with(graph: Graph, candidates: Iterable[Chem.Mol | None]) -> Chemistry | None:
    for candidate in filter(None, candidates):
        compound, its_graph = Chem.Mol(candidate), Graph.of(*elements_and_bonds(candidate))
        if its_graph.formula != graph.formula or not its_graph.is_connected:
            continue
        with rdBase.BlockLogs():
            is_sound = not Chem.SanitizeMol(compound, catchErrors=True)
        if is_sound and (ways := pairings(its_graph, graph)) and len(ways.maps):
            return Chemistry(compound, ways)
    return None


@memoised
def _part_of(compound: Chem.Mol, graph: Graph) -> Chemistry | None:
    """The first part of a larger compound that has this graph."""
    whole = Chem.Mol(compound)
    Chem.Kekulize(whole, clearAromaticFlags=True)
    atom_maps = correspondences(graph, Graph.of(*elements_and_bonds(whole)), reorder_twins=False)
    if atom_maps is None or not len(atom_maps):
        return None
    return _first_with(graph, [_without(whole, [atom not in atom_maps[0] for atom in range(whole.GetNumAtoms())])])


def _without(compound: Chem.Mol, is_absent: list[bool]) -> Chem.Mol | None:
    part = Chem.RWMol(compound)
    for atom in reversed(np.flatnonzero(is_absent).tolist()):
        part.RemoveAtom(atom)
    return part.GetMol() if part.GetNumAtoms() else None


def _by_bond_orders(chemistry: Chemistry, xyz: Floats) -> Floats:
    """A pose's coordinates in the compound's order, by the map that puts its multiple bonds on the shortest."""
    compound, ways = chemistry
    first, second, orders = _bonds(compound)
    distances = distance_matrix(xyz, xyz)
    return xyz[ways.cheapest(lambda atom_maps: distances[atom_maps[:, first], atom_maps[:, second]] @ orders)]


@memoised
def _bonds(compound: Chem.Mol) -> tuple[Indices, Indices, Floats]:
    """Both atoms of each bond, and its order."""
    first, second = elements_and_bonds(compound)[1].T
    return first, second, np.array([bond.GetBondTypeAsDouble() for bond in compound.GetBonds()])


def _most_alike(mobile: Floats, ways: Pairings, fixed: Floats) -> Floats:
    """The `mobile` coordinates, in the order in which they superpose best on the `fixed` without a reflection."""

    def misfit(atom_maps: Indices) -> Floats:
        centred = mobile[atom_maps] - mobile[atom_maps].mean(axis=1, keepdims=True)
        covariances = np.einsum("wni,nj->wij", centred, fixed - fixed.mean(axis=0))
        singular = np.linalg.svd(covariances, compute_uv=False)
        singular[:, 2] *= np.sign(np.linalg.det(covariances))
        return -singular.sum(axis=1)

    return mobile[ways.cheapest(misfit)]
