"""What one sample scores on one case: a value, MISS if the sample is to blame for having none, or else NaN."""

from collections.abc import Iterable, Iterator, Sequence
from math import isfinite, isnan, nan

from cameo_ops.domain.case_scores import CONFIDENCES, Success
from cameo_ops.domain.cases import Case, Part
from cameo_ops.domain.reasons import OUR_FAULTS, EvaluationReason, ScoreReason
from cameo_ops.domain.scores import MODEL_FAULTS, Score
from cameo_ops.ranking.pairs import MISS
from cameo_ops.reports.cases.samples import ScoredPart, ScoredSample

# The keys of a model's `unscored` that may say why it has no row of a part at all.
_WHY_NO_ROWS = {
    Part.CHAIN: ("lddt",),
    Part.INTERFACE: ("interfaces", "dockq_wave_full"),
    Part.ANTIBODY_INTERFACE: ("antibody_interfaces", "interfaces", "dockq_wave_full"),
    Part.LIGAND: ("ligands",),
}
_NO_MISS = {*OUR_FAULTS, EvaluationReason.NOT_SCORED_YET}


def case_values(case: Case, sample: ScoredSample, scores: Sequence[Score]) -> list[float]:
    """Return each score's mean over the case's copies. A ligand takes it from the assembly where it is best."""
    if sample.reason:
        return [nan if sample.reason in _NO_MISS else MISS] * len(scores)
    assemblies = list(_copies(case, sample))
    values = []
    for score in scores:
        if score.name == "lddt" and case.part is not Part.CHAIN:
            values.append(_stored(ScoredPart(sample.scores, sample.unscored, ()), score.name))
        else:
            means = [_mean((_value(copy, score) for copy in copies), score) for copies in assemblies]
            known = [mean for mean in means if isfinite(mean)]
            values.append((max if score.higher_is_better else min)(known) if known else _mean(means, score))
    return values


def case_confidences(case: Case, sample: ScoredSample) -> list[float]:
    """Return what the sample's maker thought of the case, for each of `CONFIDENCES`; NaN where it did not say."""
    facts, is_monomer = sample.facts, case.part is Part.CHAIN
    stated = {"ranking_score": facts.ranking_score} | ({"ptm": facts.ptm} if is_monomer else {"iptm": facts.iptm})
    if facts.pairs and not is_monomer:
        by_chains = {frozenset(pair.chains): pair for pair in facts.pairs}
        copies = [copy for copies in _copies(case, sample) for copy in copies]
        of_copies = [
            [by_chains[key] for key in _chain_pairs(case, sample, copy) if key in by_chains] for copy in copies
        ]
        for name in ("iptm", "ipsae", "pdockq", "pdockq2", "lis"):
            given = ([value for pair in pairs if (value := getattr(pair, name)) is not None] for pairs in of_copies)
            if highest := [max(values) for values in given if values]:
                stated["pair_iptm" if name == "iptm" else name] = sum(highest) / len(highest)
    return [nan if (value := stated.get(name)) is None else value for name in CONFIDENCES]


def lacks_posebusters(sample: ScoredSample) -> bool:
    """Whether a pose of it could not be checked, so that only its failures would count as a valid success or none."""
    return any(part.unscored.get("pose_valid") == ScoreReason.NOT_INSTALLED for part in sample.parts.values())


def _copies(case: Case, sample: ScoredSample) -> Iterator[list[ScoredPart]]:
    """The rows of a case's copies, for each assembly that counts. A row that is not there has only a reason."""
    cause = next((sample.unscored[key] for key in _WHY_NO_ROWS[case.part] if key in sample.unscored), "")
    absent = ScoredPart({}, {"": cause}, ())
    for assembly, copies in case.copies.items():
        if case.part is Part.LIGAND or assembly == sample.assembly:
            yield [sample.parts.get((case.part, names), absent) for names in copies]


def _chain_pairs(case: Case, sample: ScoredSample, copy: ScoredPart) -> Iterator[frozenset[str]]:
    """The pairs of model chains across an interface, or of a ligand's chain with each polymer chain."""
    sides = [side.split("+") for side in copy.model_chains if side]
    if case.part is Part.LIGAND:
        sides.append(list(sample.chain_mapping.values()))
    if len(sides) == 2:
        yield from (frozenset((first, second)) for first in sides[0] for second in sides[1])


def _stored(part: ScoredPart, name: str) -> float:
    if name in part.scores:
        return part.scores[name]
    return MISS if part.unscored.get(name, part.unscored.get("")) in MODEL_FAULTS else nan


def _value(part: ScoredPart, score: Score) -> float:
    if not isinstance(score, Success):
        return _stored(part, score.name)
    for name, meets, limit in score.conditions:
        value = _stored(part, name)
        if isnan(value) and name == "pose_valid" and name in part.unscored:
            continue  # as in `ligand_success_valid`: a pose that the reference keeps from being checked is valid
        if not isfinite(value):
            return value
        if not meets(value, limit):
            return 0.0
    return 1.0


def _mean(values: Iterable[float], score: Score) -> float:
    due = [value for value in values if not isnan(value)]
    known = [value for value in due if value != MISS]
    if not known:
        return MISS if due else nan
    return sum(known) / len(due if score.has_zero else known)
