"""The residues of a file with their backbone atoms, which say what is bonded to what."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask, rows_of_runs, spread, starts_of
from cameo_ops.structure.components import ChainKind
from cameo_ops.structure.links import LINK_ATOMS, LONGEST_BOND, LONGEST_STEP
from cameo_ops.structure.names.force_fields import CAPS
from cameo_ops.structure.records.table import Layouts, Records, names_in, numbering
from cameo_ops.structure.residues import is_standard, residue_rule


@dataclass(frozen=True, eq=False)
class Backbones:
    """Arrays with a row for each residue. The records have the dictionary's names by now."""

    records: Records
    layouts: Layouts
    first: Indices  # its first row among the records
    span: Indices
    number: Indices
    trace: Indices  # the row of CA or C3', or ABSENT
    tail: Indices  # of C or O3'
    head: Indices  # of N or P
    is_monomer: Mask  # whether the dictionary lists it as an amino acid or a nucleotide
    is_nucleotide: Mask
    is_traceless: Mask  # whether it is a monomer that never has a trace atom, such as the chromophore of GFP
    is_standard: Mask  # whether it is one of the usual residues of proteins, DNA and RNA
    is_water: Mask
    is_cap: Mask
    has_last_oxygen: Mask  # OXT

    @classmethod
    def of(cls, records: Records, layouts: Layouts) -> "Backbones":
        first, described = layouts.starts[:-1], b"".join(map(_described, layouts.distinct))
        table = np.frombuffer(described, np.int64).reshape(len(layouts.distinct), -1).T.take(layouts.which, axis=1)
        rows = np.where(table[:3] < 0, ABSENT, table[:3] + first)
        return cls(records, layouts, first, records.span[first], records.number[first], *rows, *(table[3:] == 1))

    @cached_property
    def key(self) -> Indices:
        """Number and insertion code in one."""
        return numbering(self.number, self.records.insertion[self.first])

    def _distance(self, first: Indices, second: Indices) -> Floats:
        offsets = self.records.xyz.take(first, axis=0) - self.records.xyz.take(second, axis=0)
        x, y, z = np.square(offsets).T
        distances = np.sqrt(x + y + z)
        distances[np.minimum(first, second) < 0] = np.inf
        return distances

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

    def has_bond_to(self, residues: Indices, atoms: Indices) -> Mask:
        """Whether any heavy atom of each residue is bonded to the atom that is given for it, which may be ABSENT."""
        sizes = self.layouts.starts[residues + 1] - self.first[residues]
        rows, starts = rows_of_runs(self.first[residues], sizes), starts_of(sizes)
        is_bond = (self._distance(rows, spread(atoms, starts)) < LONGEST_BOND) & (self.records.element[rows] != 1)
        return np.logical_or.reduceat(is_bond, starts[:-1])


@lru_cache(maxsize=4096)
def _described(layout: bytes) -> bytes:
    """The fields of `Backbones` from `trace` on, with rows counted within the residue."""
    name, atoms = names_in(layout)
    rule = residue_rule(name)
    is_nucleotide = rule is not None and rule.component.kind is ChainKind.NUCLEIC
    rows = []
    for of_protein, of_nucleic in zip(("CA", *LINK_ATOMS[False]), ("C3'", *LINK_ATOMS[True]), strict=True):
        # What the dictionary does not list as a nucleotide may yet be one, such as GTP.
        choices = map(str.encode, [of_nucleic] if is_nucleotide else [of_protein, of_nucleic])
        rows.append(next((atoms.index(atom) for atom in choices if atom in atoms), ABSENT))
    # Docking programs call a ligand UNK, which is also the name of an unknown amino acid.
    is_usual = is_standard(name) and (rows[0] != ABSENT or name != "UNK")
    entry = rule and rule.component
    is_traceless = bool(entry and not entry.is_inhibitor_part and {"CA", "C3'"}.isdisjoint(entry.atom_names))
    kinds = rule is not None, is_nucleotide, is_traceless, is_usual
    others = name in ("HOH", "DOD"), name in CAPS, b"OXT" in atoms
    return np.array([*rows, *kinds, *others], np.int64).tobytes()
