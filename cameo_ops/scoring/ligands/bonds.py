"""Find a ligand's bonds: from the first source that is there and fits its atoms."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cameo_ops.domain.ligands import ADDITIVES
from cameo_ops.scoring.graphs import Graph, correspondences, descriptor_graph, descriptor_parts, is_isomorphic
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import distance_matrix
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask
from cameo_ops.structure.components import Component
from cameo_ops.structure.ligands.elements import COVALENT_RADIUS, IS_METAL
from cameo_ops.structure.ligands.molecules import NO_ELEMENT, PLACEHOLDER, Molecule, named_component

# In Å beyond the sum of two covalent radii. Atoms two bonds apart begin at about 0.8.
BONDED, STRETCHED = 0.45, 0.7
_CRUSHED = 0.7  # of that sum; triple bonds have over 0.75
_LEAST_FIT = 0.8  # the share of stated bonds that must be of a bond's length, so that a poor pose keeps its bonds


def is_named(molecule: Molecule) -> bool:
    """Whether it has a component id that is no placeholder."""
    return bool(molecule.component and not PLACEHOLDER.fullmatch(molecule.component))


def dictionary_entry(molecule: Molecule) -> Component | None:
    """The Chemical Component Dictionary's entry for the molecule's id, unless that is a placeholder."""
    return named_component(molecule.component)


@memoised
def component_id(molecule: Molecule) -> str | None:
    """Return the id by which means count it. One with an additive's name and atoms that this lacks is no additive."""
    entry = dictionary_entry(molecule)
    if entry and entry.id in ADDITIVES and len(molecule.elements) > 1:  # a lone ion's element is often misread
        has_more = Counter(map(int, molecule.elements)) - Counter(map(int, entry.atomic_numbers))
        return f"LIG_{entry.id}" if has_more else molecule.component
    return molecule.component


def bond_graph(molecule: Molecule, compounds: Sequence[Graph] = (), descriptors: Sequence[str] = ()) -> Graph:
    """Find the bonds: as stated, else as those of a compound with the same formula, else by distance.

    compounds, descriptors : what the molecule may be, as graphs and as InChI or SMILES.
    """
    if stated := stated_bonds(molecule):
        return stated
    measured = by_distance(molecule, BONDED)
    if any(is_isomorphic(compound, measured) for compound in compounds):
        return measured
    described = map(descriptor_graph, (*descriptor_parts(molecule.smiles), *descriptors))
    candidates = [graph for graph in (*described, *compounds) if graph and graph.formula == measured.formula]
    candidates = [graph for graph in dict.fromkeys(candidates) if graph.is_connected]
    if any(is_isomorphic(candidate, measured) for candidate in candidates):
        return measured
    return next(filter(None, (_laid_on(molecule, candidate) for candidate in candidates)), measured)


@memoised
def stated_bonds(molecule: Molecule) -> Graph | None:
    """A molfile's bonds, else the dictionary's, else the file's: in that order both sides get the same ones."""
    in_file = Graph.of(molecule.elements, molecule.bonds)
    if molecule.has_all_bonds:
        return in_file
    if (listed := _from_dictionary(molecule)) and _fits(molecule, listed):
        return listed
    return in_file if in_file.is_connected and _fits(molecule, in_file) else None


def is_part_of_component(molecule: Molecule) -> bool:
    """Whether its id, its atoms' names and their elements are those of a compound of the dictionary."""
    return _from_dictionary(molecule) is not None


@memoised
def _from_dictionary(molecule: Molecule) -> Graph | None:
    """The dictionary's bonds among the molecule's atoms, if their names and elements are its compound's."""
    entry, names = dictionary_entry(molecule), molecule.atom_names
    if entry is None or not names or len({*names}) < len(names) or not {*names} <= {*entry.atom_names}:
        return None
    slots = [entry.atom_names.index(name) for name in names]
    elements = entry.atomic_numbers[slots]
    if ((molecule.elements != elements) & (molecule.elements != NO_ELEMENT)).any():
        return None
    position = np.full(len(entry.atom_names), ABSENT)
    position[slots] = np.arange(len(slots))
    bonds = position[entry.bonds]
    graph = Graph.of(elements, bonds[(bonds >= 0).all(axis=1)])
    # Part of a compound may well be in pieces, but not if the pieces touch: then the names are another compound's.
    return graph if graph.is_connected or not by_distance(molecule, BONDED).is_connected else None


def _fits(molecule: Molecule, graph: Graph) -> bool:
    """Whether enough of a graph's bonds have a bond's length in the molecule."""
    ends = np.array(list(graph.bonds)).T
    return not graph.bonds or bool(np.mean(stretch(molecule, *ends) < STRETCHED) >= _LEAST_FIT)


@memoised
def by_distance(molecule: Molecule, tolerance: float) -> Graph:
    """The bonds between atoms that lie less than `tolerance` Å beyond their covalent radii, unless both are metals."""
    first, second = np.triu_indices(len(molecule.xyz), 1)
    is_metal = IS_METAL[molecule.elements]
    is_bond = (stretch(molecule, first, second) < tolerance) & ~(is_metal[first] & is_metal[second])
    is_heap = is_bond.sum() > 6 * len(molecule.xyz)  # atoms on top of one another, which no search should see
    return Graph.of(molecule.elements, np.column_stack([first, second])[is_bond & ~is_heap])


def _laid_on(molecule: Molecule, compound: Graph) -> Graph | None:
    """Lay a compound's bonds on a pose whose clashes or long bonds mislead the distances."""
    bonds = np.array(list(compound.bonds), np.int64).reshape(-1, 2)
    atom_maps = correspondences(compound, by_distance(molecule, STRETCHED), induced=False, reorder_twins=False)
    if atom_maps is not None and len(atom_maps):
        strain = np.square(stretch(molecule, atom_maps[:, bonds[:, 0]], atom_maps[:, bonds[:, 1]])).sum(axis=1)
        return Graph.of(molecule.elements, atom_maps[strain.argmin()][bonds])
    # Co-folding programs write the atoms in the order of the SMILES that they were given.
    return compound if compound.elements == tuple(molecule.elements.tolist()) and _fits(molecule, compound) else None


def is_collapsed(molecule: Molecule) -> bool:
    """Whether most atoms lie far closer to another than a bond allows. A heap in the right pocket has a low RMSD."""
    radii, is_metal = COVALENT_RADIUS[molecule.elements], IS_METAL[molecule.elements]
    is_close = distance_matrix(molecule.xyz, molecule.xyz) < _CRUSHED * (radii[:, None] + radii)
    np.fill_diagonal(is_close, False)
    return bool(np.mean((is_close & ~is_metal & ~is_metal[:, None]).any(axis=1)) > 0.5)


def has_metal(molecule: Molecule) -> bool:
    return bool(IS_METAL[molecule.elements].any())


def is_bonded(molecule: Molecule, xyz: Floats, elements: Indices) -> Mask:
    """Which of these other atoms lie within a bond's length of the molecule."""
    beyond = distance_matrix(xyz, molecule.xyz) - COVALENT_RADIUS[elements, None]
    return (beyond - COVALENT_RADIUS[molecule.elements] < BONDED).any(axis=1)


def stretch(molecule: Molecule, first: Indices, second: Indices) -> Floats:
    """How far these pairs of atoms lie beyond the sum of their covalent radii, in Å."""
    radii = COVALENT_RADIUS[molecule.elements]
    return np.linalg.norm(molecule.xyz[first] - molecule.xyz[second], axis=-1) - radii[first] - radii[second]
