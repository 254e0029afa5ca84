"""The full sequences that an mmCIF file declares for its chains."""

from functools import lru_cache

import gemmi
import numpy as np

from cameo_ops.structure.limits import MAX_CHAIN_RESIDUES
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.records.objects import OpenedStructure
from cameo_ops.structure.records.table import NO_INSERTION
from cameo_ops.structure.residues import sequence_letter

_LEAST_AGREEMENT = 0.8  # short of 1, since one position may have several residues


def entity_sequences(file: OpenedStructure, polymers: Polymers) -> tuple[str, ...] | None:
    """For each chain the sequence in which its residue numbers are positions; None unless every chain has one."""
    if not file.has_labels or (polymers.residue_insertion != NO_INSERTION).any():
        return None
    declared: dict[str, str] = {}
    for entity in file.structure.entities:
        letters = "".join(map(_first_letter, entity.full_sequence))
        declared |= dict.fromkeys(entity.subchains, letters)
    sequences = tuple(declared.get(name, "") for name in polymers.chain_names)
    for chain, sequence in enumerate(sequences):
        residues = polymers.residues_of(chain)
        numbers = polymers.residue_number[residues]
        if not 1 <= numbers.min() <= numbers.max() <= len(sequence) <= MAX_CHAIN_RESIDUES:
            return None
        expected = np.frombuffer(sequence.encode(), "S1")[numbers - 1]
        if np.count_nonzero(expected == polymers.letters[residues]) / len(numbers) < _LEAST_AGREEMENT:
            return None
    return sequences


@lru_cache(maxsize=4096)
def _first_letter(names: str) -> str:
    """The letter of the first of the residues that one position has."""
    return sequence_letter(gemmi.Entity.first_mon(names))
