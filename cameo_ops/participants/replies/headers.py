"""What a mail's header says: who it is for, who sent it, and whether a machine did."""

import re
from contextlib import suppress
from email.errors import MessageError
from email.header import decode_header, make_header
from email.message import Message
from email.parser import BytesHeaderParser
from urllib.parse import quote, unquote

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ReplyReason
from cameo_ops.participants.requests.tokens import tokens_in

MAX_HEADER_BYTES = 100_000

_RECIPIENTS = (
    *("Delivered-To", "X-Delivered-To", "X-Original-To", "Original-Recipient", "Envelope-To", "X-Envelope-To"),
    *("X-Rcpt-To", "Apparently-To", "To", "Cc", "Bcc", "Resent-To", "Resent-Cc", "Received"),
)
_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[\w.-]{1,255}", re.ASCII)
_MARK = re.compile(rb"X-Cameo-No-Model: (failure_notice|mail_too_large) (\S*)\r?\n")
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
    """Parse a mail's header. That is quick whatever the mail holds, and so safe outside the worker."""
    return BytesHeaderParser().parsebytes(re.split(rb"\n\r?\n", mail[:MAX_HEADER_BYTES], maxsplit=1)[0])


def decoded(value: object) -> str:
    """A header's value as one line of text, with its encoded words decoded where that is possible."""
    text = " ".join(str(value or "")[:1000].split())
    with suppress(MessageError, LookupError, ValueError):
        return str(make_header(decode_header(text)))
    return text


def recipient_tokens(header: Message) -> list[str]:
    """Whatever could be a token, in any header in which a mail system may name the recipient."""
    values = (str(value) for name in _RECIPIENTS for value in header.get_all(name, ()))
    return list(dict.fromkeys(token for value in values for token in tokens_in(value)))[:1000]


def sender_of(header: Message) -> str:
    """The sender's address, or nothing. It is the last in From, since a display name may look like one too."""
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
    """Whether it is an absence notice, by RFC 3834 or older headers. Any server might say `auto-generated`."""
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


def mark_too_large(header: bytes, detail: str) -> bytes:
    """What is stored of a mail that was too large to fetch: its header, below a line that says so."""
    return f"X-Cameo-No-Model: {ReplyReason.MAIL_TOO_LARGE} {quote(detail, errors='replace')}\n".encode() + header


def marked_refusal(mail: bytes) -> InputError | None:
    """The refusal that we wrote above a stored mail, if any. Earlier versions noted a program's failure that way."""
    if mark := _MARK.match(mail):
        return InputError(unquote(mark[2].decode("ascii", "replace")), ReplyReason(mark[1].decode()))
    return None
