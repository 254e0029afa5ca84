"""Estimate each residue's lDDT, from the alignment and the model alone."""

import numpy as np

from cameo_ops.baselines.residues import Chain
from cameo_ops.scoring.neighbours import close_pairs
from cameo_ops.structure.arrays import Floats

# Least squares on the bundled structures, by `scripts/fit_baseline_confidence.py`.
WEIGHTS = (-0.42, 0.528, 0.054, 0.296, 0.041, 0.218, 0.158, 0.181)

_NEIGHBOURHOOD = 10.0  # Å between CA or C3' atoms
_BURIED = 24  # neighbours


def confidences(chain: Chain) -> Floats:
    """The expected local lDDT of each residue, from 0 to 100."""
    return 100 * (features(chain) @ WEIGHTS).clip(0.05, 0.98)


def features(chain: Chain) -> Floats:
    """What the estimate is linear in, (n_residues, 8)."""
    xyz = np.array([residue.atom("CA" if residue.is_amino_acid else "C3'") for residue in chain])
    similarity = np.array([residue.similarity for residue in chain])
    is_copied = np.array([bool(residue.template_atoms) for residue in chain], float)
    first, second = close_pairs(xyz, _NEIGHBOURHOOD)
    itself = np.arange(len(chain))
    i, j = np.concatenate([first, second, itself]), np.concatenate([second, first, itself])
    neighbours = np.bincount(i)
    numbers = np.array([residue.number for residue in chain])
    is_covered = np.zeros(numbers[-1] + 1)
    is_covered[numbers] = is_copied
    return np.column_stack(
        [
            np.ones(len(chain)),
            np.full(len(chain), np.sqrt(np.mean(similarity == 1))),  # of the chain's identity
            similarity,
            np.bincount(i, similarity[j]) / neighbours,  # its mean in space
            is_copied,
            np.bincount(i, is_copied[j]) / neighbours,  # its mean in space
            np.convolve(is_covered, np.ones(9) / 9)[numbers + 4],  # and along the sequence
            np.minimum(neighbours, _BURIED) / _BURIED,
        ]
    )
