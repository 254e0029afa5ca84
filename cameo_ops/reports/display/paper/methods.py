"""The paragraph of methods. It says only what was done in this study."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version

from cameo_ops.domain.case_scores import CONFIDENCES, Success
from cameo_ops.domain.cases import CaseKind, Part
from cameo_ops.domain.scores import CATALOGUE
from cameo_ops.domain.words import counted
from cameo_ops.ranking.means import FEWEST_CLUSTERS, MOST_RESAMPLED, RESAMPLES
from cameo_ops.reports.cases.findings import KindFindings
from cameo_ops.reports.cases.study import Method, Study
from cameo_ops.reports.display.paper.cells import condition_of, listed, sentences, summaries_of
from cameo_ops.reports.display.paper.citations import CITATIONS
from cameo_ops.reports.display.paper.sections.choosing import has_choice
from cameo_ops.reports.display.paper.sections.groups import similarity_note
from cameo_ops.reports.display.paper.sections.plddt import CORRECT


def methods_paragraph(study: Study, findings: Sequence[KindFindings], has_plddt: bool) -> str:
    opening = (
        f"Predictions of {listed(map(_described, study.methods))} were evaluated with "
        f"cameo-ops {version('cameo-ops')}, an independent implementation of the evaluation of CAMEO {_cite('cameo')}."
    )
    if not findings:
        return opening
    parts = (*_cases(study), *_scores(study), *_choice(findings), *_intervals(findings), *_confidence(findings))
    similar = [kind for kind in findings if kind.similarity]
    used = {score.basis for kind in study.kinds for score in kind.scores}
    used |= {name for k in study.kinds for s in k.scores if isinstance(s, Success) for name, *_ in s.conditions}
    versions = [f"{CATALOGUE[name].label} v{number}" for name, number in study.versions.items() if name in used]
    return sentences(
        opening,
        *parts,
        f"The pLDDT of first-ranked samples was judged by ROC and precision-recall curves. {CORRECT}" * has_plddt,
        "For a method with a training cut-off, each case was compared with the library's earlier entries."
        * bool(similar),
        similarity_note(similar) * bool(similar),
        f"The scores had these versions: {'; '.join(versions)}." * bool(versions),
    )


def _cite(key: str) -> str:
    return f"({CITATIONS[key].short})"


def _described(method: Method) -> str:
    facts = (
        method.programs and f"output of {listed(method.programs)}",
        (named := list(filter(None, method.versions))) and f"version{'s' * (len(named) > 1)} {listed(named)}",
        method.training_cutoffs and f"training cut-off {listed(map(str, method.training_cutoffs))}",
    )
    said = "; ".join(fact for fact in facts if isinstance(fact, str))
    return f"{method.name} ({said})" if said else method.name


def _cases(study: Study) -> Iterator[str]:
    cases = [shown for kind in study.kinds for shown in kind.cases]
    sizes = listed(f"{len(kind.cases):,} {kind.kind.words}" for kind in study.kinds)
    targets = counted(len({shown.target for shown in cases}), "target")
    yield f"The study has {counted(len(cases), 'case')} in {targets}: {sizes}."
    if study.filter.category:
        yield f"Only targets of the category {study.filter.category.replace('_', ' ')} were counted."
    parts = {shown.case.part for shown in cases}
    if study.is_listed:
        yield "Cases were listed in a table, with one for each row."
    else:
        senses = ["the chain of a monomer"] * (Part.CHAIN in parts)
        senses += ["a distinct pair of polymers with heavy atoms within 5 Å"] * bool(parts - {Part.CHAIN, Part.LIGAND})
        senses += ["a distinct organic ligand that touches a protein and is no additive"] * (Part.LIGAND in parts)
        yield f"A case was {', or '.join(senses)}."
    if Part.ANTIBODY_INTERFACE in parts:
        yield "Antibodies were recognised by sequence, and a heavy and a light chain counted as one partner."
    if any(len(copies) > 1 for shown in cases for copies in shown.case.copies.values()):
        yield "Where a case has several copies in the assembly, a sample's value is the mean over them."


def _scores(study: Study) -> Iterator[str]:
    kinds = [kind for kind in study.kinds if not kind.kind.is_monomer]
    if interfaces := [kind for kind in kinds if kind.kind is not CaseKind.PROTEIN_LIGAND]:
        success, medium, high = (s.conditions[0][2] for s in interfaces[0].scores if isinstance(s, Success))
        yield (
            f"Interfaces were scored by DockQ {_cite('dockq')}, with success from {success:.2f}, medium quality from "
            f"{medium:.2f} and high quality from {high:.2f}, and by lDDT over the distances between chains (iLDDT)."
        )
    for kind in (kind for kind in kinds if kind.kind is CaseKind.PROTEIN_LIGAND):
        stricter = {
            "success_valid": f"that the pose passes the checks of PoseBusters {_cite('posebusters')}",
            "success_lddt_pli": f"an lDDT-PLI over 0.8 {_cite('runs_n_poses')}",
            "success_foldbench": f"an lDDT-PLI over 0.8 as FoldBench computes it {_cite('foldbench')}",
        }
        yield (
            "Ligands were scored by their symmetry-corrected RMSD after superposing the binding site (BiSyRMSD) and by "
            f"lDDT-PLI {_cite('bisyrmsd')}. A pose is a success if its {condition_of(kind.scores[0])}; stricter senses "
            f"also demand {', or '.join(stricter[score.name] for score in kind.scores if score.name in stricter)}."
        )
    yield f"Whole models were scored by all-atom lDDT {_cite('lddt')}" + (
        f", and monomers also by TM-score {_cite('tm_score')}, GDT-TS {_cite('gdt_ts')} and RMSD."
        if len(kinds) < len(study.kinds)
        else "."
    )


def _choice(findings: Sequence[KindFindings]) -> Iterator[str]:
    summaries = summaries_of(findings)
    if any(map(has_choice, findings)):
        yield (
            f"Of up to {max(summary.most_samples for summary in summaries):,} distinct samples for a case, we report "
            "the one that the method ranked first, the best by each score (oracle), and the mean over all (random)."
        )
    else:
        yield "No method had more than one sample for a case."
    if unranked := dict.fromkeys(summary.method.name for summary in summaries if summary.unranked):
        yield f"Where the samples of {listed(unranked)} had no known order, their mean stands for the first-ranked."
    if any(summary.answered < summary.cases for summary in summaries):
        yield (
            "A case without a usable prediction counts as a failure and scores 0, but is left out of mean RMSDs; "
            "means over the answered cases alone are given too."
        )
    else:
        yield "Every method answered every case."


def _intervals(findings: Sequence[KindFindings]) -> Iterator[str]:
    most = max(len(set(kind.results.clusters.tolist())) for kind in findings)
    if most == 1:
        yield "The cases of a kind form a single sequence cluster, so no intervals are given."
        return
    yield (
        f"Means are over cases, with 95% percentile intervals from {RESAMPLES:,} bootstrap resamples of whole sequence "
        "clusters of targets"
        + f", or past {MOST_RESAMPLED} clusters from their normal limit" * (most > MOST_RESAMPLED)
        + " (for a rate of 0 or 100%, the Clopper-Pearson interval of that many clusters)"
        + "."
    )
    if any(kind.pairs for kind in findings):
        yield (
            "Methods were compared by paired differences on the same cases, which count as real if the interval "
            f"excludes 0 and rests on {FEWEST_CLUSTERS} or more clusters, without correction for multiple comparisons."
        )


def _confidence(findings: Sequence[KindFindings]) -> Iterator[str]:
    judged = [item for summary in summaries_of(findings) for item in summary.confidence.items()]
    if names := [name for name in CONFIDENCES if name in dict(judged)]:
        words = listed(CONFIDENCES[name] + (f" {_cite(name)}" if name in CITATIONS else "") for name in names)
        has_area = any(judgement.roc_auc is not None for _, judgement in judged)
        yield (
            f"Confidence, as {words}, was held against the true scores of all samples by Pearson's and Spearman's "
            f"correlation{', and by the area under the ROC curve for success' * has_area}."
        )
