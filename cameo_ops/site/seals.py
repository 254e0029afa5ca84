"""The seals of blind calls, byte for byte, for anyone to keep and to verify."""

from typing import Annotated, Any
from urllib.parse import quote

import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Path, Response

from cameo_ops.site.lanes import FILES, turn_in
from cameo_ops.site.visits import Serving
from cameo_ops.store.database import storable
from cameo_ops.store.rows import Call, read_all, read_first
from cameo_ops.store.seals import seal_documents
from cameo_ops.store.tables import call

Number = Annotated[int, Path(ge=1, lt=2**31)]
_SEALED = sa.select(call).where(call.c.is_blind, call.c.seal.is_not(None)).order_by(call.c.round, call.c.number)

router = APIRouter(prefix="/seals", dependencies=[turn_in(FILES)])


@router.get("")
def index(services: Serving) -> list[dict[str, Any]]:
    base = f"{services.settings.site.url}/seals"
    with services.engine.connect() as db:
        return [
            {
                "round": sealed.round,
                "call": sealed.number,
                "supplement": document.supplement,
                "sha256": document.sha256,
                "late": document.is_late,
                "url": f"{base}/{quote(sealed.round)}/{sealed.number}" + (f"/{place}" if place else ""),
            }
            for sealed in read_all(db, Call, _SEALED)
            for place, document in enumerate(seal_documents(db, sealed))
        ]


@router.get("/{round_name}/{number}")
def seal(services: Serving, round_name: str, number: Number) -> Response:
    return supplement(services, round_name, number, 0)


@router.get("/{round_name}/{number}/{place}")
def supplement(services: Serving, round_name: str, number: Number, place: Number) -> Response:
    with services.engine.connect() as db:
        sealed = read_first(db, Call, _SEALED.filter_by(round=storable(round_name), number=number))
        documents = seal_documents(db, sealed) if sealed else []
    if place >= len(documents):
        raise HTTPException(404, "there is no such seal")
    return Response(services.files.get(documents[place].sha256), media_type="application/json")
