"""A model and its reference in Mol*: the frame's page, and the two superposed files."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from cachetools import TTLCache
from fastapi import APIRouter, Response

from cameo_ops.domain.errors import NotFoundError
from cameo_ops.reports.rounds.targets import kept_model, round_targets
from cameo_ops.site.assets import MOLSTAR
from cameo_ops.site.downloads import Id
from cameo_ops.site.lanes import VIEWER, turn_in
from cameo_ops.site.visits import Visit, Visiting, attachment, html, visit_in
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.job_types import ReferenceFiles
from cameo_ops.steps.workers.jobs import scoring_jobs
from cameo_ops.wwpdb.download import is_url

_TIME_LIMIT_SECONDS = 60
_REFERENCE_COLOUR = "#9aa3ad"

_Superposing = Annotated[Visit, visit_in(turn_in(VIEWER))]

router = APIRouter(prefix="/models/{model_id}")
_superposed_files: TTLCache[tuple[Any, ...], tuple[bytes, bytes]] = TTLCache(
    200_000_000, 600, getsizeof=lambda both: sum(map(len, both))
)


@router.get("/viewer")
def viewer(visit: Visiting, model_id: Id) -> Response:
    kept_model(visit.db, model_id, visit.visitor)
    location = visit.site.molstar.rstrip("/")
    folder = location if is_url(location) else f"{visit.site.prefix}/static"
    scene = _scene(f"{visit.site.prefix}/models/{model_id}/superposed")
    response = html(visit.request, "viewer", "Viewer", visit.visitor, molstar=folder, hashes=MOLSTAR, scene=scene)
    origin = "://".join(urlsplit(location)[:2]) if is_url(location) else ""
    response.headers["Content-Security-Policy"] = (
        f"default-src 'none'; script-src 'self' 'unsafe-eval' {origin}; style-src 'self' 'unsafe-inline' {origin}; "
        "connect-src 'self' data: blob:; img-src 'self' data: blob:; worker-src blob:; frame-ancestors 'self'"
    )
    return response


@router.get("/superposed/{part}.cif")
def superposed(visit: _Superposing, model_id: Id, part: Literal["reference", "model"]) -> Response:
    model = kept_model(visit.db, model_id, visit.visitor)
    (target,) = round_targets(visit.db, model.round, model.target)
    if not (model.evaluation and model.anonymous_file and target.reference):
        raise NotFoundError("this model has not been scored")
    of_model = (model.anonymous_file, *filter(None, [model.anonymous_ligands]))
    of_reference = (target.reference, *(target.ligand_files or ()))
    if not (both := _superposed_files.get(key := (of_model, of_reference, model.evaluation))):
        predicted, observed = (tuple(map(visit.services.files.get, hashes)) for hashes in (of_model, of_reference))
        reference, lddt = ReferenceFiles(observed, target.sequences), model.lddt_by_residue()
        with Worker(_TIME_LIMIT_SECONDS) as worker:
            both = worker.call(scoring_jobs.superposed, predicted, reference, model.assembly, lddt)
        if _superposed_files.getsizeof(both) <= _superposed_files.maxsize:
            _superposed_files[key] = both
    return attachment(both[part == "model"], "text/plain", f"{part}.cif")


def _scene(folder: str) -> dict[str, Any]:
    """Describe what Mol* is to draw, in MolViewSpec."""

    def node(kind: str, *children: dict[str, Any], **params: Any) -> dict[str, Any]:
        return {"kind": kind, "params": params, "children": children}

    def structure(name: str, *children: dict[str, Any]) -> dict[str, Any]:
        parsed = node("parse", node("structure", *children, type="model"), format="mmcif")
        return node("download", parsed, url=f"{folder}/{name}.cif")

    def drawn(selector: str, shape: str, *looks: dict[str, Any]) -> dict[str, Any]:
        return node("component", node("representation", *looks, type=shape), selector=selector)

    grey, green = node("color", color=_REFERENCE_COLOUR), node("color", color="#2f9e62")
    by_residue = {"schema": "residue", "category_name": "local_lddt"}
    reference = structure(
        "reference",
        drawn("polymer", "cartoon", grey, node("opacity", opacity=0.55)),
        drawn("ligand", "ball_and_stick", grey),
    )
    model = structure(
        "model",
        drawn("polymer", "cartoon", node("color_from_source", field_name="color", **by_residue)),
        drawn("ligand", "ball_and_stick", green),
        node("tooltip_from_source", field_name="tooltip", **by_residue),
    )
    return {"kind": "single", "metadata": {"version": "1"}, "root": {"kind": "root", "children": [reference, model]}}
