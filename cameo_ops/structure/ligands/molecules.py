"""A small molecule as a file gives it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import gemmi
import numpy as np

from cameo_ops.domain.words import counted
from cameo_ops.structure.arrays import ABSENT, Floats, Indices
from cameo_ops.structure.components import Component, component
from cameo_ops.structure.limits import MAX_COORDINATE, MAX_LIGAND_ATOMS

NO_ELEMENT, HYDROGEN, CARBON, OXYGEN = 0, 1, 6, 8
VIRTUAL = -1  # in place of an atomic number, for a lone pair or another point that is no atom

# What programs call any ligand. Some of these are ids of unrelated compounds in the dictionary.
PLACEHOLDER = re.compile(r"LIG.*|LG\d+|L\d\d|UN[KLX]|MOL|DRG|INH|RES|XXX|\*+", re.IGNORECASE)
_NAMES_SHOWN = 5


@dataclass(frozen=True, eq=False)
class Molecule:
    """The heavy atoms of a residue or of a record of a ligand file, with whatever the file says about their bonds."""

    name: str  # `chain.number.insertion code`, or the name of its own file
    component: str | None = None  # what the file calls it, which need not be what it is
    chain: str | None = None  # None in a ligand file
    atom_names: tuple[str, ...] = ()
    elements: Indices = field(default_factory=lambda: np.empty(0, np.int64))  # atomic numbers
    xyz: Floats = field(default_factory=lambda: np.empty((0, 3)))
    bonds: Indices = field(default_factory=lambda: np.empty((0, 2), np.int64))  # those that the file states
    bond_orders: tuple[int, ...] = ()  # of those, where an mmCIF file or an array gives them all
    has_all_bonds: bool = False  # as a molfile has, whereas CONECT records may list only some
    molfile: str | None = None
    smiles: str | None = None
    source: str | None = None  # the ligand file that lists it, perhaps among ranked poses
    unreadable: str | None = None  # why, in words

    @property
    def fault(self) -> str | None:
        """In words, why it cannot be scored."""
        if self.unreadable:
            return self.unreadable
        if not 0 < len(self.xyz) <= MAX_LIGAND_ATOMS:
            return f"it has {len(self.xyz):,} heavy atoms, and a ligand has 1 to {MAX_LIGAND_ATOMS:,}"
        if len(self.xyz) > 1 and not self.xyz.any():
            return "all its coordinates are 0"
        return None if np.abs(self.xyz).max() < MAX_COORDINATE else "a coordinate is not a number, or absurdly large"

    @property
    def formula(self) -> str:
        """Its heavy atoms, as in C18ClN3. X is an unknown element."""
        counts = Counter(gemmi.Element(number).name for number in self.elements.tolist())
        symbols = sorted(counts, key=lambda symbol: (symbol != "C", symbol))
        return "".join(f"{symbol}{counts[symbol] if counts[symbol] > 1 else ''}" for symbol in symbols)

    def select(self, atoms: Sequence[int]) -> "Molecule":
        """These atoms and the bonds among them, without the molfile."""
        position = np.full(len(self.xyz), ABSENT)
        position[atoms] = np.arange(len(atoms))
        is_kept = (position[self.bonds] != ABSENT).all(axis=1)
        return replace(
            self,
            atom_names=tuple(self.atom_names[atom] for atom in atoms if self.atom_names),
            elements=self.elements[atoms],
            xyz=self.xyz[atoms],
            bonds=position[self.bonds[is_kept]],
            bond_orders=tuple(order for order, kept in zip(self.bond_orders, is_kept, strict=False) if kept),
            molfile=None,
        )


def named_component(name: str | None) -> Component | None:
    """The Chemical Component Dictionary's entry for an id, unless that is a placeholder."""
    return component(name.upper()) if name and not PLACEHOLDER.fullmatch(name) else None


def listing(molecules: Sequence[Molecule]) -> str:
    """Name molecules and count their atoms, for a warning."""
    names = [f"{molecule.name} ({molecule.formula})" for molecule in molecules[:_NAMES_SHOWN]]
    more = f" and {len(molecules) - _NAMES_SHOWN:,} more" * (len(molecules) > _NAMES_SHOWN)
    n_atoms = sum(len(molecule.xyz) for molecule in molecules)
    return f"{counted(n_atoms, 'heavy atom')} in {', '.join(names)}{more}"
