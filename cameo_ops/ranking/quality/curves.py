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

from cameo_ops.domain.reasons import EstimateReason
from cameo_ops.ranking.quality.levels import N_LEVELS, NO_ESTIMATE, Levels
from cameo_ops.structure.arrays import Floats, Indices

CORRECT_LDDT = 0.6
MAX_FPR = 0.2
MIN_RECALL = 0.8
AREAS = ("roc_auc", "partial_roc_auc", "pr_auc", "partial_pr_auc")

_CHUNK = 2**18  # outcomes counted at once: NumPy widens them to eight bytes, and those should stay in the cache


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

    counts: Indices  # (levels, 2): the wrong, then the correct

    @classmethod
    def of(cls, packed: Iterable[bytes | memoryview]) -> Self:
        """Pool packed outcomes, which may come in pieces of any size."""
        counts = np.zeros(2 * N_LEVELS, np.int64)
        for piece in packed:
            codes = np.frombuffer(piece, "<u2")
            for start in range(0, len(codes), _CHUNK):
                counts += np.bincount(codes[start : start + _CHUNK], minlength=len(counts))
        return cls(counts.reshape(-1, 2))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.counts + other.counts)

    @property
    def residues(self) -> int:
        return int(self.counts.sum())

    @property
    def reason(self) -> EstimateReason | None:
        """Why there is no curve, or None if there is one."""
        if not self.residues:
            return EstimateReason.NO_ESTIMATES
        if len(self._occupied_levels) == 1:
            return EstimateReason.CONSTANT
        return None if self.counts.sum(axis=0).all() else EstimateReason.ONE_CLASS

    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates, from (0, 0) on."""
        wrong, correct = np.cumsum(np.vstack([(0, 0), self._occupied_levels]), axis=0).T
        return wrong / wrong[-1], correct / correct[-1]

    def precision_recall(self) -> tuple[Floats, Floats]:
        """Precision and recall at each level, the most trusted first."""
        wrong, correct = np.cumsum(self._occupied_levels, axis=0).T
        return correct / (correct + wrong), correct / correct[-1]

    def areas(self) -> dict[str, float]:
        """The areas under both curves, by the names in `AREAS`; empty if there is a `reason`.

        Partial areas are not normalised, so their maximum is 0.2. The PR areas are sums of steps, as average precision
        is: straight lines would reward ties.
        """
        if self.reason:
            return {}
        fpr, tpr = self.roc()
        inside = int(np.searchsorted(fpr, MAX_FPR, side="right"))
        edge = np.interp(MAX_FPR, fpr[inside - 1 : inside + 1], tpr[inside - 1 : inside + 1])
        precision, recall = self.precision_recall()
        values = (
            np.trapezoid(tpr, fpr),
            np.trapezoid(np.append(tpr[:inside], edge), np.append(fpr[:inside], MAX_FPR)),
            (precision * np.diff(recall, prepend=0)).sum(),
            (precision * np.diff(recall.clip(min=MIN_RECALL), prepend=MIN_RECALL)).sum(),
        )
        return dict(zip(AREAS, map(float, values), strict=True))

    @cached_property
    def _occupied_levels(self) -> Indices:
        return self.counts[(self.counts[:, 0] | self.counts[:, 1]) > 0]
