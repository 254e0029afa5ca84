"""Tokens: the unguessable part of a reply address, which names the request."""

import re
import secrets

# Overlapping, since the operator's template may put hexadecimal letters beside the token.
_TOKEN = re.compile(r"(?=([0-9a-f]{32}))")


def new_token() -> str:
    return secrets.token_hex(16)


def reply_address(template: str, token: str) -> str:
    return template.replace("{token}", token)


def tokens_in(address: str) -> list[str]:
    """Whatever in an address could be a token. Mail systems may change the letter case and the domain."""
    return _TOKEN.findall(address.lower())
