"""What the reference alone says of its small molecules: which are copies of one compound, and which alternatives."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Unscored
from cameo_ops.scoring.graphs import Graph, descriptor_graph, descriptor_parts, is_isomorphic, is_subgraph
from cameo_ops.scoring.ligands.bonds import bond_graph, dictionary_entry, is_named
from cameo_ops.scoring.ligands.copies import LigandCopy, deposited_ligands, small_molecules
from cameo_ops.scoring.ligands.symmetry import Pairings, pairings
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import distance_matrix
from cameo_ops.scoring.reference import Assembly
from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.ligands.contents import FileContents
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.limits import MAX_LIGANDS

_OVERLAPPING = 2.0  # Å between two atoms
_POCKET = 8.0  # Å between two poses that are tries at one site


@dataclass(frozen=True)
class Identity:
    """What a reference ligand is, without its coordinates. Equal for copies that have the same atoms resolved."""

    component: str | None  # None for a placeholder
    graph: Graph  # of the resolved atoms
    full_graphs: tuple[Graph, ...]  # of the known compounds that it is, or is the resolved part of

    def is_compound(self, graph: Graph) -> bool:
        """Whether a graph is this ligand's, as resolved or in full."""
        return any(is_isomorphic(known, graph) for known in (self.graph, *self.full_graphs))

    def may_be_compound(self, graph: Graph) -> bool:
        """Whether a graph that holds this ligand's can be more of the same compound."""
        if not self.full_graphs:
            return len(graph) < 2 * len(self.graph)
        return any(is_subgraph(graph, full) for full in self.full_graphs)

    def is_copy_of(self, other: "Identity") -> bool:
        has_same_id = bool(self.component) and self.component == other.component
        return has_same_id or any(map(self.is_compound, (other.graph, *other.full_graphs)))

    def symmetries(self) -> Pairings:
        """Its correspondences with itself. Raises if even a right model's ligand could not be matched."""
        if not self.graph.is_connected:
            raise Unscored(ScoreReason.DISCONNECTED)
        if self._symmetries is None:
            raise Unscored(ScoreReason.SYMMETRIES)
        return self._symmetries

    @cached_property
    def _symmetries(self) -> Pairings | None:
        larger = (full for full in self.full_graphs if len(full) > len(self.graph))
        are_too_many = any(pairings(self.graph, full) is None for full in larger)
        return None if are_too_many else pairings(self.graph, self.graph)


@dataclass(frozen=True, eq=False)
class CompoundCopies:
    """The copies of one compound in an assembly."""

    places: list[list[LigandCopy]]  # copies that overlap are alternatives for one place

    @cached_property
    def copies(self) -> list[LigandCopy]:
        """One for each place; more where its alternatives have other ids, since a request lists each of those."""
        first_by_id = ({copy.deposited.component: copy for copy in reversed(place)} for place in self.places)
        return [copy for place in first_by_id for copy in place.values()]

    @cached_property
    def spacing(self) -> float:
        """The least distance between atoms of two places, in Å, up to twice the width of a pocket."""
        molecules = [place[0].placed for place in self.places]
        centres, radii = map(np.array, zip(*map(_sphere, molecules), strict=True))
        least = 2 * _POCKET
        for at, molecule in enumerate(molecules):
            gaps = np.linalg.norm(centres[:at] - centres[at], axis=1) - radii[:at] - radii[at]
            for other in np.flatnonzero(gaps < least):
                least = min(least, distance_matrix(molecule.xyz, molecules[other].xyz).min())
        return float(least)


@memoised
def identify(contents: FileContents, descriptors: tuple[str, ...]) -> dict[Molecule, Identity]:
    """Find the identity of each deposited ligand that can be read."""
    alike: dict[tuple[str | None, Graph], list[Molecule]] = defaultdict(list)
    for ligand in deposited_ligands(contents):
        if not ligand.fault:
            alike[ligand.component if is_named(ligand) else None, bond_graph(ligand, (), descriptors)].append(ligand)
    unnamed = [graph for name, graph in alike if not name and graph.is_connected]
    identities: dict[Molecule, Identity] = {}
    for (name, graph), ligands in alike.items():
        full = _full_graphs(ligands[0], graph, descriptors, [] if name else unnamed) if graph.is_connected else ()
        identities |= dict.fromkeys(ligands, Identity(name, graph, full))
    return identities


def _full_graphs(
    ligand: Molecule, graph: Graph, descriptors: tuple[str, ...], others: list[Graph]
) -> tuple[Graph, ...]:
    """The compounds that hold a graph: from the dictionary, else the SMILES and InChI, else the other ligands."""
    entry = dictionary_entry(ligand)
    listed = [Graph.of(entry.atomic_numbers, entry.bonds)] if entry and entry.atom_names else []
    described = list(map(descriptor_graph, (*descriptor_parts(ligand.smiles), *descriptors)))
    for source in (listed, described, [other for other in others if len(other) > len(graph)]):
        if holding := [full for full in source if full and full.is_connected and is_subgraph(graph, full)]:
            return (graph,) if len(graph) in map(len, holding) else tuple(dict.fromkeys(holding))
    return ()


@memoised
def compounds_in(assembly: Assembly, descriptors: tuple[str, ...]) -> dict[Identity, CompoundCopies]:
    """Group an assembly's ligands by compound. Those whose atoms are not in one piece are left out."""
    identities = identify(assembly.contents, descriptors)
    first_of: dict[Identity, Identity] = {}
    copies: dict[Identity, list[LigandCopy]] = defaultdict(list)
    for copy in small_molecules(assembly)[:MAX_LIGANDS]:
        if (identity := identities.get(copy.deposited)) and identity.graph.is_connected:
            if identity not in first_of:
                first_of[identity] = next((first_of[seen] for seen in first_of if identity.is_copy_of(seen)), identity)
            copies[first_of[identity]].append(copy)
    compounds = {first: CompoundCopies(_by_place(copies[first])) for first in copies}
    return {identity: compounds[first] for identity, first in first_of.items()}


def _by_place(copies: list[LigandCopy]) -> list[list[LigandCopy]]:
    places: dict[Molecule, list[LigandCopy]] = defaultdict(list)
    for copy, first in zip(copies, first_in_place(copy.placed for copy in copies), strict=True):
        places[first].append(copy)
    return list(places.values())


def first_in_place(molecules: Iterable[Molecule], apart: float = 0.0) -> Iterator[Molecule]:
    """Yield for each molecule the first that it overlaps, or itself. One that overlaps another displaces no later.

    apart : in Å, a distance within which two of one ligand file are in one place even if they do not overlap.
    """
    standing: list[Molecule] = []
    centres, radii = np.empty((0, 3)), np.empty(0)
    for molecule in molecules:
        centre, radius = _sphere(molecule)
        near = np.flatnonzero(distance_matrix(centre[None], centres)[0] < radii + radius + max(_OVERLAPPING, apart))
        first = next((standing[index] for index in near if _overlap(standing[index], molecule, apart)), molecule)
        if first is molecule:
            standing.append(molecule)
            centres, radii = np.vstack([centres, centre]), np.append(radii, radius)
        yield first


@memoised
def _sphere(molecule: Molecule) -> tuple[Floats, float]:
    centre = molecule.xyz.mean(axis=0)
    return centre, float(np.linalg.norm(molecule.xyz - centre, axis=1).max())


def _overlap(first: Molecule, second: Molecule, apart: float) -> bool:
    """One close pair of atoms is not enough, unless both are single atoms: it may be a bond, as between two sugars."""
    distances = distance_matrix(first.xyz, second.xyz)
    are_alternatives = first.source and first.source == second.source and distances.min() < apart
    return bool(are_alternatives or (distances < _OVERLAPPING).sum() >= min(2, distances.size))
