"""Cleaned polymer chains as flat arrays: atoms grouped by residue, residues by chain."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask, Names, rows_of_runs, spread, starts_of, steps_of
from cameo_ops.structure.components import ChainKind, Component
from cameo_ops.structure.links import LONGEST_STEP


def name_code(name: str) -> int:
    """An atom name as one integer, which compares faster than text."""
    return int.from_bytes(name.encode(), "little")


@dataclass(frozen=True, eq=False)
class Polymers:
    """Heavy atoms of amino acids and nucleotides. No residue and no chain is empty."""

    chain_names: tuple[str, ...]
    chain_start: Indices  # the first residue of each chain, then the number of residues

    components: tuple[Component, ...]
    residue_component: Indices
    residue_number: Indices
    residue_insertion: Indices  # the character's code
    residue_start: Indices  # the first atom of each residue, then the number of atoms
    residue_row: Indices  # one of its atoms among the `Atoms` that it was cleaned from

    xyz: Floats  # (atoms, 3), in Å
    atom_name: Indices  # see `name_code`
    atom_slot: Indices  # the atom's position in its component
    is_alias: Mask  # under an outdated name, which only an inhibitor's atoms keep

    keys_as_read: np.ndarray | None = None  # of each residue, where sequences have changed the chains since

    @property
    def n_chains(self) -> int:
        return len(self.chain_names)

    @property
    def n_residues(self) -> int:
        return len(self.residue_number)

    @cached_property
    def atom_residue(self) -> Indices:
        return spread(np.arange(self.n_residues), self.residue_start)

    @cached_property
    def residue_chain(self) -> Indices:
        return spread(np.arange(self.n_chains), self.chain_start)

    @cached_property
    def atom_chain(self) -> Indices:
        return self.residue_chain[self.atom_residue]

    @cached_property
    def letters(self) -> Names:
        """The one-letter code of each residue."""
        return np.array([entry.letter for entry in self.components], "S1")[self.residue_component]

    @cached_property
    def is_nucleotide(self) -> Mask:
        return np.array([entry.kind is ChainKind.NUCLEIC for entry in self.components])[self.residue_component]

    @cached_property
    def chain_is_nucleic(self) -> Mask:
        """For each chain, whether most of its residues are nucleotides."""
        return 2 * self.count_by_chain(self.is_nucleotide) > steps_of(self.chain_start)

    @cached_property
    def trace(self) -> Indices:
        """The CA atom of each amino acid and the C3' atom of each nucleotide."""
        return np.where(self.is_nucleotide, self.find("C3'"), self.find("CA"))

    @cached_property
    def is_trace_only(self) -> bool:
        return self.is_trace(slice(None))

    def is_trace(self, residues: Indices | slice) -> bool:
        """Whether nearly all of these residues are a single atom."""
        sizes = steps_of(self.residue_start)[residues]
        return bool(np.count_nonzero(sizes == 1) > 0.9 * len(sizes))

    def breaks(self, residues: Indices | slice) -> Mask:
        """For each of these residues but the last, whether it is too far from the next to be bonded to it."""
        trace = self.trace[residues]
        steps = steps_of(self.xyz.take(trace, axis=0))
        longest = np.where(self.is_nucleotide[residues][1:], LONGEST_STEP[True], LONGEST_STEP[False])
        return (np.einsum("ij,ij->i", steps, steps) > longest**2) & (trace[1:] >= 0) & (trace[:-1] >= 0)

    def chain_breaks(self) -> Mask:
        """For each residue but the last, whether the next is in the same chain and too far to be bonded to it."""
        return self.breaks(slice(None)) & (steps_of(self.residue_chain) == 0)

    def find(self, name: str) -> Indices:
        """For each residue its atom of that name, or ABSENT."""
        if name not in self._found:
            atoms = (self.atom_name == name_code(name)).nonzero()[0]
            self._found[name] = np.full(self.n_residues, ABSENT)
            self._found[name][self.atom_residue[atoms]] = atoms
        return self._found[name].copy()

    @cached_property
    def _found(self) -> dict[str, Indices]:
        return {}

    def by_atom(self, tables: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """Each atom's value, given a table for each of `components` in the order of its atoms."""
        first = starts_of([len(table) for table in tables])[self.residue_component]
        return np.concatenate(tables)[first[self.atom_residue] + self.atom_slot]

    def atoms_named(self, names: Iterable[str]) -> Mask:
        """For each atom, whether it has one of these names."""
        codes = np.sort([name_code(name) for name in names])
        return codes[np.searchsorted(codes[:-1], self.atom_name)] == self.atom_name

    def residues_named(self, *names: str) -> Mask:
        """For each residue, whether it is one of these components."""
        return np.array([entry.id in names for entry in self.components])[self.residue_component]

    def count_by_chain(self, per_residue: Mask | Indices) -> Indices:
        """Add up a value of each residue over each chain."""
        return np.add.reduceat(per_residue, self.chain_start[:-1], dtype=np.int64)

    def residues_of(self, chain: int) -> slice:
        return slice(int(self.chain_start[chain]), int(self.chain_start[chain + 1]))

    def atoms_of(self, chain: int) -> slice:
        residues = self.residues_of(chain)
        return slice(int(self.residue_start[residues.start]), int(self.residue_start[residues.stop]))

    def atoms_in(self, residues: Indices) -> Indices:
        """The atoms of these residues, in their order."""
        first = self.residue_start[residues]
        return rows_of_runs(first, self.residue_start[residues + 1] - first)

    def sequence(self, chain: int) -> str:
        return self.letters[self.residues_of(chain)].tobytes().decode()

    def residue_keys(self, residues: Indices | slice = slice(None)) -> list[str]:
        """`chain.number.insertion code` for each residue, or for these, as the file alone gives them."""
        if self.keys_as_read is not None:
            return list(self.keys_as_read[residues])
        columns = self.residue_chain, self.residue_number, self.residue_insertion
        rows = zip(*(column[residues].tolist() for column in columns), strict=True)
        return [f"{self.chain_names[chain]}.{number}.{chr(code).strip()}" for chain, number, code in rows]

    def copy_chains(self, chains: Sequence[int], names: Sequence[str], transforms: Sequence[Floats] = ()) -> "Polymers":
        """These chains under new names, each moved by its 4 × 4 matrix if any are given."""
        sizes = steps_of(self.chain_start)[list(chains)]
        residues = rows_of_runs(self.chain_start[list(chains)], sizes)
        atoms = self.atoms_in(residues)
        parts = [self.xyz[self.atoms_of(chain)] for chain in chains]
        for index, transform in enumerate(transforms):
            parts[index] = np.einsum("ij,nj->ni", transform[:3, :3], parts[index]) + transform[:3, 3]
        chain_start = starts_of(sizes)
        return replace(self._part(tuple(names), chain_start, residues, atoms, np.concatenate(parts)), keys_as_read=None)

    def select(self, residues: Indices) -> "Polymers":
        """A structure of these residues alone, which are given in ascending order."""
        chains, sizes = np.unique(self.residue_chain[residues], return_counts=True)
        names, atoms = tuple(self.chain_names[chain] for chain in chains), self.atoms_in(residues)
        return self._part(names, starts_of(sizes), residues, atoms, self.xyz[atoms])

    def _part(
        self, names: tuple[str, ...], chain_start: Indices, residues: Indices, atoms: Indices, xyz: Floats
    ) -> "Polymers":
        return Polymers(
            chain_names=names,
            chain_start=chain_start,
            components=self.components,
            residue_component=self.residue_component[residues],
            residue_number=self.residue_number[residues],
            residue_insertion=self.residue_insertion[residues],
            residue_row=self.residue_row[residues],
            residue_start=starts_of(steps_of(self.residue_start)[residues]),
            xyz=xyz,
            atom_name=self.atom_name[atoms],
            atom_slot=self.atom_slot[atoms],
            is_alias=self.is_alias[atoms],
            keys_as_read=None if self.keys_as_read is None else self.keys_as_read[residues],
        )
