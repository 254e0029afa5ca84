"""What the child process makes for the viewer: two mmCIF files in one frame."""

from collections.abc import Mapping

from cameo_ops.domain.errors import InputError
from cameo_ops.scoring.comparison import Unscored
from cameo_ops.scoring.overlay import overlay
from cameo_ops.steps.workers.job_types import Files
from cameo_ops.steps.workers.mmcif_writer import as_mmcif
from cameo_ops.steps.workers.scoring_jobs import as_paths, prepared_reference


def superposed(
    model: Files, reference: Files, assembly: str | None, lddt: Mapping[str, float | None]
) -> tuple[bytes, bytes]:
    """Return the reference's assembly, and the model on it with 100 times its local lDDT for B-factors."""
    with as_paths(model, "model") as (path, *ligands):
        try:
            observed, placed = overlay(path, list(ligands), prepared_reference(reference), assembly)
        except Unscored as error:
            raise InputError(error.reason.explanation, error.reason) from None
    return as_mmcif("reference", observed, {}), as_mmcif("model", placed, lddt)
