"""Access tokens for XOAUTH2, by the refresh-token or the client-credentials grant of RFC 6749."""

import hashlib
import time
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import httpx

from cameo_ops.fileio.writing import write_private
from cameo_ops.settings import default_home
from cameo_ops.settings.mail import Login

TIMEOUT_SECONDS = 30


class _Token(NamedTuple):
    text: str
    kept_until: float


_tokens: dict[str, _Token] = {}
_lock = Lock()


def access_token(login: Login, home: Path | None = None) -> str:
    """Return an access token, which is kept for half its life. Raises OSError."""
    grant = [login.oauth_token_url, login.oauth_client_id, login.oauth_refresh_token.get_secret_value()]
    key = _digest(*grant, login.oauth_client_secret.get_secret_value(), login.oauth_scope)
    with _lock:
        if key not in _tokens or _tokens[key].kept_until <= time.time():
            _tokens[key] = _fetch(login, (home or default_home()) / f"oauth-{_digest(*grant)}")
        return _tokens[key].text


def xoauth2(login: Login, home: Path | None = None) -> str:
    """Return the client's first response in an XOAUTH2 login, before base64."""
    return f"user={login.user}\x01auth=Bearer {access_token(login, home)}\x01\x01"


def _fetch(login: Login, renewed: Path) -> _Token:
    """Ask the provider for a token.

    Some hand out a new refresh token each time and let the old one lapse. The file `renewed` keeps it.
    """
    refresh = renewed.read_text() if renewed.exists() else login.oauth_refresh_token.get_secret_value()
    form = {
        "grant_type": "refresh_token" if refresh else "client_credentials",
        "refresh_token": refresh,
        "client_id": login.oauth_client_id,
        "client_secret": login.oauth_client_secret.get_secret_value(),
        "scope": login.oauth_scope,
    }
    url = login.oauth_token_url
    try:
        answer = httpx.post(url, data={key: text for key, text in form.items() if text}, timeout=TIMEOUT_SECONDS).json()
        if "access_token" not in answer:
            raise ValueError(f"{answer.get('error')} {answer.get('error_description', '')}"[:300])
        token, seconds = str(answer["access_token"]), float(answer.get("expires_in", 0))
    except (httpx.HTTPError, ValueError, TypeError, AttributeError) as error:
        raise ConnectionError(f"{url} gave no access token: {error}") from error
    if refresh and answer.get("refresh_token", refresh) != refresh:
        write_private(renewed, str(answer["refresh_token"]))
    return _Token(token, time.time() + seconds / 2)


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]
