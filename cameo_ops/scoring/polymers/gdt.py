"""RMSD, GDT (Zemla 2003) and MaxSub (Siew et al. 2000): CA or C3' atoms under the chain mapping of lowest RMSD."""

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.superposition import FEWEST_POINTS, PairedPoints, rmsd_after, superpose
from cameo_ops.structure.arrays import Floats

_WINDOWS, _STARTS = (7, 9, 12, 24, 48), 1000  # as in OpenStructure
_MAXSUB_DISTANCE = 3.5  # Å


def rmsd(pair: Comparison) -> float:
    """The RMSD, in Å, of all paired residues after one least-squares superposition."""
    model, reference = _points(pair)
    return rmsd_after(model, reference, superpose(model, reference))


def gdt_ts(pair: Comparison) -> float:
    """The mean share of the reference's residues that can be superposed within 1, 2, 4 and 8 Å."""
    return float(np.mean([_most_within(pair, cutoff) for cutoff in (1.0, 2.0, 4.0, 8.0)])) / _length(pair)


def gdt_ha(pair: Comparison) -> float:
    """As `gdt_ts`, within 0.5, 1, 2 and 4 Å."""
    return float(np.mean([_most_within(pair, cutoff) for cutoff in (0.5, 1.0, 2.0, 4.0)])) / _length(pair)


def maxsub(pair: Comparison) -> float:
    """The highest sum of 1 / (1 + (d / 3.5 Å)²) over the pairs within 3.5 Å, divided by the reference's length."""
    polished, _ = _paired(pair).polish(closest_transform(pair), _MAXSUB_DISTANCE, _MAXSUB_DISTANCE)
    return min(1.0, polished / _length(pair))


def closest_transform(pair: Comparison) -> Floats:
    """The superposition that MaxSub starts from, which ignores what is far off."""
    cutoffs = _MAXSUB_DISTANCE, _MAXSUB_DISTANCE
    return _paired(pair).search(_WINDOWS, _STARTS, cutoffs, d0=_MAXSUB_DISTANCE, reach=_MAXSUB_DISTANCE).transform


def _length(pair: Comparison) -> int:
    return int(pair.reference_groups.chains.mask.sum())


@memoised
def _points(pair: Comparison) -> tuple[Floats, Floats]:
    """The paired positions, (n, 3), of the model and of the reference."""
    residues, model_residues = pair.paired_residues(pair.rigid_mapping)
    if len(residues) < FEWEST_POINTS:
        raise Unscored(ScoreReason.TOO_FEW_RESIDUES)
    return pair.model_groups.chains.trace[model_residues], pair.reference_groups.chains.trace[residues]


@memoised
def _paired(pair: Comparison) -> PairedPoints:
    return PairedPoints(*_points(pair))


@memoised
def _most_within(pair: Comparison, cutoff: float) -> int:
    return _paired(pair).search(_WINDOWS, _STARTS, (cutoff, cutoff)).most_close
