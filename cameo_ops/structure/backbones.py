"""The residues of a file with their backbone atoms, which say what is bonded to what."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask, spread
from cameo_ops.structure.components import ChainKind
from cameo_ops.structure.force_fields import CAPS
from cameo_ops.structure.polymers import LONGEST_STEP, name_code
from cameo_ops.structure.records import Records, distinct_names, name_codes, text_of
from cameo_ops.structure.residues import is_standard, residue_rule

LONGEST_BOND = 2.0  # Å


@dataclass(frozen=True, eq=False)
class Backbones:
    """Arrays with a row for each residue. They have the dictionary's names by now."""

    records: Records
    starts: Indices

    @cached_property
    def first(self) -> Indices:
        return self.starts[:-1]

    @cached_property
    def span(self) -> Indices:
        return self.records.span[self.first]

    @cached_property
    def number(self) -> Indices:
        return self.records.number[self.first]

    @cached_property
    def key(self) -> Indices:
        """Number and insertion code in one."""
        return self.number * 256 + self.records.insertion[self.first]

    @cached_property
    def atom_residue(self) -> Indices:
        return spread(np.arange(len(self.first)), self.starts)

    @cached_property
    def _kinds(self) -> Mask:
        codes, which = distinct_names(self.records.residue_name[self.first])
        return np.array([_kinds_of(name) for name in codes.view("S8").tolist()]).T[:, which]

    @property
    def is_monomer(self) -> Mask:
        """Whether the dictionary lists it as an amino acid or a nucleotide."""
        return self._kinds[0]

    @property
    def is_nucleotide(self) -> Mask:
        return self._kinds[1]

    @property
    def is_standard(self) -> Mask:
        """Whether it is one of the usual residues of proteins, DNA and RNA."""
        return self._kinds[2]

    @property
    def is_water(self) -> Mask:
        return self._kinds[3]

    @property
    def is_cap(self) -> Mask:
        return self._kinds[4]

    @cached_property
    def _atom_names(self) -> Indices:
        return name_codes(self.records.name)

    def find(self, name: str) -> Indices:
        """For each residue its first atom of that name, or ABSENT."""
        rows = np.flatnonzero(self._atom_names == name_code(name))[::-1]
        found = np.full(len(self.first), ABSENT)
        found[self.atom_residue[rows]] = rows
        return found

    def _either(self, peptide: str, nucleic: str) -> Indices:
        found = self.find(peptide)
        return np.where(self.is_nucleotide | (found < 0), self.find(nucleic), found)

    @cached_property
    def trace(self) -> Indices:
        """The CA or C3' atom."""
        return self._either("CA", "C3'")

    @cached_property
    def tail(self) -> Indices:
        return self._either("C", "O3'")

    @cached_property
    def head(self) -> Indices:
        return self._either("N", "P")

    def _distance(self, first: Indices, second: Indices) -> Floats:
        offsets = self.records.xyz[first] - self.records.xyz[second]
        return np.where(np.minimum(first, second) >= 0, np.sqrt(np.einsum("...i,...i", offsets, offsets)), np.inf)

    def step(self, before: Indices, after: Indices) -> Floats:
        """The distance between the trace atoms of each pair, in steps from one residue to the next."""
        longest = np.where(self.is_nucleotide[before], LONGEST_STEP[True], LONGEST_STEP[False])
        return self._distance(self.trace[before], self.trace[after]) / longest

    def is_bonded(self, before: Indices, after: Indices) -> Mask:
        """Whether a peptide or phosphodiester bond joins each pair. In a trace, numbers and distance have to say so."""
        tails, heads = self.tail[before], self.head[after]
        is_bonded = self._distance(tails, heads) < LONGEST_BOND
        if (is_bare := (tails < 0) & (heads < 0) & self.is_monomer[before] & self.is_monomer[after]).any():
            is_bonded |= is_bare & (self.step(before, after) <= 1) & (self.number[after] == self.number[before] + 1)
        return is_bonded


@lru_cache(maxsize=4096)
def _kinds_of(residue_name: bytes) -> tuple[bool, ...]:
    name = text_of(residue_name)
    rule = residue_rule(name)
    is_nucleotide = rule is not None and rule.component.kind is ChainKind.NUCLEIC
    return rule is not None, is_nucleotide, is_standard(name), name in ("HOH", "DOD"), name in CAPS
