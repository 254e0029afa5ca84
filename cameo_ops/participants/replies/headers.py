"""What a mail's header says: who it is for, who sent it, whether that is verified, and whether a machine did."""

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
_MAX_RESULTS_LENGTH = 4000
_QUOTED = re.compile(r'"[^"();\\]*"')
_COMMENT = re.compile(r"\([^()]*\)")
_RESULT = re.compile(r"\s*([a-z-]+)=([a-z]+)((?:\s+[\w.-]+=\S*)*)\s*")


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
    return ["", *addresses_in(_COMMENT.sub("", str(header.get("From", ""))[:1000]))][-1]


def addresses_in(text: str) -> list[str]:
    """Whatever looks like an address, in lower case."""
    return _ADDRESS.findall(text.lower())


def is_vouched(header: Message, authserv_id: str) -> bool:
    """Whether the mailbox of that id has found a DMARC pass, or a DKIM signature, for the very domain of From.

    It says so in Authentication-Results (RFC 8601). A sender can write such a header too, but the mailbox puts its own
    on top, so no other is read.
    """
    senders = {address for value in header.get_all("From", ()) for address in addresses_in(str(value))}
    if not authserv_id or len(senders) != 1:
        return False
    domain = senders.pop().rpartition("@")[2]
    author, *statements = _without_comments(str(header.get("Authentication-Results", ""))).split(";")
    if author.split() not in ([authserv_id.lower()], [authserv_id.lower(), "1"]):  # the format's version may follow
        return False
    results = [(match[1], match[2], match[3].split()) for match in map(_RESULT.fullmatch, statements) if match]
    if any(method == "dmarc" and result == "fail" for method, result, _ in results):
        return False
    proofs = {"dmarc": {f"header.from={domain}"}, "dkim": {f"header.d={domain}", f"header.i=@{domain}"}}
    return any(result == "pass" and proofs.get(method, set()) & set(facts) for method, result, facts in results)


def _without_comments(value: str) -> str:
    """The value in lower case, without comments and quoted strings. Empty if it is in doubt where those end.

    A mailbox repeats the sender's envelope address in them, which may be made to look like a result.
    """
    if len(value) > _MAX_RESULTS_LENGTH:
        return ""
    text = _QUOTED.sub("", value.lower())
    if '"' in text or "\\" in text:
        return ""
    while (shorter := _COMMENT.sub(" ", text)) != text:
        text = shorter
    return "" if "(" in text or ")" in text else text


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


def mark_too_large(header: bytes, detail: str) -> bytes:
    """What is stored of a mail that was too large to fetch: its header, below a line that says so."""
    return f"X-Cameo-No-Model: {ReplyReason.MAIL_TOO_LARGE} {quote(detail, errors='replace')}\n".encode() + header


def marked_refusal(mail: bytes) -> InputError | None:
    """The refusal that we wrote above a stored mail, if any. Earlier versions noted a program's failure that way."""
    if mark := _MARK.match(mail):
        return InputError(unquote(mark[2].decode("ascii", "replace")), ReplyReason(mark[1].decode()))
    return None
