"""Each round's archive, made while it is sent, and single files."""

from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from fastapi import APIRouter, Path, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from cameo_ops.domain.errors import NotFoundError
from cameo_ops.domain.ids import target_name
from cameo_ops.reports.display.tables import Cell, Table, label
from cameo_ops.reports.rounds import archives
from cameo_ops.reports.rounds.targets import kept_model, target_named
from cameo_ops.site.lanes import FILES, OPEN_ARCHIVES, Turns, turn_in
from cameo_ops.site.visits import Downloading, Visiting, attachment, attachment_headers

Id = Annotated[int, Path(ge=1, lt=2**63)]

router = APIRouter()


@router.get("/downloads")
def index(visit: Visiting) -> Response:
    rows = []
    for round_ in archives.closed_rounds(visit.db, visit.visitor)[::-1]:
        path = f"/downloads/{round_.name}.tar"
        archive = Cell(f"{round_.name}.tar", link=path, data=visit.site.url + path)
        rows.append([Cell(round_.name, link=f"/rounds/{round_.name}"), round_.kind, archive])
    table = Table.of("Archives", map(label, ("round", "kind", "archive")), rows)
    return visit.page("downloads", "Downloads", {"archives": table})


@router.get("/downloads/{name}.tar", dependencies=[turn_in(OPEN_ARCHIVES, "request")])
def archive(visit: Downloading, name: str) -> Response:
    stored = visit.visitor.round_named(visit.db, name)
    if stored not in archives.closed_rounds(visit.db, visit.visitor):
        raise NotFoundError(f"round {stored.name} has no archive until its call has closed")
    members = archives.Archive(visit.db, visit.services.settings, stored, visit.visitor).members(visit.services.files)
    chunks = archives.as_tar(stored.name, members, int(stored.created_at.timestamp()))
    headers = attachment_headers(f"{stored.name}.tar")
    return StreamingResponse(_in_turns(visit.request.app.state.turns, chunks), 200, headers, "application/x-tar")


async def _in_turns(turns: Turns, chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Make each chunk in a turn, and send it outside, so that a slow reader holds none."""
    while True:
        async with turns.take(FILES):
            chunk = await run_in_threadpool(next, chunks, None)
        if chunk is None:
            return
        yield chunk


@router.get("/models/{model_id}/file")
def model(visit: Downloading, model_id: Id) -> Response:
    shown = kept_model(visit.db, model_id, visit.visitor)
    stem = f"{target_name(shown.round, shown.target)}-server{shown.server}-model{shown.rank}"
    return _structure(visit, shown.anonymous_file, stem)


@router.get("/targets/{name}/reference")
def reference(visit: Downloading, name: str) -> Response:
    shown = target_named(visit.db, name, visit.visitor)
    return _structure(visit, shown.reference, f"{shown.name}-reference")


def _structure(visit: Visiting, sha256: str | None, stem: str) -> Response:
    if not sha256:
        raise NotFoundError("there is no such file")
    data = visit.services.files.get(sha256)
    return attachment(data, "text/plain", f"{stem}.{archives.suffix_of(data)}")
