"""Templates of pages and plots. All values are escaped."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from cameo_ops.mail import filters

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render(template: str, package: str = __package__, /, **context: Any) -> str:
    """Render a template from the folder `templates` of `package`. Those there can build on those here."""
    return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", _environment(package).get_template(template).render(context))


@cache
def style_sheet(package: str = __package__) -> str:
    return (files(package) / "static" / "style.css").read_text("utf-8")


@cache
def _environment(package: str) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name, "templates") for name in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(filters.FILTERS)
    return templates
