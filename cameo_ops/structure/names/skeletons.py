"""Names the atoms of a standard residue by their bonds, where a program has called them C, C, C or C1, C2, C3."""

import itertools
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cameo_ops.structure.arrays import Floats, Mask
from cameo_ops.structure.components import ChainKind, Component
from cameo_ops.structure.links import LONGEST_BOND

# What a whole residue may lack: the atom that leaves when a chain grows, and the phosphate of a 5' end.
LEAVING_ATOMS = (frozenset[str](), frozenset({"OXT", "OP3"}), frozenset({"OP3", "P", "OP1", "OP2"}))
_LONGEST_CARBONYL = 1.33  # Å
_ROUNDS = 6  # bonds, within which any two atoms of a standard residue differ unless they are equivalent


class Skeleton(NamedTuple):
    """The heavy atoms of a component, as they are at one place of a chain."""

    component: str
    atoms: tuple[str, ...]
    elements: str  # a letter for each atom
    bonded: bytes  # a square matrix of booleans


@lru_cache(maxsize=256)
def skeletons(entry: Component) -> dict[str, Skeleton]:
    """The forms of a standard residue, by their elements in alphabetical order: whole, or cut short."""
    bonded = np.zeros((len(entry.atom_names),) * 2, bool)
    bonded[entry.bonds, entry.bonds[:, ::-1]] = True
    forms = {}
    # The dictionary lists a side chain after the backbone's four atoms, from CB outwards.
    unresolved = range(4, len(entry.atom_names)) if entry.kind is ChainKind.PROTEIN else ()
    for leaving in (*(entry.atom_names[first:] for first in unresolved), *LEAVING_ATOMS):
        kept = [slot for slot, atom in enumerate(entry.atom_names) if atom not in leaving]
        atoms, elements = tuple(entry.atom_names[slot] for slot in kept), "".join(entry.elements[slot] for slot in kept)
        forms["".join(sorted(elements))] = Skeleton(entry.id, atoms, elements, bonded[np.ix_(kept, kept)].tobytes())
    return forms


def names_by_bonds(skeleton: Skeleton, given: Sequence[str], xyz: Floats) -> tuple[str, ...] | None:
    """The skeleton's names for these heavy atoms, whose given names start with their elements; None if it differs.

    Equivalent atoms keep their given names if they can, and otherwise take theirs in the order of the file.
    """
    distance = np.linalg.norm(xyz[:, None] - xyz, axis=2)
    np.fill_diagonal(distance, np.inf)

    def faults(names: tuple[str, ...]) -> tuple[bool, int]:
        # Only the lengths of its bonds tell a serine's C and O from its CB and OG.
        is_inverted = "OG" in names and distance[names.index("C"), names.index("O")] > _LONGEST_CARBONYL
        return is_inverted, sum(name != old for name, old in zip(names, given, strict=True))

    namings = _namings(skeleton, "".join(atom[0] for atom in given), (distance < LONGEST_BOND).tobytes())
    return min(namings, key=faults, default=None)


@lru_cache(maxsize=4096)
def _namings(skeleton: Skeleton, elements: str, bonds: bytes) -> list[tuple[str, ...]]:
    """All ways to name the atoms that give them the skeleton's bonds."""
    size = len(elements)
    wanted, bonded = (np.frombuffer(matrix, bool).reshape(size, size) for matrix in (skeleton.bonded, bonds))
    slots, atoms = _classes(skeleton.elements, wanted), _classes(elements, bonded)
    if {key: len(slots[key]) for key in slots} != {key: len(atoms[key]) for key in atoms}:
        return []
    namings, slot = [], np.empty(size, np.int64)
    for choice in itertools.product(*(itertools.permutations(slots[key]) for key in atoms)):
        slot[list(itertools.chain(*atoms.values()))] = list(itertools.chain(*choice))
        if (wanted[np.ix_(slot, slot)] == bonded).all():
            namings.append(tuple(skeleton.atoms[at] for at in slot))
    return namings


def _classes(elements: str, bonded: Mask) -> dict[int, list[int]]:
    """The atoms, grouped by a hash of their surroundings, as in Morgan's algorithm."""
    keys, partners = [ord(element) for element in elements], [np.flatnonzero(row).tolist() for row in bonded]
    for _ in range(_ROUNDS):
        keys = [hash((key, *sorted(keys[at] for at in near))) for key, near in zip(keys, partners, strict=True)]
    return {key: [at for at, other in enumerate(keys) if other == key] for key in keys}
