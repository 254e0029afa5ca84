"""A connection to the outgoing mail server."""

import smtplib
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from cameo_ops.mail.oauth import xoauth2
from cameo_ops.settings import Smtp

TIMEOUT_SECONDS = 30


@contextmanager
def connect(settings: Smtp) -> Iterator[smtplib.SMTP]:
    """Connect and log in to the outgoing mail server. Raises OSError, of which smtplib's errors are a kind."""
    if not settings.host:
        raise ConnectionError("no mail server is set, and the catcher runs only with the service")
    if settings.security == "tls":
        context = ssl.create_default_context()
        client: smtplib.SMTP = smtplib.SMTP_SSL(settings.host, settings.port, timeout=TIMEOUT_SECONDS, context=context)
    else:
        client = smtplib.SMTP(settings.host, settings.port, timeout=TIMEOUT_SECONDS)
    with closing(client):
        if settings.security == "starttls":
            client.starttls(context=ssl.create_default_context())
        if settings.user:
            _log_in(client, settings)
        yield client
        with suppress(OSError):  # the mail is accepted; a rude goodbye must not make us repeat it
            client.quit()


def _log_in(client: smtplib.SMTP, settings: Smtp) -> None:
    try:
        if settings.oauth_token_url:
            first = xoauth2(settings)
            client.ehlo()
            # A challenge is the server's reason for refusing. It wants an empty answer, and then fails the login.
            client.auth("XOAUTH2", lambda challenge=None: first if challenge is None else "")
        else:
            client.login(settings.user, settings.password.get_secret_value())
    except UnicodeEncodeError:
        raise ConnectionError("the user and password for the mail server must be plain ASCII") from None
