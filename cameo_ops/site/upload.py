"""Models by HTTP upload. The token of the reply address is the key."""

import asyncio
import logging
import tempfile
from typing import IO, Any

import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Request
from starlette.requests import ClientDisconnect

from cameo_ops.reports.rounds.requests import verdicts
from cameo_ops.site.lanes import STORING, TOKENS, UPLOADS, turn_in, turn_of
from cameo_ops.site.visits import Serving
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.services import Services
from cameo_ops.store.tables import message

log = logging.getLogger(__name__)

_SPOOL_BYTES = 256_000
_PAUSE_SECONDS = 300

router = APIRouter(prefix="/upload/{token}")


@router.api_route("", methods=["POST", "PUT"], status_code=202)
async def upload(services: Serving, token: str, request: Request, name: str = "") -> dict[str, Any]:
    async with turn_of(request, TOKENS):
        request_id = await asyncio.to_thread(_request_of, services, token)
    if request.app.state.turns.is_full(UPLOADS):
        raise _refusal(503, f"{UPLOADS.at_once} uploads are in progress; try again later")
    async with turn_of(request, UPLOADS):
        with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
            await _read_into(spool, request, services.settings.intake.max_bytes)
            async with turn_of(request, STORING):
                kind = request.headers.get("content-type", "")
                return await asyncio.to_thread(_store, services, request_id, spool, kind, name)


@router.get("", dependencies=[turn_in(TOKENS)])
def replies(services: Serving, token: str) -> list[dict[str, Any]]:
    of_request = message.c.request == _request_of(services, token)
    with services.engine.connect() as db:
        return [verdict.record() for verdict in verdicts(db, of_request)]


def _refusal(status: int, cause: str) -> HTTPException:
    log.warning("Refused an upload: %s", cause)
    return HTTPException(status, cause)


def _request_of(services: Services, token: str) -> int:
    if (request_id := intake.find_request(services, token[:300])) is None:
        raise _refusal(404, "no request has this token")
    return request_id


async def _read_into(spool: IO[bytes], request: Request, limit: int) -> None:
    too_large = f"it is larger than the limit of {limit / 10**6:g} MB"
    if int(request.headers.get("content-length", 0)) > limit:
        raise _refusal(413, too_large)
    chunks = request.stream()
    try:
        while (chunk := await asyncio.wait_for(anext(chunks, None), _PAUSE_SECONDS)) is not None:
            if spool.tell() + len(chunk) > limit:
                raise _refusal(413, too_large)
            spool.write(chunk)
    except (TimeoutError, ClientDisconnect):
        raise _refusal(408, "it broke off") from None
    if not spool.tell():
        raise _refusal(400, "it is empty")


def _store(services: Services, request_id: int, spool: IO[bytes], content_type: str, name: str) -> dict[str, Any]:
    spool.seek(0)
    try:
        message_id = intake.receive_upload(services, request_id, spool.read(), content_type, name[:200])
    except intake.FloodError as error:
        raise HTTPException(429, str(error)) from None
    with services.engine.connect() as db:
        received_at = db.scalars(sa.select(message.c.received_at).where(message.c.id == message_id)).one()
    return {"reply": message_id, "received_at": received_at.isoformat()}
