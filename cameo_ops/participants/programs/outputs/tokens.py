"""The residues of a model's polymers, and their rows in its PAE.

Programs give a row, or token, to each standard residue, and to each heavy atom of anything else.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.programs.outputs.layouts.values import LargeFile
from cameo_ops.participants.programs.outputs.pair_scores import contacts
from cameo_ops.structure.arrays import ABSENT, Indices, Mask
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.residues import is_standard

_LONGEST_BOND = 1.95  # Å; carbon to sulfur is 1.8, and metals keep further away


@dataclass(frozen=True, eq=False)
class PolymerChain:
    """Two atoms of each residue of a chain."""

    name: str
    is_nucleic: bool
    centre: Indices  # Cα or C1', whose token stands for a residue that has several
    contact: Indices  # Cβ or C3', or else the centre


def polymer_chains(atoms: Atoms) -> list[PolymerChain]:
    """The chains of amino acids or nucleotides, in the file's order."""
    alpha, beta, sugar, sugar_contact = (_find(atoms, name) for name in (b"CA", b"CB", b"C1'", b"C3'"))
    is_nucleotide = (alpha == ABSENT) & (sugar != ABSENT)
    centre, contact = np.where(is_nucleotide, sugar, alpha), np.where(is_nucleotide, sugar_contact, beta)
    contact = np.where(contact == ABSENT, centre, contact)
    chain_of = np.where(centre == ABSENT, ABSENT, atoms.chain[centre])
    members = {
        chain: np.flatnonzero(chain_of == chain) for chain in dict.fromkeys(chain_of.tolist()) if chain != ABSENT
    }
    return [
        PolymerChain(atoms.chain_names[chain], bool(is_nucleotide[rows].any()), centre[rows], contact[rows])
        for chain, rows in members.items()
    ]


def token_of_atoms(atoms: Atoms, file: LargeFile, tokens: int) -> Indices:
    """For each heavy atom, its row in a PAE of so many tokens. Raises InputError if the two do not fit."""
    stated = file.vector("atom_to_token_idx", np.int64)
    if stated.shape == atoms.residue.shape and (stated.min(), stated.max()) == (0, tokens - 1):
        return stated
    chain_ids = file.vector("token_chain_ids", object)
    is_first = np.diff(atoms.residue, prepend=ABSENT) != 0
    for is_whole in _whole_residues(atoms):
        starts_token = np.where(is_whole, is_first, atoms.element != 1)
        if starts_token.sum() == tokens and _has_same_runs(atoms.chain[starts_token], chain_ids):
            return np.cumsum(starts_token) - 1
    raise InputError(f"the {tokens:,} tokens in {file.location.source} do not fit the model's residues")


def _whole_residues(atoms: Atoms) -> Iterator[Mask]:
    """The atoms whose residue is a single token, by the rule of each family of programs."""
    names, types = atoms.residue_types
    is_usual = atoms.is_polymer & np.array([is_standard(name) for name in names])[types]
    yield is_usual
    yield atoms.is_polymer  # Boltz-2 does not split modified residues
    if atoms.is_polymer.any() and not atoms.is_polymer.all():  # RF3 and OpenFold3 also split those that bear a ligand
        bonded, _ = contacts(atoms.xyz[atoms.is_polymer], atoms.xyz[~atoms.is_polymer], _LONGEST_BOND)
        yield is_usual & ~np.isin(atoms.residue, atoms.residue[atoms.is_polymer][bonded])


def _has_same_runs(chains: Indices, stated: np.ndarray) -> bool:
    """Whether a new chain begins wherever the file, if it names each token's chain, has one begin."""
    return stated.shape != chains.shape or bool((np.diff(chains) != 0)[stated[1:] != stated[:-1]].all())


def _find(atoms: Atoms, name: bytes) -> Indices:
    """For each residue its atom of that name, or ABSENT, as for all that are in no polymer."""
    rows = np.flatnonzero(atoms.is_polymer & (atoms.name == name))
    found = np.full(atoms.residue.max() + 1, ABSENT)
    found[atoms.residue[rows]] = rows
    return found
