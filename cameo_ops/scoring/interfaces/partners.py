"""The two sides of an interface. A *partner* is a chain, or several that the caller wants taken as one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from cameo_ops.domain.prerelease import SHORTEST_PROTEIN
from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.reference import Assembly
from cameo_ops.structure.arrays import ABSENT, Indices, Mask, run_starts
from cameo_ops.structure.polymers import Polymers

_KINDS = ("protein", "peptide", "nucleic")
_PROTEIN, _PEPTIDE, _NUCLEIC = range(len(_KINDS))


@dataclass(frozen=True, eq=False)
class Partners:
    """The partner of every chain, in both structures.

    A partner goes by the number of its first reference chain; an unmapped model chain, by a number past those.
    """

    of_reference: Indices  # for each chain
    of_model: Indices
    kind: Indices  # for each partner, a position in `_KINDS`

    @staticmethod
    def interface(first: Indices, second: Indices) -> Indices:
        """One number for each pair of partners, whichever comes first."""
        return (np.minimum(first, second) << 32) + np.maximum(first, second)

    @staticmethod
    def sides(interface: int) -> tuple[int, int]:
        """The two partners of an interface."""
        return divmod(interface, 2**32)

    def kind_of(self, interface: int) -> str:
        """The kind of an interface, such as "protein-peptide"."""
        first, second = sorted(self.kind.item(side) for side in self.sides(interface))
        return f"{_KINDS[first]}-{_KINDS[second]}"


@dataclass(frozen=True, eq=False)
class PartnerContacts:
    """One structure's contacts between partners, as pairs of residues."""

    first: Indices
    second: Indices
    interface: Indices
    chosen: Indices  # which of the contacts between chains these are

    @classmethod
    def of(
        cls, polymers: Polymers, of_chain: Indices, ends: tuple[Indices, Indices], eligible: Mask
    ) -> "PartnerContacts":
        """Keep those pairs of eligible residues that join different partners, given the partner of each chain."""
        chosen, a, b = _between(*ends, eligible, of_chain[polymers.residue_chain])
        return cls(ends[0][chosen], ends[1][chosen], Partners.interface(a, b), chosen)

    @cached_property
    def rows(self) -> dict[int, Indices]:
        """The contacts of each interface."""
        return rows_by_value(self.interface)

    def counterparts(self, other: "PartnerContacts", residue_partner: Indices) -> Indices:
        """For each contact, the other structure's contact between the paired residues, or ABSENT."""
        return _look_up_pairs(residue_partner[self.first], residue_partner[self.second], other.first, other.second)


@kernel
def _between(first: Indices, second: Indices, eligible: Mask, partner: Indices) -> tuple[Indices, Indices, Indices]:
    """The rows of the pairs of eligible residues that join different partners, and those two partners."""
    found, count = np.empty((3, len(first)), np.int64), 0
    for row in range(len(first)):
        i, j = first[row], second[row]
        found[0, count], found[1, count], found[2, count] = row, partner[i], partner[j]
        count += eligible[i] & eligible[j] & (partner[i] != partner[j])
    return found[0, :count], found[1, :count], found[2, :count]


@kernel
def _look_up_pairs(a: Indices, b: Indices, first: Indices, second: Indices) -> Indices:
    """For each pair of `a` and `b`, in either order, its row among the pairs `first < second`, or ABSENT."""
    size = 0
    for residue in first:
        size = max(size, residue + 1)
    latest, earlier = np.full(size, ABSENT), np.empty(len(first), np.int64)  # a linked list for each first residue
    for row in range(len(first)):
        earlier[row], latest[first[row]] = latest[first[row]], row
    rows = np.empty(len(a), np.int64)
    for k in range(len(a)):
        lower, higher = min(a[k], b[k]), max(a[k], b[k])
        row = latest[lower] if 0 <= lower < size else ABSENT
        while row != ABSENT and second[row] != higher:
            row = earlier[row]
        rows[k] = row
    return rows


@memoised
def partners_of(pair: Comparison) -> Partners:
    """Group the chains as the caller has asked."""
    return grouped(pair, (chains for names in pair.options.partners for chains in named_chains(pair.assembly, names)))


def grouped(pair: Comparison, groups: Iterable[Sequence[int]]) -> Partners:
    """Take each group of reference chains as one. A model chain has the partner of the chain that it is mapped to."""
    return _partners(pair, tuple(partner_numbers(pair.reference.n_chains, groups).tolist()))


def partner_numbers(n_chains: int, groups: Iterable[Sequence[int]]) -> Indices:
    """The partner of each reference chain."""
    numbers = np.arange(n_chains)
    for chains in groups:
        numbers[list(chains)] = min(chains)
    return numbers


@memoised
def _partners(pair: Comparison, numbers: tuple[int, ...]) -> Partners:
    model, kind = pair.model, _reference_kinds(pair.assembly, numbers)
    of_model = list(range(len(numbers), len(numbers) + model.n_chains))
    for number, model_chain in zip(numbers, pair.mapping.tolist(), strict=True):
        if model_chain != ABSENT:
            of_model[model_chain] = number
    return Partners(np.array(numbers), np.array(of_model), np.array(kind + _kinds(model, None)))


@memoised
def _reference_kinds(assembly: Assembly, numbers: tuple[int, ...]) -> list[int]:
    kinds = _kinds(assembly.polymers, assembly.entities)
    for chain, number in enumerate(numbers):
        kinds[number] = min(kinds[number], kinds[chain])  # with a protein in it, a partner is one
    return kinds


def _kinds(polymers: Polymers, entities: tuple[str, ...] | None) -> list[int]:
    lengths = (
        map(len, entities) if entities else (end - start for start, end in pairwise(polymers.chain_start.tolist()))
    )
    return [
        _NUCLEIC if is_nucleic else _PEPTIDE if length < SHORTEST_PROTEIN else _PROTEIN
        for length, is_nucleic in zip(lengths, polymers.chain_is_nucleic.tolist(), strict=True)
    ]


def named_chains(assembly: Assembly, names: tuple[str, ...]) -> list[list[int]]:
    """The chains with these names. In an assembly, `H` and `L` mean `1.H` with `1.L`, `2.H` with `2.L`, and so on."""
    copies: dict[str, list[int]] = {}
    for chain, name in enumerate(assembly.polymers.chain_names):
        copy, _, deposited = name.partition(".")
        if name in names:
            copies.setdefault("", []).append(chain)
        elif assembly.id is not None and deposited in names:
            copies.setdefault(copy, []).append(chain)
    return list(copies.values())


def rows_by_value(values: Indices) -> dict[int, Indices]:
    """For each value that occurs, the positions at which it does."""
    if not len(values):
        return {}
    order = values.argsort(kind="stable")
    starts = run_starts(values[order])
    runs = (order[start:end] for start, end in pairwise(starts.tolist()))
    return dict(zip(values[order[starts[:-1]]].tolist(), runs, strict=True))
