"""Whether the mailbox has verified a mail's sender, by its Authentication-Results header (RFC 8601)."""

import re
from email.message import Message

from cameo_ops.participants.replies.headers import addresses_in

_MAX_LENGTH = 4000
_QUOTED = re.compile(r'"[^"();\\]*"')
_COMMENT = re.compile(r"\([^()]*\)")
_RESULT = re.compile(r"\s*([a-z-]+)=([a-z]+)((?:\s+[\w.-]+=\S*)*)\s*")


def is_vouched(header: Message, authserv_id: str) -> bool:
    """Whether the mailbox of that id has found a DMARC pass, or a DKIM signature, for the very domain of From.

    A sender can write such a header too. The mailbox puts its own on top, so no other is read.
    """
    senders = {address for value in header.get_all("From", ()) for address in addresses_in(str(value))}
    if not authserv_id or len(senders) != 1:
        return False
    domain = senders.pop().rpartition("@")[2]
    author, *statements = _bare(str(header.get("Authentication-Results", ""))).split(";")
    if author.split() not in ([authserv_id.lower()], [authserv_id.lower(), "1"]):  # the format's version may follow
        return False
    results = [(match[1], match[2], match[3].split()) for match in map(_RESULT.fullmatch, statements) if match]
    if any(method == "dmarc" and result == "fail" for method, result, _ in results):
        return False
    proofs = {"dmarc": {f"header.from={domain}"}, "dkim": {f"header.d={domain}", f"header.i=@{domain}"}}
    return any(result == "pass" and proofs.get(method, set()) & set(facts) for method, result, facts in results)


def _bare(value: str) -> str:
    """The value in lower case, without comments and quoted strings. Empty if it is in doubt where those end.

    A mailbox repeats the sender's envelope address in them, which may be made to look like a result.
    """
    if len(value) > _MAX_LENGTH:
        return ""
    text = _QUOTED.sub("", value.lower())
    if '"' in text or "\\" in text:
        return ""
    while (shorter := _COMMENT.sub(" ", text)) != text:
        text = shorter
    return "" if "(" in text or ")" in text else text
