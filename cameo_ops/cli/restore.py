"""`cameo restore`: a backup into a new home."""

from pathlib import Path
from typing import Annotated

import typer

from cameo_ops.cli.common.copying import copying, report_damage
from cameo_ops.cli.common.output import progress
from cameo_ops.local.backups import restore
from cameo_ops.settings import default_home


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="As given to `cameo backup`, or a dated folder in it.")],
) -> None:
    """Fill a new CAMEO_HOME from the latest backup.

    It never overwrites a database.
    """
    with copying():
        copied = restore(default_home(), folder.expanduser().resolve(), progress)
    print(f"Restored {copied.backup} into {default_home()}. Stop the old service for good before `cameo up`.")
    report_damage(copied, "the backup")
