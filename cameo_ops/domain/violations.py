"""The clashes, bad bonds and bad angles that cost a model lDDT."""

from collections.abc import Sequence
from dataclasses import dataclass

from cameo_ops.domain.scores import ANGSTROM

CLASH, BOND, ANGLE = KINDS = "clash", "bond", "angle"
MOST_LISTED = 1_000  # of each kind in a result
MOST_SHOWN = 20  # of each kind in the database and in text


@dataclass(frozen=True)
class Violation:
    kind: str  # one of `KINDS`
    atoms: tuple[str, ...]  # the model's, as `chain.number.insertion code.name`
    value: float  # in Å, or in degrees for an angle
    expected: float  # the ideal value; for a clash, the least distance allowed

    @property
    def unit(self) -> str:
        return "°" if self.kind == ANGLE else ANGSTROM


def worst_of(violations: Sequence[Violation]) -> list[Violation]:
    """The first few of each kind, from a list that has the worst first."""
    by_kind = ([violation for violation in violations if violation.kind == kind] for kind in KINDS)
    return [violation for of_kind in by_kind for violation in of_kind[:MOST_SHOWN]]


def counts_in_words(counts: dict[str, int]) -> str:
    """The counts by kind as a phrase, such as "1 clash, 3 bad bonds, 0 bad angles"."""
    names = {CLASH: ("clash", "clashes"), BOND: ("bad bond", "bad bonds"), ANGLE: ("bad angle", "bad angles")}
    return ", ".join(f"{counts[kind]:,} {names[kind][counts[kind] != 1]}" for kind in KINDS)
