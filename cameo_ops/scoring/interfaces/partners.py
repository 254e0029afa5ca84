"""The two sides of an interface. A *partner* is a chain, or several that the caller wants taken as one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cameo_ops.domain.prerelease import SHORTEST_PROTEIN
from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.reference import Assembly
from cameo_ops.structure.arrays import ABSENT, Indices, Mask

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

    def interface(self, first: Indices, second: Indices) -> Indices:
        """One number for each pair of partners, whichever comes first."""
        return np.minimum(first, second) * len(self.kind) + np.maximum(first, second)

    def sides(self, interface: int) -> tuple[int, int]:
        """The two partners of an interface."""
        return divmod(interface, len(self.kind))

    def kind_of(self, interface: int) -> str:
        """The kind of an interface, such as "protein-peptide"."""
        return "-".join(_KINDS[kind] for kind in sorted(self.kind[list(self.sides(interface))]))


@dataclass(frozen=True)
class PartnerContacts:
    """One structure's contacts between partners, as pairs of residues."""

    first: Indices
    second: Indices
    interface: Indices
    chosen: Mask  # which of the contacts between chains these are

    @classmethod
    def of(
        cls, pair: Comparison, partners: Partners, first: Indices, second: Indices, *, is_model: bool
    ) -> "PartnerContacts":
        """Keep those of the reference's, or the model's, pairs of residues that join different partners."""
        polymers, of_chain = (pair.model, partners.of_model) if is_model else (pair.reference, partners.of_reference)
        of_residue = of_chain[polymers.residue_chain]
        a, b = of_residue[first], of_residue[second]
        chosen = a != b
        return cls(first[chosen], second[chosen], partners.interface(a[chosen], b[chosen]), chosen)

    def counterparts(self, other: "PartnerContacts", residue_partner: Indices) -> Indices:
        """For each contact, the other structure's contact between the paired residues, or ABSENT."""
        a, b = residue_partner[self.first], residue_partner[self.second]
        if not len(other.first):
            return np.full(len(a), ABSENT)
        wanted = (np.minimum(a, b) << 32) + np.maximum(a, b)
        keys = (other.first << 32) + other.second
        order = np.argsort(keys)
        nearest = order[np.searchsorted(keys[order[:-1]], wanted)]
        return np.where(keys[nearest] == wanted, nearest, ABSENT)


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
    reference, model, of_reference = pair.reference, pair.model, np.array(numbers)
    of_model = np.arange(model.n_chains) + reference.n_chains
    of_model[pair.mapping[pair.mapping >= 0]] = of_reference[pair.mapping >= 0]

    entities = pair.assembly.entities
    lengths = np.concatenate(
        [list(map(len, entities)) if entities else np.diff(reference.chain_start), np.diff(model.chain_start)]
    )
    is_nucleic = np.concatenate([reference.chain_is_nucleic, model.chain_is_nucleic])
    kind = np.where(is_nucleic, _NUCLEIC, np.where(lengths < SHORTEST_PROTEIN, _PEPTIDE, _PROTEIN))
    np.minimum.at(kind, of_reference, kind[: reference.n_chains].copy())  # with a protein in it, a partner is one
    return Partners(of_reference, of_model, kind)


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
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))
