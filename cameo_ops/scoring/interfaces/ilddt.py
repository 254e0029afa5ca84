"""The whole complex's iLDDT, taken for each interface and for each kind of interface on its own."""

from collections.abc import Hashable
from typing import NamedTuple, TypeVar

import numpy as np

from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.distance_test import DistanceTest
from cameo_ops.scoring.interfaces.partners import Partners
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.polymers.lddt import BETWEEN, ReferenceDistances, checked_counts
from cameo_ops.structure.arrays import ABSENT, Indices

Label = TypeVar("Label", bound=Hashable)


class _Parts(NamedTuple):
    """A reference's distances between chains, in parts."""

    test: DistanceTest  # in which each part has its own copy of its residues
    atoms: Indices  # the reference's atom behind each of the test's
    part: Indices  # of each of the test's residues
    tests: Indices  # for each part


def ilddt_by_interface(pair: Comparison, partners: Partners, interfaces: set[int]) -> dict[int, float]:
    """The lDDT over the distances between the two partners, for those of these interfaces that have any."""
    return _ilddt_of_parts(pair, [key if key in interfaces else None for key in _interfaces(pair, partners)])


def ilddt_by_kind(pair: Comparison, partners: Partners) -> dict[str, float]:
    """The lDDT over the distances between all partners of each kind, whether they touch or are only near."""
    return _ilddt_of_parts(
        pair, [None if key is None else partners.kind_of(key) for key in _interfaces(pair, partners)]
    )


def _interfaces(pair: Comparison, partners: Partners) -> list[int | None]:
    """The interface of each pair of chains that are near, or None within one partner."""
    first, second = partners.of_reference[checked_counts(pair).distances.test.near_chains]
    return np.where(first == second, np.array(None), partners.interface(first, second)).tolist()


def _ilddt_of_parts(pair: Comparison, labels: list[Label | None]) -> dict[Label, float]:
    """The lDDT for each label, over the pairs of near chains that have it."""
    number = {label: at for at, label in enumerate(label for label in dict.fromkeys(labels) if label is not None)}
    if not number:
        return {}
    passes, tests = _counts(pair, tuple(ABSENT if label is None else number[label] for label in labels))
    return {label: float(passes[at] / tests[at]) for label, at in number.items() if tests[at]}


@memoised
def _counts(pair: Comparison, part_of: tuple[int, ...]) -> tuple[Indices, Indices]:
    """The passes and the tests of each part."""
    counts = checked_counts(pair)
    if set(part_of) == {0}:  # the whole complex has counted this
        return counts.passes(BETWEEN).sum(keepdims=True), counts.distances.tests(BETWEEN).sum(keepdims=True)
    parts = _parts(counts.distances, part_of)
    return np.bincount(parts.part, counts.passes_in(parts.test, parts.atoms)).astype(np.int64), parts.tests


@memoised
def _parts(distances: ReferenceDistances, part_of: tuple[int, ...]) -> _Parts:
    test, atoms, part = distances.test.split(np.array(part_of))
    return _Parts(test, atoms, part, np.bincount(part, test.tests(distances.keep[atoms], *BETWEEN)).astype(np.int64))
