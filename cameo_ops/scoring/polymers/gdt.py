"""RMSD, GDT (Zemla 2003) and MaxSub (Siew et al. 2000): CA or C3' atoms under the chain mapping of lowest RMSD."""

from statistics import fmean

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.matching.groups import paired_residues
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.polymers.superposition_search import PairedPoints
from cameo_ops.scoring.superposition import FEWEST_POINTS, rmsd_after, superpose
from cameo_ops.structure.arrays import Floats, Indices

_WINDOWS, _STARTS = (7, 9, 12, 24, 48), 1000  # as in OpenStructure
_TS_CUTOFFS, _HA_CUTOFFS = (1.0, 2.0, 4.0, 8.0), (0.5, 1.0, 2.0, 4.0)  # Å
_MAXSUB_DISTANCE = 3.5  # Å


def rmsd(pair: Comparison) -> float:
    """The RMSD, in Å, of all paired residues after one least-squares superposition."""
    model, reference = _points(pair)
    return rmsd_after(model, reference, superpose(model, reference))


def gdt_ts(pair: Comparison) -> float:
    """The mean share of the reference's residues that can be superposed within 1, 2, 4 and 8 Å."""
    return fmean(_most_within(pair, cutoff) for cutoff in _TS_CUTOFFS) / _length(pair)


def gdt_ha(pair: Comparison) -> float:
    """As `gdt_ts`, within 0.5, 1, 2 and 4 Å."""
    return fmean(_most_within(pair, cutoff) for cutoff in _HA_CUTOFFS) / _length(pair)


def maxsub(pair: Comparison) -> float:
    """The highest sum of 1 / (1 + (d / 3.5 Å)²) over the pairs within 3.5 Å, divided by the reference's length."""
    polished, _ = _paired(pair).polish(closest_transform(pair), _MAXSUB_DISTANCE, _MAXSUB_DISTANCE)
    return min(1.0, polished / _length(pair))


def closest_transform(pair: Comparison) -> Floats:
    """The superposition that MaxSub starts from, which ignores what is far off."""
    cutoffs = _MAXSUB_DISTANCE, _MAXSUB_DISTANCE
    return _paired(pair).search(_WINDOWS, _STARTS, cutoffs, d0=_MAXSUB_DISTANCE, reach=_MAXSUB_DISTANCE).transform


def rmsd_of_chain(pair: Comparison, chain: int) -> float:
    """As `rmsd`, for one mapped chain of the reference, superposed on its own."""
    model, reference = _points_of_chain(pair, chain)
    return rmsd_after(model, reference, superpose(model, reference))


def gdt_ts_of_chain(pair: Comparison, chain: int) -> float:
    """As `gdt_ts`, for one mapped chain of the reference, superposed on its own."""
    points = PairedPoints(*_points_of_chain(pair, chain))
    most = [points.most_within(_WINDOWS, _STARTS, cutoff) for cutoff in _TS_CUTOFFS]
    return fmean(most) / len(pair.reference_groups.chains.residues[chain])


@memoised
def _points_of_chain(pair: Comparison, chain: int) -> tuple[Floats, Floats]:
    residues = pair.reference_groups.residue_at[chain]
    residues = residues[(residues >= 0) & (pair.column_partner[residues] >= 0)]
    return _positions(pair, residues, pair.column_partner[residues])


def _length(pair: Comparison) -> int:
    return sum(map(len, pair.reference_groups.chains.residues.values()))


@memoised
def _points(pair: Comparison) -> tuple[Floats, Floats]:
    return _positions(pair, *paired_residues(pair.reference_groups, pair.model_groups, pair.rigid_mapping))


def _positions(pair: Comparison, residues: Indices, model_residues: Indices) -> tuple[Floats, Floats]:
    """The positions of paired residues, (n, 3), in the model and in the reference."""
    if len(residues) < FEWEST_POINTS:
        raise Unscored(ScoreReason.TOO_FEW_RESIDUES)
    return pair.model_groups.chains.trace.take(model_residues, 0), pair.reference_groups.chains.trace.take(residues, 0)


@memoised
def _paired(pair: Comparison) -> PairedPoints:
    return PairedPoints(*_points(pair))


@memoised
def _most_within(pair: Comparison, cutoff: float) -> int:
    return _paired(pair).most_within(_WINDOWS, _STARTS, cutoff)
