"""Where a recipient switches mails off and on."""

from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, Response

from cameo_ops.mail.letter import OPERATOR_KINDS, OWNER_KINDS
from cameo_ops.mail.rendering import environment
from cameo_ops.site.forms import read_body
from cameo_ops.site.lanes import PAGES, turn_in, turn_of
from cameo_ops.site.visits import Serving
from cameo_ops.steps.mailing.subscriptions import PATH, read_token, switch, switched_off
from cameo_ops.steps.services import Services

_MAX_FORM_BYTES = 4096

# The address is the credential, so it must reach no cache, no other site and no frame.
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
}

router = APIRouter(prefix=PATH)


@router.get("/{token}", dependencies=[turn_in(PAGES)])
def show(services: Serving, token: str) -> HTMLResponse:
    """Show the switches. It changes nothing, since mail filters follow links."""
    return _switches(services, token)


@router.post("/{token}")
async def save(services: Serving, token: str, request: Request) -> Response:
    form = parse_qs((await read_body(request, _MAX_FORM_BYTES)).decode("latin-1"))
    async with turn_of(request, PAGES):
        return await run_in_threadpool(_switches, services, token, form)


def _switches(services: Services, token: str, form: dict[str, list[str]] | None = None) -> HTMLResponse:
    """Store what was posted, if anything, and show the switches."""
    if not (signed := read_token(services, token)):
        return _page(HTTPStatus.NOT_FOUND, address=None)
    address, kind = signed
    is_operator = kind in OPERATOR_KINDS or address == services.settings.smtp.operator.lower()
    kinds = OWNER_KINDS | OPERATOR_KINDS if is_operator else OWNER_KINDS
    if form and "is_form" in form:
        wanted = {offered for offered in kinds if offered in form.get("wanted", ())}
        switch(services, address, on=wanted, off=kinds.keys() - wanted)
    elif form is not None:  # a mail client's one click (RFC 8058), for the link's kind of mail
        switch(services, address, off=[kind])
    off = switched_off(services, address)
    return _page(HTTPStatus.OK, address=address, kinds=kinds, off=off, is_saved=form is not None)


def _page(status: HTTPStatus, **context: Any) -> HTMLResponse:
    page = environment("html").get_template("subscriptions.html.j2").render(context, title="Your mails from cameo-ops")
    return HTMLResponse(page, status, _HEADERS)
