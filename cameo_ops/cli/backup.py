"""`cameo backup`: the databases, files, settings and keys of a home."""

from pathlib import Path
from typing import Annotated

import typer

from cameo_ops.cli.common.copying import copying, report_damage
from cameo_ops.cli.common.output import progress
from cameo_ops.domain.errors import InputError
from cameo_ops.local.backups import back_up
from cameo_ops.local.postgres.database import has_database
from cameo_ops.settings import load_settings


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or one with earlier backups.")],
) -> None:
    """Back up the databases, files and settings.

    The service may run meanwhile. A file that is damaged on one side is repaired from the other.
    """
    settings = load_settings()
    if not has_database(settings):
        raise InputError(f"nothing is stored in {settings.home}. CAMEO_HOME chooses another home")
    with copying():
        copied = back_up(settings, folder.expanduser().resolve(), progress)
    print(f"Wrote {copied.backup}, with {copied.files:,} files, {copied.new_files:,} of them new.")
    report_damage(copied, "the store")
