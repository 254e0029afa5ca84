"""A small molecule as a file gives it."""

from dataclasses import dataclass, field

import numpy as np

from cameo_ops.structure.arrays import Floats, Indices
from cameo_ops.structure.limits import MAX_COORDINATE, MAX_LIGAND_ATOMS

CARBON = 6


@dataclass(frozen=True, eq=False)
class Molecule:
    """The heavy atoms of a small molecule, with whatever its file says about their bonds."""

    name: str  # `chain.number.insertion code`, or the name of its own file
    component: str | None = None  # what the file calls it, which need not be what it is
    chain: str | None = None
    atom_names: tuple[str, ...] = ()
    elements: Indices = field(default_factory=lambda: np.empty(0, np.int64))  # atomic numbers
    xyz: Floats = field(default_factory=lambda: np.empty((0, 3)))
    bonds: Indices = field(default_factory=lambda: np.empty((0, 2), np.int64))  # those that the file states
    bond_orders: tuple[int, ...] = ()  # of those, where an mmCIF file gives them all
    molfile: str | None = None
    smiles: str | None = None
    is_readable: bool = True

    @property
    def fault(self) -> str | None:
        """In words, why it cannot be scored."""
        if not self.is_readable:
            return "it is not a valid molfile"
        if not 0 < len(self.xyz) <= MAX_LIGAND_ATOMS:
            return f"it has {len(self.xyz):,} heavy atoms, and a ligand has 1 to {MAX_LIGAND_ATOMS:,}"
        return None if np.abs(self.xyz).max() < MAX_COORDINATE else "a coordinate is not a number, or absurdly large"
