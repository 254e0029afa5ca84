"""A connection to the mailbox, which is only ever read."""

import imaplib
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import imap_tools
from imap_tools.errors import ImapToolsError

from cameo_ops.mail.oauth import xoauth2
from cameo_ops.settings import Imap

TIMEOUT_SECONDS = 60
ERRORS = (imaplib.IMAP4.error, ImapToolsError, ConnectionError)

_JUNK_NAME = re.compile(r"(^|[./])(junk|spam|junk e-?mail|bulk mail)$", re.IGNORECASE)
_BATCH = 500


@dataclass(frozen=True)
class Listed:
    """A mail as the mailbox lists it, before its bytes are fetched."""

    uid: int
    size: int
    received_at: datetime  # the mailbox's INTERNALDATE


class Mailbox:
    """An IMAP session that has logged in."""

    def __init__(self, box: imap_tools.BaseMailBox) -> None:
        self._box = box

    def folders(self, named: tuple[str, ...]) -> tuple[list[str], list[str]]:
        """Return the folders to read, and those of the named ones that do not exist.

        The junk folder is always read. It is known by its flag (RFC 6154) or its name.
        """
        flags = {folder.name: [flag.lower() for flag in folder.flags] for folder in self._box.folder.list()}
        present = [name for name in flags if "\\noselect" not in flags[name]]
        spelling = {name.lower(): name for name in present} | {name: name for name in present}
        found = [spelling.get(name) or spelling.get(name.lower()) for name in named]
        junk = [name for name in present if "\\junk" in flags[name] or _JUNK_NAME.search(name)]
        missing = [name for name in named if name.lower() not in spelling]
        return list(dict.fromkeys(filter(None, found + junk))), missing

    def open(self, folder: str) -> int:
        """Open a folder for reading, and return its UIDVALIDITY."""
        self._box.folder.set(folder, readonly=True)
        return int(self._box.client.response("UIDVALIDITY")[1][-1] or 0)

    def after(self, uid: int, since: date | None) -> Iterator[Listed]:
        """List the open folder's mails that follow this UID, in order."""
        criteria = f"UID {uid + 1}:*" + (f" {imap_tools.AND(date_gte=since)}" if since else "")
        # `n:*` always includes the last mail, even if n is past it.
        uids = sorted(later for later in map(int, self._box.uids(criteria, charset=None)) if later > uid)
        for start in range(0, len(uids), _BATCH):
            lines = self._fetch(",".join(map(str, uids[start : start + _BATCH])), "(UID RFC822.SIZE INTERNALDATE)")
            yield from sorted(filter(None, map(_listed, lines)), key=lambda listed: listed.uid)

    def read(self, uid: int, only_header: bool) -> bytes | None:
        """Fetch a mail's bytes, or None if it has been deleted meanwhile."""
        answer = self._fetch(str(uid), f"(BODY.PEEK[{'HEADER' if only_header else ''}])")
        return next((item[1] for item in answer if isinstance(item, tuple)), None)

    def _fetch(self, uids: str, items: str) -> list[Any]:
        status, answer = self._box.client.uid("FETCH", uids, items)
        if status != "OK":
            raise ConnectionError(f"the mailbox refused to hand over mail: {answer}")
        return answer


def _listed(line: bytes | None) -> Listed | None:
    """Parse a line of a FETCH. Returns None for news of other mails' flags, which a mailbox may slip in."""
    text = (line or b"").decode()
    uid, size, moment = (re.search(item, text) for item in (r"UID (\d+)", r"SIZE (\d+)", r'INTERNALDATE "(.+?)"'))
    if not (uid and size and moment):
        return None
    return Listed(int(uid[1]), int(size[1]), parsedate_to_datetime(moment[1].replace("-", " ", 2)))


@contextmanager
def connect(settings: Imap, home: Path) -> Iterator[Mailbox]:
    """Log in to the mailbox. Any failure, also within the block, raises OSError."""
    try:
        address, context = (settings.host, settings.port, TIMEOUT_SECONDS), ssl.create_default_context()
        box: imap_tools.BaseMailBox
        if settings.security == "tls":
            box = imap_tools.MailBox(*address, ssl_context=context)
        elif settings.security == "starttls":
            box = imap_tools.MailBoxStartTls(*address, ssl_context=context)
        else:
            box = imap_tools.MailBoxUnencrypted(*address)
    except (imaplib.IMAP4.error, ImapToolsError, ValueError) as error:
        raise ConnectionError(str(error)) from error
    try:
        _log_in(box, settings, home)
        yield Mailbox(box)
        with suppress(imaplib.IMAP4.error, OSError):
            box.client.logout()
    except (imaplib.IMAP4.error, ImapToolsError) as error:
        raise ConnectionError(" ".join(str(error).split())) from error
    finally:
        with suppress(OSError):
            box.client.shutdown()


def _log_in(box: imap_tools.BaseMailBox, settings: Imap, home: Path) -> None:
    password = settings.password.get_secret_value()
    if settings.oauth_token_url:
        # A refusal comes as a challenge, which wants an empty answer.
        answers = iter([xoauth2(settings, home).encode()])
        box.client.authenticate("XOAUTH2", lambda _: next(answers, b""))
    elif (settings.user + password).isascii():
        box.login(settings.user, password, initial_folder=None)
    else:
        box.login_utf8(settings.user, password, initial_folder=None)
