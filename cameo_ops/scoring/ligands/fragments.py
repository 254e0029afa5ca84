"""Take a record or a residue apart into its ligands: several compounds, or one and its counter-ions.

Files disagree most on metals. A SMILES or an InChI leaves the iron of a haem unbonded, and other programs bond a
magnesium to the ATP beside it. So a model's metals go with whatever the reference's compounds have them in. Only the
compounds' bonds play a part in that, and never where the reference has them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from cameo_ops.domain.ligands import ADDITIVES
from cameo_ops.scoring.graphs import Graph, correspondences, is_isomorphic
from cameo_ops.scoring.ligands.bonds import (
    BONDED,
    STRETCHED,
    bond_graph,
    by_distance,
    dictionary_entry,
    is_bonded,
    is_part_of_component,
    stretch,
)
from cameo_ops.structure.arrays import ABSENT
from cameo_ops.structure.components import component
from cameo_ops.structure.ligands.elements import IS_METAL
from cameo_ops.structure.ligands.molecules import OXYGEN, Molecule

Bond = tuple[int, int]
_HALIDES = frozenset({9, 17, 35, 53})
_S_BLOCK = frozenset({3, 11, 12, 19, 20, 37, 38, 55, 56})  # ions beside an anion, even where a file bonds them
_FEWEST_DONORS = 3  # of one molecule, oxygens aside, that make a metal a part of it


def reference_fragments(molecule: Molecule) -> list[Molecule]:
    """The ligands in a record or a residue of the reference, without water.

    A residue in pieces is one ligand that is partly resolved, and gives up only its counter-ions.
    """
    if molecule.fault or len(molecule.xyz) == 1 or is_part_of_component(molecule):
        return [molecule]
    stated = Graph.of(molecule.elements, molecule.bonds)
    if molecule.has_all_bonds and stated.is_connected and not _metals(stated):
        return [molecule]
    links = _links(molecule)
    metal_bonds = {bond for bond in _metal_bonds(links) if not _S_BLOCK & {links.elements[atom] for atom in bond}}
    held = _held_metals(molecule, _without_metal_bonds(links))
    groups = Graph(links.elements, _without_metal_bonds(links).bonds | metal_bonds | held).components
    entry = dictionary_entry(molecule)
    if entry and not Counter(links.elements) - Counter(entry.atomic_numbers.tolist()):  # it is all of that compound
        groups = [list(range(len(links)))]
    elif molecule.chain is not None:
        ions = [group for group in groups if len(group) == 1 and _is_ion(links.elements[group[0]])]
        rest = sorted(atom for group in groups if group not in ions for atom in group)
        groups = [rest, *ions] if rest else ions
    groups = [group for group in groups if [links.elements[atom] for atom in group] != [OXYGEN]] or groups
    added = held - stated.bonds if molecule.has_all_bonds else set()
    if len(groups[0]) == len(links) and not added:
        return [molecule]
    whole = replace(molecule, bonds=np.array([*molecule.bonds, *added], np.int64).reshape(-1, 2))
    parts, largest = _split(whole, groups), max(map(len, groups))
    molfiles = _molfiles(molecule.molfile, added, groups) if molecule.molfile else [None] * len(groups)
    return [
        replace(part, molfile=molfile, component=(len(part.xyz) == largest and part.component) or _salt_id(part))
        for part, molfile in zip(parts, molfiles, strict=True)
    ]


def model_fragments(
    molecule: Molecule, compounds: Sequence[Graph], complexes: Sequence[Graph], descriptors: Sequence[str]
) -> list[tuple[Molecule, Graph]]:
    """The ligands in a record or a residue of a model, each with its bonds.

    compounds : those of the reference. `complexes` are those that hold a metal and more, the largest first.
    """
    graph = bond_graph(molecule, compounds, descriptors)
    is_whole = graph.is_connected and (len(graph) == 1 or not _metals(graph))
    if is_whole or any(is_isomorphic(known, graph) for known in complexes):
        return [(molecule, graph)]
    found: dict[tuple[int, ...], Graph | None] = {}
    free = list(range(len(graph)))
    for known in complexes:
        while free and (laid := _lay_complex(known, molecule.select(free), graph.select(free))):
            atoms, bonds = laid
            found[tuple(free[atom] for atom in atoms)] = bonds
            free = [atom for at, atom in enumerate(free) if at not in atoms]
    if not found and is_part_of_component(molecule):
        return [(molecule, graph)]
    if free:
        rest = molecule.select(free)
        pieces = _without_metal_bonds(_links(rest))
        for group in Graph(pieces.elements, pieces.bonds | _held_metals(rest, pieces)).components:
            found[tuple(free[atom] for atom in group)] = None
    groups = sorted(found)
    return [
        (part, found[group] or bond_graph(part, compounds, descriptors))
        for group, part in zip(groups, _split(molecule, list(map(list, groups))), strict=True)
    ]


def complexes_among(compounds: Iterable[Graph]) -> list[Graph]:
    """The compounds that hold a metal and more, the largest first."""
    return sorted(dict.fromkeys(graph for graph in compounds if len(graph) > 1 and _metals(graph)), key=len)[::-1]


def with_their_metals(molecules: Sequence[Molecule], complexes: Sequence[Graph]) -> list[Molecule]:
    """Join a lone metal to the first molecule that it is bonded to, if that may then be one of the complexes."""
    needs = [
        (Counter(_without_metals(known)), {known.elements[metal] for metal in _metals(known)}) for known in complexes
    ]
    ions = [ion for ion in molecules if len(ion.xyz) == 1 and any(ion.elements[0] in metals for _, metals in needs)]
    joined: dict[Molecule, Molecule | None] = {}
    for host in molecules if ions else ():
        has = Counter(host.elements.tolist())
        wanted = {metal for others, metals in needs if others and not others - has for metal in metals} - has.keys()
        if not (free := [ion for ion in ions if ion.elements[0] in wanted and ion not in joined]):
            continue
        xyz, elements = np.vstack([ion.xyz for ion in free]), np.hstack([ion.elements for ion in free])
        is_bound = is_bonded(host, xyz, elements)
        if is_bound.any() and host not in joined:
            first = int(is_bound.argmax())
            xyz, elements = np.vstack([host.xyz, xyz[first]]), np.append(host.elements, elements[first])
            joined |= {free[first]: None, host: replace(host, atom_names=(), xyz=xyz, elements=elements)}
    return list(filter(None, (joined.get(molecule, molecule) for molecule in molecules)))


def _lay_complex(known: Graph, molecule: Molecule, graph: Graph) -> tuple[list[int], Graph] | None:
    """Find a complex among a molecule's atoms, whatever bonds these have to metals.

    Returns the atoms of the pieces that it takes, and their graph with the complex's bonds to its metals.
    """
    if Counter(known.elements) - Counter(graph.elements):
        return None
    pieces, ends = _without_metal_bonds(graph), np.array(sorted(_metal_bonds(known))).T
    metals, atoms = np.array(_metals(graph)), np.arange(len(graph))
    lengths = stretch(molecule, metals[:, None], atoms)
    # A metal that the file does not bond may have been placed anywhere.
    for reach in (STRETCHED, np.inf):
        near = {_bond(int(metals[metal]), int(atom)) for metal, atom in np.argwhere(lengths < reach)}
        loose = Graph(graph.elements, graph.bonds | {(a, b) for a, b in near if a != b})
        atom_maps = correspondences(known, loose, induced=False, reorder_twins=False)
        if atom_maps is not None and len(atom_maps):
            images = atom_maps[np.square(stretch(molecule, *atom_maps[:, ends].swapaxes(0, 1))).sum(axis=1).argmin()]
            mapped = set(images.tolist())
            taken = sorted(atom for piece in pieces.components if mapped.intersection(piece) for atom in piece)
            bonds = {bond for bond in graph.bonds if bond in pieces.bonds or not mapped.issuperset(bond)}
            bonds.update(_bond(*bond) for bond in images[ends.T].tolist())
            return taken, Graph(graph.elements, frozenset(bonds)).select(taken)
    return None


def _links(molecule: Molecule) -> Graph:
    """What holds atoms together: the stated bonds, and unless those are all, any distance that a poor pose has."""
    stated = Graph.of(molecule.elements, molecule.bonds)
    if molecule.has_all_bonds:
        return stated
    stretched = _without_metal_bonds(by_distance(molecule, STRETCHED))
    return Graph(stated.elements, stated.bonds | stretched.bonds | by_distance(molecule, BONDED).bonds)


def _held_metals(molecule: Molecule, pieces: Graph) -> set[Bond]:
    """The bonds of the metals that sit in a chelate, as in haem, or among single atoms, as in an Fe-S cluster."""
    piece_of = {atom: group[0] if len(group) > 1 else ABSENT for group in pieces.components for atom in group}
    is_donor = ~IS_METAL[molecule.elements] & (molecule.elements != OXYGEN)
    bonds = set()
    for metal in _metals(pieces):
        donors = defaultdict(list)
        lengths = stretch(molecule, np.array(metal), np.arange(len(pieces)))
        for atom in np.flatnonzero(is_donor & (lengths < BONDED)).tolist():
            donors[piece_of[atom]].append(atom)
        for piece, atoms in donors.items():
            is_salt = piece == ABSENT and pieces.elements[metal] in _S_BLOCK
            if len(atoms) >= (2 if piece == ABSENT else _FEWEST_DONORS) and not is_salt:
                bonds |= {_bond(metal, atom) for atom in atoms}
    return bonds


def _split(molecule: Molecule, groups: list[list[int]]) -> list[Molecule]:
    """These groups of atoms as molecules, numbered. The only one that is more than an ion keeps the name."""
    is_alone = len(groups) == 1 or sum(len(group) > 1 for group in groups) == 1
    names = (f"{molecule.name}/{number}" for number in range(1, len(groups) + 1))
    return [
        replace(molecule.select(group), name=molecule.name if is_alone and len(group) > 1 else name)
        for group, name in zip(groups, names, strict=True)
    ]


def _molfiles(molfile: str, to_metals: Iterable[Bond], groups: list[list[int]]) -> Iterator[str | None]:
    from cameo_ops.structure.ligands.rdkit_molecules import split_molfile  # slow to import

    return split_molfile(molfile, to_metals, groups)


def _salt_id(part: Molecule) -> str | None:
    """The id of the ion or the additive that a fragment is, so that means leave out what they would in an entry."""
    if len(part.xyz) == 1 and IS_METAL[part.elements[0]]:
        return part.formula.upper()
    graph = bond_graph(part)
    return next((name for name, known in _additives() if graph.is_connected and is_isomorphic(graph, known)), None)


@cache
def _additives() -> list[tuple[str, Graph]]:
    entries = filter(None, map(component, sorted(ADDITIVES)))
    return [(entry.id, Graph.of(entry.atomic_numbers, entry.bonds)) for entry in entries]


def _is_ion(element: int) -> bool:
    return bool(IS_METAL[element]) or element in _HALIDES


def _metals(graph: Graph) -> list[int]:
    return np.flatnonzero(IS_METAL[list(graph.elements)]).tolist()


def _without_metals(graph: Graph) -> list[int]:
    return [element for element in graph.elements if not IS_METAL[element]]


def _metal_bonds(graph: Graph) -> set[Bond]:
    return {_bond(metal, atom) for metal in _metals(graph) for atom in graph.neighbours[metal]}


def _without_metal_bonds(graph: Graph) -> Graph:
    return Graph(graph.elements, graph.bonds - _metal_bonds(graph))


def _bond(first: int, second: int) -> Bond:
    return min(first, second), max(first, second)
