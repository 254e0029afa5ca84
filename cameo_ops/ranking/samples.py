"""Choosing among a method's samples: the first-ranked one, the best one, or one at random.

`values` holds the samples of all cases in a row, each case's in their maker's order, and `starts` says where each case
begins. A value may be MISS, or NaN where we have failed. Every case has at least one.
"""

import numpy as np

from cameo_ops.ranking.pairs import MISS, has_value
from cameo_ops.structure.arrays import Floats, Indices, Mask


def first_of(values: Floats, starts: Indices, is_ranked: Mask, has_zero: bool) -> Floats:
    """Each case's first-ranked value. Without an order any sample may be first, so it is then `random_of`."""
    return np.where(is_ranked, values[starts], random_of(values, starts, has_zero))


def oracle_of(values: Floats, starts: Indices, higher_is_better: bool) -> Floats:
    """Each case's best value."""
    best = (np.fmax if higher_is_better else np.fmin).reduceat(np.where(has_value(values), values, np.nan), starts)
    return np.where(np.isnan(best), _lacking(values, starts), best)


def random_of(values: Floats, starts: Indices, has_zero: bool) -> Floats:
    """What each case can expect of a sample that is drawn at random. A miss counts as 0 if the score has a zero."""
    totals = np.add.reduceat(np.where(has_value(values), values, 0), starts)
    counts = np.add.reduceat(~np.isnan(values) if has_zero else has_value(values), starts, dtype=int)
    has_any = np.logical_or.reduceat(has_value(values), starts)
    return np.where(has_any, totals / np.maximum(counts, 1), _lacking(values, starts))


def _lacking(values: Floats, starts: Indices) -> Floats:
    return np.where(np.logical_or.reduceat(values == MISS, starts), MISS, np.nan)


def first_among(ordered: Floats, drawn: Indices) -> Floats:
    """The expected value of the earliest of so many samples, drawn without replacement from one case's.

    In the maker's order that is the first-ranked of them, and in the order of merit the best. A case that has fewer
    samples gives all it has.
    """
    size, drawn = len(ordered), np.minimum(drawn, len(ordered))[:, None]
    place = np.arange(size)
    # The chance that the draw passes a sample over, if it has passed all before it.
    is_passed = np.maximum(size - place - drawn, 0) / (size - place)
    is_reached = np.cumprod(np.column_stack([np.ones(len(drawn)), is_passed[:, :-1]]), axis=1)
    return np.asarray((is_reached * (1 - is_passed)) @ ordered)


def chosen_by(confidence: Floats, values: Floats) -> float:
    """The value of one case's most confident sample, or the mean of those that tie. One without any comes last."""
    confidence = np.nan_to_num(confidence, nan=-np.inf)
    return float(values[confidence == confidence.max()].mean())


def correlation(first: Floats, second: Floats) -> float | None:
    """Pearson's coefficient, or None if either never varies."""
    return float(np.corrcoef(first, second)[0, 1]) if len(first) and np.ptp(first) and np.ptp(second) else None


def rank_correlation(first: Floats, second: Floats) -> float | None:
    """Spearman's coefficient, or None if either never varies."""
    return correlation(_ranks(first), _ranks(second))


def roc_auc(confidence: Floats, is_success: Mask) -> float | None:
    """The chance that a success has more confidence than a failure, with a tie as half. None without both."""
    successes, failures = int(is_success.sum()), int((~is_success).sum())
    if not (successes and failures):
        return None
    return float((_ranks(confidence)[is_success].sum() - successes * (successes + 1) / 2) / (successes * failures))


def _ranks(values: Floats) -> Floats:
    """From 1, with their mean for equal values."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[inverse])
