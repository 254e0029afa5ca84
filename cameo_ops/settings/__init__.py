"""Settings: `cameo.toml` in the home folder, overridden by variables such as `CAMEO_SMTP__HOST`.

Each section of the file is a class in one of this package's modules. The docstrings of the sections and their fields
are for the operator: `cameo init` writes them into the file.
"""

import os
import tomllib
from datetime import date
from pathlib import Path
from typing import Any, Self

import platformdirs
from pydantic import ValidationError, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from cameo_ops.domain.errors import InputError
from cameo_ops.settings.calls import Dispatch, Intake, Quality
from cameo_ops.settings.machine import Airflow, Database, Files, Site
from cameo_ops.settings.mail import Alerts, Imap, Smtp
from cameo_ops.settings.rounds import Engines, References, Scoring, Selection, Week, Wwpdb
from cameo_ops.settings.upkeep import Monitor, Prune

FILE_NAME = "cameo.toml"


class Settings(BaseSettings):
    """All settings of a home."""

    model_config = SettingsConfigDict(
        env_prefix="CAMEO_", env_nested_delimiter="__", extra="forbid", use_attribute_docstrings=True
    )

    home: Path
    live_since: date | None = None
    """The first live week. `cameo up` sets it; while it is unset, no week starts by itself."""
    holds_live_work: bool = False
    """Set by a command that starts a service of its own in a live home: weeks, blind calls and their mails wait."""
    database: Database = Database()
    files: Files = Files()
    airflow: Airflow = Airflow()
    site: Site = Site()
    smtp: Smtp = Smtp()
    intake: Intake = Intake()
    imap: Imap = Imap()
    dispatch: Dispatch = Dispatch()
    week: Week = Week()
    selection: Selection = Selection()
    engines: Engines = Engines()
    references: References = References()
    scoring: Scoring = Scoring()
    quality: Quality = Quality()
    alerts: Alerts = Alerts()
    wwpdb: Wwpdb = Wwpdb()
    monitor: Monitor = Monitor()
    prune: Prune = Prune()

    @model_validator(mode="after")
    def _is_not_live_while_held(self) -> Self:
        if self.holds_live_work:
            self.live_since = None
        return self

    def changed(self, **sections: dict[str, Any]) -> Self:
        """Return a copy with some values replaced, as in `changed(smtp={"port": 25})`."""
        return self.model_copy(
            update={name: getattr(self, name).model_copy(update=values) for name, values in sections.items()}
        )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings  # the file's values come in as arguments


def default_home() -> Path:
    return Path(os.environ.get("CAMEO_HOME") or platformdirs.user_data_dir("cameo-ops")).expanduser().resolve()


def load_settings(home: Path | None = None) -> Settings:
    """Read a home's settings, by default those of CAMEO_HOME. Raises InputError for a bad value."""
    home = home or default_home()
    path = home / FILE_NAME
    try:
        values: dict[str, Any] = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        return Settings(**{**values, "home": home}).model_copy(update={"home": home})
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, OSError) as error:
        raise InputError(f"{path}: {error}") from error
    except ValidationError as error:
        raise InputError(f"{path} or a CAMEO_ variable: {_describe(error)}") from None


def _describe(error: ValidationError) -> str:
    """Return Pydantic's findings on one line, without the values, which may be secrets."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: "
        + ("no such setting" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, "))
        for problem in error.errors()
    )
