"""`cameo score`: score models against references, with no service.

`pairs` reads a table of pairs, `batch` scores them, and `report` prints.
"""

import gc
import os
from pathlib import Path
from typing import Annotated

import typer

from cameo_ops.cli.common.options import JsonOption
from cameo_ops.cli.score.pairs import Pair, read_pairs, split_names
from cameo_ops.domain.errors import InputError


def command(
    model: Annotated[str | None, typer.Argument(help="A PDB or mmCIF file, gzipped or not.")] = None,
    reference: Annotated[str | None, typer.Argument(help="The experimental structure, in either format.")] = None,
    pairs: Annotated[Path | None, typer.Option(help="A table with the columns model and reference.")] = None,
    scores: Annotated[
        str | None, typer.Option(help="The scores to compute, separated by commas.", show_default="all")
    ] = None,
    alignment: Annotated[str, typer.Option(help="How residues are paired: auto, residue-number or sequence.")] = "auto",
    assembly: Annotated[str, typer.Option(help="The reference's assembly: best, none or an id.")] = "best",
    partner: Annotated[
        list[str] | None,
        typer.Option(help="Reference chains that form one side of an interface, such as H,L, by any of their ids."),
    ] = None,
    short_chains: Annotated[bool, typer.Option(help="Map chains of under 6 amino acids or 4 nucleotides.")] = True,
    model_ligand: Annotated[
        list[str] | None, typer.Option(help="The model's ligands: SDF, MOL2, PDBQT or PDB.")
    ] = None,
    reference_ligand: Annotated[
        list[str] | None, typer.Option(help="The reference's ligands, in the same formats.")
    ] = None,
    compound: Annotated[list[str] | None, typer.Option(help="The InChI or SMILES of a ligand without bonds.")] = None,
    relevant: Annotated[str, typer.Option(help="Component ids that count although listed as additives.")] = "",
    irrelevant: Annotated[str, typer.Option(help="Further component ids that the means leave out.")] = "",
    jobs: Annotated[int, typer.Option(min=1, help="Processes that share the rows of --pairs.")] = 1,
    as_json: JsonOption = False,
) -> None:
    """Score a model against a reference structure.

    With --pairs, scores each row of a table, prints tab-separated text, and exits with 1 if a row failed.
    """
    if (model is not None) if pairs else (reference is None):
        raise InputError("give either MODEL and REFERENCE, or --pairs FILE")
    if pairs and (model_ligand or reference_ligand):
        raise InputError("with --pairs, name the ligand files in the columns model_ligands and reference_ligands")
    rows = read_pairs(pairs) if pairs else []

    # Imported late, so that other commands and a mistyped call do not wait for numba.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads only cost time here
    gc.disable()  # imports make many objects and no garbage
    from cameo_ops.cli.score import batch, report
    from cameo_ops.scoring.options import chosen_alignment, chosen_scores

    gc.freeze()
    gc.enable()
    options = batch.ScoringOptions(
        scores=tuple(chosen_scores(split_names(scores.lower()))) if scores else None,
        alignment=chosen_alignment(alignment),
        assembly=assembly,
        partners=tuple(map(split_names, partner or ())),
        short_chains=short_chains,
        compounds=tuple(compound or ()),
        relevant=split_names(relevant),
        irrelevant=split_names(irrelevant),
    )
    batch.start_process()
    if pairs:
        report.print_rows(rows, batch.score_pairs(options, rows, jobs), options.scores, as_json)
    else:
        of_model, of_reference = tuple(model_ligand or ()), tuple(reference_ligand or ())
        pair = Pair(model or "", reference or "", model_ligands=of_model, reference_ligands=of_reference)
        report.print_pair(pair, batch.score_pair(options, pair), options.scores, as_json)
    gc.freeze()  # or Python spends a fifth of a small job on tidying up numba's objects at exit
