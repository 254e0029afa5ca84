"""Studies of seeded random numbers, with all that a report can show."""

from datetime import date

import numpy as np

from cameo_ops.domain.case_scores import Success, scores_of
from cameo_ops.domain.cases import Case, CaseKind, Part
from cameo_ops.domain.samples import Sample
from cameo_ops.ranking.pairs import MISS
from cameo_ops.reports.cases.samples import ScoredSample
from cameo_ops.reports.cases.study import KindResults, Method, NearestEntry, Outcomes, Study, TargetCase, TargetSamples
from cameo_ops.reports.rankings.filters import RankingFilter

HOSTILE = '=1+1 <script>alert("x")</script> 50% R&D_#1 \\input{x} ~^$ [é中] --'
CUTOFF, LATER_CUTOFF = date(2021, 9, 30), date(2023, 6, 1)
METHODS = (
    Method("af3", 1, ["3.0.1"], ["AlphaFold 3"], [CUTOFF]),
    Method("boltz", 2, ["2.2"], ["Boltz"], [LATER_CUTOFF]),
    Method("mine@step-20000", 3, ["step-20000"], ["Protenix"], [CUTOFF]),
    Method("mine@step-40000", 3, ["step-40000"], ["Protenix"], [CUTOFF]),
    Method("docking", 4, [], [], []),  # a method without a program has neither an order nor any confidence
)
COLUMNS = ("resolution", "family")
_SKILLS = (0.9, 0.6, 0.1, 0.7, -0.5)
_FAMILIES = ("kinase", "GPCR", "protease")


def random_study(targets=40, samples=5, kinds=tuple(CaseKind), methods=METHODS, families=_FAMILIES, misses=0.06):
    """Each target has a case of about two kinds in three, and the first of all. Two targets make a cluster."""
    random = np.random.default_rng(0)
    answers = random.random((len(methods), targets)) >= misses
    results = []
    for kind in kinds:
        numbers = [n for n in range(targets) if not n or random.random() < 0.67]
        cases = [_case(kind, n, families, random) for n in numbers]
        likeness = random.random(len(numbers))
        ease = 2.4 * likeness - 1.4 + random.normal(0, 0.9, len(numbers))
        outcomes = [
            _outcomes(kind, method, ease + _SKILLS[n % 5], likeness, answers[n, numbers], samples, random)
            for n, method in enumerate(methods)
        ]
        results.append(KindResults(kind, scores_of(kind), cases, outcomes))
    handed_in = [
        TargetSamples(method.name, *_names(n), [_sample(method, n, rank + 1, random) for rank in range(samples * has)])
        for method, its_answers in zip(methods, answers.tolist(), strict=True)
        for n, has in enumerate(its_answers)
    ]
    versions = {score.basis: score.version for kind in kinds for score in scores_of(kind)}
    notes = ["boltz: targets from before its training cut-off are included (3)."]
    return Study(RankingFilter(("study",)), methods, results, handed_in, versions, True, notes)


def _names(number):
    return f"study_{number + 1}", f"8{number:03x}"


def _case(kind, number, families, random):
    part, name = (Part.LIGAND, "ATP") if kind is CaseKind.PROTEIN_LIGAND else (Part.INTERFACE, "A / B")
    part, name = (Part.CHAIN, "A") if kind.is_monomer else (part, name)
    columns = {"resolution": f"{random.uniform(1.2, 3.6):.1f}", "family": families[number % len(families)]}
    return TargetCase(*_names(number), number // 2, Case(kind, part, name, {None: ((name,),)}, (), columns=columns))


def _outcomes(kind, method, ease, likeness, is_answered, samples, random):
    sizes = np.where(is_answered, samples, 1)
    starts, of_case = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
    is_there = is_answered[of_case]
    ranks = np.where(is_there, np.arange(len(of_case)) - starts[of_case] + 1, 0)
    luck = random.normal(0, 0.7, len(ranks)) + 0.5 * bool(method.programs) * (0.5 - ranks / samples)
    quality = 1 / (1 + np.exp(0.6 - 1.8 * (ease[of_case] + luck)))

    def near(values, spread):
        return (values + random.normal(0, spread, len(ranks))).clip(0.01, 0.99)

    values = {"pose_valid": (random.random(len(ranks)) < 0.8) * 1.0}
    for score in scores_of(kind):
        graded = near(0.5 + 0.45 * quality if score.name in ("lddt", "tm_score") else 0.93 * quality, 0.03)
        values[score.name] = 0.4 * 40 ** (1 - graded) ** 1.5 if score.unit else graded
    for score in (score for score in scores_of(kind) if isinstance(score, Success)):
        values[score.name] = np.all([meets(values[name], limit) for name, meets, limit in score.conditions], 0) * 1.0
    stated = ["ranking_score", "ptm"] if kind.is_monomer else ["ranking_score", "iptm", "pair_iptm"]
    stated += ["ipsae", "pdockq", "pdockq2", "lis"] * (kind is CaseKind.PROTEIN_PROTEIN)
    more = 0.15 * (method.training_cutoffs == [LATER_CUTOFF])
    return Outcomes(
        method,
        starts,
        {score.name: np.where(is_there, values[score.name], MISS) for score in scores_of(kind)},
        {name: np.where(is_there, near(0.3 + 0.5 * quality, 0.11), np.nan) for name in stated if method.programs},
        ranks,
        is_ranked=~is_answered | bool(method.programs),
        is_answered=is_answered,
        nearest=[
            NearestEntry(min(value + more, 1.0), f"5{n:03x}") if method.training_cutoffs else None
            for n, value in enumerate(likeness.tolist())
        ],
    )


def _sample(method, number, rank, random):
    source = f"out/{method.name}/{_names(number)[1]}/sample_{rank}.cif"
    facts = Sample(source, is_ranked=False)
    if method.programs:
        facts = Sample(source, method.programs[0], seed="1", ranking_score=1 - rank / 100, iptm=0.8, ptm=0.9)
    if rank > 1 and random.random() < 0.01:
        return ScoredSample(rank, facts, "unreadable", "the file ends within a line", {}, {}, None, {})
    return ScoredSample(rank, facts, None, "", {"lddt": random.uniform(0.5, 0.95)}, {}, "1", {})
