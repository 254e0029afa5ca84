"""The base class of the sections of the settings file, and the checked types of their fields."""

import re
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

Port = Annotated[int, Field(ge=1, le=65535)]
Positive = Annotated[float, Field(gt=0)]


def _mail_address(text: str) -> str:
    """Accept only a bare ASCII address, which is safe in a header and in an SMTP command."""
    if len(text) > 254 or not re.fullmatch(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+", text, re.ASCII):
        raise ValueError("must be a mail address such as name@example.org")
    return text


Address = Annotated[str, AfterValidator(_mail_address)]


def require_web_address(url: str) -> str:
    """Accept an http or https address, or an empty text."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if not url or (parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()):
            return url
    raise ValueError("must look like https://example.org/path")


WebAddress = Annotated[str, AfterValidator(require_web_address)]


class Section(BaseModel):
    """A section of the settings file. It refuses keys that it does not know."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)
