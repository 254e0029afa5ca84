"""What the child process does to score a model, or to superpose it on its reference for the viewer."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import WorkerReason
from cameo_ops.fileio.temporary import temporary_files
from cameo_ops.scoring import Reference, Result, prepare_reference, score
from cameo_ops.scoring.comparison import Unscored
from cameo_ops.scoring.overlay import overlay, shape_of
from cameo_ops.scoring.polymers.cad import import_without_adapters
from cameo_ops.steps.workers.job_types import Files, ReferenceFiles
from cameo_ops.steps.workers.mmcif_writer import as_mmcif

_prepared: dict[ReferenceFiles, Reference] = {}  # the last one: a batch comes target by target


def score_model(model: Files, reference: ReferenceFiles, compounds: Sequence[str] = ()) -> Result:
    """Score a model against a reference. `compounds` are the announced ligands, as SMILES or InChI.

    A ligand that cannot be read was refused when it came, and the model counts without it.
    """
    import_without_adapters()
    prepared = _accepted_reference(reference)
    with _as_paths(model, "model") as (path, *ligands):
        return score(path, prepared, model_ligands=ligands, compounds=compounds, skip_bad_ligands=True)


def reference_as_model(reference: ReferenceFiles) -> Files:
    """Return a perfect model: the reference's largest assembly with its ligands."""
    largest = max(_accepted_reference(reference).assemblies, key=lambda assembly: len(assembly.polymers.xyz))
    return (as_mmcif("control", shape_of(largest), {}),)


def superposed(
    model: Files, reference: ReferenceFiles, assembly: str | None, lddt: Mapping[str, float | None]
) -> tuple[bytes, bytes]:
    """Return the reference's assembly, and the model on it with 100 times its local lDDT for B-factors."""
    with _as_paths(model, "model") as (path, *ligands):
        try:
            observed, placed = overlay(path, list(ligands), prepared_reference(reference), assembly)
        except Unscored as error:
            raise InputError(error.reason.explanation, error.reason) from None
    return as_mmcif("reference", observed, {}), as_mmcif("model", placed, lddt)


def _accepted_reference(reference: ReferenceFiles) -> Reference:
    """Prepare a reference that we took once. A refusal now, as after an upgrade, is our fault and no miss."""
    try:
        return prepared_reference(reference)
    except InputError as error:
        raise InputError(error.message, WorkerReason.CRASHED) from None


def prepared_reference(reference: ReferenceFiles) -> Reference:
    """Prepare a reference for scoring, unless it is the last one again."""
    if reference not in _prepared:
        _prepared.clear()  # first, so that two large references are never in memory together
        with _as_paths(reference.files, "reference") as (path, *ligands):
            _prepared[reference] = prepare_reference(path, ligands=ligands, sequences=reference.sequences)
    return _prepared[reference]


def _as_paths(files: Files, name: str) -> AbstractContextManager[list[Path]]:
    """The structure and its ligands as temporary files, which results and errors will call by `name`."""
    return temporary_files({f"{name}_ligand_{n}.sdf" if n else name: data for n, data in enumerate(files)})
