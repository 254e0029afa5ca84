"""Registering a server, and confirming the address."""

from typing import Any

from fastapi import APIRouter, Response

from cameo_ops.domain.errors import InputError, NotFoundError
from cameo_ops.site.forms import MAILS, Posted
from cameo_ops.site.pages.server_form import (
    DEFAULTS,
    IDENTITY,
    PROFILE,
    SECTIONS,
    registration_from,
    shown_values,
    typed_values,
)
from cameo_ops.site.visits import Visit, Visiting
from cameo_ops.steps.accounts import applications
from cameo_ops.steps.accounts.links import CONFIRM, read_signed

router = APIRouter()


@router.get("/register")
def show_form(visit: Visiting) -> Response:
    return _form(visit, shown_values(DEFAULTS) | {"owner": visit.visitor.address})


@router.post("/register")
def register(form: Posted) -> Response:
    visit, values = form.visit, typed_values(form, (*IDENTITY, *PROFILE))
    _require_open(visit)
    try:
        registration = registration_from(values)
        if not form.text("agreed"):
            raise InputError("The terms: must be accepted")
    except InputError as error:
        return _form(visit, values, error.message)
    form.throttle(MAILS)
    applications.apply(visit.services, registration)
    return visit.page(
        "message",
        "Check your mail",
        message=f"A link that confirms the registration is on its way to {registration.owner}.",
    )


@router.get(f"/{CONFIRM}/{{token}}")
def show_confirmation(visit: Visiting, token: str) -> Response:
    """Ask the owner to confirm. It changes nothing, since mail filters follow links."""
    application = applications.read_application(visit.services, _number(visit, token))
    if application.confirmed_at:
        return visit.page(
            "message", "Confirmed", message="This registration is confirmed. The operator's decision comes by mail."
        )
    return visit.page("confirm", "Confirm the registration", registration=application.registration)


@router.post(f"/{CONFIRM}/{{token}}")
def confirm(form: Posted, token: str) -> Response:
    applications.confirm(form.visit.services, _number(form.visit, token))
    return form.visit.redirect(f"/{CONFIRM}/{token}")


def _form(visit: Visit, values: dict[str, Any], error: str = "") -> Response:
    _require_open(visit)
    sections = {"The server": IDENTITY} | SECTIONS
    return visit.page(
        "register", "Take part", status=400 if error else 200, sections=sections, values=values, error=error
    )


def _require_open(visit: Visit) -> None:
    if not visit.site.takes_registrations:
        raise NotFoundError("this service takes no registrations")


def _number(visit: Visit, token: str) -> int:
    if not (number := read_signed(visit.services, CONFIRM, token)):
        raise NotFoundError("this link is cut short, or has expired; register again")
    return int(number)
