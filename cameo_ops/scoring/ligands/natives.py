"""What the reference alone says of its small molecules: which are copies of one compound, and which alternatives."""

from dataclasses import dataclass
from functools import cached_property

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Unscored
from cameo_ops.scoring.ligands.bonds import bond_graph, dictionary_entry, is_named
from cameo_ops.scoring.ligands.copies import Copy, small_molecules
from cameo_ops.scoring.ligands.descriptors import descriptor_graph
from cameo_ops.scoring.ligands.graphs import Graph, correspondences, is_same, lies_in
from cameo_ops.scoring.ligands.overlaps import first_in_place
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.reference import Assembly
from cameo_ops.structure.arrays import Indices
from cameo_ops.structure.ligands import FileContents
from cameo_ops.structure.limits import MAX_LIGANDS
from cameo_ops.structure.molecules import Molecule


@dataclass(frozen=True)
class Native:
    """A ligand of the reference without its coordinates. Equal for copies that have the same atoms resolved."""

    component: str | None  # None for a placeholder
    graph: Graph
    wholes: tuple[Graph, ...]  # the known compounds that it is, or is the resolved part of

    def is_compound(self, graph: Graph) -> bool:
        """Whether a graph is this ligand's, as resolved or whole."""
        return any(is_same(own, graph) for own in (self.graph, *self.wholes))

    def may_be_compound(self, graph: Graph) -> bool:
        """Whether a graph that holds this ligand's can be more of the same compound."""
        return any(lies_in(graph, whole) for whole in self.wholes) if self.wholes else len(graph) < 2 * len(self.graph)

    def symmetries(self) -> Indices:
        """Its correspondences with itself. Raises if even a right model's ligand could not be matched."""
        if not self.graph.is_connected:
            raise Unscored(ScoreReason.DISCONNECTED)
        if self._symmetries is None:
            raise Unscored(ScoreReason.SYMMETRIES)
        return self._symmetries

    @cached_property
    def _symmetries(self) -> Indices | None:
        larger = (whole for whole in self.wholes if len(whole) > len(self.graph))
        is_endless = any(correspondences(self.graph, whole) is None for whole in larger)
        return None if is_endless else correspondences(self.graph, self.graph)

    def is_copy_of(self, other: "Native") -> bool:
        if self.component and self.component == other.component:
            return True
        return any(map(self.is_compound, (other.graph, *other.wholes)))


@dataclass(frozen=True, eq=False)
class Compound:
    """The copies of one compound in an assembly."""

    places: list[list[Copy]]  # copies that overlap are alternatives for one place

    @cached_property
    def copies(self) -> list[Copy]:
        """One for each place; more where its alternatives have other ids, since a request lists each of those."""
        return [copy for place in self.places for copy in {c.deposited.component: c for c in place[::-1]}.values()]


@memoised
def natives(contents: FileContents, descriptors: tuple[str, ...]) -> dict[Molecule, Native]:
    """For each deposited ligand that can be read."""
    found: dict[tuple[str | None, Graph], list[Molecule]] = {}
    for ligand in contents.ligands:
        if not ligand.fault:
            name = ligand.component if is_named(ligand) else None
            found.setdefault((name, bond_graph(ligand, (), descriptors)), []).append(ligand)
    unnamed = [graph for name, graph in found if not name and graph.is_connected]
    result: dict[Molecule, Native] = {}
    for (name, graph), ligands in found.items():
        wholes = _wholes(ligands[0], graph, descriptors, [] if name else unnamed) if graph.is_connected else ()
        result |= dict.fromkeys(ligands, Native(name, graph, wholes))
    return result


def _wholes(ligand: Molecule, graph: Graph, descriptors: tuple[str, ...], others: list[Graph]) -> tuple[Graph, ...]:
    """From the dictionary, else from the SMILES and InChI, else from the other ligands that have no id."""
    entry = dictionary_entry(ligand)
    listed = [Graph.of(entry.atomic_numbers, entry.bonds)] if entry and entry.atom_names else []
    described = [descriptor_graph(text) for text in (ligand.smiles, *descriptors) if text]
    for source in (listed, described, [other for other in others if len(other) > len(graph)]):
        if wholes := [whole for whole in source if whole and whole.is_connected and lies_in(graph, whole)]:
            return (graph,) if len(graph) in map(len, wholes) else tuple(dict.fromkeys(wholes))
    return ()


@memoised
def compounds_in(assembly: Assembly, descriptors: tuple[str, ...]) -> dict[Native, Compound]:
    """The compound of each of the assembly's ligands whose atoms are in one piece."""
    known = natives(assembly.contents, descriptors)
    first_of: dict[Native, Native] = {}
    copies: dict[Native, list[Copy]] = {}
    for copy in small_molecules(assembly)[:MAX_LIGANDS]:
        if (native := known.get(copy.deposited)) and native.graph.is_connected:
            if native not in first_of:
                first_of[native] = next((first_of[other] for other in first_of if native.is_copy_of(other)), native)
            copies.setdefault(first_of[native], []).append(copy)
    compounds = {first: Compound(_places(own)) for first, own in copies.items()}
    return {native: compounds[first] for native, first in first_of.items()}


def _places(copies: list[Copy]) -> list[list[Copy]]:
    places: dict[Molecule, list[Copy]] = {}
    for copy, first in zip(copies, first_in_place(copy.placed for copy in copies), strict=True):
        places.setdefault(first, []).append(copy)
    return list(places.values())
