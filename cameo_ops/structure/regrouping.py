"""Give the residues of a structure's polymers to other chains than those that they were read in."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask, steps_of
from cameo_ops.structure.atoms import Atoms, Chain, distinct_numbers, free_names, in_order
from cameo_ops.structure.limits import MAX_CHAINS
from cameo_ops.structure.links import LINK_ATOMS, LONGEST_BOND
from cameo_ops.structure.polymers import Polymers, name_code


def bonded_chains(atoms: Atoms, polymers: Polymers) -> list[Indices]:
    """The residues of each chain, where chains that are bonded end to end count as one, unless both are declared."""
    residues = [np.arange(start, end) for start, end in pairwise(polymers.chain_start.tolist())]
    if polymers.n_chains == 1:
        return residues
    starts, lasts = polymers.chain_start[:-1], polymers.chain_start[1:] - 1
    is_declared = np.array([atoms.chains[chain].has_sequence for chain in atoms.chain[polymers.residue_row[starts]]])
    # A reference is held to the limits only as an assembly, and the table below has an entry for each pair of chains.
    if polymers.n_chains > 2 * MAX_CHAINS or is_declared.all():
        return residues
    is_nucleic = polymers.is_nucleotide
    tails, heads = (
        np.array([_position(polymers, end, LINK_ATOMS[bool(is_nucleic[end])][side]) for end in ends.tolist()])
        for side, ends in enumerate((lasts, starts))
    )
    links = np.argwhere(np.square(tails[:, None] - heads).sum(axis=2) < LONGEST_BOND**2).tolist()
    possible = (
        link
        for link in links
        if is_nucleic[lasts[link[0]]] == is_nucleic[starts[link[1]]] and not is_declared[link].all()
    )
    return linked(residues, list(possible)) if links else residues


def _position(polymers: Polymers, residue: int, name: str) -> Floats:
    """Where a residue has its atom of this name; NaN if it has none."""
    start, end = polymers.residue_start[residue : residue + 2].tolist()
    names, code = polymers.atom_name[start:end].tolist(), name_code(name)
    return polymers.xyz[start + names.index(code)] if code in names else np.full(3, np.nan)


def linked(pieces: Sequence[Indices], links: Sequence[Sequence[int]]) -> list[Indices]:
    """Join pieces by these links, each from an end to a start. The earlier link wins an end, and none closes a ring."""
    runs = {piece: [piece] for piece in range(len(pieces))}  # by their first piece
    first_of = {piece: piece for piece in runs}  # by the last piece of a run
    for before, after in links:
        if before in first_of and after in runs and first_of[before] != after:
            run = runs[first := first_of.pop(before)]
            run += runs.pop(after)
            first_of[run[-1]] = first
    return [np.concatenate([pieces[piece] for piece in run]) for run in runs.values()]


def is_border(polymers: Polymers, residues: Indices) -> Mask:
    """For each of these residues but the first, whether the file has it in another chain than the one before."""
    return steps_of(polymers.residue_chain[residues]) != 0


def regrouped(atoms: Atoms, polymers: Polymers, chains: Sequence[Indices]) -> Atoms:
    """The atoms with these chains, each given as residues of `polymers`. Residues in none of them are left out.

    A chain has the name that its first residue had, if that is still free.
    """
    is_sized_alike = list(map(len, chains)) == steps_of(polymers.chain_start).tolist()
    if is_sized_alike and (np.concatenate(chains) == np.arange(polymers.n_residues)).all():
        return atoms
    rows, size = polymers.residue_row, atoms.residue[-1] + 1
    listed, free, taken = list(atoms.chains), free_names(atoms.chain_names), set()
    chain, number, insertion = np.full(size, ABSENT), np.zeros(size, np.int64), np.zeros(size, np.int64)
    for residues in chains:
        members, sources = atoms.residue[rows[residues]], atoms.chain[rows[residues]].tolist()
        parts = [atoms.chains[source] for source in set(sources)]
        index = len(listed) if sources[0] in taken else sources[0]
        name = next(free) if sources[0] in taken else listed[index].name
        chain_ids = frozenset(chain_id for part in parts for chain_id in part.chain_ids)
        author_ids = frozenset(author_id for part in parts for author_id in part.author_ids)
        listed[index : index + 1] = [Chain(name, chain_ids, author_ids, has_sequence=False)]
        taken.add(index)
        chain[members] = index
        columns = polymers.residue_number[residues], polymers.residue_insertion[residues]
        number[members], insertion[members] = distinct_numbers(*columns)

    keys = np.empty(size, object)
    keys[atoms.residue[rows]] = polymers.residue_keys()
    is_kept = chain[atoms.residue] >= 0
    changed = replace(
        atoms,
        chains=tuple(listed),
        chain=np.where(is_kept, chain[atoms.residue], atoms.chain),
        number=np.where(is_kept, number[atoms.residue], atoms.number),
        insertion=np.where(is_kept, insertion[atoms.residue], atoms.insertion),
        is_polymer=is_kept,
        keys_as_read=keys[atoms.residue],
    )
    return in_order(changed, atoms.residue[rows[np.concatenate(chains)]])
