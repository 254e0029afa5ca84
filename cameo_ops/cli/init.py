"""`cameo init`: a home folder with a commented settings file."""

from cameo_ops.local.home import create_settings_file
from cameo_ops.settings import FILE_NAME, default_home


def command() -> None:
    """Write a commented settings file into CAMEO_HOME.

    One that exists is left alone.
    """
    home = default_home()
    print(f"{'Wrote' if create_settings_file(home) else 'Kept the existing'} {home / FILE_NAME}")
    print("Next: set [smtp] and [intake] in it, then run `cameo server add`, `cameo doctor` and `cameo up`.")
