"""The file that a quality server gets. It is written anew from the cleaned polymers, so nothing names its maker."""

import itertools
import string
from collections import defaultdict, deque

import numpy as np

from cameo_ops.participants.replies import writing
from cameo_ops.structure.arrays import Floats, starts_of
from cameo_ops.structure.polymers import Polymers

_CHAIN_IDS = string.ascii_uppercase + string.ascii_lowercase + string.digits
_CHAIN_NAMES = [*_CHAIN_IDS, *map("".join, itertools.product(_CHAIN_IDS, repeat=2))]
_NO_RESIDUE = ".0."  # no chain has an empty name


def write_model(polymers: Polymers, estimates: Floats | None = None) -> tuple[str, bytes]:
    """Write the polymers, and return the file's name and content: PDB format if it fits, else mmCIF.

    Chains are named anew, and residues keep their order and numbers. B-factors are 0, or each residue's estimate.
    """
    values = np.zeros(polymers.n_residues) if estimates is None else np.nan_to_num(estimates, nan=-1)
    atoms = _atoms(polymers, values)
    if writing.fits_pdb_format(text := writing.pdb_atoms(atoms)):
        return "model.pdb", text + b"END\n"
    has_positions = bool((polymers.residue_insertion == ord(" ")).all() and polymers.residue_number.min() > 0)
    labels = dict.fromkeys(_CHAIN_NAMES, writing.Labels("?", has_positions))
    return "model.cif", b"data_model\n" + writing.atom_site(atoms, labels)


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


def _atoms(polymers: Polymers, values: Floats) -> writing.AtomRows:
    components = polymers.components
    columns = polymers.residue_chain, polymers.residue_component, polymers.residue_number, polymers.residue_insertion
    residues = [
        writing.Residue(_CHAIN_NAMES[chain], components[kind].id, number, chr(code))
        for chain, kind, number, code in zip(*(column.tolist() for column in columns), strict=True)
    ]
    names = [
        writing.AtomName(name, element.upper())
        for component in components
        for name, element in zip(component.atom_names, component.elements, strict=True)
    ]
    first_name = starts_of([len(component.atom_names) for component in components])[polymers.residue_component]
    residue, slot = polymers.atom_residue, polymers.atom_slot
    order = np.lexsort((slot, residue))  # the dictionary's order: a program's own would give it away
    name, xyz = (first_name[residue] + slot)[order], polymers.xyz[order].round(3)
    return writing.AtomRows(residues, np.diff(polymers.residue_start), names, name, xyz, values[residue].astype(float))
