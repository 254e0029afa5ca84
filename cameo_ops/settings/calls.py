"""How requests leave, how replies arrive, and what quality servers are asked."""

import re
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from cameo_ops.settings.base import Address, Port, Positive, Section


class Dispatch(Section):
    """Requests to prediction servers."""

    timeout_seconds: Positive = 30
    """How long a server may take to accept a request."""
    interval_seconds: NonNegativeFloat = 1
    """The pause between two requests to one server, unless the server is registered with its own."""
    retry_seconds: Positive = 60
    """The wait after a failed request or mail. It doubles with each failure, up to 64 times this."""
    non_blind_hours: Positive = 24
    """A call that is not blind closes when all have answered, or after this long."""


class Intake(Section):
    """Replies from prediction servers."""

    host: str = "127.0.0.1"
    """Where the SMTP receiver listens. Have your mail server relay the reply addresses to it, or use [imap]."""
    port: Port = 2525
    """The receiver's port."""
    certificate_file: str = ""
    """A PEM file with a certificate chain and its key. If it is set, the receiver offers STARTTLS."""
    reply_address: Address = "cameo+{token}@localhost"
    """Where servers are told to mail their models. {token} is unguessable and names the request."""
    by_title_only: bool = False
    """For a mailbox that has only one address: reply_address has no {token}, and titles route every server's mail."""
    max_megabytes: Positive = 100
    """A larger mail or upload is refused."""
    max_replies: int = Field(default=200, ge=1)
    """The most replies to one request. Further ones are refused."""
    max_unrouted: int = Field(default=1000, ge=1)
    """The most unrouted mails of the last seven days that may wait for the operator. Further ones are refused."""

    @model_validator(mode="after")
    def _has_token(self) -> Self:
        if self.reply_address.count("{token}") != (not self.by_title_only):
            raise ValueError("reply_address must hold {token} once, or not at all with by_title_only")
        return self

    @property
    def plain_address(self) -> str:
        """The reply address without its token."""
        return re.sub(r"[+._=-]*\{token\}", "", self.reply_address).lower()

    @property
    def max_bytes(self) -> int:
        return int(self.max_megabytes * 1_000_000)


class Quality(Section):
    """Quality estimation."""

    max_models: int = Field(default=200, ge=0)
    """The most first models of a round that go to quality servers. 0 switches quality estimation off."""
    conservation_engine: Literal["pyhmmer", "psiblast"] = "pyhmmer"
    """What naive-conservation searches with: pyhmmer or psiblast."""
    conservation_sequences: str = ""
    """The FASTA file that it searches; for psiblast also a BLAST database. Empty: the template library."""
