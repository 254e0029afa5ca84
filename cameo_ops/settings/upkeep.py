"""Watching the service, and keeping it small."""

from typing import Annotated

from pydantic import Field, SecretStr, field_validator

from cameo_ops.settings.base import Section, WebAddress, require_web_address

_Age = Annotated[int, Field(ge=0, le=10_000)]
_Patience = Annotated[float, Field(gt=0, le=10_000)]


class Monitor(Section):
    """What counts as trouble, for `cameo status`, the operator's mails and the heartbeat."""

    heartbeat_url: SecretStr = SecretStr("")
    """Fetched every minute while there is no trouble, so that an outside monitor notices silence. Empty: none."""
    site_url: WebAddress = ""
    """The site, as the courier reaches it. `cameo up` needs no value here."""
    overdue_hours: _Patience = 6
    """How long a stage of a live week may be late, or scoring stand still."""
    mail_minutes: _Patience = 60
    """How long the mailbox may fail, or a mail wait to be checked or sent."""
    low_disk_gigabytes: float = Field(default=5, ge=0)
    """A disk with less room is low, and so is one that will be full in two weeks."""

    @field_validator("heartbeat_url")
    @classmethod
    def _is_an_address(cls, url: SecretStr) -> SecretStr:
        require_web_address(url.get_secret_value())
        return url


class Prune(Section):
    """What `cameo prune` drops. An age of 0 keeps it for ever. Scores, hashes and seals always stay."""

    raw_mail_weeks: _Age = 0
    """The age of replies as they came, and of our sent mails. The models in the replies stay."""
    further_model_weeks: _Age = 0
    """The age of the files of models 2 to 5, from when their call closed. They cannot be scored again."""
    cache_weeks: _Age = 26
    """The age of downloaded PDB entries, which are fetched again when needed."""
    airflow_days: _Age = 90
    """The age of Airflow's finished runs and their logs. The daily sweep drops these in any case."""
    daily: bool = False
    """Whether the daily sweep prunes all of this."""
