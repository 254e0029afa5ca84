"""A week's pre-release, once its files are read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from cameo_ops.domain.entries import Entry, PolymerType

SHORTEST_PROTEIN = 30  # a shorter chain of amino acids is a peptide (Robin et al. 2021)
BRACKETED_RESIDUE = re.compile(r"\(([A-Z0-9]{1,5})\)")
WATER = ("HOH", "DOD")


def amino_acid_type(sequence: str) -> PolymerType:
    """Whether a chain of amino acids is a protein or a peptide, by its length."""
    return PolymerType.PROTEIN if len(sequence) >= SHORTEST_PROTEIN else PolymerType.PEPTIDE


@dataclass(frozen=True)
class PreRelease:
    """The entries that a week announces, with what was wrong in its files."""

    entries: tuple[Entry, ...]
    faults: Mapping[str, str] = field(default_factory=dict)  # entry name to the file, line and cause of a bad row
    warnings: tuple[str, ...] = ()  # rows that belong to no announced entry
