"""The mail servers that we send through and fetch from, and when an owner gets an alert."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import SecretStr, model_validator

from cameo_ops.settings.base import Address, Port, Positive, Section


class Login(Section):
    """How to log in to a mail server: by password, or by OAuth."""

    user: str = ""
    """The account's name."""
    password: SecretStr = SecretStr("")
    """The account's password, unless oauth_token_url is set."""
    oauth_token_url: str = ""
    """Your provider's token endpoint. If it is set, the login is by XOAUTH2."""
    oauth_client_id: str = ""
    """The application that you registered with the provider."""
    oauth_client_secret: SecretStr = SecretStr("")
    """That application's secret, if it has one."""
    oauth_refresh_token: SecretStr = SecretStr("")
    """The token from the user's consent. Empty: the application logs in as itself (client credentials)."""
    oauth_scope: str = ""
    """Sent with each request for a token, if the provider wants one."""

    @model_validator(mode="after")
    def _oauth_is_complete(self) -> Self:
        if self.oauth_token_url:
            url = urlsplit(self.oauth_token_url)
            if url.scheme != "https" and not (url.scheme == "http" and url.hostname in ("127.0.0.1", "localhost")):
                raise ValueError("oauth_token_url must begin with https://")
            if not (self.user and self.oauth_client_id):
                raise ValueError("oauth_token_url needs user and oauth_client_id")
        return self


class Smtp(Login):
    """Outgoing mail."""

    host: str = ""
    """The mail server. Empty: nothing leaves the machine, and mails are kept in `mail` in the home folder."""
    port: Port = 587
    """The mail server's port."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """How the connection is encrypted: starttls, tls or none."""
    sender: Address = "cameo@localhost"
    """The From address."""
    operator: Address = "operator@localhost"
    """Who gets the weekly digest, news of a failed task, and replies to our mails."""


class Imap(Login):
    """A mailbox that replies are fetched from. It is only read: nothing is moved, marked or deleted."""

    host: str = ""
    """The IMAP server. Empty: no mailbox is read."""
    port: Port = 993
    """The server's port: usually 993 for tls, and 143 for starttls."""
    security: Literal["tls", "starttls", "none"] = "tls"
    """How the connection is encrypted: tls, starttls or none."""
    folders: tuple[str, ...] = ("INBOX",)
    """The folders to read. The junk folder is read too, whatever the mailbox calls it."""
    authserv_id: str = ""
    """The first word of the Authentication-Results header that the mailbox puts on every mail. Empty: not read."""
    poll_seconds: Positive = 60
    """The pause between two looks at the mailbox."""


class Alerts(Section):
    """Performance alerts."""

    margin: Positive = 0.10
    """How far a model's chain_lddt must lie below the median of the other servers'. Other margins follow it."""
