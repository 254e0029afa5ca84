"""ROC and precision-recall curves of per-residue estimates (Haas et al. 2018, Robin et al. 2021).

A residue is correct at a local lDDT of 0.6 or more, and correct residues are the positives. A model is kept as its
outcomes: two bytes a residue, holding the estimate's level and that verdict. Any pool of models is the histogram of
their outcomes, from which the curves follow without sorting.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cameo_ops.domain.reasons import EstimateReason
from cameo_ops.ranking.quality.levels import N_LEVELS, NO_ESTIMATE, Levels
from cameo_ops.structure.arrays import Floats, Indices, Mask

CORRECT_LDDT = 0.6
MAX_FPR = 0.2
MIN_RECALL = 0.8
AREAS = ("roc_auc", "partial_roc_auc", "pr_auc", "partial_pr_auc")


def judged_residues(levels: Levels, lddt: Floats) -> tuple[Levels, Floats]:
    """Keep the residues that have both an estimate and a local lDDT. Both arrays are (n_residues,)."""
    is_judged = (levels != NO_ESTIMATE) & ~np.isnan(lddt)
    return levels[is_judged], lddt[is_judged]


def pack_outcomes(levels: Levels, lddt: Floats) -> bytes:
    """Pack one model's outcomes for storing: twice the level, plus 1 if the residue is correct."""
    levels, lddt = judged_residues(levels, lddt)
    return (2 * levels + (lddt >= CORRECT_LDDT)).astype("<u2").tobytes()


@dataclass(frozen=True, eq=False)
class ResiduePool:
    """The residues of any number of models whose estimates are on one scale, counted by level."""

    counts: NDArray[np.unsignedinteger]  # (levels, 2): the wrong, then the correct

    @classmethod
    def of(cls, packed: Iterable[bytes | memoryview]) -> Self:
        """Pool packed outcomes, which may come in pieces of any size."""
        counts = np.zeros(2 * N_LEVELS, np.uint32)
        np.add.at(counts, np.frombuffer(b"".join(packed), "<u2"), np.uint32(1))  # with a plain 1 it is far slower
        return cls._narrowed(counts.reshape(-1, 2))

    @classmethod
    def _narrowed(cls, counts: NDArray[np.unsignedinteger]) -> Self:
        """A ranking holds hundreds of pools, and most of their counts fit into a byte."""
        return cls(counts.astype(np.min_scalar_type(counts.max())))

    def __add__(self, other: Self) -> Self:
        return self._narrowed(np.add(self.counts, other.counts, dtype=np.uint32))

    @cached_property
    def classes(self) -> tuple[int, int]:
        """The numbers of wrong and of correct residues."""
        return int(self.counts[:, 0].sum()), int(self.counts[:, 1].sum())

    @property
    def residues(self) -> int:
        return sum(self.classes)

    @cached_property
    def reason(self) -> EstimateReason | None:
        """Why there is no curve, or None if there is one."""
        if not self.residues:
            return EstimateReason.NO_ESTIMATES
        if np.count_nonzero(self._is_occupied()) == 1:
            return EstimateReason.CONSTANT
        return None if all(self.classes) else EstimateReason.ONE_CLASS

    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates, from (0, 0) on."""
        return _roc(*self._running_counts())

    def precision_recall(self) -> tuple[Floats, Floats]:
        """Precision and recall at each level, the most trusted first."""
        return _precision_recall(*self._running_counts())

    def areas(self) -> dict[str, float]:
        """The areas under both curves, by the names in `AREAS`; empty if there is a `reason`.

        Partial areas are not normalised, so their maximum is 0.2. The PR areas are sums of steps, as average precision
        is: straight lines would reward ties.
        """
        if self.reason:
            return {}
        running = self._running_counts()
        (fpr, tpr), (precision, recall) = _roc(*running), _precision_recall(*running)
        inside = int(np.searchsorted(fpr, MAX_FPR, side="right"))
        edge = np.interp(MAX_FPR, fpr[inside - 1 : inside + 1], tpr[inside - 1 : inside + 1])
        values = (
            np.trapezoid(tpr, fpr),
            np.trapezoid(np.append(tpr[:inside], edge), np.append(fpr[:inside], MAX_FPR)),
            (precision * np.diff(recall, prepend=0)).sum(),
            (precision * np.diff(recall.clip(min=MIN_RECALL), prepend=MIN_RECALL)).sum(),
        )
        return dict(zip(AREAS, map(float, values), strict=True))

    def _is_occupied(self) -> Mask:
        return (self.counts[:, 0] | self.counts[:, 1]) > 0

    def _running_counts(self) -> tuple[Indices, Indices]:
        """The wrong and the correct residues up to each level that has any."""
        wrong, correct = self.counts.take(np.flatnonzero(self._is_occupied()), axis=0).T
        return wrong.cumsum(dtype=np.int64), correct.cumsum(dtype=np.int64)


def _roc(wrong: Indices, correct: Indices) -> tuple[Floats, Floats]:
    return np.append(0, wrong / wrong[-1]), np.append(0, correct / correct[-1])


def _precision_recall(wrong: Indices, correct: Indices) -> tuple[Floats, Floats]:
    return correct / (correct + wrong), correct / correct[-1]
