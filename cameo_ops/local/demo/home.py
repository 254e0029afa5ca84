"""Where the demo keeps its state."""

import os

import platformdirs

from cameo_ops.domain.errors import InputError
from cameo_ops.settings import Settings, load_settings

ROUND = "demo"


def demo_settings() -> Settings:
    """Return the settings of the demo's home.

    That is CAMEO_HOME if it is set, unless it serves live weeks, whose mails the demo's catcher would swallow.
    """
    if os.environ.get("CAMEO_HOME"):
        settings = load_settings()
        if not settings.live_since:
            return settings
    settings = load_settings(platformdirs.user_data_path("cameo-ops-demo").resolve())
    if settings.live_since:
        raise InputError("CAMEO_LIVE_SINCE is set, and the demo must start no live week. Unset it")
    return settings.model_copy(update={"database": type(settings.database)(), "files": type(settings.files)()})
