"""Opening a stored reply, whether it is a mail or a bundle. It is another's work, so this runs in a worker."""

import re
from collections.abc import Callable, Sequence
from email.message import Message
from itertools import islice
from typing import TypeVar, TypeVarTuple

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ReplyReason
from cameo_ops.participants.replies import headers
from cameo_ops.participants.replies.bundles import read_bundle
from cameo_ops.participants.replies.unpacking import ReplyFile, unpack_bundle, unpack_mail

Arguments = TypeVarTuple("Arguments")
Contents = TypeVar("Contents")

_TITLE = re.compile(rb"_\d{8}_(?:full|model\d{1,18})_\d{1,9}(?!\d)", re.IGNORECASE)
_MOST_TITLES = 200


def read_reply(
    stored: bytes, reader: Callable[[list[ReplyFile], *Arguments], Contents | None], *arguments: *Arguments
) -> Contents:
    """Open a reply, and return what a task's `reader` finds in its files. Raises InputError if that is nothing."""
    if bundle := read_bundle(stored):
        if not bundle.files:
            raise InputError(bundle.failure, ReplyReason.FAILURE_NOTICE)
        header, files = Message(), unpack_bundle(bundle)
    else:
        if refusal := headers.marked_refusal(stored):
            raise refusal
        header = headers.header_of(stored)
        files = [] if headers.is_bounce(header) else unpack_mail(stored)  # a bounce may return the model
    if files and (contents := reader(files, *arguments)):
        return contents
    raise _no_model(header, files)


def _no_model(header: Message, files: Sequence[ReplyFile]) -> InputError:
    body = next((file.data for file in files if file.is_body), b"")
    reason, words = headers.why_no_model(header, body[:2000].decode(errors="replace"))
    if names := ", ".join(file.name for file in files if file.name):
        words = f"no atoms in PDB or mmCIF format in {names[:200]}. {words}".removesuffix(". ")
    return InputError(words, reason)


def titles_in(mail: bytes) -> list[str]:
    """Whatever in a mail ends like a request's title, in lower case and with the text before it.

    If the subject has a title, nothing else is searched.
    """
    subject = headers.decoded(headers.header_of(mail)["Subject"]).encode(errors="replace")
    texts = [subject]
    if not _TITLE.search(subject):
        texts = [mail[: headers.MAX_HEADER_BYTES]]
        texts += [text for file in unpack_mail(mail) for text in (file.name.encode(errors="replace"), file.data)]
    titles = (
        text[max(0, title.start() - 100) : title.end()].decode(errors="replace").lower()
        for text in texts
        for title in islice(_TITLE.finditer(text), _MOST_TITLES)
    )
    return list(dict.fromkeys(titles))[:_MOST_TITLES]
