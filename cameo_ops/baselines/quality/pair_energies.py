"""A distance-dependent potential over the heavy atoms of the 20 amino acids (Sippl 1990)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.structure.arrays import Floats, Indices, Singles
from cameo_ops.structure.polymers import Polymers, name_code

BIN_WIDTH = 0.5  # Å
N_BINS = 20
CUTOFF = BIN_WIDTH * N_BINS
MIN_SEPARATION = 4  # in sequence

# Atoms joined by = cannot be told apart chemically, and share a type.
_SIDE_CHAINS = {
    "ALA": "CB",
    "ARG": "CB CG CD NE CZ NH1=NH2",
    "ASN": "CB CG OD1 ND2",
    "ASP": "CB CG OD1=OD2",
    "CYS": "CB SG",
    "GLN": "CB CG CD OE1 NE2",
    "GLU": "CB CG CD OE1=OE2",
    "GLY": "",
    "HIS": "CB CG ND1 CD2 CE1 NE2",
    "ILE": "CB CG1 CG2 CD1",
    "LEU": "CB CG CD1=CD2",
    "LYS": "CB CG CD CE NZ",
    "MET": "CB CG SD CE",
    "PHE": "CB CG CD1=CD2 CE1=CE2 CZ",
    "PRO": "CB CG CD",
    "SER": "CB OG",
    "THR": "CB OG1 CG2",
    "TRP": "CB CG CD1 CD2 NE1 CE2 CE3 CZ2 CZ3 CH2",
    "TYR": "CB CG CD1=CD2 CE1=CE2 CZ OH",
    "VAL": "CB CG1=CG2",
}
AMINO_ACIDS = tuple(_SIDE_CHAINS)
_TYPES = [(acid, names) for acid, side in enumerate(_SIDE_CHAINS.values()) for names in f"N CA C O {side}".split()]
N_TYPES = len(_TYPES)
_ACIDS = 32  # an atom's key is the code of its name times this, plus its amino acid
_KEYS, _TYPE_OF_KEY = np.array(
    sorted((name_code(name) * _ACIDS + acid, n) for n, (acid, names) in enumerate(_TYPES) for name in names.split("="))
).T.copy()
_SIZES = np.bincount(_KEYS % _ACIDS)  # the heavy atoms of each amino acid

_SPARSE_DATA_WEIGHT = 0.02  # Sippl's sigma: 50 observations weigh as much as the prior
_CHAIN_SPACING = 2**33  # more than any residue number
_COLUMN_WIDTH = CUTOFF / 2
_COLUMNS_IN_A_ROW = 2**24


@dataclass(frozen=True, eq=False)
class TypedAtoms:
    """The atoms that have a type, ordered for the kernel: in columns along z, and by z in each."""

    acid: Indices  # of each residue: its place in AMINO_ACIDS, or -1
    position: Indices  # of each residue in the sequence; chains lie far apart
    residue: Indices
    types: Indices
    axes: Singles  # (3, atoms)
    columns: Indices  # ascending

    @classmethod
    def of(cls, polymers: Polymers) -> Self:
        known = [AMINO_ACIDS.index(entry.id) if entry.id in _SIDE_CHAINS else -1 for entry in polymers.components]
        acid = np.array(known)[polymers.residue_component]
        keys = polymers.atom_name * _ACIDS + acid[polymers.atom_residue]
        key_at = np.searchsorted(_KEYS[:-1], keys)
        atoms = np.flatnonzero(_KEYS[key_at] == keys)
        xyz = polymers.xyz[atoms] - polymers.xyz.min(axis=0)
        x, y = (xyz[:, :2] // _COLUMN_WIDTH).astype(np.int64).T
        columns = x * _COLUMNS_IN_A_ROW + y
        order = np.lexsort((xyz[:, 2], columns))
        atoms = atoms[order]
        # An insertion code is a step in the sequence, as is any other break in the order of the numbers.
        steps = np.diff(polymers.residue_number, prepend=polymers.residue_number[0]).clip(min=1)
        position = np.cumsum(steps) + polymers.residue_chain * _CHAIN_SPACING
        axes = np.ascontiguousarray(xyz[order].T, np.float32)
        return cls(acid, position, polymers.atom_residue[atoms], _TYPE_OF_KEY[key_at[atoms]], axes, columns[order])

    def mean_energies(self, energies: Singles) -> Floats:
        """For each residue, the mean over the pairs that it has a part in; NaN if it has none."""
        by_atom = self._visit(energies, np.empty(0, np.int64))
        sums, pairs = (np.bincount(self.residue, values, len(self.acid)) for values in by_atom)
        return np.divide(sums, pairs, out=np.full(len(sums), np.nan), where=pairs > 0)

    def share_of_pairs(self) -> Floats:
        """For each residue, about how many of a complete model's pairs it has: its share of atoms times the model's."""
        present, sizes = np.bincount(self.residue, minlength=len(self.acid)), _SIZES[self.acid]
        return (present / sizes * present.sum() / max(sizes[self.acid >= 0].sum(), 1)).clip(max=1)

    def count_pairs(self, counts: Indices) -> None:
        """Add to a histogram of shape (types, types, bins), each pair in one of its two orders."""
        self._visit(np.zeros(counts.shape, np.float32), counts.reshape(-1))

    def _visit(self, energies: Singles, counts: Indices) -> tuple[Floats, Floats]:
        position = self.position[self.residue]
        return _visit_pairs(self.axes, self.columns, self.types, position, energies.reshape(-1), counts)


def energies_from(counts: Indices) -> Singles:
    """Turn counts (n_types, n_types, n_bins) into energies in kT, by the inverse Boltzmann law.

    The reference state is the distribution of distances over all types.
    """
    counts = counts + counts.transpose(1, 0, 2)
    reference = counts.sum(axis=(0, 1)) / counts.sum()
    seen = counts.sum(axis=2, keepdims=True)
    # A distance that nothing has ever shown is as bad as one that this pair has not.
    expected = np.divide(counts, reference, out=np.zeros(counts.shape), where=reference > 0)
    return (np.log1p(_SPARSE_DATA_WEIGHT * seen) - np.log1p(_SPARSE_DATA_WEIGHT * expected)).astype(np.float32)


@kernel
def _visit_pairs(
    axes: Singles, columns: Indices, types: Indices, position: Indices, energies: Singles, counts: Indices
) -> tuple[Floats, Floats]:
    """Sum each atom's energies, and count its pairs. Add the pairs to `counts` too, unless that is empty.

    axes : (3, n_atoms), in Å, in the order of `TypedAtoms`.
    columns, types, position : (n_atoms,).
    energies, counts : (n_types, n_types, n_bins), flattened.
    """
    n = len(types)
    sums, pairs = np.zeros(n), np.zeros(n)
    xs, ys, zs = axes[0], axes[1], axes[2]
    bins = np.empty(n, np.int32)
    start = 0
    while start < n:
        stop = np.searchsorted(columns, columns[start], side="right")
        for shift in range(12, 25):  # the column itself, then half of those within two of it
            other = columns[start] + (shift // 5 - 2) * _COLUMNS_IN_A_ROW + shift % 5 - 2
            low = high = np.searchsorted(columns, other)
            end = np.searchsorted(columns, other, side="right")
            for i in range(start, stop):
                x, y, z = xs[i], ys[i], zs[i]
                while low < end and (zs[low] < z - CUTOFF or low <= i):
                    low += 1
                while high < end and zs[high] < z + CUTOFF:
                    high += 1
                row, total, number = types[i] * N_TYPES, 0.0, 0.0
                # Unsigned indices spare the test for negative ones, so that this loop is vectorised.
                for j in range(np.uint64(low), np.uint64(high)):
                    dx, dy, dz = xs[j] - x, ys[j] - y, zs[j] - z
                    distance = np.sqrt(dx * dx + dy * dy + dz * dz)
                    is_apart = abs(position[j] - position[i]) >= MIN_SEPARATION
                    bins[j] = np.int32(distance * np.float32(1 / BIN_WIDTH)) if is_apart else N_BINS
                for j in range(np.uint64(low), np.uint64(high)):
                    # Multiplied, since a branch here would be mispredicted.
                    is_pair = bins[j] < N_BINS
                    cell = np.uint64((row + types[j]) * N_BINS + min(bins[j], N_BINS - 1))
                    energy = energies[cell] * is_pair
                    total += energy
                    number += is_pair
                    sums[j] += energy
                    pairs[j] += is_pair
                    if len(counts):
                        counts[cell] += is_pair
                sums[i] += total
                pairs[i] += number
        start = stop
    return sums, pairs
