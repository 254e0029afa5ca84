"""The file that a quality server gets. It is written anew from the cleaned polymers, so nothing names its maker."""

import itertools
import string
from collections import defaultdict, deque
from collections.abc import Iterator

import numpy as np

from cameo_ops.participants.replies import writing
from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.polymers import Polymers

_CHAIN_IDS = string.ascii_uppercase + string.ascii_lowercase + string.digits
_CHAIN_NAMES = [*_CHAIN_IDS, *map("".join, itertools.product(_CHAIN_IDS, repeat=2))]
_NO_RESIDUE = ".0."  # no chain has an empty name


def write_model(polymers: Polymers, estimates: Floats | None = None) -> tuple[str, bytes]:
    """Write the polymers, and return the file's name and content: PDB format if it fits, else mmCIF.

    Chains are named anew, and residues keep their order and numbers. B-factors are 0, or each residue's estimate.
    """
    values = np.zeros(polymers.n_residues) if estimates is None else np.nan_to_num(estimates, nan=-1)
    atoms = list(_atoms(polymers, values))
    lines = list(writing.pdb_chains(atoms))
    if max(map(len, lines)) <= writing.PDB_WIDTH:
        return "model.pdb", writing.as_file([*lines, "END"])
    has_positions = bool((polymers.residue_insertion == ord(" ")).all() and polymers.residue_number.min() > 0)
    labels = dict.fromkeys(_CHAIN_NAMES, writing.Labels("?", has_positions))
    return "model.cif", writing.as_file(["data_model", *writing.atom_site(atoms, labels)])


def original_keys(sent: Polymers, original: Polymers) -> list[str]:
    """For each residue of the file that was sent, the key of the one that has its first atom in the original.

    Places serve where names and order do not: the file may have been written when its original was read otherwise.
    """
    residues_at = defaultdict[tuple[float, ...], deque[int]](deque)
    for place, residue in zip(_rounded(original.xyz), original.atom_residue.tolist(), strict=True):
        residues_at[tuple(place)].append(residue)
    keys = original.residue_keys()
    found = (residues_at[tuple(place)] for place in _rounded(sent.xyz[sent.residue_start[:-1]]))
    return [keys[residues.popleft()] if residues else _NO_RESIDUE for residues in found]


def _rounded(xyz: Floats) -> list[list[float]]:
    return list(xyz.round(3).tolist())


def _atoms(polymers: Polymers, values: Floats) -> Iterator[writing.Atom]:
    for index in range(polymers.n_residues):
        component = polymers.components[polymers.residue_component[index]]
        number, code = int(polymers.residue_number[index]), chr(polymers.residue_insertion[index])
        residue = writing.Residue(_CHAIN_NAMES[polymers.residue_chain[index]], component.id, number, code)
        atoms = slice(*polymers.residue_start[index : index + 2])
        xyz_by_slot = dict(zip(polymers.atom_slot[atoms], _rounded(polymers.xyz[atoms]), strict=True))
        for slot, xyz in sorted(xyz_by_slot.items()):  # the dictionary's order: a program's own would give it away
            yield writing.Atom(
                residue, component.atom_names[slot], component.elements[slot].upper(), xyz, values[index]
            )
