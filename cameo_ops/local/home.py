"""The home folder: private, with a commented settings file."""

import json
from datetime import date
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import SecretStr

from cameo_ops.domain.errors import CameoError
from cameo_ops.fileio.writing import write_private
from cameo_ops.settings import FILE_NAME, Settings
from cameo_ops.settings.base import Section


def private_folder(path: Path) -> Path:
    """Make a folder that only its owner can enter, and return it."""
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise CameoError(f"cannot make the folder {path}: {error.strerror}. CAMEO_HOME chooses another home") from None
    return path


def subfolder(home: Path, name: str) -> Path:
    return private_folder(private_folder(home) / name)


def create_settings_file(home: Path) -> bool:
    """Write the commented settings file. Returns False if there is one already."""
    path = private_folder(home) / FILE_NAME
    if path.exists():
        return False
    write_private(path, commented_settings())
    return True


def commented_settings() -> str:
    """Return a settings file in which every setting is described, and commented out with its default."""
    lines = [
        "# Settings of cameo-ops. Each is shown with its default; remove the # before one to change it.",
        "# A variable such as CAMEO_SMTP__PASSWORD overrides this file. After a change: cameo down, cameo up.",
        f"# live_since = YYYY-MM-DD, above the first section: {Settings.model_fields['live_since'].description}",
    ]
    for name, section in Settings.model_fields.items():
        if isinstance(section.default, Section):
            lines += ["", "", f"# {section.default.__doc__}", f"[{name}]"]
            for key, field in type(section.default).model_fields.items():
                lines += ["", f"# {field.description}", f"#{key} = {json.dumps(revealed(field.default))}"]
    return "\n".join(lines) + "\n"


def set_live_since(home: Path, week: date) -> None:
    create_settings_file(home)
    document = tomlkit.parse((home / FILE_NAME).read_text("utf-8-sig"))
    document["live_since"] = week
    write_private((home / FILE_NAME).resolve(), document.as_string())


def revealed(value: Any) -> Any:
    return value.get_secret_value() if isinstance(value, SecretStr) else value
