"""TM-score (Zhang and Skolnick 2004) of a structural alignment, as MM-align makes it for complexes.

The search for that alignment starts from our chain mappings. Sequences play no part after the start.
"""

from collections.abc import Iterable, Iterator
from itertools import product
from operator import attrgetter

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.matching.alignment import Alignment, pair_residues
from cameo_ops.scoring.matching.closest import closest_mappings
from cameo_ops.scoring.matching.groups import paired_residues
from cameo_ops.scoring.matching.mapping import all_mappings, count_mappings
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.polymers.structural_alignment import AlignmentSearch, Fit, Trace, best_superposition
from cameo_ops.scoring.polymers.superposition_search import PairedPoints
from cameo_ops.scoring.reference import Assembly
from cameo_ops.scoring.superposition import FEWEST_POINTS
from cameo_ops.structure.arrays import Indices, Mask, run_starts, spread

_FINAL_STARTS, _CHAIN_STARTS = 100, 20  # for each length of window
_ANY_DISTANCE = 1e5  # Å
_GOOD_FIT = 0.8  # a score that no alignment out of register beats
_COVERED = 0.998  # a share of aligned residues that leaves another pairing of the chains nothing to add
_MOST_TRIED = 6  # chain mappings
_PAIRING_BUDGET, _PAIRING_STARTS = 400_000_000, 2  # cells of alignment; pairings that are refined
_PROMISING = 0.95  # of the best score; from below, refining a start does not catch up


def tm_score(pair: Comparison) -> float:
    """The TM-score, normalised by the length of the reference, unmapped chains included."""
    counts = ~_is_spare(pair) if pair.options.alignment is Alignment.AUTO else True  # else as in OpenStructure
    reference, model = _whole_trace(pair.assembly), Trace(pair.model, counts)
    nucleic = np.concatenate([side.polymers.is_nucleotide[side.residues] for side in (reference, model)])
    length = len(reference.residues)
    d0 = _d0(length, 2 * nucleic.sum() > len(nucleic))
    search = AlignmentSearch(reference, model, min(length, len(model.residues)))

    mappings = {mapping.tobytes(): mapping for mapping in (pair.rigid_mapping, pair.mapping)}.values()
    if not (fits := [search.refine(fit) for fit in _superposed(pair, search, mappings)]):
        raise Unscored(ScoreReason.TOO_FEW_RESIDUES)
    best = max(fits, key=attrgetter("score"))
    if best.residues.shape[1] < _COVERED * search.shorter or best.score < _GOOD_FIT * search.shorter:
        best = max([best, *map(search.refine, _other_pairings(pair, search, best))], key=attrgetter("score"))
    if best.score < _GOOD_FIT * search.shorter:
        best = max([best, *map(search.refine, search.fragment_fits(best))], key=attrgetter("score"))

    points = search.pairs_within_reach(best)
    best_start = best_superposition(points, _FINAL_STARTS, d0, _ANY_DISTANCE)
    # Few pairs get every start, as in TM-align. Many get a sample, and a climb to the maximum makes up for it.
    total = best_start.score if points.n <= _FINAL_STARTS else points.polish(best_start.transform, d0, _ANY_DISTANCE)[0]
    return min(1.0, total / length)


def tm_score_of_chain(pair: Comparison, chain: int) -> float:
    """The TM-score of one mapped chain of the reference, superposed on its own, with residues paired as for lDDT."""
    residues = pair.reference.residues_of(chain)
    atoms, partner = pair.reference.trace[residues], pair.residue_partner[residues]
    model_atoms = pair.model.trace[partner]
    is_paired, length = (atoms >= 0) & (partner >= 0) & (model_atoms >= 0), np.count_nonzero(atoms >= 0)
    if np.count_nonzero(is_paired) < FEWEST_POINTS:
        raise Unscored(ScoreReason.TOO_FEW_RESIDUES)
    points = PairedPoints(pair.model.xyz.take(model_atoms[is_paired], 0), pair.reference.xyz.take(atoms[is_paired], 0))
    d0 = _d0(int(length), bool(pair.reference.chain_is_nucleic[chain]))
    start = best_superposition(points, _CHAIN_STARTS, d0, _ANY_DISTANCE)
    return min(1.0, float(points.polish(start.transform, d0, _ANY_DISTANCE)[0] / length))


@memoised
def _whole_trace(assembly: Assembly) -> Trace:
    return Trace(assembly.polymers)


def _is_spare(pair: Comparison) -> Mask:
    """The model's stretches that pair with nothing in their group, and end at a break or are bypassed by the chain.

    A structural alignment would pick from them whichever guess at a stretch fits.
    """
    model, is_unpaired = pair.model, _is_unpaired(pair)
    if not is_unpaired.any():
        return is_unpaired
    is_break = model.chain_breaks()
    starts = run_starts(is_unpaired, model.residue_chain)
    is_loose = np.logical_or.reduceat(np.append(is_break, False) | np.append(False, is_break), starts[:-1])
    paired = np.flatnonzero(~is_unpaired)
    is_bypassed = np.append(~model.breaks(paired), False)[np.searchsorted(paired, starts[:-1]) - 1]
    return is_unpaired & spread(is_loose | is_bypassed, starts)


def _is_unpaired(pair: Comparison) -> Mask:
    """The residues of grouped chains that no copy in the reference has. The one that stands for all may lack some."""
    reference, model = pair.reference_groups, pair.model_groups
    is_unpaired = (model.column < 0) & model.chains.mask & (model.group_of[pair.model.residue_chain] >= 0)
    if not is_unpaired.any():
        return is_unpaired
    is_longer = pair.reference.count_by_chain((reference.column < 0) & reference.chains.mask) > 0
    for copies, chains in zip(reference.members, model.members, strict=True):
        sequences = (reference.chains.sequences[copy] for copy in copies if is_longer[copy])
        for sequence, chain in product({sequence.letters: sequence for sequence in sequences}.values(), chains):
            pairing = pair_residues(sequence, model.chains.sequences[chain], pair.alignment)
            is_unpaired[model.chains.residues[chain][pairing.second]] = False
    return is_unpaired


def _superposed(pair: Comparison, search: AlignmentSearch, mappings: Iterable[Indices]) -> Iterator[Fit]:
    """The best superposition of the residues that each mapping pairs by sequence, if it pairs enough."""
    for mapping in mappings:
        residues = np.array(paired_residues(pair.reference_groups, pair.model_groups, mapping))
        if min(residues.shape[1], search.shorter) >= FEWEST_POINTS:
            yield search.superpose(search.chain_pairs(mapping), residues)


def _other_pairings(pair: Comparison, search: AlignmentSearch, fit: Fit) -> list[Fit]:
    """Starts with other pairs of chains. Where copies resolve different stretches, one symmetry may cover more."""
    reference, model = pair.reference_groups, pair.candidates
    count = count_mappings(zip(reference.members, model.members, strict=True))
    stretches = max(len({chain.letters for chain in side.chains.sequences.values()}) for side in (reference, model))
    if count == 1 or stretches <= np.count_nonzero(model.sizes):
        return []
    if count <= _MOST_TRIED:
        tried = pair.rigid_mapping.tolist(), pair.mapping.tolist()
        others = (mapping for mapping in all_mappings(reference, model) if mapping.tolist() not in tried)
        starts = [(start.chains, start.transform) for start in _superposed(pair, search, others)]
    else:
        mappings, transforms = closest_mappings(model, reference)
        starts = list(zip(map(search.chain_pairs, mappings), transforms, strict=True))
    # Each is rated by an alignment, as the sequences pair only what the longest copy of the reference has.
    cells = len(search.reference.residues) * len(search.model.residues) // len(search.model.chains)
    fits = [
        search.aligned(chains + search.nearest_chains(transform, 1), transform)
        for chains, transform in starts[: max(_PAIRING_BUDGET // cells, _PAIRING_STARTS)]
    ]
    fits.sort(key=attrgetter("score"), reverse=True)
    return [other for other in fits[:_PAIRING_STARTS] if other.score > _PROMISING * fit.score]


def _d0(length: int, nucleic: bool) -> float:
    """The distance at which a pair counts half, by US-align's formulas."""
    if not nucleic:
        return 0.5 if length <= 21 else 1.24 * (length - 15) ** (1 / 3) - 1.8
    if length >= 30:
        return 0.6 * (length - 0.5) ** 0.5 - 2.5
    return 0.3 + 0.1 * sum(length > step for step in (11, 15, 19, 23))
