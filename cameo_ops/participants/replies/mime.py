"""Python's parser of mails, kept within limits and spared the lines of long bodies."""

import itertools
import re
from email import message_from_string
from email.message import Message
from email.utils import collapse_rfc2231_value
from typing import Any

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ReplyReason

MAX_PARTS = 200
MAX_LINES = 5_000_000
MAX_MAIL_DEPTH = 20

# From a line that is no header to the next two hyphens, which may start a boundary, the parser only collects lines.
_BODY = re.compile(r"(\n\r?\n)(?!From )([^\s:-]++\s(?:[^-]++|-(?!-))*+)", re.ASCII)
_STAND_IN = re.compile(r"«(\d+)»")  # no byte of a mail is decoded to these marks
_SHORTEST_BODY = 200  # characters, of one that is set aside
_MOST_BODIES = 10 * MAX_PARTS  # that are looked at, so that a mail of too many parts is refused at once


def parse_mail(mail: bytes) -> Message:
    """Parse a mail as `email.message_from_bytes` does. Raises InputError if it passes a limit.

    The parser's time goes by lines and parts and not by bytes. So it gets one line in the place of each long body.
    """
    if len(mail) > MAX_LINES and max(mail.count(b"\n"), mail.count(b"\r")) > MAX_LINES:
        raise InputError(f"it has over {MAX_LINES:,} lines", ReplyReason.UNREADABLE_MAIL)
    bodies: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        gap, body = found.groups()
        if len(body) < _SHORTEST_BODY:
            return found[0]
        bodies.append(body[:-2])  # the rest may be the line break that belongs to a boundary
        return f"{gap}«{len(bodies) - 1}»{body[-2:]}"

    outline = _BODY.sub(set_aside, mail.decode("ascii", "surrogateescape"), count=_MOST_BODIES)
    message = message_from_string(outline, _class=_BoundedMessage)
    for part in message.walk():
        part.put_back(bodies)
    return message


class _BoundedMessage(Message):
    """Stops the parser as soon as there are too many parts, or they nest too deeply."""

    _payload: Any  # `get_payload` would change the bytes that are not ASCII

    def __init__(self) -> None:
        super().__init__()
        self.depth, self.numbers = 0, itertools.count(1)

    def put_back(self, bodies: list[str]) -> None:
        if isinstance(self._payload, str):
            self._payload = _STAND_IN.sub(lambda found: bodies[int(found[1])], self._payload)

    def attach(self, payload: Any) -> None:
        payload.depth, payload.numbers = self.depth + 1, self.numbers
        if payload.depth > MAX_MAIL_DEPTH:
            raise InputError(f"its parts are nested over {MAX_MAIL_DEPTH} deep", ReplyReason.UNREADABLE_MAIL)
        if next(self.numbers) > MAX_PARTS:
            raise InputError(f"it has too many parts, limit {MAX_PARTS}", ReplyReason.UNREADABLE_MAIL)
        super().attach(payload)

    def get_param(self, param: str, failobj: Any = None, header: str = "content-type", unquote: bool = True) -> Any:
        """A parameter that cannot be decoded is absent, as with wrongly numbered sections or an odd charset."""
        try:
            value = super().get_param(param, failobj, header, unquote)
            if isinstance(value, tuple):
                collapse_rfc2231_value(value)
        except (TypeError, ValueError):
            return failobj
        return value

    def set_raw(self, name: str, value: str) -> None:
        # Parameters are parsed in quadratic time, and "base64 " would be no encoding.
        super().set_raw(name, value[:4000].rstrip())
