"""Means over targets, with intervals from resampling whole sequence clusters: one protein often comes many times."""

from dataclasses import dataclass

import numpy as np

from cameo_ops.structure.arrays import Floats, Indices, Mask, Singles

RESAMPLES = 1000
FEWEST_CLUSTERS = 10  # below this, a percentile interval is too narrow to call a difference real
TIE = 0.0005  # two scores that agree to three decimals
_AT_ONCE = 20
_BITS = 30  # of a double's 53, which leaves room to add eight million clusters


@dataclass(frozen=True)
class Mean:
    mean: float
    low: float
    high: float
    deviation: float | None  # the sample's; None for one target
    targets: int
    clusters: int

    @property
    def is_within_noise(self) -> bool:
        """For a mean of paired differences."""
        return self.clusters < FEWEST_CLUSTERS or (self.low < TIE and self.high > -TIE)


class Bootstrap:
    """One seeded set of resamples, which all means over these targets share."""

    def __init__(self, clusters: Indices) -> None:
        """clusters : (targets,), any number for each cluster."""
        self._cluster = np.unique(clusters, return_inverse=True)[1]
        self._size = size = int(self._cluster.max(initial=-1)) + 1
        self._times_drawn = np.zeros((RESAMPLES, size), np.uint8)
        random, rows = np.random.default_rng(0), np.arange(_AT_ONCE)[:, None] * size
        for start in range(0, RESAMPLES * bool(size), _AT_ONCE):
            drawn = random.integers(size, size=(_AT_ONCE, size), dtype=np.int32) + rows
            times = np.bincount(drawn.ravel(), minlength=_AT_ONCE * size)
            self._times_drawn[start : start + _AT_ONCE] = times.reshape(_AT_ONCE, size)

    def means(self, values: Floats) -> list[Mean | None]:
        """For each row of (rows, targets), over those that are not NaN, with the 95% percentile interval."""
        has_value = ~np.isnan(values)
        filled, targets = np.where(has_value, values, 0).astype(np.float64), has_value.sum(axis=1)
        if not targets.any():
            return [None] * len(values)
        means = filled.sum(axis=1) / np.maximum(targets, 1)
        centred = (filled - means[:, None]) * has_value
        sums, sizes = self._by_cluster(centred), self._by_cluster(has_value).astype(np.float32)
        # BLAS adds in an order that goes by the processor and the number of rows. Sums of whole steps are exact in any.
        step = np.ldexp(1.0, np.frexp(np.abs(sums).max(axis=1, keepdims=True))[1] - _BITS)
        sums, counts = step * self._resampled(np.rint(sums / step)), self._resampled(sizes)
        clusters, squares = np.count_nonzero(sizes, axis=1), np.einsum("ij,ij->i", centred, centred)

        def mean(row: int) -> Mean:
            drawn, size = counts[row] > 0, int(targets[row])
            low, high = means[row] + np.percentile(sums[row, drawn] / counts[row, drawn], (2.5, 97.5))
            deviation = float(np.sqrt(squares[row] / (size - 1))) if size > 1 else None
            return Mean(float(means[row]), float(low), float(high), deviation, size, int(clusters[row]))

        return [mean(row) if targets[row] else None for row in range(len(values))]

    def _by_cluster(self, values: Floats | Mask) -> Floats:
        return np.array([np.bincount(self._cluster, row, self._size) for row in values])

    def _resampled(self, by_cluster: Floats | Singles) -> Floats:
        """(rows, clusters) to their sums in each resample, (rows, resamples)."""
        return np.hstack([by_cluster @ part.T.astype(by_cluster.dtype) for part in np.split(self._times_drawn, 5)])
