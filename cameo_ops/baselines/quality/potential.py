"""BaselinePotential (Haas et al. 2018): mean pair energies, smoothed along the chain and turned into lDDT."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np

from cameo_ops.baselines.quality.pair_energies import AMINO_ACIDS, N_BINS, N_TYPES, TypedAtoms
from cameo_ops.domain.errors import InputError
from cameo_ops.structure.arrays import Floats, Indices, Singles
from cameo_ops.structure.polymers import Polymers

SHIPPED = Path(__file__).parent / "data" / "potential.npz"

_FORMAT = 1
_SIGMA = 4  # residues
_REACH = 4 * _SIGMA
_GAUSSIAN = np.exp(-0.5 * (np.arange(-_REACH, _REACH + 1) / _SIGMA) ** 2)
_STEPS_IN_KT = 100
_UPPER_TRIANGLE = np.triu_indices(N_TYPES)


@dataclass(frozen=True, eq=False)
class Potential:
    """Pair energies, and for each amino acid the line that turns a mean energy into lDDT."""

    energies: Singles  # (n_types, n_types, n_bins), in kT, symmetric
    lines: Floats  # (20, 2): slope and intercept
    entries: tuple[str, ...]  # the chains that it was fitted on

    def plddt(self, polymers: Polymers) -> Floats:
        """Estimate each residue's lDDT, from 0 to 1. NaN for all but the 20 amino acids, and one with no pair near."""
        atoms = TypedAtoms.of(polymers)
        slope, intercept = self.lines[atoms.acid].T
        values = slope * smoothed(atoms.mean_energies(self.energies), atoms.position) + intercept
        # A mean energy does not notice missing atoms, whose distances lDDT counts as wrong.
        return np.where(atoms.acid >= 0, values.clip(0, 1) * atoms.share_of_pairs(), np.nan)

    def save(self, path: Path) -> None:
        energies = np.rint(self.energies[_UPPER_TRIANGLE] * _STEPS_IN_KT).astype("<i2")
        with path.open("wb") as stream:
            np.savez_compressed(stream, format=_FORMAT, energies=energies, lines=self.lines, entries=self.entries)

    @classmethod
    def load(cls, path: Path) -> Self:
        energies = np.zeros((N_TYPES, N_TYPES, N_BINS), np.float32)
        try:
            with np.load(path) as stored:
                if stored["format"] != _FORMAT:
                    raise InputError(f"{path}: it has format {stored['format']}, and this version reads {_FORMAT}")
                energies[_UPPER_TRIANGLE] = energies[_UPPER_TRIANGLE[::-1]] = stored["energies"] / _STEPS_IN_KT
                return cls(energies, stored["lines"].reshape(len(AMINO_ACIDS), 2), tuple(stored["entries"].tolist()))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, EOFError, BadZipFile):
            raise InputError(f"{path}: this is not a file that `cameo potential fit` wrote") from None


@cache
def shipped_potential() -> Potential:
    return Potential.load(SHIPPED)


def smoothed(values: Floats, position: Indices) -> Floats:
    """A Gaussian mean over neighbours in the sequence. Gaps and NaN have no weight, and chains do not mix."""
    place = np.cumsum(np.diff(position, prepend=position[0]).clip(max=_REACH + 1))
    is_known = ~np.isnan(values)
    sums, weights = (
        np.convolve(np.bincount(place, terms), _GAUSSIAN)[place + _REACH]
        for terms in (np.where(is_known, values, 0), is_known)
    )
    return np.divide(sums, weights, out=np.full(len(values), np.nan), where=weights > 0)
