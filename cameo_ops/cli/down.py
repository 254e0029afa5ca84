"""`cameo down`: stop the live service."""

from cameo_ops.local import daemon
from cameo_ops.settings import load_settings


def command() -> None:
    """Stop the service.

    A week in flight goes on at the next `cameo up`.
    """
    print("The service is stopped." if daemon.stop(load_settings()) else "The service was not running.")
