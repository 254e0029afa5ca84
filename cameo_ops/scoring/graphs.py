"""A molecule as a graph labelled by element, and the correspondences between the atoms of two.

The search is our own because it must be bounded, and must find induced subgraphs; RDKit's does neither.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.structure.arrays import ABSENT, Indices
from cameo_ops.structure.ligands.molfiles import elements_and_bonds

AtomMaps = Indices  # (n_maps, n_atoms): in each correspondence, the other graph's atom for each atom of this one

MOST_CORRESPONDENCES = 10_000
_MOST_STEPS = 2_000_000
_ROUNDS = 6  # of telling atoms apart by their neighbours
_DEGREE = 0  # the column in `Graph.adjacency`


@dataclass(frozen=True)
class Graph:
    """Atomic numbers and bonds. Equal for copies of a molecule whose atoms come in the same order."""

    elements: tuple[int, ...]
    bonds: frozenset[tuple[int, int]]

    @classmethod
    def of(cls, elements: Indices, bonds: Indices) -> "Graph":
        pairs = frozenset((a, b) if a < b else (b, a) for a, b in bonds.tolist() if a != b)
        return _first_equal(cls(tuple(elements.tolist()), pairs))

    def __len__(self) -> int:
        return len(self.elements)

    @cached_property
    def formula(self) -> tuple[int, ...]:
        return tuple(sorted(self.elements))

    @cached_property
    def neighbours(self) -> list[list[int]]:
        lists: list[list[int]] = [[] for _ in self.elements]
        for a, b in sorted(self.bonds):
            lists[a].append(b)
            lists[b].append(a)
        return lists

    @cached_property
    def is_connected(self) -> bool:
        return len(self.search_order) == len(self)

    @cached_property
    def components(self) -> list[list[int]]:
        """The atoms of each connected part, in their order."""
        parts, seen = [], set()
        for first in range(len(self)):
            if first not in seen:
                part = [first]
                seen.add(first)
                for atom in part:
                    part += [other for other in self.neighbours[atom] if other not in seen]
                    seen.update(self.neighbours[atom])
                parts.append(sorted(part))
        return parts

    def select(self, atoms: list[int]) -> "Graph":
        """These atoms, which are in their order, and the bonds among them."""
        position = {atom: at for at, atom in enumerate(atoms)}
        bonds = frozenset((position[a], position[b]) for a, b in self.bonds if a in position and b in position)
        return Graph(tuple(self.elements[atom] for atom in atoms), bonds)

    @cached_property
    def search_order(self) -> list[int]:
        """Each atom after one that it is bonded to. End atoms come last, since they only multiply the maps."""
        order = [max(range(len(self)), key=lambda atom: (len(self.neighbours[atom]), self.elements[atom]))]
        seen = set(order)
        for atom in order:
            order += [other for other in self.neighbours[atom] if other not in seen]
            seen.update(self.neighbours[atom])
        return order[:1] + sorted(order[1:], key=lambda atom: len(self.neighbours[atom]) == 1)

    @cached_property
    def twins(self) -> list[list[int]]:
        """The groups of two or three end atoms of one element on one atom, which any correspondence may reorder."""
        groups = defaultdict(list)
        for atom, near in enumerate(self.neighbours):
            if len(near) == 1:
                groups[near[0], self.elements[atom]].append(atom)
        return [group for group in groups.values() if len(group) in (2, 3)]

    @cached_property
    def colours(self) -> list[int]:
        """Labels by Weisfeiler-Lehman refinement, which are equal for atoms that an isomorphism may pair."""
        colours = list(self.elements)
        for _ in range(_ROUNDS):
            colours = [hash((colours[a], *sorted(colours[b] for b in near))) for a, near in enumerate(self.neighbours)]
        return colours

    @cached_property
    def adjacency(self) -> Indices:
        """For each atom its degree, then its neighbours, padded with zeros."""
        width = max(map(len, self.neighbours))
        return np.array([[len(near), *near, *[0] * (width - len(near))] for near in self.neighbours], np.int64)


@lru_cache(maxsize=256)
def _first_equal(graph: Graph) -> Graph:
    """The same graph from before, if any, with all that is worked out for it. A target's models share their ligands."""
    return graph


@lru_cache(maxsize=256)
def descriptor_graph(text: str) -> Graph | None:
    """The graph of an InChI or a SMILES, or None if that is not valid."""
    # RDKit is slow to import, and needed only where names give no bonds.
    from cameo_ops.structure.ligands.rdkit_molecules import parse_descriptor

    parsed = parse_descriptor(text)
    return Graph.of(*elements_and_bonds(parsed)) if parsed else None


def descriptor_parts(text: str | None) -> tuple[str, ...]:
    """An InChI or a SMILES, or a SMILES for each part of a salt or a mixture. Nothing if it is not valid."""
    if not text or not (graph := descriptor_graph(text)):
        return ()
    from cameo_ops.structure.ligands.rdkit_molecules import smiles_of_parts

    return (text,) if graph.is_connected else smiles_of_parts(text)


def correspondences(part: Graph, whole: Graph, induced: bool = True, reorder_twins: bool = True) -> AtomMaps | None:
    """Find every way to lay the connected `part` into `whole` so that elements and bonds agree; None if too many.

    induced : whether atoms that are not bonded in the part must not be bonded in the whole either.
    reorder_twins : whether to list the ways that differ only in the order of the part's `twins`.
    """
    nothing = np.empty((0, len(part)), np.int64)
    if len(part) > len(whole) or len(part.bonds) > len(whole.bonds) or not {*part.elements} <= {*whole.elements}:
        return nothing
    is_same_size = len(part) == len(whole)
    labels, whole_labels = (graph.colours if induced and is_same_size else graph.elements for graph in (part, whole))
    if is_same_size and sorted(labels) != sorted(whole_labels):
        return nothing
    order, in_part, in_whole = (np.array(values, np.int64) for values in (part.search_order, labels, whole_labels))
    follows = np.full(len(part), ABSENT, np.int64)
    for group in () if reorder_twins else part.twins:
        follows[group[1:]] = group[:-1]
    atom_maps, is_complete = _backtrack(order, follows, part.adjacency, in_part, whole.adjacency, in_whole, induced)
    return atom_maps if is_complete else None


def is_isomorphic(first: Graph, second: Graph) -> bool:
    """Whether two graphs are of one compound. The first is connected."""
    return first.formula == second.formula and is_subgraph(first, second)


@lru_cache(maxsize=256)
def is_subgraph(part: Graph, whole: Graph) -> bool:
    """Whether the connected `part` is `whole`, or an induced subgraph of it."""
    atom_maps = correspondences(part, whole, reorder_twins=False)
    return atom_maps is None or len(atom_maps) > 0


@kernel
def _backtrack(
    order: Indices,
    follows: Indices,
    part: Indices,
    labels: Indices,
    whole: Indices,
    whole_labels: Indices,
    induced: bool,
) -> tuple[AtomMaps, bool]:
    """Map the part's atoms in this order, depth first. Returns the maps, and whether the search came to its end.

    follows : for each atom, one earlier in the order whose image must be lower than its own, or ABSENT.
    part, whole : as `Graph.adjacency`. Only atoms of equal labels are paired.
    """
    n = len(order)
    image, n_tried = np.full(n, ABSENT, np.int64), np.zeros(n + 1, np.int64)
    is_taken = np.zeros(len(whole), np.int64)
    atom_maps = np.empty((MOST_CORRESPONDENCES, n), np.int64)
    count = depth = steps = 0
    while depth >= 0 and steps < _MOST_STEPS:
        steps += 1
        atom = order[depth]
        if image[atom] != ABSENT:
            is_taken[image[atom]] = 0
            image[atom] = ABSENT
        # The candidates are the neighbours of a mapped neighbour's image; for the first atom, all.
        anchor, mapped_neighbours = ABSENT, 0
        for k in range(1, part[atom, _DEGREE] + 1):
            if image[part[atom, k]] != ABSENT:
                anchor, mapped_neighbours = image[part[atom, k]], mapped_neighbours + 1
        if n_tried[depth] == (len(whole) if anchor == ABSENT else whole[anchor, _DEGREE]):
            depth -= 1
            continue
        other = n_tried[depth] if anchor == ABSENT else whole[anchor, n_tried[depth] + 1]
        n_tried[depth] += 1
        if is_taken[other] or whole_labels[other] != labels[atom] or whole[other, _DEGREE] < part[atom, _DEGREE]:
            continue
        if follows[atom] != ABSENT and other < image[follows[atom]]:
            continue
        kept_bonds = taken_neighbours = 0
        for k in range(1, whole[other, _DEGREE] + 1):
            taken_neighbours += is_taken[whole[other, k]]
            for j in range(1, part[atom, _DEGREE] + 1):
                kept_bonds += image[part[atom, j]] == whole[other, k]
        if kept_bonds != mapped_neighbours or (induced and taken_neighbours != mapped_neighbours):
            continue
        image[atom], is_taken[other] = other, 1
        if depth + 1 < n:
            depth += 1
            n_tried[depth] = 0
        elif count == MOST_CORRESPONDENCES:
            break
        else:
            for k in range(n):
                atom_maps[count, k] = image[k]
            count += 1
    return atom_maps[:count].copy(), depth < 0
