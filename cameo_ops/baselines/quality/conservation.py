"""naivePSIBLAST (Haas et al. 2018): the more conserved a position, the smaller its estimated error."""

from collections.abc import Callable, Sequence

import numpy as np

from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.polymers import Polymers
from cameo_ops.templates.alignment import AlignedPairs, align

InformationContent = Callable[[str], Floats]  # from a protein's sequence to the bits at each of its positions

_LARGEST_ERROR = 15.0  # Å
_FULL_INFORMATION = 2.42  # bits
_LEAST_IDENTITY = 0.7  # as for chains in scoring


def conservation_errors(polymers: Polymers, sequences: Sequence[str], information: InformationContent) -> Floats:
    """Estimate each residue's error in Å. It is NaN for one that is in none of `sequences`, the target's proteins."""
    errors = np.full(polymers.n_residues, np.nan)
    for chain in np.flatnonzero(~polymers.chain_is_nucleic).tolist():
        residues = polymers.residues_of(chain)
        if aligned := _align_to_target(polymers.sequence(chain), polymers.residue_number[residues].tolist(), sequences):
            sequence, pairs = aligned
            in_chain, in_target = np.array(pairs).T
            bits = information(sequence)[in_target]
            errors[residues.start + in_chain] = (_LARGEST_ERROR * (1 - bits / _FULL_INFORMATION)).clip(min=0)
    return errors


def _align_to_target(letters: str, numbers: list[int], sequences: Sequence[str]) -> tuple[str, AlignedPairs] | None:
    """A chain's target sequence, and pairs of positions in the two: by residue number if that fits."""
    for sequence in sequences:
        if "".join(sequence[number - 1] for number in numbers if 0 < number <= len(sequence)) == letters:
            return sequence, tuple((index, number - 1) for index, number in enumerate(numbers))
    alignments = {sequence: align(letters, sequence) for sequence in sequences}
    best = max(alignments, key=lambda sequence: alignments[sequence].identical)
    pairs = alignments[best].pairs
    return (best, pairs) if pairs and alignments[best].identical >= _LEAST_IDENTITY * len(pairs) else None
