"""The sequences of an assembly's chains, and where its residues lie in them."""

import numpy as np

from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.reference import Assembly
from cameo_ops.structure.arrays import Indices


def chain_sequence(assembly: Assembly, chain: int) -> str:
    """A chain's full sequence where the file gives it, and else what is resolved."""
    return assembly.entities[chain] if assembly.entities else assembly.polymers.sequence(chain)


@memoised
def sequence_positions(assembly: Assembly) -> Indices:
    """Where each residue lies in its `chain_sequence`, from 0."""
    polymers = assembly.polymers
    if assembly.entities:
        return polymers.residue_number - 1
    return np.arange(polymers.n_residues) - polymers.chain_start[polymers.residue_chain]
