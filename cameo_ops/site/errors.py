"""What a visitor is told when a request cannot be served: a page for a browser, JSON for a program."""

import logging
from http import HTTPStatus

import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from cameo_ops.domain.errors import CameoError, GoneError, InputError, NotFoundError, TooManyError
from cameo_ops.reports.visibility import STRANGER
from cameo_ops.site.visits import HEADERS, html
from cameo_ops.store.files import DamagedFileError

log = logging.getLogger(__name__)


def handle(app: FastAPI) -> None:
    """Make the app answer our errors with their status and message."""
    for kind in (CameoError, HTTPException, RequestValidationError, sa.exc.OperationalError):
        app.add_exception_handler(kind, _answer)


def _answer(request: Request, error: Exception) -> Response:
    status, message = _cause(error)
    if "text/html" in request.headers.get("accept", ""):
        sentence = message if message[:1].isupper() else f"{message[:1].upper()}{message[1:]}."
        return html(request, "message", HTTPStatus(status).phrase, STRANGER, status, message=sentence, is_error=True)
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status, HEADERS)


def _cause(error: Exception) -> tuple[int, str]:
    match error:
        case GoneError():
            return 410, error.message
        case NotFoundError():
            return 404, error.message
        case TooManyError():
            return 429, error.message
        case InputError():
            return 400, error.message
        case DamagedFileError():
            log.error("%s", error)
            return 503, f"our copy of this file is damaged, and waits for its repair ({error.reason})"
        case CameoError():  # its message is for the operator, and may name paths
            log.error("%s", error)
            return 503, "this cannot be served at present; try again later"
        case HTTPException():
            return error.status_code, "there is no such page" if error.detail == "Not Found" else error.detail
        case RequestValidationError():
            return 422, "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors())
    log.error("The database does not answer: %s", error)
    return 503, "the database does not answer; try again in a minute"
