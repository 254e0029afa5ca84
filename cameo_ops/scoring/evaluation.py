"""Score one model: read it, match it to each assembly, choose the best, and ask each score."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np

from cameo_ops.domain.ligands import Relevance, ScoredLigand, ligand_means
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.scores import LIGAND_MEANS, LOCAL_CAD, LOCAL_LDDT, MODEL_SCORES
from cameo_ops.scoring.comparison import Comparison, MatchedModel, MatchingOptions, attempt
from cameo_ops.scoring.fitting import fit_chains
from cameo_ops.scoring.interfaces.chain_ids import resolve_partners
from cameo_ops.scoring.interfaces.evaluation import score_antibody_interfaces, score_interfaces, score_kinds
from cameo_ops.scoring.ligands.copies import has_ligands
from cameo_ops.scoring.ligands.left_out import refuse_doubtful_miss, warn_of_all
from cameo_ops.scoring.matching.alignment import Alignment
from cameo_ops.scoring.options import chosen_alignment, chosen_partners, chosen_scores, listed
from cameo_ops.scoring.polymers.backbone_lddt import oligo_bb_lddt
from cameo_ops.scoring.polymers.cad import local_cad_lt
from cameo_ops.scoring.polymers.lddt import local_lddt, mapped_local_lddt, oligo_lddt
from cameo_ops.scoring.polymers.single_chains import score_chains
from cameo_ops.scoring.polymers.violations import costly_violations
from cameo_ops.scoring.reference import BEST, Reference, prepare_reference
from cameo_ops.scoring.result import Result
from cameo_ops.structure.arrays import ABSENT
from cameo_ops.structure.files import FilePath, refusal
from cameo_ops.structure.ligands.files import require_readable
from cameo_ops.structure.models import read_model
from cameo_ops.structure.records.objects import OpenedStructure, StructureInput, open_input

# The function behind each score of a whole model: the one of its name, in the module that the catalogue gives.
SCORE_FUNCTIONS: dict[str, Callable[..., float]] = {
    entry.name: getattr(import_module(f"cameo_ops.scoring.{entry.module}"), entry.name) for entry in MODEL_SCORES
}
_WITH_STEREO_CHECKS = ("oligo_lddt", "chain_lddt", "lddt", "ilddt", "mapped_lddt", "mapped_ilddt")


def score(
    model: "StructureInput | OpenedStructure",
    reference: "Reference | StructureInput",
    *,
    scores: Iterable[str] | None = None,
    alignment: str = "auto",
    assembly: str | None = None,
    partners: Iterable[Iterable[str]] = (),
    short_chains: bool = True,
    model_ligands: Iterable[FilePath] = (),
    reference_ligands: Iterable[FilePath] = (),
    compounds: Iterable[str] = (),
    relevant: Iterable[str] = (),
    irrelevant: Iterable[str] = (),
    skip_bad_ligands: bool = False,
) -> Result:
    """Score a model against a reference. Each is a PDB or mmCIF file, a `gemmi.Structure` or a Biotite `AtomArray`.

    scores : names from the catalogue, "local_lddt" or "local_cad_lt"; all by default. Any DockQ score also fills
        `interfaces` and `antibody_interfaces`, and any of lddt, tm_score, gdt_ts and rmsd fills `chains`.
    alignment : "residue-number", "sequence", or "auto" for the numbers wherever they agree with the sequences.
    assembly : as for `prepare_reference`, and only with a reference that is not prepared yet.
    partners : groups of reference chains, such as `[("H", "L")]`, that QS, ICS, IPS and DockQ take as one. They go
        by their names in results, or by the author's ids.
    short_chains : whether to map chains of under six amino acids or four nucleotides, which OpenStructure does not.
    model_ligands, reference_ligands : SDF, MOL2, PDBQT, PDB or mmCIF files, in place of the ligands in that file.
    compounds : the InChI or SMILES of the target's ligands, for those whose bonds no file gives.
    relevant, irrelevant : component ids to take off, and to put on, the list of ligands that the means leave out.
    skip_bad_ligands : whether a ligand of the model that cannot be read counts as missing, rather than as an error.

    Raises InputError, whose `reason` names the cause, if the pair cannot be scored at all.
    """
    wanted = chosen_scores(scores)
    options = MatchingOptions(chosen_alignment(alignment), short_chains, chosen_partners(partners))
    if isinstance(reference, Reference) and (assembly is not None or reference_ligands):
        raise ValueError("A prepared reference has its assemblies and ligands already: pass them to prepare_reference.")
    contents, polymers, model_warnings = read_model(open_input(model, "model"), model_ligands)
    require_readable(contents.separate if model_ligands and not skip_bad_ligands else ())
    if not isinstance(reference, Reference):
        reference = prepare_reference(reference, assembly=assembly or BEST, ligands=reference_ligands)
    contents, polymers, reference, changes = fit_chains(contents, polymers, reference)
    model_warnings += changes
    groups, partner_warnings = resolve_partners(reference, options.partners)
    options = replace(options, partners=groups)

    comparisons = [Comparison.of(polymers, candidate, options) for candidate in reference.assemblies]
    _require_match(contents.name, reference, comparisons, model_warnings)
    best = _best_comparison(reference, comparisons)
    matched = MatchedModel(contents, [pair for pair in comparisons if pair.has_match], best)
    warnings = [f"model: {text}" for text in model_warnings]
    warnings += [f"reference: {text}" for text in reference.warnings] + _matching_warnings(best) + partner_warnings

    values: dict[str, float] = {}
    reasons: dict[str, str | None] = {}
    for name in filter(SCORE_FUNCTIONS.__contains__, wanted):
        function = partial(SCORE_FUNCTIONS[name], matched if wanted[name].takes_matched_model else best)
        value, reasons[name] = attempt(name, function, warnings)
        if value is not None:
            values[name] = value

    local = local_cad = None
    if LOCAL_LDDT.name in wanted:
        local, reasons[LOCAL_LDDT.name] = attempt(LOCAL_LDDT.name, partial(local_lddt, best), warnings)
    if LOCAL_CAD.name in wanted:
        local_cad, reasons[LOCAL_CAD.name] = attempt(LOCAL_CAD.name, partial(local_cad_lt, best), warnings)
    among_mapped = mapped_local_lddt(best) if local and not best.is_modelled.all() else local
    of_mirrored = dict.fromkeys(polymers.residue_keys()) if best.mirrored else {}
    was_checked = local or values.keys() & _WITH_STEREO_CHECKS
    violations, violation_counts = costly_violations(best) if was_checked else ((), {})

    chains = score_chains(best, values, reasons, warnings)

    by_interface = of_antibodies = None
    if any(name.startswith("dockq") for name in values):
        asked = best, wanted, warnings
        by_interface, _ = attempt("interfaces", lambda: (score_interfaces(*asked), score_kinds(*asked)), warnings)
        of_antibodies, failure = attempt("interfaces", lambda: score_antibody_interfaces(*asked), warnings)
        if failure == ScoreReason.SCORE_FAILED:
            reasons["antibody_interfaces"] = failure
    interfaces, kinds = by_interface or ((), {})

    means = [entry for entry in LIGAND_MEANS if entry.name in wanted]

    def score_ligands() -> tuple[tuple[ScoredLigand, ...], tuple[ScoredLigand, ...]]:
        if not means or not any(map(has_ligands, reference.assemblies)):
            warnings.extend(warn_of_all(contents) if means else ())
            return (), ()
        from cameo_ops.scoring.ligands.evaluation import LigandScorer  # most pairs need not wait for it

        names, relevance = {entry.basis for entry in means}, Relevance(listed(relevant), listed(irrelevant))
        return LigandScorer(contents, names, listed(compounds), relevance, warnings).score(comparisons)

    by_ligand, failure = attempt("ligands", score_ligands, warnings)
    ligands, chain_ligands = by_ligand or ((), ())
    refuse_doubtful_miss(contents, () if skip_bad_ligands else ligands)
    ligand_values, ligand_reasons = ligand_means(ligands + chain_ligands, means)
    if failure:
        ligand_reasons = dict.fromkeys(ligand_reasons, failure)

    mapping = zip(best.reference.chain_names, best.mapping.tolist(), strict=True)
    return Result(
        scores=values | ligand_values,
        unscored={name: reason for name, reason in reasons.items() if reason} | ligand_reasons,
        local_lddt=(of_mirrored | local) if local else {},
        mapped_local_lddt=(of_mirrored | among_mapped) if among_mapped else {},
        local_cad_lt=(of_mirrored | local_cad) if local_cad else {},
        chain_mapping={name: best.model.chain_names[chain] for name, chain in mapping if chain != ABSENT},
        assembly=best.assembly.id,
        alignment=(Alignment.SEQUENCE if best.alignment is Alignment.AUTO else best.alignment).value,
        interfaces=interfaces,
        interface_kinds=kinds,
        ligands=ligands,
        chain_ligands=chain_ligands,
        warnings=tuple(dict.fromkeys(warnings)),
        versions={name: entry.version for name, entry in wanted.items()},
        violations=violations,
        violation_counts=violation_counts,
        chains=chains,
        antibody_interfaces=of_antibodies or (),
    )


def _require_match(name: str, reference: Reference, comparisons: Sequence[Comparison], warnings: list[str]) -> None:
    """Refuse a model that has no chain of any assembly."""
    if not any(pair.has_match for pair in comparisons):
        detail = f"no chain has the sequence of a chain of {reference.name}"
        if comparisons[0].options.alignment is Alignment.RESIDUE_NUMBER:
            detail += " under the same residue numbers; if it is numbered otherwise, use the alignment 'auto'"
        raise refusal(name, ScoreReason.NO_MATCHING_CHAIN, "; ".join([detail, *warnings]))


def _best_comparison(reference: Reference, comparisons: Sequence[Comparison]) -> Comparison:
    """The comparison with the assembly that suits the model best, of those with the most entities."""
    fullest = [pair for pair in comparisons if pair.assembly in reference.fullest]
    matching = [pair for pair in fullest if pair.has_match] or fullest[:1]
    return matching[0] if len(matching) == 1 else max(matching, key=_suitability)


def _suitability(pair: Comparison) -> float:
    """The model's oligo-lDDT on this assembly; for a trace, that of its backbone."""
    for function in (oligo_lddt, oligo_bb_lddt):
        value, _ = attempt("suitability", partial(function, pair), warnings=[])
        if value is not None:
            return round(value, 6)  # the first of equal assemblies wins, whatever the rounding
    return 0.0


def _matching_warnings(pair: Comparison) -> list[str]:
    warnings = []
    if pair.alignment is Alignment.AUTO:
        warnings.append("the residue numbers do not agree with the sequences, so residues were paired by alignment")
    if unmatched := [pair.model.chain_names[chain] for chain in pair.model_groups.unmatched]:
        warnings.append(f"model: no reference chain has the sequence of chain {', '.join(unmatched)}")
    if not pair.has_match:
        warnings.append("model: its chains are only in assemblies that have fewer entities; name one to score it there")
    if pair.mirrored:
        warnings.append(f"model: chain {', '.join(pair.mirrored)} is a mirror image, and counts as missing")
    if apart := np.flatnonzero(pair.model_groups.group_of != pair.candidates.group_of).tolist():
        names = ", ".join(pair.model.chain_names[chain] for chain in apart)
        warnings.append(f"model: chain {names} is a surplus copy that overlaps or lies apart, and was not mapped")
    if pair.model_is_trace:
        warnings.append("model: it is only a trace of CA or C3' atoms, so it has no all-atom score")
    return warnings
