"""What `cameo score` prints: a report on one pair, or a line for each row of a table."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from cameo_ops.cli.common.output import progress
from cameo_ops.cli.score.pairs import Pair
from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.domain.reasons import explain, in_words, spell_out
from cameo_ops.domain.scores import LIGAND_MEANS, MODEL_SCORES, RESIDUE_SCORES
from cameo_ops.domain.violations import CLASH, Violation, counts_in_words, worst_of
from cameo_ops.scoring import Interface, Result, ScoredChain, ScoredLigand

_CATALOGUE = (*MODEL_SCORES, *LIGAND_MEANS)
_OF_RESIDUES = [score.name for score in RESIDUE_SCORES]


def print_pair(pair: Pair, result: Result, scores: Sequence[str] | None, as_json: bool) -> None:
    """Print one pair's result. The scores of residues are listed only if `scores` asks for them by name."""
    of_residues = [name for name in _OF_RESIDUES if name in (scores or ())]
    print(json.dumps(_record(pair, result)) if as_json else _report(result, of_residues))


def print_rows(
    pairs: Sequence[Pair], outcomes: Iterable[Result | InputError], scores: Sequence[str] | None, as_json: bool
) -> None:
    """Print each row as it is scored, and raise at the end if any failed.

    Programs read the tab-separated text too, so like JSON it gives reasons by their codes.
    """
    columns = [name for name in scores or (score.name for score in _CATALOGUE) if name not in _OF_RESIDUES]
    if not as_json:
        print("model", "reference", *columns, sep="\t")
    failed = 0
    for pair, outcome in zip(pairs, outcomes, strict=True):
        record = _record(pair, outcome)
        if isinstance(outcome, InputError):
            failed += 1
            progress(f"cameo: {outcome if as_json else spell_out(str(outcome))}")
        if as_json:
            print(json.dumps(record), flush=True)
            continue
        for warning in record.get("warnings", ()):
            progress(f"cameo: {pair.model}: {spell_out(warning)}")
        values = {name: f"{value:.3f}" for name, value in record["scores"].items()} | record["unscored"]
        print(pair.model, pair.reference, *(values.get(name) or record["reason"] for name in columns), sep="\t")
    if failed:
        raise CameoError(f"{failed} of {len(pairs)} rows could not be scored")


def _record(pair: Pair, outcome: Result | InputError) -> dict[str, Any]:
    names = {"model": pair.model, "reference": pair.reference}
    if isinstance(outcome, InputError):
        return {**names, "error": outcome.message, "reason": outcome.reason, "scores": {}, "unscored": {}}
    record = names | vars(outcome)
    for key in ("chains", "interfaces", "antibody_interfaces", "ligands", "chain_ligands", "violations"):
        record[key] = list(map(vars, record[key]))
    del record["mapped_local_lddt"]  # it would double the output, and mostly equals local_lddt
    return record


def _report(result: Result, of_residues: Sequence[str]) -> str:
    units = {score.name: score.unit or "" for score in _CATALOGUE}
    lines = [f"{name:<20} {value:.3f} {units[name]}".rstrip() for name, value in result.scores.items()]
    lines += _residue_lines(result, of_residues)
    if lines and result.unscored:
        lines.append("")
    for reason, names in _by_reason(result.unscored).items():
        lines += [explain(reason), f"  no {names}"]
    mapping = ", ".join(f"{reference} = {model}" for reference, model in result.chain_mapping.items())
    lines += ["", f"Assembly: {result.assembly or 'none'}", f"Chains (reference = model): {mapping}"]
    lines += map(_chain_line, result.chains if len(result.chains) > 1 else ())  # one alone is the whole model
    lines += (_interface_line("Interface", interface) for interface in result.interfaces)
    lines += (_interface_line("Antibody interface", interface) for interface in result.antibody_interfaces)
    lines += map(_ligand_line, (*result.ligands, *result.chain_ligands))
    if worst := worst_of(result.violations):
        note = ". The worst follow, and --json lists more" if len(worst) < sum(result.violation_counts.values()) else ""
        lines.append(f"Stereochemistry that costs lDDT: {counts_in_words(result.violation_counts)}{note}")
        lines += map(_violation_line, worst)
    return "\n".join([*lines, *(f"Warning: {spell_out(warning)}" for warning in result.warnings)])


def _residue_lines(result: Result, names: Sequence[str]) -> list[str]:
    """Return a line for each residue with a column for each of these scores, under a heading if there are several."""
    columns = {name: values for name in names if (values := getattr(result, name))}
    rows = [["residue", *columns]] if len(names) > 1 and columns else []
    for key in next(iter(columns.values()), ()):
        rows.append([key, *("-" if values[key] is None else f"{values[key]:.3f}" for values in columns.values())])
    return [" ".join(f"{cell:<20}" for cell in row).rstrip() for row in rows]


def _by_reason(unscored: dict[str, str]) -> dict[str, str]:
    """Return for each reason the names of the scores that lack a value because of it."""
    return {reason: ", ".join(name for name in unscored if unscored[name] == reason) for reason in unscored.values()}


def _chain_line(chain: ScoredChain) -> str:
    return f"Chain {chain.reference_chain}: {_values_and_reasons(chain)}"


def _interface_line(title: str, interface: Interface) -> str:
    shown = [name for name in ("dockq", "fnat", "irmsd", "lrmsd", "ilddt", "cad_lt") if name in interface.scores]
    values = ", ".join(f"{name} {interface.scores[name]:.3f}" for name in shown)
    verdict = f"{values}, {interface.capri_class}" if shown else in_words(interface.unscored["dockq"])
    return f"{title} {'/'.join(interface.reference_chains)}, {interface.kind}: {verdict}"


def _ligand_line(ligand: ScoredLigand) -> str:
    title = ", ".join(filter(None, [ligand.reference, ligand.component, "" if ligand.relevant else "not relevant"]))
    if partner := ligand.model or ligand.contact_model:
        title += f" = {partner}"
    return f"Ligand {title}: {_values_and_reasons(ligand, ligand.failed_checks)}"


def _values_and_reasons(scored: ScoredChain | ScoredLigand, failed_checks: Sequence[str] = ()) -> str:
    values = [f"{name} {value:.3f}" for name, value in scored.scores.items()]
    values += [f"fails {check}" for check in failed_checks]
    absent = [f"no {names} ({in_words(reason)})" for reason, names in _by_reason(scored.unscored).items()]
    return "; ".join(filter(None, [", ".join(values), *absent]))


def _violation_line(violation: Violation) -> str:
    expected = f"{'at least' if violation.kind == CLASH else 'ideally'} {violation.expected:.2f}"
    return f"  {violation.kind:<5} {' - '.join(violation.atoms)}: {violation.value:.2f} {violation.unit}, {expected}"
