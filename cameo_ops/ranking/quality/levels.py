"""The scales of per-residue estimates, and their values as 15-bit levels of doubt: the lower, the more trusted.

Levels keep all that a B-factor column can say about a pLDDT, or about an error of up to 116 Å. They are stored.
"""

import numpy as np
from numpy.typing import NDArray

from cameo_ops.structure.arrays import Floats

Levels = NDArray[np.uint16]

ERROR_SCALE = "error-angstrom"
ANY_PLDDT = "plddt"  # to 1 or to 100, as the values show. One file of Boltz has both
PLDDT_MAXIMA = {"plddt-1": 1.0, "plddt-100": 100.0, ANY_PLDDT: 100.0}
N_LEVELS = 2**15
NO_ESTIMATE = 0xFFFF
PLDDT_STEPS = 30_000

# Steps of 0.001 Å, then of 0.01 Å, then ever coarser ones.
_KNOT_ERRORS, _KNOT_LEVELS = (0, 16, 116, 1000, 100_000), (0, 16_000, 26_000, 32_000, N_LEVELS - 1)
_IMPLAUSIBLE_ERROR = 50  # Å, as the median of a model whose values all fit a pLDDT


def to_levels(values: Floats, scale: str) -> Levels:
    """Convert (n_residues,) estimates on this scale to levels. One that is negative or not finite is `NO_ESTIMATE`."""
    is_given = np.isfinite(values) & (values >= 0)
    values = np.where(is_given, values, 0)
    if scale == ERROR_SCALE:
        levels = np.interp(values, _KNOT_ERRORS, _KNOT_LEVELS)
    else:
        maximum = 1.0 if scale == ANY_PLDDT and values.max(initial=0) <= 1 else PLDDT_MAXIMA[scale]
        levels = (1 - values / maximum).clip(0, 1) * PLDDT_STEPS
    return np.where(is_given, np.rint(levels), NO_ESTIMATE).astype("<u2")


def plddt_of(levels: NDArray[np.integer]) -> Floats:
    """Convert levels back to a pLDDT from 0 to 1."""
    return 1 - levels / PLDDT_STEPS


def scale_mismatch(values: Floats, scale: str) -> str | None:
    """Say in words why one model's values cannot be on this scale, or return None if they can."""
    given = values[np.isfinite(values) & (values >= 0)]
    if not given.size:
        return None
    low, high = given.min(), given.max()
    if scale == ANY_PLDDT and not 0 <= low < high <= 100:  # as when a program, or a tool after it, has written none
        return f"its values run from {low:.2f} to {high:.2f}, and are no pLDDT"
    mismatch = f"{scale} is declared, but the values run from {low:.2f} to {high:.2f}"
    if scale == ERROR_SCALE:
        is_plddt = low < high <= 100 and low > 10 and np.median(given) > _IMPLAUSIBLE_ERROR
        return f"{mismatch}, like a pLDDT" if is_plddt else None
    if high > PLDDT_MAXIMA[scale] * (1 + 1e-6) or (scale == "plddt-100" and 0 < high <= 1):
        return mismatch
    return None
