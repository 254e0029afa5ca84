"""`cameo backup`: the databases, files, settings and keys of a home."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import sqlalchemy as sa
import typer

from cameo_ops.cli.output import progress
from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.local.backups import Copied, back_up
from cameo_ops.local.database import has_database
from cameo_ops.local.processes import interruptible
from cameo_ops.settings import load_settings


def command(folder: Annotated[Path, typer.Argument(metavar="DIR", help="New, or with earlier backups.")]) -> None:
    """Back everything up, even while the service runs. Files that DIR holds already are not copied again."""
    settings = load_settings()
    if not has_database(settings):
        raise InputError(f"nothing is stored in {settings.home}. CAMEO_HOME chooses another home")
    with copying():
        copied = back_up(settings, folder.expanduser().resolve(), progress)
    print(f"Wrote {copied.backup}, with {copied.files:,} files, {copied.new_files:,} of them new.")
    require_whole(copied, "the store")


@contextmanager
def copying() -> Iterator[None]:
    try:
        with interruptible():
            yield
    except (OSError, sa.exc.DBAPIError) as error:
        raise CameoError(
            f"{' '.join(str(getattr(error, 'orig', error)).split())}. Mend that, and run it again"
        ) from error


def require_whole(copied: Copied, source: str) -> None:
    if copied.damaged:
        raise CameoError(
            f"all else was copied, but these files are missing or damaged in {source}:\n" + "\n".join(copied.damaged)
        )
