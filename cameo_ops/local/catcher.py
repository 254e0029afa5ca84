"""A mail server that delivers to a folder, for the demo and for a service that has no SMTP server yet."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from email import message_from_bytes, policy
from html import escape
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, Envelope, Session

from cameo_ops.local.ports import LOOPBACK, free_port

INDEX = "index.html"


class _Handler:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        """Keep the mail as .eml, and its HTML part beside it for a browser."""
        content = envelope.original_content or b""
        mail = message_from_bytes(content, policy=policy.default)
        words = re.findall(r"[a-z0-9]+", f"{envelope.rcpt_tos[0].partition('@')[0]} {mail['Subject']}".lower())
        path = self._folder / f"{'-'.join(words)[:100]}-{hashlib.sha256(content).hexdigest()[:8]}.eml"
        path.write_bytes(content)
        if body := mail.get_body(("html",)):
            path.with_suffix(".html").write_text(body.get_content(), encoding="utf-8")
            line = f"{mail['Date']}, to {envelope.rcpt_tos[0]}: {mail['Subject']}"
            with (self._folder / INDEX).open("a", encoding="utf-8") as index:
                index.write(f'<p><a href="{path.stem}.html">{escape(line)}</a></p>\n')
        return "250 Kept"


@contextmanager
def catching(folder: Path) -> Iterator[int]:
    """Run the mail catcher for the block, and yield its port on loopback."""
    if not (folder / INDEX).exists():
        (folder / INDEX).write_text('<!DOCTYPE html>\n<meta charset="utf-8"><title>Mails</title><h1>Mails</h1>\n')
    controller = Controller(_Handler(folder), LOOPBACK, free_port(), ready_timeout=60, server_hostname="localhost")
    controller.start()
    try:
        yield controller.port
    finally:
        controller.stop()
