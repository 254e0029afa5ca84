"""What a program says of one of its samples, beside the coordinates."""

from dataclasses import dataclass, replace
from typing import Any, Self


@dataclass(frozen=True)
class PairConfidence:
    """The confidence in the contact of two of the model's chains, whichever comes first. One may be a ligand."""

    chains: tuple[str, str]  # as the model's file names them
    iptm: float | None = None  # the program's own, for this pair
    ipsae: float | None = None
    pdockq: float | None = None
    pdockq2: float | None = None
    lis: float | None = None


@dataclass(frozen=True)
class Sample:
    """Where a model came from, and what its maker thought of it."""

    source: str  # the file as it was handed in
    program: str | None = None  # None unless we know its layout
    is_ranked: bool = True  # whether its place is its maker's choice
    seed: str | None = None
    ranking_score: float | None = None
    iptm: float | None = None
    ptm: float | None = None
    pairs: tuple[PairConfidence, ...] = ()
    fault: str = ""  # why its ranking score or some confidence is missing, in words

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        """Make one from its fields as JSON has them."""
        pairs = (PairConfidence(**pair | {"chains": tuple(pair["chains"])}) for pair in stored["pairs"])
        return replace(cls(**stored), pairs=tuple(pairs))

    @property
    def has_own_place(self) -> bool:
        """Whether its rank is settled before its file is read. Else the rules for names and MODEL numbers decide."""
        return bool(self.program) or self.ranking_score is not None or not self.is_ranked
