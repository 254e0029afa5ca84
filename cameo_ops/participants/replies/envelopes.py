"""What a mail's header says: who it is for, who sent it, and whether a machine did."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from email.errors import MessageError
from email.header import decode_header, make_header
from email.message import Message
from email.parser import BytesHeaderParser
from urllib.parse import quote, unquote

from cameo_ops.domain.reasons import ReplyReason
from cameo_ops.participants.requests.tokens import tokens_in

MAX_HEADER_BYTES = 100_000

_RECIPIENTS = (
    *("Delivered-To", "X-Delivered-To", "X-Original-To", "Original-Recipient", "Envelope-To", "X-Envelope-To"),
    *("X-Rcpt-To", "Apparently-To", "To", "Cc", "Bcc", "Resent-To", "Resent-Cc", "Received"),
)
_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[\w.-]{1,255}", re.ASCII)
_VERDICT = re.compile(rb"X-Cameo-No-Model: (failure_notice|mail_too_large) (\S*)\r?\n")
_ABSENCE = re.compile(r"\W*(auto(matic)?[ -]?(reply|response)|out of (the )?office)", re.IGNORECASE)
_FAILURE = re.compile(
    r"\b(fail(s|ed|ure)?|error|unable|cannot|can't|could ?n[o']t|not (possible|supported)|aborted|rejected|timed out"
    r"|too (long|short|large)|no (\w+ )?(templates?|models?|predictions?))\b",
    re.IGNORECASE,
)
_RECEIPT = re.compile(
    r"\b(received|queued|accepted|submitted|submission|submitting|started|running|acknowledg\w+|in the queue"
    r"|in progress|being processed|will be (sent|e?-?mailed))\b",
    re.IGNORECASE,
)
_COMPLETION = re.compile(r"(?<!submission )(?<!submission is )\b(finished|completed?|done|ready)\b", re.IGNORECASE)
# What may happen, or has not: "if it fails, write to us", "when it is done", "without errors".
_NO_FACT = re.compile(
    r"\b(if|when|once|in case|should|as soon as|until|may|will be)\b[^.,;:!]*|\b(no|without) errors?\b", re.IGNORECASE
)


def header_of(mail: bytes) -> Message:
    """Quick whatever the mail holds, so that it is safe outside the child process."""
    return BytesHeaderParser().parsebytes(re.split(rb"\n\r?\n", mail[:MAX_HEADER_BYTES], maxsplit=1)[0])


def decoded(value: object) -> str:
    text = " ".join(str(value or "")[:1000].split())
    with suppress(MessageError, LookupError, ValueError):
        return str(make_header(decode_header(text)))
    return text


def recipient_tokens(header: Message) -> list[str]:
    values = (str(value) for name in _RECIPIENTS for value in header.get_all(name, ()))
    return list(dict.fromkeys(token for value in values for token in tokens_in(value)))[:1000]


def sender_of(header: Message) -> str:
    """The last address of From: a display name comes before it, and may look like one."""
    return ["", *addresses_in(re.sub(r"\([^()]*\)", "", str(header.get("From", ""))[:1000]))][-1]


def addresses_in(text: str) -> list[str]:
    """Whatever looks like an address, in lower case."""
    return _ADDRESS.findall(text.lower())


def is_bounce(header: Message) -> bool:
    return (
        header.get_content_type() == "multipart/report"
        or "X-Failed-Recipients" in header
        or sender_of(header).startswith("mailer-daemon@")
    )


def is_auto_reply(header: Message) -> bool:
    """RFC 3834, and the headers that came before it. `auto-generated` is what any prediction server might say."""
    return (
        str(header.get("Auto-Submitted", "")).strip().lower().startswith("auto-replied")
        or str(header.get("Precedence", "")).strip().lower() == "auto_reply"
        or any(name in header for name in ("X-Autoreply", "X-Autorespond"))
        or bool(_ABSENCE.match(decoded(header["Subject"])))
    )


def why_no_model(header: Message, body: str) -> tuple[ReplyReason, str]:
    """What a mail without a model is, and its words. The subject is believed before the body."""
    subject = decoded(header["Subject"])
    words = ": ".join(filter(None, (subject, " ".join(body[:2000].split()))))
    if is_bounce(header) or sender_of(header).startswith("postmaster@"):
        return ReplyReason.BOUNCE, words
    if is_auto_reply(header):
        return ReplyReason.AUTO_REPLY, words
    for text in (subject, words):
        facts = _NO_FACT.sub("", text)
        if _FAILURE.search(facts):
            return ReplyReason.FAILURE_NOTICE, words
        if _COMPLETION.search(facts) and text != subject:  # as with a link in place of the model
            break
        if _RECEIPT.search(text):
            return ReplyReason.ACKNOWLEDGEMENT, words
    return ReplyReason.NO_MODEL, words


def with_verdict(reason: ReplyReason, detail: str, rest: bytes = b"\n") -> bytes:
    """A mail that stands for one that is not there, since a program failed or the mail was too large to fetch."""
    return f"X-Cameo-No-Model: {reason} {quote(detail, errors='replace')}\n".encode() + rest


def verdict_of(mail: bytes) -> tuple[ReplyReason, str] | None:
    found = _VERDICT.match(mail)
    return (ReplyReason(found[1].decode()), unquote(found[2].decode("ascii", "replace"))) if found else None


def attached(name: str, data: bytes) -> bytes:
    """A file as a mail, or as a part of one, with its bytes as they are."""
    disposition = f"Content-Disposition: attachment; filename*=utf-8''{quote(name, safe='', errors='replace')}"
    return f"{disposition}\r\nContent-Type: application/octet-stream\r\n\r\n".encode() + data


def as_mail(files: Mapping[str, bytes]) -> bytes:
    """The same files make the same mail."""
    boundary = b"=_part"
    while any(boundary in data for data in files.values()):
        boundary += hashlib.sha256(b"".join(files.values())).hexdigest()[:32].encode()
    parts = (b"--%b\r\n%b\r\n" % (boundary, attached(name, data)) for name, data in files.items())
    return b'Content-Type: multipart/mixed; boundary="%b"\r\n\r\n%b--%b--\r\n' % (boundary, b"".join(parts), boundary)
