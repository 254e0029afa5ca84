"""`cameo score`: score models against references, with no service."""

import gc
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cameo_ops.cli.score.pairs import Pair, read_pairs
from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.domain.reasons import explain
from cameo_ops.domain.scores import LIGAND_MEANS, LOCAL_LDDT, SCORES
from cameo_ops.domain.violations import CLASH, Violation, counts_in_words, worst_of

if TYPE_CHECKING:
    from cameo_ops.cli.score.batch import Request
    from cameo_ops.scoring import Result, ScoredLigand

_CATALOGUE = (*SCORES, *LIGAND_MEANS)


def command(
    model: Annotated[str | None, typer.Argument(help="A PDB or mmCIF file, gzipped or not.")] = None,
    reference: Annotated[str | None, typer.Argument(help="The structure to hold it against.")] = None,
    pairs: Annotated[Path | None, typer.Option(help="A table with the columns model and reference.")] = None,
    scores: Annotated[str | None, typer.Option(help="Names, separated by commas.", show_default="all")] = None,
    alignment: Annotated[str, typer.Option(help="How residues are paired: auto, residue-number or sequence.")] = "auto",
    assembly: Annotated[str, typer.Option(help="The reference's assembly: best, none or an id.")] = "best",
    partner: Annotated[
        list[str] | None, typer.Option(help="Reference chains that form one side of an interface, such as H,L.")
    ] = None,
    short_chains: Annotated[bool, typer.Option(help="Map chains of under 6 amino acids or 4 nucleotides.")] = True,
    model_ligand: Annotated[list[str] | None, typer.Option(help="An SDF file with ligands of the model.")] = None,
    reference_ligand: Annotated[list[str] | None, typer.Option(help="The same for the reference.")] = None,
    compound: Annotated[list[str] | None, typer.Option(help="The InChI or SMILES of a ligand without bonds.")] = None,
    relevant: Annotated[str, typer.Option(help="Component ids that count although listed as additives.")] = "",
    irrelevant: Annotated[str, typer.Option(help="Further component ids that the means leave out.")] = "",
    jobs: Annotated[int, typer.Option(min=1, help="Processes that share the rows of --pairs.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
) -> None:
    """Score a model against a reference, or each row of a table. Exits with 1 if a row failed."""
    if (model is not None) if pairs else (reference is None):
        raise InputError("give either MODEL and REFERENCE, or --pairs FILE")
    ours, theirs = tuple(model_ligand or ()), tuple(reference_ligand or ())
    if pairs and (ours or theirs):
        raise InputError("with --pairs, name the SDF files in the columns model_ligands and reference_ligands")
    single = Pair(model or "", reference or "", model_ligands=ours, reference_ligands=theirs)
    rows = read_pairs(pairs) if pairs else [single]

    # Imported late, so that other commands and a mistyped call do not wait for numba.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads only cost time here
    gc.disable()  # imports make many objects and no garbage
    from cameo_ops.cli.score import batch
    from cameo_ops.scoring.options import chosen_alignment, chosen_scores

    gc.freeze()
    gc.enable()
    names = tuple(chosen_scores(_listed(scores.lower()))) if scores else None
    partners = tuple(map(_listed, partner or ()))
    ligands = tuple(compound or ()), _listed(relevant), _listed(irrelevant)
    request = batch.Request(names, chosen_alignment(alignment), assembly, partners, short_chains, *ligands)
    batch.start_process(request)
    if pairs:
        _print_rows(request, rows, jobs, as_json)
    else:
        result = batch.score_pair(request, rows[0])
        print(json.dumps(_record(rows[0], result)) if as_json else _report(result, LOCAL_LDDT.name in (names or ())))
    gc.freeze()  # or Python spends a fifth of a small job on tidying up numba's objects at exit


def _listed(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def _print_rows(request: "Request", rows: list[Pair], jobs: int, as_json: bool) -> None:
    from cameo_ops.cli.score.batch import score_pairs

    columns = [name for name in request.scores or (entry.name for entry in _CATALOGUE) if name != LOCAL_LDDT.name]
    if not as_json:
        print("model", "reference", *columns, sep="\t")
    failed = 0
    for pair, outcome in zip(rows, score_pairs(request, rows, jobs), strict=True):
        record = _record(pair, outcome)
        if isinstance(outcome, InputError):
            failed += 1
            print(f"cameo: {outcome}", file=sys.stderr)
        if as_json:
            print(json.dumps(record), flush=True)
            continue
        for warning in record.get("warnings", ()):
            print(f"cameo: {pair.model}: {warning}", file=sys.stderr)
        values = {name: f"{value:.3f}" for name, value in record["scores"].items()} | record["unscored"]
        print(pair.model, pair.reference, *(values.get(name) or record["reason"] for name in columns), sep="\t")
    if failed:
        raise CameoError(f"{failed} of {len(rows)} rows could not be scored")


def _record(pair: Pair, outcome: "Result | InputError") -> dict[str, Any]:
    names = {"model": pair.model, "reference": pair.reference}
    if isinstance(outcome, InputError):
        return {**names, "error": outcome.message, "reason": outcome.reason, "scores": {}, "unscored": {}}
    parts = {
        key: list(map(vars, getattr(outcome, key))) for key in ("interfaces", "ligands", "chain_ligands", "violations")
    }
    record = {**names, **vars(outcome), **parts}
    del record["mapped_local_lddt"]  # it would double the output, and mostly equals local_lddt
    return record


def _report(result: "Result", with_residues: bool) -> str:
    units = {entry.name: entry.unit or "" for entry in _CATALOGUE}
    lines = [f"{name:<20} {value:.3f} {units[name]}".rstrip() for name, value in result.scores.items()]
    if with_residues:
        lines += [f"{key:<20} {'-' if value is None else f'{value:.3f}'}" for key, value in result.local_lddt.items()]
    lines += [""] * bool(lines and result.unscored)
    for reason, names in _by_reason(result.unscored):
        lines += [f"{explain(reason)} ({reason})", f"  no {names}"]
    mapping = ", ".join(f"{ours} = {theirs}" for ours, theirs in result.chain_mapping.items())
    lines += ["", f"Assembly: {result.assembly or 'none'}", f"Chains (reference = model): {mapping}"]
    for interface in result.interfaces:
        shown = [name for name in ("dockq", "fnat", "irmsd", "lrmsd") if name in interface.scores]
        values = ", ".join(f"{name} {interface.scores[name]:.3f}" for name in shown)
        verdict = f"{values}, {interface.capri_class}" if shown else interface.unscored["dockq"]
        lines.append(f"Interface {'/'.join(interface.reference_chains)}, {interface.kind}: {verdict}")
    lines += map(_ligand_line, (*result.ligands, *result.chain_ligands))
    if shown_violations := worst_of(result.violations):
        is_cut = len(shown_violations) < sum(result.violation_counts.values())
        note = ". The worst follow, and --json lists more" * is_cut
        lines.append(f"Stereochemistry that costs lDDT: {counts_in_words(result.violation_counts)}{note}")
        lines += map(_violation_line, shown_violations)
    return "\n".join([*lines, *(f"Warning: {warning}" for warning in result.warnings)])


def _violation_line(found: Violation) -> str:
    expected = f"{'at least' if found.kind == CLASH else 'ideally'} {found.expected:.2f}"
    return f"  {found.kind:<5} {' - '.join(found.atoms)}: {found.value:.2f} {found.unit}, {expected}"


def _by_reason(unscored: dict[str, str]) -> list[tuple[str, str]]:
    reasons = dict.fromkeys(unscored.values())
    return [(reason, ", ".join(name for name in unscored if unscored[name] == reason)) for reason in reasons]


def _ligand_line(ligand: "ScoredLigand") -> str:
    title = ", ".join(filter(None, [ligand.reference, ligand.component, "" if ligand.relevant else "not relevant"]))
    partner = ligand.model or ligand.contact_model
    values = [f"{name} {value:.3f}" for name, value in ligand.scores.items()]
    values += [f"fails {check}" for check in ligand.failed_checks]
    absent = [f"no {names} ({reason})" for reason, names in _by_reason(ligand.unscored)]
    return (
        f"Ligand {title}{f' = {partner}' if partner else ''}: {'; '.join(filter(None, [', '.join(values), *absent]))}"
    )
