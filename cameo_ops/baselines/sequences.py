"""What the baselines read from bare sequences: their kind, how alike two residues are, and an ungapped alignment."""

import numpy as np
from Bio.Align import substitution_matrices

from cameo_ops.structure.arrays import Floats
from cameo_ops.templates.alignment import AlignedPairs, standard_letters

_BLOSUM = substitution_matrices.load("BLOSUM62")


def is_nucleic(sequence: str) -> bool:
    """Whether the letters are those of DNA or RNA. A request does not state the type."""
    return set(sequence) <= set("ACGTUINX") and not set(sequence) <= set("INX")


def similarity(first: str, second: str) -> float:
    """1 for the same amino acid, and from 0.1 to 0.8 for others, by BLOSUM62."""
    first, second = standard_letters(first), standard_letters(second)
    return 1.0 if first == second != "X" else 0.5 + float(_BLOSUM[first][second]) / 10


def align_without_gaps(gains: Floats) -> AlignedPairs:
    """Find the best diagonal of `gains`, (target length, template length): what pairing two positions is worth."""
    rows, columns = np.indices(gains.shape)
    offset = int(np.bincount((columns - rows + len(gains)).ravel(), gains.ravel()).argmax()) - len(gains)
    return tuple((i, i + offset) for i in range(len(gains)) if 0 <= i + offset < gains.shape[1])
